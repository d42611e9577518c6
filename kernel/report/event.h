/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_EVENT_H
#define XPMEM_EVENT_H

#include "report/process.h"

extern const char *const xpmem_signal_reasons[];

void xpmem_report_signal(struct xpmem_process *importer, unsigned long address,
			 struct xpmem_process *owner, unsigned long source,
			 enum xpmem_ioc_reason reason, enum xpmem_ioc_reason cause, bool write);
void xpmem_report_denial(struct xpmem_process *process, const struct xpmem_identity *owner,
			 enum xpmem_ioc_reason reason, bool write);
void xpmem_report_placeholder(struct xpmem_process *importer, unsigned long address,
			      struct xpmem_process *owner, unsigned long source);
void xpmem_report_failed_mmap(struct xpmem_process *process, long error);
void xpmem_events_init(void);

#endif /* XPMEM_EVENT_H */
