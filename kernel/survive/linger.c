// SPDX-License-Identifier: GPL-2.0
/*
 * Pages that outlast their munmap(), as Open MPI's mailbox must. No importer maps them yet,
 * because nothing would tell us of a new mapping in their place.
 */
#include <linux/sizes.h>

#include "survive/gather.h"
#include "survive/linger.h"

/* For each queue. */
#define MAX_PAGES max_t(unsigned long, SZ_8M >> PAGE_SHIFT, XPMEM_CHUNK_PAGES)

/* A parcel with no more pages may be a mailbox, and never yields to a heavier one. */
#define LIGHT_PAGES (4 * XPMEM_BLOCK_PAGES)

static bool fits(struct xpmem_peer *peer, unsigned long start, unsigned long last)
{
	unsigned long size = 0, room = MAX_PAGES << PAGE_SHIFT;
	struct xpmem_piece piece;

	if (last - start < room)
		return true;
	xpmem_for_each_piece(&piece, peer, start, last) {
		size += piece.end - piece.start;
		if (size > room)
			return false;
	}
	return true;
}

/* Of more than could linger, only the short pieces are taken. */
static void gather_touched(struct xpmem_gathering *gathering, const struct xpmem_area *area,
			   struct xpmem_peer *peer, unsigned long start, unsigned long last)
{
	unsigned long longest = fits(peer, start, last) ? XPMEM_CHUNK_SIZE : XPMEM_BLOCK_SIZE;
	struct xpmem_piece piece;

	xpmem_for_each_piece(&piece, peer, start, last) {
		if (gathering->pages >= 4 * MAX_PAGES)
			return;
		if (piece.end - piece.start <= longest)
			xpmem_gather(gathering, area, piece.start, piece.end);
	}
}

static void gather_area(struct xpmem_gathering *gathering, const struct xpmem_area *area,
			unsigned long start, unsigned long last)
{
	struct xpmem_attachment *attachment;

	xpmem_for_each_export(attachment, gathering->space, start, last) {
		unsigned long from, to = min(last, attachment->export.last);

		if (READ_ONCE(attachment->revoked))
			continue;
		from = xpmem_peer_sweep(attachment->peer, to);
		from = max3(from, start, attachment->export.start);
		if (from <= to)
			gather_touched(gathering, area, attachment->peer, from, to);
	}
}

/* Within each queue the newest win, because a mailbox is the last thing that its owner unmaps. */
static void admit(struct xpmem_parcel *parcel)
{
	struct xpmem_estate *estate = &parcel->space->estate;
	unsigned long pages = bitmap_weight(parcel->held, XPMEM_CHUNK_PAGES);
	struct xpmem_queue *queue = &estate->queues[parcel->shared][pages > LIGHT_PAGES];
	unsigned long weight = xpmem_parcel_weight(parcel);

	if (!pages || weight > MAX_PAGES) {
		xpmem_parcel_destroy(parcel);
		return;
	}
	while (queue->pages + weight > MAX_PAGES)
		xpmem_parcel_destroy(list_first_entry(&queue->parcels, struct xpmem_parcel, link));
	xpmem_parcel_count_lingering(parcel, weight);
	xpmem_parcel_enqueue(parcel, queue);
	if (parcel->file)
		mod_delayed_work(xpmem_workqueue, &estate->review, 1);
	else
		queue_delayed_work(xpmem_workqueue, &estate->review,
				   min_t(unsigned long, xpmem_linger_jiffies(), HZ));
}

static void gather_range(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct xpmem_gathering gathering;
	struct xpmem_parcel *parcel, *next;
	struct xpmem_area area;

	if (!READ_ONCE(xpmem_parameters.keep_limit) || !READ_ONCE(xpmem_parameters.linger_ms) ||
	    !xpmem_area_find(space, start, last, &area))
		return;
	xpmem_gathering_init(&gathering, space);
	gathering.start = start;
	gathering.last = last;
	space->sweep++;
	do {
		gather_area(&gathering, &area, max(start, area.node.start),
			    min(last, area.node.last));
	} while (xpmem_area_find(space, area.node.last + 1, last, &area));
	list_for_each_entry_safe(parcel, next, &gathering.parcels, link)
		admit(parcel);
}

/*
 * The owner is about to unmap the range, and no importer has a record of it any more. What
 * lingered there is no longer the last thing that it had there; that also covers mremap(),
 * whose move_page_tables() and do_munmap() both get here.
 *
 * Older kernels announce any zap of hugetlb pages as an unmap, from any task and without the
 * mmap lock. Those have no notes, and so gather nothing.
 */
void xpmem_linger(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	mutex_lock(&space->estate.lock);
	if (atomic_read(&space->mm->mm_users)) {
		xpmem_parcels_drop(space, start, last);
		gather_range(space, start, last);
		xpmem_areas_cut(space, start, last);
	}
	mutex_unlock(&space->estate.lock);
}
