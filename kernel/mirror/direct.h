/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_DIRECT_H
#define XPMEM_DIRECT_H

#include "core/borrow.h"
#include "core/segment.h"
#include "mirror/claim.h"
#include "mirror/scan.h"

/* Access to an owner's resident pages, one chunk at a time. The caller sets the first four. */
struct xpmem_direct {
	struct xpmem_space *owner;
	struct xpmem_segment *segment;
	bool write;
	enum xpmem_borrow borrow;	/* while a chunk is open, locked and claimed */

	struct xpmem_claim claim;
	struct xpmem_scan scan;
	struct xpmem_walk walk;		/* to the claim's start */
};

unsigned long xpmem_direct_copy(struct xpmem_direct *direct, unsigned long source,
				void __user *buffer, unsigned long length);
void xpmem_direct_close(struct xpmem_direct *direct);

#endif /* XPMEM_DIRECT_H */
