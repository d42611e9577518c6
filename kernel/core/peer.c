// SPDX-License-Identifier: GPL-2.0
/*
 * Which pages of a segment an importer has touched. Only an unmap clears those bits, and more
 * attachments add none, so an exit can afford to read them.
 */
#include <linux/slab.h>

#include "core/peer.h"

/* Returns a reference on the importer's one peer for @segment, or NULL. Takes the owner's lock. */
struct xpmem_peer *xpmem_peer_get(struct xpmem_segment *segment, struct xpmem_space *importer)
{
	struct xpmem_peer *peer = kzalloc(sizeof(*peer), GFP_KERNEL_ACCOUNT);
	struct xpmem_space *owner = segment->object.holder;
	unsigned long key = (unsigned long)importer;
	struct interval_tree_node *node;

	if (!peer)
		return NULL;
	spin_lock(&owner->lock);
	node = interval_tree_iter_first(&segment->peers, key, key);
	if (node) {
		kfree(peer);
		peer = container_of(node, struct xpmem_peer, node);
		refcount_inc(&peer->references);
	} else {
		refcount_set(&peer->references, 1);
		xpmem_object_get(&segment->object);
		peer->segment = segment;
		peer->owner = owner;
		peer->importer = xpmem_space_get(importer);
		xpmem_claim_init(&peer->claim, false);
		spin_lock_init(&peer->lock);
		peer->node.start = key;
		peer->node.last = key;
		interval_tree_insert(&peer->node, &segment->peers);
	}
	spin_unlock(&owner->lock);
	return peer;
}

/* May sleep, but takes only the owner's spinlock. */
void xpmem_peer_put(struct xpmem_peer *peer)
{
	struct xpmem_space *owner = peer->owner;
	struct xpmem_touched *touched, *next;

	if (!refcount_dec_and_lock(&peer->references, &owner->lock))
		return;
	__acquire(&owner->lock);	/* sparse does not see that */
	interval_tree_remove(&peer->node, &peer->segment->peers);
	list_del(&peer->claim.link);
	spin_unlock(&owner->lock);

	rbtree_postorder_for_each_entry_safe(touched, next, &peer->touched.rb_root, by_peer.rb) {
		/* Its last attachment has closed, which ended its rights. */
		WARN_ON_ONCE(!bitmap_empty(touched->kept, XPMEM_CHUNK_PAGES));
		spin_lock(&owner->lock);
		interval_tree_remove(&touched->node, &owner->touched);
		spin_unlock(&owner->lock);
		kfree(touched);
		cond_resched();
	}
	xpmem_space_put(peer->importer);
	xpmem_object_put(&peer->segment->object);
	kfree(peer);
}

/*
 * An attachment was revoked. Returns true, to one caller, if pages may have been kept for it. Takes
 * the owner's lock.
 */
bool xpmem_peer_uncover(struct xpmem_peer *peer, struct interval_tree_node *coverage)
{
	bool may_keep = false;

	spin_lock(&peer->owner->lock);
	if (!RB_EMPTY_NODE(&coverage->rb)) {
		interval_tree_remove(coverage, &peer->coverage);
		RB_CLEAR_NODE(&coverage->rb);
		may_keep = peer->may_keep;
	}
	spin_unlock(&peer->owner->lock);
	return may_keep;
}

/*
 * Sets @bits to the pages of the chunk that the peer's attachments show. Takes the owner's lock,
 * for one step a page at most.
 */
void xpmem_find_covered(struct xpmem_touched *touched, unsigned long *bits)
{
	unsigned long start = touched->node.start, last = touched->node.last;
	struct xpmem_peer *peer = touched->peer;
	struct interval_tree_node *node;

	bitmap_zero(bits, XPMEM_CHUNK_PAGES);
	spin_lock(&peer->owner->lock);
	peer->may_keep = true;
	while (start < last && (node = interval_tree_iter_first(&peer->coverage, start, last))) {
		unsigned int first = xpmem_page_bit(max(start, node->start));

		bitmap_set(bits, first, xpmem_page_bit(min(last, node->last)) + 1 - first);
		start = node->last + 1;
	}
	spin_unlock(&peer->owner->lock);
}

