// SPDX-License-Identifier: GPL-2.0
/* The counters command. */
#include "core/space.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "report/counters.h"
#include "report/meter.h"

static int read_process(u64 *values, pid_t pid)
{
	struct xpmem_space *space;
	unsigned long serial;
	int error = -ESRCH;

	for (serial = 0; (space = xpmem_space_get_next(&serial)); serial++) {
		if (pid_vnr(space->process.pid) == pid &&
		    xpmem_identity_is_visible(&space->process.identity)) {
			xpmem_counters_add(values, &space->process);
			error = 0;
		}
		xpmem_space_put(space);
		cond_resched();
	}
	return error;
}

/* Answers a counters command with as many of @values as it has room for. Returns 0 or -EFAULT. */
int xpmem_counters_respond(struct xpmem_call *call, const u64 *values, u32 count)
{
	struct xpmem_ioc_counters *request = &call->counters;

	request->count = min_t(u32, request->count, count);
	if (copy_to_user(u64_to_user_ptr(request->values), values, request->count * sizeof(u64)))
		return -EFAULT;
	return xpmem_respond(call);
}

/* Without a meter, those of the node. */
int xpmem_causes_respond(struct xpmem_call *call, struct xpmem_meter *meter)
{
	u64 values[XPMEM_IOC_NR_REASONS];

	if (call->counters.pid)
		return -EINVAL;
	xpmem_meter_read_causes(meter, values);
	return xpmem_counters_respond(call, values, ARRAY_SIZE(values));
}

long xpmem_ioctl_counters(struct xpmem_call *call)
{
	u64 values[XPMEM_IOC_NR_COUNTERS] = {};
	int counter;

	if (call->counters.flags & XPMEM_IOC_COUNTERS_BY_CAUSE)
		return xpmem_causes_respond(call, NULL);
	if (call->counters.pid < 0)
		return -EINVAL;
	if (call->counters.pid)
		return read_process(values, call->counters.pid) ?:
		       xpmem_counters_respond(call, values, ARRAY_SIZE(values));
	for (counter = 0; counter < XPMEM_IOC_NR_COUNTERS; counter++)
		values[counter] = xpmem_node_counter(counter);
	return xpmem_counters_respond(call, values, ARRAY_SIZE(values));
}
