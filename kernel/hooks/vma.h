/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_VMA_H
#define XPMEM_VMA_H

struct vm_area_struct;
struct xpmem_attachment;
struct xpmem_space;

void xpmem_attachment_revoke(struct xpmem_attachment *attachment);
int xpmem_attachment_mmap(struct xpmem_space *importer, struct vm_area_struct *vma);

#endif /* XPMEM_VMA_H */
