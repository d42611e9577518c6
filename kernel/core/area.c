// SPDX-License-Identifier: GPL-2.0
/*
 * Notes on the owner's VMAs that importers have used. munmap() takes a VMA out of the
 * tree before unmap_vmas() announces it, and then only a note says what the range was.
 * The VMA holds its file until after that announcement, which ends the note.
 */
#include <linux/magic.h>
#include <linux/slab.h>

#include "compat/page_table.h"
#include "core/area.h"

#define NOTED_FLAGS (VM_READ | VM_WRITE | VM_MAYSHARE)

/* VMAs merge unannounced, so notes can outnumber them. This is about vm.max_map_count. */
#define MAX_NOTES 65536

/* A cgroup that is full should not cost a mailbox. */
#define NOTE_GFP (GFP_ATOMIC | __GFP_NOWARN | __GFP_ACCOUNT)

static enum xpmem_backing backing_of(struct vm_area_struct *vma)
{
	struct inode *inode;

	if (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP | VM_SHADOW_STACK) ||
	    !xpmem_is_write_back(vma))
		return XPMEM_BACKING_OTHER;
	if (vma_is_anonymous(vma))
		return XPMEM_BACKING_ANONYMOUS;
	if (is_vm_hugetlb_page(vma))
		return XPMEM_BACKING_HUGETLB;
	if (!vma->vm_file)
		return XPMEM_BACKING_OTHER;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return XPMEM_BACKING_PRIVATE_FILE;
	/* Write-back would mark a page of a disk file clean, and not tell us. */
	inode = vma->vm_file->f_mapping->host;
	return S_ISREG(inode->i_mode) && inode->i_sb->s_magic == TMPFS_MAGIC ?
	       XPMEM_BACKING_SHMEM : XPMEM_BACKING_OTHER;
}

/* Anonymous or shmem: its entries tell all that GUP would ask, and nothing is written back. */
bool xpmem_is_plain_memory(struct vm_area_struct *vma)
{
	enum xpmem_backing backing = backing_of(vma);

	return backing == XPMEM_BACKING_ANONYMOUS || backing == XPMEM_BACKING_SHMEM;
}

void xpmem_area_describe(struct xpmem_area *area, struct vm_area_struct *vma)
{
	*area = (struct xpmem_area){
		.node.start = vma->vm_start,
		.node.last = vma->vm_end - 1,
		.backing = backing_of(vma),
		.flags = vma->vm_flags & NOTED_FLAGS,
	};
	if (area->backing == XPMEM_BACKING_SHMEM) {
		area->inode = vma->vm_file->f_mapping->host;
		area->shift = vma->vm_pgoff - (vma->vm_start >> PAGE_SHIFT);
	}
}

static struct xpmem_area *first_area(struct xpmem_space *space, unsigned long start,
				     unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_first(&space->areas, start, last);

	lockdep_assert_held(&space->lock);
	return node ? container_of(node, struct xpmem_area, node) : NULL;
}

/* If this fails, what is unmapped there will not linger. */
static void insert_part(struct xpmem_space *space, const struct xpmem_area *area,
			unsigned long start, unsigned long last)
{
	struct xpmem_area *part;

	part = space->area_count < MAX_NOTES ? kmemdup(area, sizeof(*area), NOTE_GFP) : NULL;
	if (!part)
		return;
	space->area_count++;
	part->node.start = start;
	part->node.last = last;
	interval_tree_insert(&part->node, &space->areas);
}

static void cut(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct xpmem_area *area;

	while ((area = first_area(space, start, last))) {
		interval_tree_remove(&area->node, &space->areas);
		space->area_count--;
		if (area->node.start < start)
			insert_part(space, area, area->node.start, start - 1);
		if (area->node.last > last)
			insert_part(space, area, last + 1, area->node.last);
		kfree(area);
	}
}

void xpmem_areas_cut(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	spin_lock(&space->lock);
	cut(space, start, last);
	spin_unlock(&space->lock);
}

static noinline void replace(struct xpmem_space *space, struct vm_area_struct *vma)
{
	struct xpmem_area area;

	xpmem_area_describe(&area, vma);
	/* The pool of huge pages is exact: the owner's next mmap may count on these. */
	if (area.backing == XPMEM_BACKING_OTHER || area.backing == XPMEM_BACKING_HUGETLB)
		return;
	cut(space, area.node.start, area.node.last);
	insert_part(space, &area, area.node.start, area.node.last);
}

/* Makes sure that a note describes [start, last] of @vma. */
void xpmem_area_note(struct xpmem_space *space, struct vm_area_struct *vma, unsigned long start,
		     unsigned long last)
{
	struct xpmem_area *area = first_area(space, start, start);

	if (!area || area->node.last < last || area->flags != (vma->vm_flags & NOTED_FLAGS))
		replace(space, vma);
}

/* Copies the lowest note that overlaps the range. Notes are disjoint. */
bool xpmem_area_find(struct xpmem_space *space, unsigned long start, unsigned long last,
		     struct xpmem_area *copy)
{
	struct xpmem_area *area;

	spin_lock(&space->lock);
	area = start <= last ? first_area(space, start, last) : NULL;
	if (area)
		*copy = *area;
	spin_unlock(&space->lock);
	return area;
}
