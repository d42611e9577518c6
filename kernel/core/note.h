/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_NOTE_H
#define XPMEM_NOTE_H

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

/* What we know of [start, last] of a VMA of the owner. It holds no reference. */
struct xpmem_note {
	unsigned long start;
	unsigned long last;
	enum xpmem_backing backing;
	vm_flags_t flags;
	struct file *file;		/* of shmem */
	pgoff_t shift;			/* from a source's page number to its index there */
};

static inline pgoff_t xpmem_file_index(const struct xpmem_note *note, unsigned long source)
{
	return (source >> PAGE_SHIFT) + note->shift;
}

bool xpmem_is_plain_memory(struct vm_area_struct *vma);
void xpmem_note_describe(struct xpmem_note *note, struct vm_area_struct *vma);
void xpmem_note_vma(struct xpmem_space *space, struct vm_area_struct *vma, unsigned long start,
		    unsigned long last);
bool xpmem_note_find(struct xpmem_space *space, unsigned long source, struct xpmem_note *copy);
void xpmem_notes_cut(struct xpmem_space *space, unsigned long start, unsigned long last);

/* The only VMAs of a space's file that cannot be read. */
static inline bool xpmem_is_placeholder(struct xpmem_space *space, struct vm_area_struct *vma)
{
	return vma->vm_file == space->file && !(vma->vm_flags & VM_MAYREAD);
}

#endif /* XPMEM_NOTE_H */
