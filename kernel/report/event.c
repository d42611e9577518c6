// SPDX-License-Identifier: GPL-2.0
/* Why a process got SIGBUS or was refused: counters, journals for tools, and the kernel log. */
#define pr_fmt(format) "xpmem: " format

#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/mman.h>

#include "report/counters.h"
#include "report/event.h"
#include "report/journal.h"
#include "report/meter.h"

static DEFINE_RATELIMIT_STATE(log_limit, 5 * HZ, 10);

const char *const xpmem_signal_reasons[] = {
	[XPMEM_IOC_REASON_HOLE] = "hole",
	[XPMEM_IOC_REASON_READ_ONLY] = "read-only",
	[XPMEM_IOC_REASON_REMOVED] = "removed",
	[XPMEM_IOC_REASON_OWNER_GONE] = "owner gone",
	[XPMEM_IOC_REASON_DEVICE_MEMORY] = "device memory",
	[XPMEM_IOC_REASON_NO_ACCESS] = "no access",
	[XPMEM_IOC_REASON_SOURCE_FAULT] = "source fault",
	[XPMEM_IOC_REASON_UNTOUCHED] = "owner gone, and the page was never touched",
	[XPMEM_IOC_REASON_OOM_KILL] = "owner gone, killed for its memory",
	[XPMEM_IOC_REASON_KEEP_LIMIT] = "owner gone, and keep_limit was reached",
	[XPMEM_IOC_REASON_NOT_KEEPABLE] = "owner gone, and the page could not be kept",
	[XPMEM_IOC_REASON_PAST_END] = "source fault, past the end of a file",
	[XPMEM_IOC_REASON_TMPFS_FULL] = "source fault, on a full tmpfs",
	[XPMEM_IOC_REASON_NO_MEMORY] = "owner gone, and there was no memory to keep the page",
	[XPMEM_IOC_REASON_RECLAIMED] = "hole, and there was no memory to let the page linger",
};

/* False if the process has had its share, so that it cannot push out those of its user's others. */
static bool add_event(struct xpmem_process *process, const struct xpmem_identity *owner,
		      struct xpmem_event *event)
{
	bool wanted = __ratelimit(&process->event_limit);

	event->time_ns = ktime_get_real_ns();
	event->count = 1;
	xpmem_process_identify(process);
	/* This races with xpmem_identity_refresh() and copy_path(). */
	data_race(event->process = process->identity);
	if (owner)
		data_race(event->owner = *owner);	/* as above */
	xpmem_journal_add(event, wanted);
	return wanted;
}

/* Counts, journals and logs a SIGBUS. Like the next two, it takes only spinlocks. */
void xpmem_report_signal(struct xpmem_process *importer, unsigned long address,
			 struct xpmem_process *owner, unsigned long source,
			 enum xpmem_ioc_reason reason, enum xpmem_ioc_reason cause, bool write)
{
	struct xpmem_event event = {
		.reason = reason,
		.cause = cause,
		.flags = XPMEM_IOC_EVENT_SIGNAL | (write ? XPMEM_IOC_EVENT_WRITE : 0),
		.address = address,
		.source = source,
	};

	xpmem_count(importer, XPMEM_IOC_COUNT_SIGNALS, 1);
	xpmem_meter_count_cause(importer, event.cause);
	if (!add_event(importer, xpmem_process_identify(owner), &event) ||
	    !__ratelimit(&log_limit))
		return;
	/* Names are escaped, so that one cannot forge a line. */
	pr_info("SIGBUS for %*pE[%d] %s %#lx, which is %#lx of %*pE[%d]: %s\n",
		(int)strlen(event.process.name), event.process.name,
		xpmem_identity_global_pid(&event.process), write ? "writing" : "reading", address,
		source, (int)strlen(event.owner.name), event.owner.name,
		xpmem_identity_global_pid(&event.owner), xpmem_signal_reasons[event.cause]);
}

/* Counts and journals a refused call. @owner may be NULL. */
void xpmem_report_denial(struct xpmem_process *process, const struct xpmem_identity *owner,
			 enum xpmem_ioc_reason reason, bool write)
{
	struct xpmem_event event = {
		.reason = reason,
		.cause = reason,
		.flags = write ? XPMEM_IOC_EVENT_WRITE : 0,
	};

	xpmem_count(process, XPMEM_IOC_COUNT_DENIALS, 1);
	xpmem_meter_count_cause(process, reason);
	add_event(process, owner, &event);
}

/* Journals that a page is served in a living owner's hole. */
void xpmem_report_placeholder(struct xpmem_process *importer, unsigned long address,
			      struct xpmem_process *owner, unsigned long source)
{
	struct xpmem_event event = {
		.reason = XPMEM_IOC_REASON_PLACEHOLDER,
		.cause = XPMEM_IOC_REASON_PLACEHOLDER,
		.flags = XPMEM_IOC_EVENT_NOTICE,
		.address = address,
		.source = source,
	};

	add_event(importer, xpmem_process_identify(owner), &event);
}

/*
 * A module cannot read vm.max_map_count. do_mmap() tests it before it finds this request invalid,
 * for its address and for its lack of a type.
 */
static bool has_too_many_mappings(void)
{
	return vm_mmap(NULL, 1, PAGE_SIZE, PROT_NONE, MAP_FIXED, 0) == -ENOMEM;
}

/* ENOMEM alone would send the user looking for memory. Takes the caller's mmap lock. */
void xpmem_report_failed_mmap(struct xpmem_process *process, long error)
{
	if (error == -ENOMEM && has_too_many_mappings())
		xpmem_report_denial(process, NULL, XPMEM_IOC_REASON_MAP_COUNT, false);
}

/* For the load. */
void xpmem_events_init(void)
{
	/* Keeps ___ratelimit() from printing warnings of its own. */
	ratelimit_set_flags(&log_limit, RATELIMIT_MSG_ON_RELEASE);
}
