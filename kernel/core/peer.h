/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PEER_H
#define XPMEM_PEER_H

#include <linux/interval_tree.h>

#include "core/lease.h"
#include "core/space.h"
#include "core/units.h"

/*
 * What a peer has had of one chunk of the owner. Faults only set bits, atomically,
 * while they hold the owner's mmap lock. After the owner's death only a sweep writes.
 */
struct xpmem_footprint {
	unsigned long start;
	DECLARE_PAGE_BITS(touched);	/* faults have covered these */
	DECLARE_PAGE_BITS(edges);		/* a piece starts here, whatever lies before it */
	DECLARE_PAGE_BITS(shared);	/* was in a shared mapping */
	DECLARE_PAGE_BITS(kept);		/* paid for, after the owner's death */
};

/* A run of touched pages within one chunk. Short ones are taken for mailboxes. */
struct xpmem_piece {
	unsigned long start;
	unsigned long end;
	bool shared;
	struct xpmem_footprint *footprint;
};

/* One importer of one owner, over all its permits and attachments. */
struct xpmem_peer {
	refcount_t references;		/* the last one drops under the owner's lock */
	struct interval_tree_node node;	/* in the owner's peers, by the importer's pointer */
	struct xpmem_space *owner;
	struct xpmem_space *importer;
	struct xpmem_lease lease;	/* of its latest checked copy */
	struct xarray footprints;	/* by chunk; never removed */
	struct xpmem_footprint *latest;	/* that was found, or NULL; needs no lock */
	atomic_t attachments;		/* attachments that are not revoked */
	atomic_long_t kept_pages;	/* its part of the importer's level */
	bool met_limit;			/* final once the owner is gone */

	/* These belong to whoever sweeps the owner's attachments. */
	unsigned long sweep;
	unsigned long swept_end;
	struct list_head sweep_link;
};

struct xpmem_peer *xpmem_peer_get(struct xpmem_space *owner, struct xpmem_space *importer);
void xpmem_peer_put(struct xpmem_peer *peer);
void xpmem_peer_close_window(struct xpmem_peer *peer);
void xpmem_peer_set_kept(struct xpmem_peer *peer, long pages);
unsigned long xpmem_peer_count_kept(struct xpmem_peer *peer, unsigned long start,
				    unsigned long last);
unsigned long xpmem_peer_sweep(struct xpmem_peer *peer, unsigned long last);

int xpmem_footprint_reserve(struct xpmem_peer *peer, unsigned long source);
bool xpmem_piece_advance(struct xpmem_peer *peer, struct xpmem_piece *piece, unsigned long last);

static inline struct xpmem_footprint *xpmem_footprint_find(struct xpmem_peer *peer,
							   unsigned long source)
{
	struct xpmem_footprint *footprint = READ_ONCE(peer->latest);

	if (footprint && source - footprint->start < XPMEM_CHUNK_SIZE)
		return footprint;
	footprint = xa_load(&peer->footprints, source >> XPMEM_CHUNK_SHIFT);
	WRITE_ONCE(peer->latest, footprint);
	return footprint;
}

/* Sets the bits of [start, end), which lies in one chunk. */
static __always_inline void xpmem_mark(unsigned long *bits, unsigned long start, unsigned long end)
{
	unsigned int first = xpmem_page_bit(start), last = xpmem_page_bit(end - 1);
	unsigned long *word = bits + BIT_WORD(first), *last_word = bits + BIT_WORD(last);
	unsigned long mask = BITMAP_FIRST_WORD_MASK(first);

	/* A whole chunk needs no atomic operation, since others only set bits. */
	if (end - start == XPMEM_CHUNK_SIZE) {
		memset(bits, 0xff, XPMEM_CHUNK_PAGES / BITS_PER_BYTE);
		return;
	}
	for (; word < last_word; word++, mask = ~0UL)
		atomic_long_or(mask, (atomic_long_t *)word);
	atomic_long_or(mask & BITMAP_LAST_WORD_MASK(last + 1), (atomic_long_t *)word);
}

#define xpmem_for_each_piece(piece, peer, from, last) \
	for ((piece)->end = (from); xpmem_piece_advance(peer, piece, last);)

#endif /* XPMEM_PEER_H */