/* Counts the kept pages in the range, for reports. Takes only the peer's lock, and may sleep. */
unsigned long xpmem_peer_count_kept(struct xpmem_peer *peer, unsigned long start,
				    unsigned long last)
{
	struct xpmem_touched *touched;
	unsigned long pages = 0;
	DECLARE_PAGE_BITS(bits);

	xpmem_for_each_touched_by(touched, peer, start, last) {
		xpmem_select(bits, touched->node.start, start, last);
		/* Races with the writers in survive/, which at worst spoils the count. */
		data_race(bitmap_and(bits, bits, touched->kept, XPMEM_CHUNK_PAGES));
		pages += xpmem_count_bits(bits);
		cond_resched();
	}
	return pages;
}

/* Returns the peer's lowest entry over the range, or NULL. Takes the peer's lock. */
struct xpmem_touched *xpmem_touched_first(struct xpmem_peer *peer, unsigned long start,
					  unsigned long last)
{
	struct interval_tree_node *node;

	spin_lock(&peer->lock);
	node = interval_tree_iter_first(&peer->touched, start, last);
	spin_unlock(&peer->lock);
	return node ? container_of(node, struct xpmem_touched, by_peer) : NULL;
}

/* Makes the peer's entry for the chunk of @source. Returns 0 or -ENOMEM. Takes the owner's lock. */
int xpmem_touched_reserve(struct xpmem_peer *peer, unsigned long source)
{
	struct xpmem_touched *touched = kzalloc(sizeof(*touched), GFP_KERNEL_ACCOUNT);

	if (!touched)
		return -ENOMEM;
	touched->node.start = xpmem_source_at(source, 0);
	touched->node.last = source | (XPMEM_CHUNK_SIZE - 1);
	touched->by_peer = touched->node;
	touched->peer = peer;
	/* Both at once, so that an invalidation finds every entry that a fault can have found. */
	spin_lock(&peer->owner->lock);
	spin_lock(&peer->lock);
	if (interval_tree_iter_first(&peer->touched, source, source)) {
		kfree(touched);
	} else {
		interval_tree_insert(&touched->node, &peer->owner->touched);
		interval_tree_insert(&touched->by_peer, &peer->touched);
	}
	spin_unlock(&peer->lock);
	spin_unlock(&peer->owner->lock);
	return 0;
}

/*
 * The mapping over [start, last] is going away. Kept pages still need their edges. Needs the lock
 * of the table of kept pages.
 */
void xpmem_touched_clear(struct xpmem_touched *touched, unsigned long start, unsigned long last)
{
	DECLARE_PAGE_BITS(bits);
	unsigned int i;

	xpmem_select(bits, touched->node.start, start, last);
	for (i = 0; i < ARRAY_SIZE(bits); i++) {
		if (!bits[i])
			continue;
		if (bits[i] & touched->pages[i])
			WRITE_ONCE(touched->was_unmapped, true);
		atomic_long_andnot(bits[i], (atomic_long_t *)touched->pages + i);
		atomic_long_andnot(bits[i] & ~touched->kept[i], (atomic_long_t *)touched->edges + i);
	}
}

/*
 * Trades the reference on the peer of @touched, if that is not NULL, for one on the next's. Returns
 * NULL after the last. Takes the owner's lock, and may sleep.
 */
struct xpmem_touched *xpmem_touched_advance(struct xpmem_space *owner, struct xpmem_touched *touched,
					    unsigned long start, unsigned long last)
{
	struct xpmem_touched *next = NULL;
	struct interval_tree_node *node;

	spin_lock(&owner->lock);
	node = touched ? interval_tree_iter_next(&touched->node, start, last) :
			 interval_tree_iter_first(&owner->touched, start, last);
	for (; node; node = interval_tree_iter_next(node, start, last)) {
		next = container_of(node, struct xpmem_touched, node);
		if (refcount_inc_not_zero(&next->peer->references))
			break;
	}
	spin_unlock(&owner->lock);
	if (touched)
		xpmem_peer_put(touched->peer);
	cond_resched();
	return node ? next : NULL;
}
