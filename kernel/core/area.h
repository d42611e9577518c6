/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_AREA_H
#define XPMEM_AREA_H

#include <linux/interval_tree.h>
#include <linux/mm.h>

#include "core/space.h"

/* What is behind a range of the owner. */
enum xpmem_backing {
	XPMEM_BACKING_OTHER,		/* nothing of it can survive */
	XPMEM_BACKING_ANONYMOUS,
	XPMEM_BACKING_PRIVATE_FILE,
	XPMEM_BACKING_SHMEM,		/* mapped shared */
	XPMEM_BACKING_HUGETLB,
};

/* What we know of a VMA of the owner. It holds no reference. */
struct xpmem_area {
	struct interval_tree_node node;
	enum xpmem_backing backing;
	vm_flags_t flags;
	struct inode *inode;		/* of shmem */
	pgoff_t shift;			/* from a source's page number to its index there */
};

bool xpmem_is_plain_memory(struct vm_area_struct *vma);
void xpmem_area_describe(struct xpmem_area *area, struct vm_area_struct *vma);
void xpmem_area_note(struct xpmem_space *space, struct vm_area_struct *vma, unsigned long start,
		     unsigned long last);
bool xpmem_area_find(struct xpmem_space *space, unsigned long start, unsigned long last,
		     struct xpmem_area *copy);
void xpmem_areas_cut(struct xpmem_space *space, unsigned long start, unsigned long last);

/* The only VMAs of a space's file that cannot be read. */
static inline bool xpmem_is_placeholder(struct xpmem_space *space, struct vm_area_struct *vma)
{
	return vma->vm_file == space->file && !(vma->vm_flags & VM_MAYREAD);
}

#endif /* XPMEM_AREA_H */
