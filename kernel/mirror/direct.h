/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_DIRECT_H
#define XPMEM_DIRECT_H

#include "core/peer.h"

/* One copy's access to an owner's resident pages. */
struct xpmem_direct {
	struct xpmem_space *owner;
	bool write;
	struct xpmem_lease *lease;	/* the peer's or, if another thread has that, @spare */
	struct xpmem_lease spare;
};

unsigned long xpmem_direct_copy(struct xpmem_direct *direct, unsigned long source,
				void __user *buffer, unsigned long length);

static inline void xpmem_direct_begin(struct xpmem_direct *direct, struct xpmem_peer *peer,
				      bool write)
{
	direct->owner = peer->owner;
	direct->write = write;
	direct->lease = &peer->lease;
	if (unlikely(atomic_xchg(&peer->lease.taken, true))) {
		direct->lease = &direct->spare;
		xpmem_lease_init(&direct->spare);
		atomic_set(&direct->spare.taken, true);
	}
}

static inline void xpmem_direct_end(struct xpmem_direct *direct)
{
	if (likely(direct->lease != &direct->spare)) {
		atomic_set_release(&direct->lease->taken, false);
		return;
	}
	spin_lock(&direct->owner->lock);
	list_del(&direct->spare.link);
	spin_unlock(&direct->owner->lock);
}

#endif /* XPMEM_DIRECT_H */
