/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ZAP_H
#define XPMEM_ZAP_H

#include "core/attachment.h"

/* How many pages an importer has lost, and their span. */
struct xpmem_loss {
	unsigned long pages;
	unsigned long start;
	unsigned long end;
};

struct xpmem_loss xpmem_zap(struct xpmem_attachment *attachment, unsigned long start,
			    unsigned long end);
struct xpmem_loss xpmem_zap_sources(struct xpmem_attachment *attachment, unsigned long start,
				    unsigned long last);
void xpmem_zap_for_change(struct xpmem_attachment *attachment);
void xpmem_zap_for_good(struct xpmem_attachment *attachment);

#endif /* XPMEM_ZAP_H */
