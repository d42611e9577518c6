/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An anchor is a reference that an importer's entry owns, on a page that the owner could stop
 * mapping unannounced. Reclaim would then free it without a call to us. The page stays in its file,
 * and unmap_mapping_range() and munmap() announce a range whether or not it has entries.
 */
#ifndef XPMEM_ANCHOR_H
#define XPMEM_ANCHOR_H

#include "compat/page_table.h"
#include "core/attachment.h"

/* @vma is NULL if a claim serves without it, which never happens on such memory. */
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
	return XPMEM_COLLAPSE_IS_SILENT && attachment->has_anchors;
}

/* The page alone tells, because the anchor keeps split_huge_page() from changing it. */
static inline bool xpmem_is_anchored(struct xpmem_attachment *attachment, struct page *page,
				     unsigned long address)
{
	return xpmem_has_anchors(attachment) &&
	       xpmem_is_collapsible(page, xpmem_source_of(attachment, address));
}

/* For a base entry in the owner's @vma, whose mmap lock keeps collapse_pte_mapped_thp() out. */
static inline bool xpmem_lacks_anchor(struct xpmem_attachment *attachment,
				      struct vm_area_struct *vma, unsigned long gist,
				      unsigned long address)
{
	return xpmem_collapses_silently(vma) && !attachment->has_anchors &&
	       xpmem_is_collapsible(xpmem_gist_page(gist), xpmem_source_of(attachment, address));
}

#endif /* XPMEM_ANCHOR_H */
