// SPDX-License-Identifier: GPL-2.0
/* The bailout command, which gives user space what the exception table gives copy_from_user(). */
#include "core/space.h"
#include "hooks/creation.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"

long xpmem_ioctl_bailout(struct xpmem_call *call)
{
	struct xpmem_space *space;

	if (call->bailout.start > call->bailout.end || call->bailout.end >= TASK_SIZE)
		return -EINVAL;
	space = xpmem_space_find_or_create();
	if (IS_ERR(space))
		return PTR_ERR(space);
	WRITE_ONCE(space->bailout_start, call->bailout.start);
	/* Pairs with bailout_target(). */
	smp_store_release(&space->bailout_end, call->bailout.end);
	return 0;
}
