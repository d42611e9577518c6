/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_CLAIM_H
#define XPMEM_CLAIM_H

#include "mirror/access.h"

/*
 * huge_pmd_unshare() takes a whole PUD's entries away, while many kernels announce only the
 * huge pages that they were after. So a range of huge pages stands for the PUDs around it.
 */
static inline struct xpmem_open_range xpmem_range_reach(struct xpmem_invalidations *state,
							struct xpmem_open_range range)
{
	if (unlikely(state->shares_tables) &&
	    IS_ALIGNED(range.start | (range.last + 1), PMD_SIZE)) {
		range.start &= PUD_MASK;
		range.last |= ~PUD_MASK;
	}
	return range;
}

void xpmem_range_open(struct xpmem_space *space, const struct xpmem_open_range *range,
		      bool blockable);
void xpmem_range_close(struct xpmem_invalidations *state, const struct mmu_notifier_range *key);
void xpmem_spoil_claims(struct xpmem_invalidations *state, unsigned long start, unsigned long last);

enum xpmem_outcome xpmem_claim_stake(struct xpmem_space *space, struct xpmem_claim *claim,
				     struct vm_area_struct *vma, unsigned long source,
				     unsigned long size);
bool xpmem_claim_try(struct xpmem_space *space, struct xpmem_claim *claim, unsigned long source,
		     bool for_fault);
void xpmem_claim_end(struct xpmem_space *space, struct xpmem_claim *claim);
bool xpmem_range_is_quiet(struct xpmem_space *space, unsigned long start, unsigned long end);
void xpmem_wait_for_invalidations(struct xpmem_space *space, unsigned long source);
void xpmem_hold_off(struct xpmem_space *space, unsigned long source);

/* Returns the peer's claim or, if another thread has that, @spare. */
static inline struct xpmem_claim *xpmem_claim_take(struct xpmem_peer *peer,
						   struct xpmem_claim *spare)
{
	if (likely(!atomic_xchg(&peer->claim.taken, true)))
		return &peer->claim;
	xpmem_claim_init(spare, true);
	return spare;
}

/* Gives back a taken claim. The peer's stands; a spare one ends, under the owner's lock. */
static inline void xpmem_claim_leave(struct xpmem_peer *peer, struct xpmem_claim *claim)
{
	if (likely(claim == &peer->claim))
		/* Pairs with xpmem_claim_take(). */
		atomic_set_release(&claim->taken, false);
	else
		xpmem_claim_end(peer->owner, claim);
}

/* Whether a taken claim can serve @source as it stands, without the mmap lock. */
static inline bool xpmem_claim_serves(struct xpmem_claim *claim, unsigned long source)
{
	return source >= claim->start && source < claim->end && claim->pmd &&
	       !READ_ONCE(claim->stale);
}

#endif /* XPMEM_CLAIM_H */
