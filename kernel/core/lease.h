/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_LEASE_H
#define XPMEM_LEASE_H

#include <linux/mm_types.h>

/* Leave to copy from and to the resident pages of one chunk of an owner; see mirror/direct.c. */
struct xpmem_lease {
	spinlock_t lock;		/* held while the owner's tables or pages are in use */
	atomic_t taken;			/* xpmem_direct_end() releases it to xpmem_direct_begin() */

	/* Written under the owner's lock. */
	bool ended;			/* xpmem_spoil_claims() sets it, and then takes @lock */
	struct list_head link;		/* in the owner's leases, until it has ended */
	unsigned long chunk;

	/* These belong to the copy that has taken it. */
	unsigned long start;		/* the part of the chunk that may be used */
	unsigned long length;
	pmd_t *pmd;
	unsigned long device_floor;
};

static inline void xpmem_lease_init(struct xpmem_lease *lease)
{
	*lease = (struct xpmem_lease){ .link = LIST_HEAD_INIT(lease->link) };
	spin_lock_init(&lease->lock);
}

#endif /* XPMEM_LEASE_H */
