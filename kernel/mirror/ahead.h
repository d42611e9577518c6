/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_AHEAD_H
#define XPMEM_AHEAD_H

#include "core/attachment.h"

void xpmem_fault_ahead(struct xpmem_attachment *attachment, unsigned long source, bool write,
		       struct zone *zone);
void xpmem_announce_stream(struct xpmem_attachment *attachment, unsigned long source,
			   unsigned long pages);

#endif /* XPMEM_AHEAD_H */
