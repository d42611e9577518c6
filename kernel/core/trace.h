/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. Pids are global. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM xpmem

#if !defined(XPMEM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define XPMEM_TRACE_H

#include <linux/tracepoint.h>

#include "core/attachment.h"
#include "core/permit.h"

#define xpmem_trace_pid(space) pid_nr((space)->process.pid)

DECLARE_EVENT_CLASS(xpmem_segment_event,
	TP_PROTO(struct xpmem_segment *segment),
	TP_ARGS(segment),
	TP_STRUCT__entry(
		__field(s64, segid)
		__field(unsigned long, start)
		__field(unsigned long, length)
		__field(umode_t, mode)
	),
	TP_fast_assign(
		__entry->segid = segment->object.id;
		__entry->start = segment->start;
		__entry->length = segment->length;
		__entry->mode = segment->permissions.mode;
	),
	TP_printk("segid=%lld start=%#lx length=%#lx mode=%04o", __entry->segid, __entry->start,
		  __entry->length, __entry->mode)
);

DEFINE_EVENT(xpmem_segment_event, xpmem_make,
	TP_PROTO(struct xpmem_segment *segment),
	TP_ARGS(segment)
);

DEFINE_EVENT(xpmem_segment_event, xpmem_remove,
	TP_PROTO(struct xpmem_segment *segment),
	TP_ARGS(segment)
);

DECLARE_EVENT_CLASS(xpmem_permit_event,
	TP_PROTO(struct xpmem_permit *permit),
	TP_ARGS(permit),
	TP_STRUCT__entry(
		__field(s64, apid)
		__field(s64, segid)
		__field(bool, writable)
	),
	TP_fast_assign(
		__entry->apid = permit->object.id;
		__entry->segid = permit->segment->object.id;
		__entry->writable = permit->writable;
	),
	TP_printk("apid=%lld segid=%lld writable=%d", __entry->apid, __entry->segid,
		  __entry->writable)
);

DEFINE_EVENT(xpmem_permit_event, xpmem_get,
	TP_PROTO(struct xpmem_permit *permit),
	TP_ARGS(permit)
);

DEFINE_EVENT(xpmem_permit_event, xpmem_release,
	TP_PROTO(struct xpmem_permit *permit),
	TP_ARGS(permit)
);

DECLARE_EVENT_CLASS(xpmem_range_event,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, unsigned long pages),
	TP_ARGS(attachment, address, pages),
	TP_STRUCT__entry(
		__field(pid_t, importer)
		__field(pid_t, exporter)
		__field(unsigned long, address)
		__field(unsigned long, source)
		__field(unsigned long, pages)
	),
	TP_fast_assign(
		__entry->importer = xpmem_trace_pid(attachment->importer);
		__entry->exporter = xpmem_trace_pid(attachment->owner);
		__entry->address = address;
		__entry->source = xpmem_source_of(attachment, address);
		__entry->pages = pages;
	),
	TP_printk("importer=%d address=%#lx exporter=%d source=%#lx pages=%lu", __entry->importer,
		  __entry->address, __entry->exporter, __entry->source, __entry->pages)
);

DEFINE_EVENT(xpmem_range_event, xpmem_attach,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, unsigned long pages),
	TP_ARGS(attachment, address, pages)
);

DEFINE_EVENT(xpmem_range_event, xpmem_detach,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, unsigned long pages),
	TP_ARGS(attachment, address, pages)
);

DEFINE_EVENT(xpmem_range_event, xpmem_invalidate,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, unsigned long pages),
	TP_ARGS(attachment, address, pages)
);

DECLARE_EVENT_CLASS(xpmem_access_event,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, const char *what),
	TP_ARGS(attachment, address, what),
	TP_STRUCT__entry(
		__field(pid_t, importer)
		__field(pid_t, exporter)
		__field(unsigned long, address)
		__field(unsigned long, source)
		__array(char, what, 16)
	),
	TP_fast_assign(
		__entry->importer = xpmem_trace_pid(attachment->importer);
		__entry->exporter = xpmem_trace_pid(attachment->owner);
		__entry->address = address;
		__entry->source = xpmem_source_of(attachment, address);
		strscpy_pad(__entry->what, what, sizeof(__entry->what));
	),
	TP_printk("importer=%d address=%#lx exporter=%d source=%#lx %s", __entry->importer,
		  __entry->address, __entry->exporter, __entry->source, __entry->what)
);

/* @what is "read" or "write". */
DEFINE_EVENT(xpmem_access_event, xpmem_fault,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, const char *what),
	TP_ARGS(attachment, address, what)
);

/* @what is the reason. */
DEFINE_EVENT(xpmem_access_event, xpmem_sigbus,
	TP_PROTO(struct xpmem_attachment *attachment, unsigned long address, const char *what),
	TP_ARGS(attachment, address, what)
);

TRACE_EVENT(xpmem_exit,
	TP_PROTO(struct xpmem_space *space),
	TP_ARGS(space),
	TP_STRUCT__entry(
		__field(pid_t, process)
	),
	TP_fast_assign(
		__entry->process = xpmem_trace_pid(space);
	),
	TP_printk("process=%d", __entry->process)
);

#endif /* XPMEM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
