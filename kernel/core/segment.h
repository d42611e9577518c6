/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_SEGMENT_H
#define XPMEM_SEGMENT_H

#include <linux/rbtree.h>
#include <linux/wait.h>

#include "core/object.h"
#include "core/permissions.h"

/* A range of addresses that its owner offers. It follows the addresses, not the pages. */
struct xpmem_segment {
	struct xpmem_object object;
	unsigned long start;
	unsigned long length;
	struct xpmem_permissions permissions;
	bool whole_space;
	enum xpmem_ioc_segment_state state;	/* changes once; revoke_segment() draws the race */
	wait_queue_head_t watchers;
	struct rb_root_cached peers;	/* under the owner's lock */
};

extern const struct xpmem_object_type xpmem_segment_type;

void xpmem_segment_end(struct xpmem_segment *segment, enum xpmem_ioc_segment_state state);
void xpmem_segment_describe(struct xpmem_segment *segment, struct xpmem_ioc_entry *entry);

static inline enum xpmem_ioc_segment_state xpmem_segment_state(struct xpmem_segment *segment)
{
	return READ_ONCE(segment->state);
}

static inline int xpmem_segment_check_range(struct xpmem_segment *segment, u64 offset, u64 length)
{
	return offset <= segment->length && length <= segment->length - offset ? 0 : -EINVAL;
}

#endif /* XPMEM_SEGMENT_H */
