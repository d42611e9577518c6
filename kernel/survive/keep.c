// SPDX-License-Identifier: GPL-2.0
/* What each peer keeps of an owner that is gone, within its keep_limit. */
#include "compat/compat.h"
#include "mirror/forget.h"
#include "report/counters.h"
#include "survive/gather.h"
#include "survive/keep.h"
#include "survive/serve.h"

/* Half of the limit is set aside, in equal parts, for so many owners. */
#define EXPECTED_OWNERS 256

/* The order in which pieces are kept: the likeliest mailboxes first. */
static const struct rank {
	bool shared;
	unsigned int fewest_pages;
	unsigned int most_pages;
} ranks[] = {
	{ true, 1, XPMEM_BLOCK_PAGES },
	{ false, 1, 1 },
	{ false, 2, XPMEM_BLOCK_PAGES },
	{ true, XPMEM_BLOCK_PAGES + 1, XPMEM_CHUNK_PAGES - 1 },
	{ false, XPMEM_BLOCK_PAGES + 1, XPMEM_CHUNK_PAGES - 1 },
	{ true, XPMEM_CHUNK_PAGES, XPMEM_CHUNK_PAGES },
	{ false, XPMEM_CHUNK_PAGES, XPMEM_CHUNK_PAGES },
};

/* No attachment of the peer covers [start, last]. */
static void erase_footprints(struct xpmem_peer *peer, unsigned long start, unsigned long last)
{
	struct xpmem_piece piece;

	xpmem_for_each_piece(&piece, peer, start, last) {
		unsigned int first = xpmem_page_bit(piece.start);
		unsigned int count = (piece.end - piece.start) >> PAGE_SHIFT;

		bitmap_clear(piece.footprint->touched, first, count);
		bitmap_clear(piece.footprint->kept, first, count);
	}
}

/* Adds the attachment's peer to @peers, with a reference, and erases what lies before the attachment. */
static void sweep_window(struct xpmem_attachment *attachment, struct list_head *peers)
{
	struct xpmem_peer *peer = attachment->peer;
	unsigned long covered;

	if (READ_ONCE(attachment->revoked) || !atomic_read(&peer->importer->mm->mm_users))
		return;
	covered = xpmem_peer_sweep(peer, attachment->export.last);
	if (!covered) {
		refcount_inc(&peer->references);
		list_add_tail(&peer->sweep_link, peers);
	}
	if (covered < attachment->export.start)
		erase_footprints(peer, covered, attachment->export.start - 1);
}

static void finish_sweep(struct list_head *peers)
{
	struct xpmem_peer *peer;

	list_for_each_entry(peer, peers, sweep_link)
		erase_footprints(peer, peer->swept_end, LONG_MAX);
}

static void put_peers(struct list_head *peers)
{
	struct xpmem_peer *peer, *next;

	list_for_each_entry_safe(peer, next, peers, sweep_link)
		xpmem_peer_put(peer);
}

/* The review replaces the used part of any other large folio with a copy. */
static bool holds_whole_folios(struct xpmem_parcel *parcel)
{
	return parcel->shared && !parcel->file && parcel->has_large_folios;
}

static long price(struct xpmem_parcel *parcel, const unsigned long *kept)
{
	DECLARE_PAGE_BITS(bits);

	if (!bitmap_and(bits, parcel->held, kept, XPMEM_CHUNK_PAGES))
		return 0;
	if (holds_whole_folios(parcel))
		return xpmem_parcel_weight(parcel);
	return bitmap_weight(bits, XPMEM_CHUNK_PAGES);
}

static void recount_peer(struct xpmem_peer *peer)
{
	long room = (READ_ONCE(xpmem_parameters.keep_limit) >> PAGE_SHIFT) -
		    xpmem_counter(&peer->importer->process, XPMEM_IOC_LEVEL_KEPT_PAGES) +
		    atomic_long_read(&peer->kept_pages);
	struct xpmem_footprint *footprint;
	struct xpmem_parcel *parcel, *next;
	unsigned long slot;
	long pages = 0;

	xa_for_each(&peer->footprints, slot, footprint) {
		unsigned long source = slot << XPMEM_CHUNK_SHIFT;

		xpmem_for_each_parcel(parcel, next, peer->owner, source, source) {
			unsigned long *kept = footprint->kept;

			/* The price of a file's pages may have risen since they were granted. */
			if (holds_whole_folios(parcel) && pages + price(parcel, kept) > room)
				bitmap_andnot(kept, kept, parcel->held, XPMEM_CHUNK_PAGES);
			bitmap_or(parcel->wanted, parcel->wanted, kept, XPMEM_CHUNK_PAGES);
			pages += price(parcel, kept);
		}
		cond_resched();
	}
	xpmem_peer_set_kept(peer, pages);
	/* xpmem_peer_close_window() may have come first, and no later sweep finds the peer. */
	if (!atomic_read(&peer->attachments))
		xpmem_peer_set_kept(peer, 0);
}

