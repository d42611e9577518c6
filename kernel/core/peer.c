// SPDX-License-Identifier: GPL-2.0
/*
 * Which pages of an owner an importer has touched. No invalidation changes that, and it is
 * the same size however many attachments there are, so an exit can afford to read it.
 */
#include <linux/slab.h>

#include "core/peer.h"
#include "report/counters.h"

static struct xpmem_peer *find_or_insert(struct xpmem_peer *created)
{
	struct xpmem_space *owner = created->owner;
	struct xpmem_peer *peer = created;
	struct interval_tree_node *node;

	spin_lock(&owner->lock);
	node = interval_tree_iter_first(&owner->peers, created->node.start, created->node.last);
	if (node) {
		peer = container_of(node, struct xpmem_peer, node);
		refcount_inc(&peer->references);
	} else {
		xpmem_space_get(created->owner);
		xpmem_space_get(created->importer);
		interval_tree_insert(&created->node, &owner->peers);
	}
	spin_unlock(&owner->lock);
	return peer;
}

struct xpmem_peer *xpmem_peer_get(struct xpmem_space *owner, struct xpmem_space *importer)
{
	struct xpmem_peer *created = kzalloc(sizeof(*created), GFP_KERNEL_ACCOUNT);
	struct xpmem_peer *peer;

	if (!created)
		return NULL;
	refcount_set(&created->references, 1);
	created->node.start = (unsigned long)importer;
	created->node.last = (unsigned long)importer;
	created->owner = owner;
	created->importer = importer;
	xpmem_lease_init(&created->lease);
	xa_init_flags(&created->footprints, XA_FLAGS_ACCOUNT);
	peer = find_or_insert(created);
	if (peer != created)
		kfree(created);
	return peer;
}

void xpmem_peer_put(struct xpmem_peer *peer)
{
	struct xpmem_footprint *footprint;
	unsigned long slot;
	bool last;

	spin_lock(&peer->owner->lock);
	last = refcount_dec_and_test(&peer->references);
	if (last) {
		interval_tree_remove(&peer->node, &peer->owner->peers);
		list_del(&peer->lease.link);
	}
	spin_unlock(&peer->owner->lock);
	if (!last)
		return;

	xa_for_each(&peer->footprints, slot, footprint) {
		kfree(footprint);
		cond_resched();
	}
	xa_destroy(&peer->footprints);
	xpmem_peer_set_kept(peer, 0);
	xpmem_space_put(peer->importer);
	xpmem_space_put(peer->owner);
	kfree(peer);
}

void xpmem_peer_set_kept(struct xpmem_peer *peer, long pages)
{
	xpmem_count(&peer->importer->process, XPMEM_IOC_LEVEL_KEPT_PAGES,
		    pages - atomic_long_xchg(&peer->kept_pages, pages));
}

/* What a dead owner left for that attachment alone goes at the next review. */
void xpmem_peer_close_window(struct xpmem_peer *peer)
{
	struct xpmem_estate *estate = &peer->owner->estate;
	bool last = atomic_dec_and_test(&peer->attachments);

	/* That was a full barrier, so an exit that has yet to begin sees the attachment revoked. */
	if (likely(atomic_read(&peer->owner->mm->mm_users)))
		return;
	if (last)
		xpmem_peer_set_kept(peer, 0);
	WRITE_ONCE(estate->needs_recount, true);
	mod_delayed_work(xpmem_workqueue, &estate->review, 1);
}

int xpmem_footprint_reserve(struct xpmem_peer *peer, unsigned long source)
{
	struct xpmem_footprint *footprint = kzalloc(sizeof(*footprint), GFP_KERNEL_ACCOUNT);
	int error;

	if (!footprint)
		return -ENOMEM;
	footprint->start = ALIGN_DOWN(source, XPMEM_CHUNK_SIZE);
	error = xa_insert(&peer->footprints, source >> XPMEM_CHUNK_SHIFT, footprint,
			  GFP_KERNEL_ACCOUNT);
	if (error)
		kfree(footprint);
	return error == -ENOMEM ? error : 0;
}

/* Finds the first piece in [piece->end, last], cut to that range. */
bool xpmem_piece_advance(struct xpmem_peer *peer, struct xpmem_piece *piece, unsigned long last)
{
	unsigned long slot = piece->end >> XPMEM_CHUNK_SHIFT;
	struct xpmem_footprint *found;

	if (piece->end > last)
		return false;
	for (; (found = xa_find(&peer->footprints, &slot, last >> XPMEM_CHUNK_SHIFT, XA_PRESENT));
	     slot++) {
		unsigned long base = slot << XPMEM_CHUNK_SHIFT;
		unsigned int end = xpmem_page_bit(min(last, base + XPMEM_CHUNK_SIZE - 1)) + 1;
		unsigned int first = xpmem_page_bit(max(piece->end, base));

		cond_resched();
		first = find_next_bit(found->touched, end, first);
		if (first >= end)
			continue;
		end = find_next_zero_bit(found->touched, end, first + 1);
		end = find_next_bit(found->edges, end, first + 1);
		piece->shared = test_bit(first, found->shared);
		end = piece->shared ? find_next_zero_bit(found->shared, end, first + 1) :
				      find_next_bit(found->shared, end, first + 1);
		piece->start = base + first * PAGE_SIZE;
		piece->end = base + end * PAGE_SIZE;
		piece->footprint = found;
		return true;
	}
	return false;
}

unsigned long xpmem_peer_count_kept(struct xpmem_peer *peer, unsigned long start,
				    unsigned long last)
{
	struct xpmem_piece piece;
	unsigned long pages = 0;

	xpmem_for_each_piece(&piece, peer, start, last)
		pages += bitmap_weight(piece.footprint->kept, xpmem_page_bit(piece.end - 1) + 1) -
			 bitmap_weight(piece.footprint->kept, xpmem_page_bit(piece.start));
	return pages;
}

/*
 * A sweep visits the owner's attachments in order of their start. Given where this one ends,
 * returns where the peer's earlier ones in this sweep ended, or 0 if there were none.
 *
 * One sweep runs at a time: munmap()'s under the mmap lock, the exit's, and then the review's.
 */
unsigned long xpmem_peer_sweep(struct xpmem_peer *peer, unsigned long last)
{
	unsigned long covered = peer->sweep == peer->owner->sweep ? peer->swept_end : 0;

	peer->sweep = peer->owner->sweep;
	peer->swept_end = max(covered, last + 1);
	return covered;
}
