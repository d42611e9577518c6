// SPDX-License-Identifier: GPL-2.0
/* An attachment's VMA, and its place in two spaces. */
#include "compat/page_table.h"
#include "core/permit.h"
#include "core/trace.h"
#include "hooks/debugger.h"
#include "hooks/fault.h"
#include "hooks/vma.h"
#include "mirror/zap.h"
#include "survive/survive.h"

/* mremap copies the VMA before it asks, and the copy is no attachment. */
static void disown_copy(struct vm_area_struct *vma)
{
	vma->vm_private_data = NULL;
}

/* Ends all access, and lets go of what was kept for this attachment alone. Needs no lock. */
void xpmem_attachment_revoke(struct xpmem_attachment *attachment)
{
	xpmem_zap_for_good(attachment);
	if (xpmem_peer_uncover(attachment->peer, &attachment->coverage))
		xpmem_release_kept(attachment->peer, attachment->export.start,
				   attachment->export.last);
}

static void close_vma(struct vm_area_struct *vma)
{
	struct xpmem_attachment *attachment = vma->vm_private_data;
	struct xpmem_space *importer;

	if (!attachment)
		return;
	importer = attachment->importer;
	trace_xpmem_detach(attachment, vma->vm_start, vma_pages(vma));
	/* Invariant 2: free_pgtables() has run, after xpmem_zap_for_change(). */
	WARN_ON_ONCE(READ_ONCE(attachment->mapped_end));
	xpmem_attachment_revoke(attachment);

	spin_lock(&importer->lock);
	interval_tree_remove(&attachment->import, &importer->imports);
	list_del_init(&attachment->permit_link);
	spin_unlock(&importer->lock);
	xpmem_count(&importer->process, XPMEM_IOC_LEVEL_ATTACHMENTS, -1);
	xpmem_attachment_put(attachment);
}

static int refuse_split(struct vm_area_struct *vma, unsigned long address)
{
	return -EINVAL;
}

static int refuse_move(struct vm_area_struct *vma)
{
	return -EINVAL;
}

static const struct vm_operations_struct vma_operations = {
	.open = disown_copy,
	.close = close_vma,
	.may_split = refuse_split,
	.mremap = refuse_move,
	.fault = xpmem_fault,
	.pfn_mkwrite = xpmem_write_fault,
	.map_pages = XPMEM_OPT_IN_TO_VMA_LOCKS,
	.access = xpmem_debugger_copy,
	XPMEM_HUGE_FAULT_IF_SUPPORTED
};

static void link_attachment(struct xpmem_attachment *attachment)
{
	struct xpmem_space *importer = attachment->importer;
	struct xpmem_space *owner = attachment->owner;

	spin_lock(&importer->lock);
	interval_tree_insert(&attachment->import, &importer->imports);
	list_add(&attachment->permit_link, &attachment->permit->attachments);
	spin_unlock(&importer->lock);

	attachment->coverage = attachment->export;
	spin_lock(&owner->lock);
	interval_tree_insert(&attachment->export, &owner->exports);
	interval_tree_insert(&attachment->coverage, &attachment->peer->coverage);
	spin_unlock(&owner->lock);
	xpmem_count(&importer->process, XPMEM_IOC_LEVEL_ATTACHMENTS, 1);
}

/* Makes @vma the attachment that is being made, and links it. Needs map_lock and the mmap lock. */
int xpmem_attachment_mmap(struct xpmem_space *importer, struct vm_area_struct *vma)
{
	struct xpmem_attachment *attachment = importer->attaching;
	vm_flags_t forbidden = VM_EXEC | VM_MAYEXEC;

	if (!attachment->permit->writable)
		forbidden |= VM_MAYWRITE;
	vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP |
		     VM_HUGEPAGE, forbidden);
	vma->vm_ops = &vma_operations;
	vma->vm_private_data = xpmem_attachment_get(attachment);

	attachment->vma = vma;
	attachment->import.start = vma->vm_start;
	attachment->import.last = vma->vm_end - 1;
	link_attachment(attachment);
	return 0;
}
