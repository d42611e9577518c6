/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ANCHOR_H
#define XPMEM_ANCHOR_H

#include "compat/page_table.h"
#include "core/record.h"

void xpmem_anchor(struct xpmem_attachment *attachment, unsigned long start, unsigned long end);
void xpmem_unanchor(struct xpmem_attachment *attachment, unsigned long start, unsigned long end);

/* A claim that serves without its VMA, which is then NULL, is on no such memory. */
static inline bool xpmem_collapses_silently(struct vm_area_struct *vma)
{
	return XPMEM_COLLAPSE_IS_SILENT && vma && !vma_is_anonymous(vma) && !is_vm_hugetlb_page(vma);
}

/*
 * Once its entry is gone, do_cow_fault() would replace such a page unannounced too, and no anchor
 * helps against that. So the owner gets its own copy first.
 */
static inline bool xpmem_needs_own_copy(struct vm_area_struct *vma, struct page *page)
{
	return xpmem_collapses_silently(vma) && !(vma->vm_flags & VM_MAYSHARE) &&
	       PageCompound(page) && !PageAnon(page);
}

static inline bool xpmem_has_anchors(struct xpmem_attachment *attachment)
{
	return XPMEM_COLLAPSE_IS_SILENT && attachment->anchored_pages;
}

#endif /* XPMEM_ANCHOR_H */
