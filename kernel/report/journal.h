/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_JOURNAL_H
#define XPMEM_JOURNAL_H

#include "report/identity.h"

struct xpmem_event {
	u64 sequence;
	u64 time_ns;
	u64 count;
	enum xpmem_ioc_reason reason;
	enum xpmem_ioc_reason cause;
	u32 flags;
	struct xpmem_identity process;
	struct xpmem_identity owner;
	unsigned long address;
	unsigned long source;
};

void xpmem_journal_add(const struct xpmem_event *event, bool wanted);
bool xpmem_event_after(u64 sequence, struct xpmem_event *event);
void xpmem_journals_exit(void);

#endif /* XPMEM_JOURNAL_H */
