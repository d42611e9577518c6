// SPDX-License-Identifier: GPL-2.0
/* Permits as objects. */
#include "core/parameters.h"
#include "core/permit.h"

static struct xpmem_permit *permit_of(struct xpmem_object *object)
{
	return container_of(object, struct xpmem_permit, object);
}

static void destroy_permit(struct xpmem_object *object)
{
	xpmem_peer_put(permit_of(object)->peer);
}

/* Fills in what the entries of a permit and its attachments have in common. Needs no lock. */
void xpmem_permit_describe(struct xpmem_permit *permit, struct xpmem_ioc_entry *entry)
{
	xpmem_segment_describe(permit->segment, entry);
	entry->flags |= permit->writable ? XPMEM_IOC_ENTRY_WRITABLE : 0;
	entry->apid = permit->object.id;
}

static void describe_permit(struct xpmem_object *object, struct xpmem_ioc_entry *entry)
{
	xpmem_permit_describe(permit_of(object), entry);
	entry->kind = XPMEM_IOC_KIND_PERMIT;
}

const struct xpmem_object_type xpmem_permit_type = {
	.level = XPMEM_IOC_LEVEL_PERMITS,
	.limit = &xpmem_parameters.max_permits,
	.limit_reason = XPMEM_IOC_REASON_PERMIT_LIMIT,
	.destroy = destroy_permit,
	.describe = describe_permit,
};