/* Works out which pages are wanted, and what each peer pays. */
static void recount(struct xpmem_space *space, struct list_head *peers)
{
	struct xpmem_parcel *parcel, *next;
	struct xpmem_peer *peer;

	xpmem_for_each_parcel(parcel, next, space, 0, ULONG_MAX)
		bitmap_zero(parcel->wanted, XPMEM_CHUNK_PAGES);
	list_for_each_entry(peer, peers, sweep_link)
		recount_peer(peer);
}

/* For the review, after attachments on a dead owner have closed or prices have changed. */
void xpmem_recount_kept(struct xpmem_space *space)
{
	struct xpmem_attachment *attachment;
	LIST_HEAD(peers);

	space->sweep++;
	xpmem_for_each_export(attachment, space, 0, ULONG_MAX)
		sweep_window(attachment, &peers);
	finish_sweep(&peers);
	mutex_lock(&space->estate.lock);
	recount(space, &peers);
	mutex_unlock(&space->estate.lock);
	put_peers(&peers);
}

static long room_for(struct xpmem_peer *peer, long limit)
{
	long level = xpmem_counter(&peer->importer->process, XPMEM_IOC_LEVEL_KEPT_PAGES);
	long part = max_t(long, limit / 2 / EXPECTED_OWNERS, XPMEM_BLOCK_PAGES);

	return max(limit / 2 - level,
		   min(part - atomic_long_read(&peer->kept_pages), limit - level));
}

/* Lets the peer keep as much of the piece as the parcel holds and the limit allows. */
static void grant(struct xpmem_peer *peer, struct xpmem_piece *piece, struct xpmem_parcel *parcel,
		  long limit)
{
	unsigned long *kept = piece->footprint->kept;
	long room = room_for(peer, limit), cost;
	DECLARE_PAGE_BITS(bits) = {};
	unsigned int bit;

	xpmem_parcel_select(parcel, bits, piece->start, piece->end - 1);
	if (!bitmap_and(bits, bits, parcel->held, XPMEM_CHUNK_PAGES))
		return;
	if (room < (long)XPMEM_CHUNK_PAGES) {
		long count = 0;

		for_each_set_bit(bit, bits, XPMEM_CHUNK_PAGES)
			__assign_bit(bit, bits, ++count <= room);
		peer->met_limit |= count > room;
	}
	bitmap_or(bits, bits, kept, XPMEM_CHUNK_PAGES);
	cost = price(parcel, bits) - price(parcel, kept);
	/* Other owners may be exiting too. */
	if (cost > room ||
	    !xpmem_count_within(&peer->importer->process, XPMEM_IOC_LEVEL_KEPT_PAGES, cost, limit)) {
		peer->met_limit = true;
		return;
	}
	atomic_long_add(cost, &peer->kept_pages);
	bitmap_copy(kept, bits, XPMEM_CHUNK_PAGES);
}

#define for_each_vma_in(vma, mm, start, last)					\
	for (vma = find_vma(mm, start); vma && vma->vm_start <= (last);	\
	     vma = find_vma(mm, vma->vm_end))

static void keep_piece(struct xpmem_gathering *gathering, struct xpmem_peer *peer,
		       struct xpmem_piece *piece, long limit)
{
	struct xpmem_parcel *parcel, *next;
	struct vm_area_struct *vma;
	struct xpmem_area area;

	for_each_vma_in(vma, peer->owner->mm, piece->start, piece->end - 1) {
		xpmem_area_describe(&area, vma);
		xpmem_gather(gathering, &area, max(piece->start, vma->vm_start),
			     min(piece->end, vma->vm_end));
	}
	xpmem_for_each_parcel(parcel, next, peer->owner, piece->start, piece->start)
		grant(peer, piece, parcel, limit);
}

