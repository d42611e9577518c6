/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PEER_H
#define XPMEM_PEER_H

#include <linux/interval_tree.h>

#include "core/segment.h"
#include "core/space.h"
#include "core/units.h"

/* What a peer has had of one chunk of the owner. */
struct xpmem_touched {
	struct interval_tree_node node;	/* the chunk; in the owner's tree, under its lock */
	struct interval_tree_node by_peer;	/* the same, in the peer's tree */
	struct xpmem_peer *peer;

	/* Atomic. The attachment's lock orders mark_touched() before xpmem_touched_clear(). */
	DECLARE_PAGE_BITS(pages);	/* faults have covered these, in the present mapping */
	DECLARE_PAGE_BITS(edges);	/* a run starts here, whatever lies before it */

	/* Under the kept pages' lock, except in cause.c and xpmem_peer_count_kept(). */
	DECLARE_PAGE_BITS(kept);	/* the table holds these for the peer */
	u8 loss;			/* enum xpmem_ioc_reason: why it lacks some, or 0 */
	bool was_unmapped;		/* so @pages is not all that was ever touched */
};

/* One importer of one segment, over all its permits and attachments. */
struct xpmem_peer {
	refcount_t references;		/* the last one drops under the owner's lock */
	struct xpmem_segment *segment;
	struct xpmem_space *owner;
	struct xpmem_space *importer;
	struct xpmem_claim claim;	/* of its latest fault or checked copy */
	spinlock_t lock;		/* protects @touched, from which nothing is removed */
	struct rb_root_cached touched;
	long kept_pages;		/* its part of the importer's level; as @kept above */

	/* Under the owner's lock. */
	struct interval_tree_node node;	/* in the segment's peers, by the importer's pointer */
	struct rb_root_cached coverage;	/* its attachments that are not revoked, by source */
	bool may_keep;			/* xpmem_find_covered() has looked at those */
};

struct xpmem_peer *xpmem_peer_get(struct xpmem_segment *segment, struct xpmem_space *importer);
void xpmem_peer_put(struct xpmem_peer *peer);
bool xpmem_peer_uncover(struct xpmem_peer *peer, struct interval_tree_node *coverage);
void xpmem_find_covered(struct xpmem_touched *touched, unsigned long *bits);
unsigned long xpmem_peer_count_kept(struct xpmem_peer *peer, unsigned long start,
				    unsigned long last);

struct xpmem_touched *xpmem_touched_first(struct xpmem_peer *peer, unsigned long start,
					  unsigned long last);
int xpmem_touched_reserve(struct xpmem_peer *peer, unsigned long source);
void xpmem_touched_clear(struct xpmem_touched *touched, unsigned long start, unsigned long last);
struct xpmem_touched *xpmem_touched_advance(struct xpmem_space *owner, struct xpmem_touched *touched,
					    unsigned long start, unsigned long last);

/* Over all peers, by address. The body holds a reference on the peer and no lock. No break. */
#define xpmem_for_each_touched(touched, owner, start, last) \
	for (touched = NULL; (touched = xpmem_touched_advance(owner, touched, start, last));)

/* Over one peer. */
#define xpmem_for_each_touched_by(entry, peer, start, last)		\
	for (entry = xpmem_touched_first(peer, start, last); entry;	\
	     entry = xpmem_touched_first(peer, entry->node.last + 1, last))

/* Whoever finds an entry also sees what was done under the owner's lock before it was added. */
#define xpmem_touched_find(peer, source) xpmem_touched_first(peer, source, source)

/* Sets the bits of [start, end), which lies in one chunk. */
static __always_inline void xpmem_mark(unsigned long *bits, unsigned long start, unsigned long end)
{
	unsigned int first = xpmem_page_bit(start), last = xpmem_page_bit(end - 1);
	unsigned long *word = bits + BIT_WORD(first), *last_word = bits + BIT_WORD(last);
	unsigned long mask = BITMAP_FIRST_WORD_MASK(first);

	for (; word < last_word; word++, mask = ~0UL)
		atomic_long_or(mask, (atomic_long_t *)word);
	atomic_long_or(mask & BITMAP_LAST_WORD_MASK(last + 1), (atomic_long_t *)word);
}

#endif /* XPMEM_PEER_H */
