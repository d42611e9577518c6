// SPDX-License-Identifier: GPL-2.0
/* The events command. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "report/journal.h"

static bool is_shown(const struct xpmem_event *event, const struct xpmem_ioc_events *request)
{
	if (event->reason == XPMEM_IOC_REASON_LOST && !(request->flags & XPMEM_IOC_EVENTS_ALL))
		return false;
	return xpmem_identity_is_visible(&event->process) ||
	       xpmem_identity_is_visible(&event->owner);
}

/* Moves @sequence to the next event that the request may see. */
static bool next_shown(const struct xpmem_ioc_events *request, u64 *sequence,
		       struct xpmem_event *event)
{
	while (!fatal_signal_pending(current) && xpmem_event_after(*sequence, event)) {
		*sequence = event->sequence;
		cond_resched();
		if (is_shown(event, request))
			return true;
	}
	return false;
}

static noinline int write_event(const struct xpmem_ioc_events *request, u32 index,
				const struct xpmem_event *event)
{
	struct xpmem_ioc_event report = {
		.sequence = event->sequence,
		.time_ns = event->time_ns,
		.reason = event->reason,
		.flags = event->flags,
		.address = xpmem_identity_is_visible(&event->process) ? event->address : 0,
		.source = event->source,
		.count = event->count,
		.cause = event->cause,
	};

	xpmem_identity_describe(&event->process, &report.process, report.process_cgroup);
	xpmem_identity_describe(&event->owner, &report.owner, report.owner_cgroup);
	return xpmem_copy_element(request->events, request->event_size, index, &report,
				  sizeof(report));
}

long xpmem_ioctl_events(struct xpmem_call *call)
{
	struct xpmem_ioc_events *request = &call->events;
	struct xpmem_event *event = kmalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);
	u64 sequence = request->after;
	long surplus = 0;
	u32 written = 0;
	int error = 0;

	if (!event)
		return -ENOMEM;
	/* A caller without the flag may have room for no more than the latest, and ask once. */
	if (!(request->flags & XPMEM_IOC_EVENTS_ALL)) {
		surplus = -XPMEM_IOC_EVENTS_FOR_USER;
		while (next_shown(request, &sequence, event))
			surplus++;
		sequence = request->after;
	}
	while (!error && written < request->count && next_shown(request, &sequence, event))
		if (surplus-- <= 0)
			error = write_event(request, written++, event);
	kfree(event);
	request->count = written;
	return error ?: xpmem_respond(call);
}
