// SPDX-License-Identifier: GPL-2.0
/* The events that tools can read. Each user has a journal, so none displaces another's. */
#include <linux/cred.h>
#include <linux/interval_tree.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "report/journal.h"

#define MAX_JOURNALS 1024
#define SAFE_FOR (24UL * 60 * 60 * HZ)

/*
 * Callers may hold an attachment's lock. try_charge_memcg() lets this pass a full cgroup's limit,
 * which is when events are wanted most.
 */
#define JOURNAL_GFP (GFP_ATOMIC | __GFP_NOWARN | __GFP_ACCOUNT)

struct entry {
	struct interval_tree_node node;	/* in entries, by sequence, unless that is 0 */
	struct list_head link;		/* in its journal */
	struct xpmem_event event;
};

struct journal {
	struct list_head link;
	kuid_t user;
	unsigned long written;		/* jiffies */
	struct list_head entries;	/* oldest first */
	unsigned int length;
	struct entry losses;		/* the newest event that was lost, and how many were */
};

static DEFINE_SPINLOCK(journals_lock);	/* protects all of this file */
static LIST_HEAD(journals);		/* the latest to be written comes first */
static unsigned int journal_count;
static struct rb_root_cached entries;
static u64 latest_sequence;

static void publish(struct entry *entry)
{
	entry->event.sequence = ++latest_sequence;
	entry->node.start = latest_sequence;
	entry->node.last = latest_sequence;
	interval_tree_insert(&entry->node, &entries);
}

static void withdraw(struct entry *entry)
{
	if (entry->event.sequence)
		interval_tree_remove(&entry->node, &entries);
}

/* The record takes a new sequence, so that a reader who follows sees it again. */
static void note_loss(struct journal *journal, const struct xpmem_event *lost)
{
	struct xpmem_event *losses = &journal->losses.event;

	withdraw(&journal->losses);
	losses->reason = XPMEM_IOC_REASON_LOST;
	losses->cause = XPMEM_IOC_REASON_LOST;
	losses->flags = XPMEM_IOC_EVENT_NOTICE;
	losses->count++;
	if (lost->time_ns >= losses->time_ns) {
		losses->time_ns = lost->time_ns;
		losses->process = lost->process;
	}
	publish(&journal->losses);
}

static void free_entry(struct entry *entry)
{
	withdraw(entry);
	list_del(&entry->link);
	kfree(entry);
}

static void free_journal(struct journal *journal)
{
	struct entry *entry, *next;

	list_for_each_entry_safe(entry, next, &journal->entries, link)
		free_entry(entry);
	withdraw(&journal->losses);
	list_del(&journal->link);
	journal_count--;
	kfree(journal);
}

/* Whoever makes a user namespace may have thousands of uids in it, and gets one journal. */
static kuid_t answerable_for(const struct xpmem_event *event)
{
	struct user_namespace *namespace = current_user_ns();
	kuid_t user = event->process.uid;

	for (; namespace->parent; namespace = namespace->parent)
		user = namespace->owner;
	return user;
}

static struct journal *find_or_create_journal(kuid_t user)
{
	struct journal *journal;

	list_for_each_entry(journal, &journals, link)
		if (uid_eq(journal->user, user))
			return journal;
	if (journal_count == MAX_JOURNALS) {
		journal = list_last_entry(&journals, struct journal, link);
		if (time_before(jiffies, journal->written + SAFE_FOR))
			return NULL;
		free_journal(journal);
	}
	journal = kzalloc(sizeof(*journal), JOURNAL_GFP);
	if (!journal)
		return NULL;
	journal->user = user;
	INIT_LIST_HEAD(&journal->entries);
	list_add(&journal->link, &journals);
	journal_count++;
	return journal;
}

static void append(struct journal *journal, const struct xpmem_event *event, bool wanted)
{
	struct entry *entry = wanted ? kmalloc(sizeof(*entry), JOURNAL_GFP) : NULL;

	journal->written = jiffies;
	list_move(&journal->link, &journals);
	if (!entry) {
		note_loss(journal, event);
		return;
	}
	entry->event = *event;
	publish(entry);
	list_add_tail(&entry->link, &journal->entries);
	if (journal->length < XPMEM_IOC_EVENTS_FOR_USER) {
		journal->length++;
		return;
	}
	entry = list_first_entry(&journal->entries, struct entry, link);
	note_loss(journal, &entry->event);
	free_entry(entry);
}

/* Stores a copy of @event or, unless it is @wanted, counts it as lost. Takes only a spinlock. */
void xpmem_journal_add(const struct xpmem_event *event, bool wanted)
{
	struct journal *journal;

	spin_lock(&journals_lock);
	journal = find_or_create_journal(answerable_for(event));
	if (journal)
		append(journal, event, wanted);
	spin_unlock(&journals_lock);
}

/* Copies the oldest event after @sequence, or returns false. Takes only a spinlock. */
bool xpmem_event_after(u64 sequence, struct xpmem_event *event)
{
	struct interval_tree_node *node = NULL;

	spin_lock(&journals_lock);
	if (sequence < latest_sequence)
		node = interval_tree_iter_first(&entries, sequence + 1, ULONG_MAX);
	if (node)
		*event = container_of(node, struct entry, node)->event;
	spin_unlock(&journals_lock);
	return node;
}

/* For the unload, when nobody else can hold the lock. */
void xpmem_journals_exit(void)
{
	struct journal *journal, *next;

	list_for_each_entry_safe(journal, next, &journals, link)
		free_journal(journal);
}
