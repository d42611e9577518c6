// SPDX-License-Identifier: GPL-2.0
/* Removing entries from an importer's page tables, from any task. */
#include <linux/delay.h>
#include <linux/mm.h>

#include "compat/page_table.h"
#include "core/record.h"
#include "mirror/anchor.h"
#include "mirror/zap.h"
#include "report/counters.h"

/* Well above the time to lock every VMA of a large process. */
#define GUARD_TIMEOUT HZ

/*
 * A zap is an invalidation of the importer. We ignore our own: an attachment is never a
 * source, and with mutual attachments we would come back for a lock that we hold.
 */
static void zapper_begin(struct xpmem_space *space, struct xpmem_zapper *zapper)
{
	spin_lock(&space->lock);
	list_add(&zapper->link, &space->invalidations.zappers);
	spin_unlock(&space->lock);
}

static void zapper_end(struct xpmem_space *space, struct xpmem_zapper *zapper)
{
	spin_lock(&space->lock);
	list_del(&zapper->link);
	spin_unlock(&space->lock);
}

/*
 * A driver that registers a notifier in the importer must not see the end of our zap without
 * its start. mm_take_all_locks() write-locks every mapping, so ours keeps it out. But it may go
 * on to wait for a lock that our caller holds, so after a while we zap without the guard.
 */
static bool take_guard(struct xpmem_space *importer)
{
	unsigned long deadline = jiffies + GUARD_TIMEOUT;

	while (!down_read_trylock(&importer->mapping.i_mmap_rwsem)) {
		/* One wait will do for a run of zaps that the same writer holds up. */
		if (time_before(jiffies, READ_ONCE(importer->unguarded_until)) ||
		    time_after(jiffies, deadline)) {
			WRITE_ONCE(importer->unguarded_until, jiffies + 2);
			xpmem_count(&importer->process, XPMEM_IOC_COUNT_GUARD_EXPIRIES, 1);
			return false;
		}
		usleep_range(20, 200);
	}
	return true;
}

/* Clears the entries of one table that lie between its first and its last in the chunk. */
static noinline void thin_table(struct mm_struct *mm, const struct xpmem_chunk *chunk,
				unsigned long start, unsigned long end)
{
	struct xpmem_walk walk;
	pte_t *pte, *last;
	spinlock_t *lock; /* of the table */

	start = max(start, chunk->start);
	walk = xpmem_walk(mm, start);
	if (!walk.pte)
		return;
	pte = walk.pte;
	last = pte + ((min(end, chunk->end) - start) >> PAGE_SHIFT) - 1;
	lock = pte_lockptr(mm, walk.pmd);
	spin_lock(lock);
	/* Some kernels let userfaultfd put markers here, for which a zap flushes nothing. */
	while (last > pte && !pte_present(ptep_get(last)))
		last--;
	while (pte < last && !pte_present(ptep_get(pte)))
		pte++;
	while (++pte < last)
		pte_clear(mm, start + (pte - walk.pte) * PAGE_SIZE, pte);
	spin_unlock(lock);
}

/*
 * The kernel takes ten times as long as we do to clear an entry, but only it can flush
 * the TLBs. So we leave it the outermost two of each table, whose span it then flushes.
 */
static __always_inline void thin_entries(struct xpmem_attachment *attachment, unsigned long start,
					 unsigned long end)
{
	struct xpmem_chunk chunk;

	if (!XPMEM_ZAP_FLUSHES_SPAN || !attachment->armed_tables || end - start <= 4 * PAGE_SIZE)
		return;
	/* Where few are in use, looking at every entry twice costs more than it saves. */
	if (attachment->mapped_pages < (end - start) / PAGE_SIZE / 8)
		return;
	xpmem_for_each_chunk(&chunk, attachment, start, end)
		thin_table(attachment->importer->mm, &chunk, start, end);
}

/*
 * Where userfaultfd accepts our VMA, write-protecting part of a huge entry clears it without
 * our lock. The zap may have found it gone and not yet flushed; both happen under this lock.
 */
static void await_foreign_flushes(struct xpmem_attachment *attachment, unsigned long start,
				  unsigned long end)
{
	struct mm_struct *mm = attachment->importer->mm;
	struct xpmem_chunk chunk;

	xpmem_for_each_chunk(&chunk, attachment, start, end) {
		pmd_t *pmd = xpmem_walk(mm, chunk.start).pmd;

		if (pmd)
			spin_unlock(pmd_lock(mm, pmd));
	}
}

/*
 * Removes the importer's entries in [start, end), from the TLBs too. Needs the lock, and may sleep.
 */
void xpmem_zap(struct xpmem_attachment *attachment, unsigned long start, unsigned long end,
	       enum xpmem_zap_context context)
{
	struct xpmem_space *importer = attachment->importer;
	struct xpmem_zapper zapper = { .task = current, .attachment = attachment };
	bool guarded;

	lockdep_assert_held(&attachment->lock);
	start = max(start, attachment->armed_start);
	end = min(end, attachment->armed_end);
	if (start >= end)
		return;

	guarded = context == XPMEM_ZAP_UNLOCKED && take_guard(importer);
	thin_entries(attachment, start, end);
	zapper_begin(importer, &zapper);
	/* Lockdep has one class for the notifiers of all mms, and would report recursion. */
	lockdep_off();
	zap_vma_ptes(attachment->vma, start, end - start);
	lockdep_on();
	zapper_end(importer, &zapper);
	if (unlikely(userfaultfd_wp(attachment->vma)))
		await_foreign_flushes(attachment, start, end);
	if (guarded)
		up_read(&importer->mapping.i_mmap_rwsem);
}

/* Afterwards nobody touches the importer's page tables, until it faults again. */
static void disarm(struct xpmem_attachment *attachment, enum xpmem_zap_context context)
{
	xpmem_zap(attachment, 0, ULONG_MAX, context);
	attachment->armed_end = 0;
	attachment->armed_tables = false;
}

/*
 * The importer is about to free or move its tables, and no other hook comes before. Takes the lock.
 */
void xpmem_unmap_begin(struct xpmem_attachment *attachment)
{
	mutex_lock(&attachment->lock);
	attachment->unmap_seen = true;
	disarm(attachment, XPMEM_ZAP_LOCKED);
	mutex_unlock(&attachment->lock);
}

/* Ends all records and entries, for good. Takes the lock. */
void xpmem_zap_for_good(struct xpmem_attachment *attachment)
{
	mutex_lock(&attachment->lock);
	if (!attachment->revoked) {
		disarm(attachment, XPMEM_ZAP_UNLOCKED);
		if (xpmem_has_anchors(attachment))
			xpmem_unanchor(attachment, attachment->recorded_start,
				       attachment->recorded_end);
		xpmem_count_forgotten(attachment, attachment->mapped_pages);
		WRITE_ONCE(attachment->revoked, true);
	}
	mutex_unlock(&attachment->lock);
}
