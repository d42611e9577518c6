// SPDX-License-Identifier: GPL-2.0
/* The make and remove commands. */
#include <linux/mm.h>

#include "core/attachment.h"
#include "core/permit.h"
#include "core/trace.h"
#include "hooks/creation.h"
#include "hooks/vma.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"

/* Clients round attachments up past the top of user space. What lies there is a hole. */
#define WHOLE_SPACE_LENGTH (LONG_MAX & PAGE_MASK)

static bool is_user_range(u64 start, u64 length)
{
	return length && PAGE_ALIGNED(start | length) && start < TASK_SIZE &&
	       length <= TASK_SIZE - start;
}

/*
 * Clients spell "everything" in many ways, and TASK_SIZE varies. But no array reaches from the
 * program's data to its stack, and none is half as large as 47 bits allow.
 */
static bool amounts_to_whole_space(u64 start, u64 length)
{
	struct mm_struct *mm = current->mm;

	return length >= BIT_ULL(46) ||
	       (start <= mm->start_data && start + length > mm->start_stack);
}

long xpmem_ioctl_make(struct xpmem_call *call)
{
	struct xpmem_ioc_make *request = &call->make;
	bool whole_space = !request->vaddr && request->size == U64_MAX;
	struct xpmem_permissions permissions;
	struct xpmem_segment *segment;
	struct xpmem_space *space;

	if (request->permit_type != XPMEM_IOC_PERMIT_MODE ||
	    xpmem_permissions_init(&permissions, request->permit_value) ||
	    !(whole_space || is_user_range(request->vaddr, request->size)))
		return -EINVAL;
	space = xpmem_space_find_or_create();
	if (IS_ERR(space))
		return PTR_ERR(space);
	segment = xpmem_object_create(&xpmem_segment_type, sizeof(*segment), space);
	if (IS_ERR(segment))
		return PTR_ERR(segment);

	segment->start = request->vaddr;
	segment->length = whole_space ? WHOLE_SPACE_LENGTH : request->size;
	segment->permissions = permissions;
	segment->whole_space = amounts_to_whole_space(segment->start, segment->length);
	init_waitqueue_head(&segment->watchers);

	request->segid = segment->object.id;
	if (xpmem_respond(call)) {
		xpmem_object_discard(&segment->object);
		return -EFAULT;
	}
	xpmem_count(&space->process, XPMEM_IOC_COUNT_MAKES, 1);
	trace_xpmem_make(segment);
	xpmem_object_publish(&segment->object);
	return 0;
}

/*
 * No attachment escapes, because resolving and serving check the state under the attachment's lock:
 *
 *	remove				attach, then fault
 *	state = REMOVED			join the exports
 *	for each export:		lock the attachment
 *		lock and revoke it	give up if REMOVED
 */
static void revoke_segment(struct xpmem_segment *segment)
{
	unsigned long last = segment->start + segment->length - 1;
	struct xpmem_attachment *attachment;

	xpmem_segment_end(segment, XPMEM_IOC_REMOVED);
	xpmem_for_each_export(attachment, segment->object.holder, segment->start, last)
		if (attachment->permit->segment == segment)
			xpmem_attachment_revoke(attachment);
}

long xpmem_ioctl_remove(struct xpmem_call *call)
{
	struct xpmem_segment *segment = xpmem_object_find_own(&xpmem_segment_type,
							      call->remove.segid);
	long error = -ENOENT;

	if (IS_ERR(segment))
		return PTR_ERR(segment);
	if (xpmem_object_retire(&segment->object)) {
		trace_xpmem_remove(segment);
		revoke_segment(segment);
		error = 0;
	}
	xpmem_object_put(&segment->object);
	return error;
}
