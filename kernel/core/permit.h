/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PERMIT_H
#define XPMEM_PERMIT_H

#include "core/peer.h"
#include "core/segment.h"

/* One address space's right to a segment, which outlives the segment's end. */
struct xpmem_permit {
	struct xpmem_object object;
	struct xpmem_segment *segment;	/* which the peer holds */
	struct xpmem_peer *peer;
	struct list_head attachments;	/* under the holder's lock */
	bool writable;
};

extern const struct xpmem_object_type xpmem_permit_type;

void xpmem_permit_describe(struct xpmem_permit *permit, struct xpmem_ioc_entry *entry);

/* Returns a reference on one of the caller's own permits, or an error. */
static inline struct xpmem_permit *xpmem_permit_find(s64 id)
{
	return xpmem_object_find_own(&xpmem_permit_type, id);
}

static inline bool xpmem_permit_is_revoked(struct xpmem_permit *permit)
{
	return xpmem_segment_state(permit->segment) == XPMEM_IOC_REMOVED;
}

static inline void xpmem_permit_put(struct xpmem_permit *permit)
{
	xpmem_object_put(&permit->object);
}

#endif /* XPMEM_PERMIT_H */
