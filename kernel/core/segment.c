// SPDX-License-Identifier: GPL-2.0
/* Segments as objects. */
#include <linux/mm.h>

#include "core/parameters.h"
#include "core/segment.h"
#include "core/space.h"

static struct xpmem_segment *segment_of(struct xpmem_object *object)
{
	return container_of(object, struct xpmem_segment, object);
}

/* Sets the final state, and wakes the watchers. Needs no lock. */
void xpmem_segment_end(struct xpmem_segment *segment, enum xpmem_ioc_segment_state state)
{
	WRITE_ONCE(segment->state, state);
	wake_up_all(&segment->watchers);
}

static void orphan_segment(struct xpmem_object *object)
{
	xpmem_segment_end(segment_of(object), XPMEM_IOC_OWNER_GONE);
}

/* What the entries of a segment, its permits and their attachments have in common. */
void xpmem_segment_describe(struct xpmem_segment *segment, struct xpmem_ioc_entry *entry)
{
	struct xpmem_identity *owner = xpmem_process_identify(&segment->object.holder->process);

	entry->flags |= segment->whole_space ? XPMEM_IOC_ENTRY_WHOLE_SPACE : 0;
	entry->state = xpmem_segment_state(segment);
	entry->mode = segment->permissions.mode;
	xpmem_identity_describe(owner, &entry->owner, entry->owner_cgroup);
	entry->id = segment->object.id;
	entry->source = segment->start;
	entry->length = segment->length;
}

static void describe_segment(struct xpmem_object *object, struct xpmem_ioc_entry *entry)
{
	xpmem_segment_describe(segment_of(object), entry);
	entry->kind = XPMEM_IOC_KIND_SEGMENT;
	entry->address = entry->source;
}

const struct xpmem_object_type xpmem_segment_type = {
	.level = XPMEM_IOC_LEVEL_SEGMENTS,
	.limit = &xpmem_parameters.max_segments,
	.limit_reason = XPMEM_IOC_REASON_SEGMENT_LIMIT,
	.orphan = orphan_segment,
	.describe = describe_segment,
};