static void keep_for(struct xpmem_gathering *gathering, struct xpmem_peer *peer, long limit)
{
	const struct rank *rank;
	struct xpmem_piece piece;

	for (rank = ranks; rank < ranks + ARRAY_SIZE(ranks); rank++) {
		xpmem_for_each_piece(&piece, peer, 0, LONG_MAX) {
			unsigned long pages = (piece.end - piece.start) >> PAGE_SHIFT;

			if (room_for(peer, limit) <= 0) {
				peer->met_limit = true;
				return;
			}
			if (piece.shared == rank->shared && pages >= rank->fewest_pages &&
			    pages <= rank->most_pages)
				keep_piece(gathering, peer, &piece, limit);
		}
	}
}

/* A lingering page is the last that the owner had there only if nothing has replaced it. */
static void end_lingering(struct xpmem_space *space)
{
	struct xpmem_parcel *parcel, *next;
	struct vm_area_struct *vma;

	xpmem_for_each_parcel(parcel, next, space, 0, ULONG_MAX) {
		DECLARE_PAGE_BITS(replaced) = {};

		xpmem_parcel_dequeue(parcel);
		xpmem_parcel_count_lingering(parcel, 0);
		for_each_vma_in(vma, space->mm, parcel->node.start, parcel->node.last)
			if (!xpmem_is_placeholder(space, vma))
				xpmem_parcel_select(parcel, replaced, vma->vm_start,
						    vma->vm_end - 1);
		xpmem_parcel_drop(parcel, replaced);
	}
}

static void open_parcels(struct xpmem_space *space)
{
	struct xpmem_parcel *parcel, *next;
	DECLARE_PAGE_BITS(unwanted);

	xpmem_for_each_parcel(parcel, next, space, 0, ULONG_MAX) {
		list_del_init(&parcel->link);
		parcel->lasting = true;
		parcel->served = false;
		bitmap_fill(parcel->servable, XPMEM_CHUNK_PAGES);
		bitmap_complement(unwanted, parcel->wanted, XPMEM_CHUNK_PAGES);
		xpmem_parcel_drop(parcel, unwanted);
		cond_resched();
	}
}

static void bequeath(struct xpmem_space *space, struct list_head *peers, long limit)
{
	struct mem_cgroup *payer = xpmem_charge_to(space->estate.memcg);
	struct xpmem_gathering gathering;
	struct xpmem_peer *peer;

	xpmem_gathering_init(&gathering, space);
	end_lingering(space);
	list_for_each_entry(peer, peers, sweep_link)
		keep_for(&gathering, peer, limit);
	recount(space, peers);
	open_parcels(space);
	xpmem_charge_to(payer);
}

/*
 * The exit: one step for each attachment, and one look at each page that some peer has touched.
 * Afterwards the space is gone, and faults are served from the estate alone.
 */
void xpmem_keep(struct xpmem_space *space)
{
	long limit = READ_ONCE(xpmem_parameters.keep_limit) >> PAGE_SHIFT;
	struct xpmem_attachment *attachment;
	LIST_HEAD(peers);

	/* It was killed for its memory. */
	space->estate.oom_killed = xpmem_mm_is_oom_victim(space->mm);
	if (space->estate.oom_killed)
		limit = 0;
	space->estate.keeps_nothing = !limit;

	xpmem_withdrawal_begin(space);
	space->sweep++;
	xpmem_for_each_export(attachment, space, 0, ULONG_MAX) {
		xpmem_forget_sources(attachment, 0, ULONG_MAX);
		if (limit)
			sweep_window(attachment, &peers);
	}
	finish_sweep(&peers);

	/* No user is left to hold this for long, and exit_mmap() is about to take it anyway. */
	mmap_read_lock(space->mm);
	mutex_lock(&space->estate.lock);
	bequeath(space, &peers, limit);
	/* Before the review can begin a sweep of its own. */
	put_peers(&peers);
	/* Pairs with xpmem_space_is_gone(). */
	smp_store_release(&space->gone, true);
	if (xpmem_has_parcels(space))
		mod_delayed_work(xpmem_workqueue, &space->estate.review, 0);
	mutex_unlock(&space->estate.lock);
	mmap_read_unlock(space->mm);
	xpmem_withdrawal_end(space);
	xpmem_areas_cut(space, 0, ULONG_MAX);
}
