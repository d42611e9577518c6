/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_CLAIM_H
#define XPMEM_CLAIM_H

#include "core/lease.h"
#include "core/space.h"
#include "mirror/outcome.h"

/* A fault's interest in the source's page tables over [start, end). */
struct xpmem_claim {
	struct list_head link;
	unsigned long start;
	unsigned long end;
	bool stale;	/* xpmem_spoil_claims() sets it; record_locked() says what orders the two */
};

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
void xpmem_invalidations_destroy(struct xpmem_invalidations *state);

enum xpmem_outcome xpmem_claim_begin(struct xpmem_space *space, struct xpmem_claim *claim,
				     struct vm_area_struct *vma);
void xpmem_lease_begin(struct xpmem_space *space, struct xpmem_lease *lease, unsigned long chunk);
void xpmem_spoil_claims(struct xpmem_invalidations *state, unsigned long start, unsigned long last);
void xpmem_claim_end(struct xpmem_space *space, struct xpmem_claim *claim);
bool xpmem_range_is_quiet(struct xpmem_space *space, unsigned long start, unsigned long end);
void xpmem_wait_for_invalidations(struct xpmem_space *space, unsigned long source);

void xpmem_hold_off_begin(struct xpmem_space *space, unsigned long source);
void xpmem_hold_off_end(struct xpmem_space *space);

#endif /* XPMEM_CLAIM_H */
