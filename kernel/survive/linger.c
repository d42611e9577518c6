// SPDX-License-Identifier: GPL-2.0
/* Lingering: touched pages outlast their munmap(), as Open MPI's mailbox must. */
#include <linux/sizes.h>

#include "compat/page_table.h"
#include "core/parameters.h"
#include "survive/kept.h"

/* For each queue. */
#define MAX_PAGES max_t(unsigned long, SZ_8M >> PAGE_SHIFT, XPMEM_CHUNK_PAGES)

/* The jiffies that are left of linger_ms. */
long xpmem_linger_time_left(struct xpmem_kept *kept)
{
	return kept->taken + msecs_to_jiffies(READ_ONCE(xpmem_parameters.linger_ms)) - jiffies;
}

/*
 * A lingering page ends when a newer mapping at its address does. But the range of a munmap() may
 * also just span the hole, and nothing announces a mapping into one, so this looks for traces.
 */
static void drop_replaced(struct xpmem_kept *kept, unsigned long start, unsigned long last)
{
	struct xpmem_note note;
	DECLARE_PAGE_BITS(bits);
	unsigned int bit;

	xpmem_select(bits, kept->node.start, start, last);
	/* do_vmi_munmap() announces no range that is all hole. */
	if (start < kept->origin.start || last > kept->origin.last) {
		for_each_set_bit(bit, kept->held, XPMEM_CHUNK_PAGES) {
			unsigned long source = xpmem_source_at(kept->node.start, bit);

			if (test_bit(bit, bits) && !test_bit(bit, kept->servable) &&
			    !xpmem_is_resident(kept->space->mm, source, false) &&
			    !xpmem_note_find(kept->space, source, &note))
				__clear_bit(bit, bits);
		}
	}
	xpmem_kept_drop(kept, bits);
}

/* Part of a buffer is of no use, so none is taken where more was touched than can linger. */
static bool buffers_fit(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	unsigned long chunk = 0, in_chunk = 0, pages = 0;
	struct xpmem_touched *touched;

	if ((last - start) >> PAGE_SHIFT < MAX_PAGES)
		return true;
	xpmem_for_each_touched(touched, space, start, last) {
		if (touched->node.start != chunk) {
			chunk = touched->node.start;
			pages += in_chunk;
			in_chunk = 0;
		}
		in_chunk = max_t(unsigned long, in_chunk, xpmem_count_bits(touched->pages));
	}
	return pages + in_chunk <= MAX_PAGES;
}

/*
 * A VMA that is still in the tree is being moved or mapped over, and leaves nothing. Nor does hugetlb:
 * GUP would need its VMA, and older kernels announce its zaps as unmaps, without the mmap lock.
 */
static void describe_unmapped(struct xpmem_space *space, unsigned long source,
			      struct xpmem_note *origin)
{
	if (xpmem_note_find(space, source, origin) &&
	    (origin->backing == XPMEM_BACKING_HUGETLB || vma_lookup(space->mm, source)))
		origin->backing = XPMEM_BACKING_OTHER;
}

static void take_runs(struct xpmem_run *run, unsigned long start, unsigned long last,
		      struct xpmem_queue *left_out)
{
	while (xpmem_run_advance(run, describe_unmapped)) {
		run->origin.start = max(run->origin.start, start);
		run->origin.last = min(run->origin.last, last);
		if (run->origin.backing == XPMEM_BACKING_OTHER || run->queue == left_out)
			continue;
		/* Past what can linger, a peer gets only the pages that were taken for others. */
		if (run->queue->pages >= 2 * MAX_PAGES)
			run->origin.backing = XPMEM_BACKING_OTHER;
		xpmem_take(run, run->end - run->first);
	}
}

static void linger(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	bool wanted = READ_ONCE(xpmem_parameters.keep_limit) &&
		      READ_ONCE(xpmem_parameters.linger_ms) && !xpmem_is_mapping_over();
	struct xpmem_queue *buffers = &space->survival->buffers;
	struct xpmem_queue *left_out = buffers_fit(space, start, last) ? NULL : buffers;
	struct xpmem_touched *touched;
	struct xpmem_kept *kept, *next;
	struct xpmem_run run = {};

	xpmem_for_each_kept(kept, next, space, start, last)
		drop_replaced(kept, start, last);
	xpmem_for_each_touched(touched, space, start, last) {
		WRITE_ONCE(touched->loss, 0);
		if (wanted) {
			xpmem_run_begin(&run, touched, start, last);
			take_runs(&run, start, last, left_out);
		}
		xpmem_touched_clear(touched, start, last);
	}
	xpmem_notes_cut(space, start, last);
	/* The newest win, because a mailbox is the last thing that its owner unmaps. */
	xpmem_queue_trim(&space->survival->mailboxes, MAX_PAGES, 0);
	xpmem_queue_trim(buffers, MAX_PAGES, 0);
}

/*
 * The owner is about to unmap or move the range, which is open and mapped by no importer.
 * Whatever it maps there next, no peer has touched. Takes the lock.
 */
void xpmem_linger(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	mutex_lock(&space->survival->lock);
	if (atomic_read(&space->mm->mm_users))
		linger(space, start, last);
	mutex_unlock(&space->survival->lock);
}
