/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_FORGET_H
#define XPMEM_FORGET_H

#include "core/record.h"

/* The pages that have left the records, and the lowest of their addresses. */
struct xpmem_loss {
	unsigned long pages;
	unsigned long start;
};

struct xpmem_loss xpmem_forget(struct xpmem_attachment *attachment, unsigned long start,
			       unsigned long end);
struct xpmem_loss xpmem_forget_sources(struct xpmem_attachment *attachment, unsigned long start,
				       unsigned long last);
int xpmem_make_page_records(struct xpmem_attachment *attachment, unsigned long address,
			    bool one_block);

#endif /* XPMEM_FORGET_H */
