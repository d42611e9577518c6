/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_SPACE_H
#define XPMEM_SPACE_H

#include <linux/fs.h>
#include <linux/mmu_notifier.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "report/process.h"

struct xpmem_open_range {
	const struct mmu_notifier_range *key;
	unsigned long start;
	unsigned long last;
};

/*
 * An interest in the owner's page tables over [start, end), which lies in one chunk and one VMA.
 * An invalidation there makes it stale. mirror/claim.c draws the races.
 */
struct xpmem_claim {
	spinlock_t lock;		/* a copy holds it while it uses the tables or the pages */
	atomic_t taken;			/* by its one user; a hint to xpmem_spoil_claims() */

	/* Written under the owner's lock. */
	struct list_head link;		/* in the owner's claims, until it is stale */
	bool stale;			/* by xpmem_spoil_claims(); its user reads it unlocked */
	unsigned long start;
	unsigned long end;
	pmd_t *pmd;			/* of the range, if the claim needs no mmap lock; else NULL */
	unsigned long device_floor;
	bool is_noted;			/* this and the rest describe the VMA */
	bool is_plain_memory;
	bool is_anonymous;
	bool is_small;
};

static inline void xpmem_claim_init(struct xpmem_claim *claim, bool taken)
{
	*claim = (struct xpmem_claim){ .taken = ATOMIC_INIT(taken) };
	spin_lock_init(&claim->lock);
	INIT_LIST_HEAD(&claim->link);
}

/* What orders invalidations of a space against faults on it. All under the space's lock. */
struct xpmem_invalidations {
	struct list_head claims;
	struct xpmem_open_range *open;	/* at most one for each task that is invalidating */
	unsigned int open_count;
	unsigned int open_capacity;
	unsigned int unlisted_count;	/* those that got no memory, and stand for every address */
	bool shares_tables;		/* has exported shared hugetlb memory */
	bool reaped;			/* no claim succeeds any more */
	bool cleared;			/* and no importer has a page any more */
	struct work_struct clearing;

	/* A starved fault, for which invalidations of its page hold off. */
	struct task_struct *starved;	/* only compared */
	unsigned long starved_source;
	unsigned long hold_off_until;	/* jiffies */
};

/* Those who use the mm from outside. Under the space's lock. */
struct xpmem_borrowers {
	unsigned int count;
	unsigned int timely;
	bool abandoned;			/* @last_put is queued */
	struct work_struct last_put;
};

#define XPMEM_RETRY_BITS 5

/* What a task's slow fault tells its retry. Tasks that share a slot only retry more. */
struct xpmem_retry {
	struct task_struct *task;	/* finish() seeks its own leave_retry() here, unlocked */
	unsigned long address;
	u8 attempts;
	u8 verdict;			/* enum xpmem_outcome: a refusal, or XPMEM_DONE */
	bool was_mapped;		/* so the access is over, unless its retry comes here */
	bool write;
};

#define XPMEM_STREAM_BITS 5

/* Neighbouring pages that an importer has had faulted in, one after the other. */
struct xpmem_stream {
	struct xpmem_space *owner;	/* only compared */
	unsigned long next;		/* the source that would continue it */
	unsigned long extended;		/* jiffies */
	u16 pages;			/* so far, or at least as many as a fault may add */
	bool backward;
	bool announced;			/* @pages is what is left of a prefault */
};

/*
 * The XPMEM state of one address space, from its first use until it is torn down.
 * docs/design.md has the lock order and the invariants.
 */
struct xpmem_space {
	struct rcu_head rcu;		/* kfree_rcu() wants it in the first 4 KiB */
	struct mm_struct *mm;		/* grabbed, but never a lasting user */
	struct hlist_node by_mm;
	refcount_t references;
	u32 serial;
	bool gone;			/* torn down; set under the lock of @survival */
	bool oom_killed;		/* final once it is gone */
	struct xarray objects;		/* owns segments, permits and memberships */

	spinlock_t lock;		/* protects this group, and permits' lists */
	struct rb_root_cached exports;	/* attachments of this space, by source address */
	struct rb_root_cached imports;	/* attachments in this space */
	struct rb_root_cached notes;	/* on its VMAs */
	unsigned int note_count;
	struct rb_root_cached touched;	/* by all its peers, by source address */
	struct xpmem_borrowers borrowers;
	struct xpmem_invalidations invalidations;
	struct xpmem_retry retries[1 << XPMEM_RETRY_BITS];
	struct xpmem_stream streams[1 << XPMEM_STREAM_BITS];	/* by their next source */

	wait_queue_head_t progress;	/* an invalidation ended, or the space is gone */
	struct xpmem_survival *survival;	/* its kept pages, which only survive/ sees */

	struct mutex map_lock;		/* serialises attach, detach and release */
	struct task_struct *attacher;	/* under map_lock; map_file() seeks its own write */
	struct xpmem_attachment *attaching;
	struct file *file;		/* behind imports and placeholders; holds the module */
	struct address_space mapping;	/* of that file */
	unsigned long unguarded_until;	/* jiffies: a hint between calls of take_guard() */

	unsigned long bailout_start;	/* unlocked: xpmem_ioctl_bailout(), bailout_target() */
	unsigned long bailout_end;

	struct mmu_notifier classic_notifier;
	struct hlist_node **first_notifier;	/* of the mm's classic ones */
	struct mmu_interval_notifier interval_notifier;

	struct work_struct free_work;
	struct xpmem_process process;
};

extern struct workqueue_struct *xpmem_workqueue;
extern struct workqueue_struct *xpmem_reclaim_workqueue;	/* runs without free memory */
extern struct workqueue_struct *xpmem_placeholder_workqueue;	/* waits for mmap locks */

int xpmem_space_reserve(struct xpmem_space *space);
void xpmem_space_publish(struct xpmem_space *space);
void xpmem_space_disown(struct xpmem_space *space);
void xpmem_space_unlist(struct xpmem_space *space);

struct xpmem_space *xpmem_space_find(void);
struct xpmem_space *xpmem_space_get_next(unsigned long *serial);
struct xpmem_space *xpmem_space_get_by_pid(pid_t pid, unsigned long *serial);
void xpmem_space_put(struct xpmem_space *space);

static inline struct xpmem_space *xpmem_space_get(struct xpmem_space *space)
{
	refcount_inc(&space->references);
	return space;
}

static inline bool xpmem_space_is_gone(struct xpmem_space *space)
{
	/* Pairs with xpmem_keep(): whoever sees it set sees what the peers keep. */
	return smp_load_acquire(&space->gone);
}

#endif /* XPMEM_SPACE_H */
