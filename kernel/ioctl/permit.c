// SPDX-License-Identifier: GPL-2.0
/* The get and release commands. */
#include "core/parameters.h"
#include "core/permit.h"
#include "core/trace.h"
#include "hooks/creation.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "report/counters.h"
#include "report/event.h"

static enum xpmem_ioc_reason reason_to_deny(struct xpmem_segment *segment, bool write)
{
	if (!xpmem_permissions_admit(&segment->permissions, write))
		return XPMEM_IOC_REASON_MODE;
	/* Open MPI and libfabric offer all their memory with mode 0666. */
	if (segment->whole_space && !READ_ONCE(xpmem_parameters.share_whole_space) &&
	    !xpmem_permissions_admit_owner(&segment->permissions, write))
		return XPMEM_IOC_REASON_WHOLE_SPACE;
	return 0;
}

static long create_permit(struct xpmem_call *call, struct xpmem_segment *segment, bool write)
{
	struct xpmem_space *space = xpmem_space_find_or_create();
	enum xpmem_ioc_reason denial;
	struct xpmem_permit *permit;
	struct xpmem_peer *peer;

	if (IS_ERR(space))
		return PTR_ERR(space);
	denial = reason_to_deny(segment, write);
	if (denial) {
		xpmem_report_denial(&space->process,
				    xpmem_process_identify(&segment->object.holder->process),
				    denial, write);
		return -EACCES;
	}
	peer = xpmem_peer_get(segment, space);
	if (!peer)
		return -ENOMEM;
	permit = xpmem_object_create(&xpmem_permit_type, sizeof(*permit), space);
	if (IS_ERR(permit)) {
		xpmem_peer_put(peer);
		return PTR_ERR(permit);
	}

	permit->segment = segment;
	permit->peer = peer;
	INIT_LIST_HEAD(&permit->attachments);
	permit->writable = write;

	call->get.apid = permit->object.id;
	if (xpmem_respond(call)) {
		xpmem_object_discard(&permit->object);
		return -EFAULT;
	}
	xpmem_count(&space->process, XPMEM_IOC_COUNT_GETS, 1);
	trace_xpmem_get(permit);
	xpmem_object_publish(&permit->object);
	return 0;
}

long xpmem_ioctl_get(struct xpmem_call *call)
{
	int write = xpmem_asks_to_write(call->get.flags);
	struct xpmem_segment *segment;
	long error;

	if (write < 0 || call->get.permit_type != XPMEM_IOC_PERMIT_MODE)
		return -EINVAL;
	segment = xpmem_object_find(&xpmem_segment_type, call->get.segid);
	if (IS_ERR(segment))
		return PTR_ERR(segment);
	error = create_permit(call, segment, write);
	xpmem_object_put(&segment->object);
	return error;
}

long xpmem_ioctl_release(struct xpmem_call *call)
{
	struct xpmem_permit *permit = xpmem_permit_find(call->release.apid);
	struct xpmem_space *space;
	long error;

	if (IS_ERR(permit))
		return PTR_ERR(permit);
	space = permit->object.holder;
	error = mutex_lock_killable(&space->map_lock);
	if (!error) {
		if (xpmem_object_retire(&permit->object)) {
			trace_xpmem_release(permit);
			xpmem_detach_all(permit);
		} else {
			error = -ENOENT;
		}
		mutex_unlock(&space->map_lock);
	}
	xpmem_permit_put(permit);
	return error;
}
