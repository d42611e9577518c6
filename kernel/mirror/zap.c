// SPDX-License-Identifier: GPL-2.0
/* Removing entries from an importer's page tables, from any task. */
#include <linux/delay.h>
#include <linux/mm.h>

#include "mirror/anchor.h"
#include "mirror/zap.h"

/* Well above the time to lock every VMA of a large process. */
#define GUARD_TIMEOUT HZ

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

/* The kernel clears the entries and flushes the TLBs. lies_in_import() keeps it from recursing. */
static void flush(struct xpmem_attachment *attachment, unsigned long start, unsigned long end)
{
	struct xpmem_space *importer = attachment->importer;
	bool guarded = take_guard(importer);

	/* Lockdep has one class for the notifiers of all mms, and would report recursion. */
	lockdep_off();
	zap_vma_ptes(attachment->vma, start, end - start);
	lockdep_on();
	if (guarded)
		up_read(&importer->mapping.i_mmap_rwsem);
}

static void add_loss(struct xpmem_loss *loss, unsigned long start, unsigned long end,
		     unsigned long pages)
{
	if (!loss->pages)
		loss->start = start;
	loss->end = end;
	loss->pages += pages;
}

/*
 * Counts one table's entries in [start, end). The kernel takes ten times as long as we do to clear
 * one, but only it can flush the TLBs. So we leave it the outermost two, whose span it flushes.
 */
static void thin_table(struct mm_struct *mm, const struct xpmem_walk *walk, unsigned long start,
		       unsigned long end, struct xpmem_loss *loss)
{
	pte_t *pte = walk->pte, *last = pte + ((end - start) >> PAGE_SHIFT) - 1;
	spinlock_t *lock = pte_lockptr(mm, walk->pmd); /* of the table */
	unsigned long inner = 0;

	spin_lock(lock);
	/* Some kernels let userfaultfd put markers here, for which a zap flushes nothing. */
	while (last >= pte && !pte_present(ptep_get(last)))
		last--;
	while (pte < last && !pte_present(ptep_get(pte)))
		pte++;
	if (pte <= last)
		add_loss(loss, start + (pte - walk->pte) * PAGE_SIZE,
			 start + (last + 1 - walk->pte) * PAGE_SIZE, 1 + (pte < last));
	while (++pte < last) {
		if (!pte_present(ptep_get(pte)))
			continue;
		inner++;
		if (XPMEM_ZAP_FLUSHES_SPAN)
			pte_clear(mm, start + (pte - walk->pte) * PAGE_SIZE, pte);
	}
	spin_unlock(lock);
	loss->pages += inner;
}

/*
 * Returns one anchor from [start, end), to be put after the flush, and puts the others on the same
 * huge page. Lowers @end to where another huge page begins.
 */
static struct page *merge_anchors(struct xpmem_attachment *attachment,
				  const struct xpmem_walk *walk, unsigned long start,
				  unsigned long *end)
{
	spinlock_t *lock = pte_lockptr(attachment->importer->mm, walk->pmd); /* of the table */
	struct page *anchor = NULL, *page;
	pte_t *pte = walk->pte;

	spin_lock(lock);
	for (; start < *end; start += PAGE_SIZE, pte++) {
		page = pte_present(ptep_get(pte)) ? pfn_to_page(pte_pfn(ptep_get(pte))) : NULL;
		if (!page || !xpmem_is_anchored(attachment, page, start))
			continue;
		if (!anchor)
			anchor = compound_head(page);
		else if (anchor == compound_head(page))
			put_page(page);
		else
			*end = start;
	}
	spin_unlock(lock);
	return anchor;
}

/*
 * Removes the importer's entries in [start, end), from the TLBs too, and returns what went. A huge
 * entry goes whole. Needs the lock, and may sleep.
 */
struct xpmem_loss xpmem_zap(struct xpmem_attachment *attachment, unsigned long start,
			    unsigned long end)
{
	struct mm_struct *mm = attachment->importer->mm;
	struct xpmem_loss loss = {};
	unsigned long address, next;

	lockdep_assert_held(&attachment->lock);
	start = max(start, attachment->mapped_start);
	end = min(end, attachment->mapped_end);
	if (start >= end)
		return loss;
	for (address = start; address < end; address = next) {
		struct xpmem_walk walk = xpmem_walk(mm, address);
		struct page *anchor = NULL;

		next = xpmem_walk_end(&walk, address, end);
		if (walk.pte && xpmem_has_anchors(attachment))
			anchor = merge_anchors(attachment, &walk, address, &next);
		if (walk.pte)
			thin_table(mm, &walk, address, next, &loss);
		else if (walk.huge)
			add_loss(&loss, address & PMD_MASK, ALIGN(next, PMD_SIZE), XPMEM_CHUNK_PAGES);
		if (anchor) {
			flush(attachment, address, next);
			put_page(anchor);
		}
		if (next < end)
			cond_resched();
	}
	if (loss.pages) {
		flush(attachment, loss.start, loss.end);
		xpmem_count_mapped(attachment, -loss.pages);
	}
	/* Invariant 2 must hold even if the kernel has removed an entry that we still count. */
	if (!attachment->mapped_pages ||
	    (start == attachment->mapped_start && end == attachment->mapped_end))
		attachment->mapped_end = 0;
	return loss;
}

/* As xpmem_zap(), for a range of the owner that overlaps the attachment. Takes the lock. */
struct xpmem_loss xpmem_zap_sources(struct xpmem_attachment *attachment, unsigned long start,
				    unsigned long last)
{
	struct xpmem_loss loss;

	start = xpmem_address_of(attachment, max(start, attachment->export.start));
	last = xpmem_address_of(attachment, min(last, attachment->export.last));
	mutex_lock(&attachment->lock);
	loss = xpmem_zap(attachment, start, last + 1);
	mutex_unlock(&attachment->lock);
	return loss;
}

/*
 * The importer is about to free, move or protect its tables, and no other hook comes first. Nobody
 * touches them afterwards, until it faults again. Takes the lock.
 */
void xpmem_zap_for_change(struct xpmem_attachment *attachment)
{
	mutex_lock(&attachment->lock);
	attachment->vma_in_doubt = true;
	xpmem_zap(attachment, 0, ULONG_MAX);
	mutex_unlock(&attachment->lock);
}

/* Removes all entries, for good. Takes the lock. */
void xpmem_zap_for_good(struct xpmem_attachment *attachment)
{
	mutex_lock(&attachment->lock);
	xpmem_zap(attachment, 0, ULONG_MAX);
	WRITE_ONCE(attachment->revoked, true);
	mutex_unlock(&attachment->lock);
}
