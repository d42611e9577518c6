/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_AHEAD_H
#define XPMEM_AHEAD_H

#include "core/attachment.h"

void xpmem_fault_ahead(struct xpmem_attachment *attachment, unsigned long source, bool write,
		       struct zone *zone);
bool xpmem_fault_at_once(struct xpmem_attachment *attachment, struct vm_area_struct *vma,
			 unsigned long source, bool write);
void xpmem_announce_stream(struct xpmem_attachment *attachment, unsigned long source,
			   unsigned long pages);

#endif /* XPMEM_AHEAD_H */
