// SPDX-License-Identifier: GPL-2.0
/*
 * Notes on the owner's VMAs that importers have used. munmap() takes a VMA out of the
 * tree before unmap_vmas() announces it, and then only a note says what the range was.
 * The VMA holds its file until after that announcement, which ends the note.
 */
#include <linux/interval_tree.h>
#include <linux/magic.h>
#include <linux/slab.h>

#include "compat/page_table.h"
#include "core/note.h"

#define NOTED_FLAGS (VM_READ | VM_WRITE | VM_MAYSHARE)

/* VMAs merge unannounced, so notes can outnumber them. This is about vm.max_map_count. */
#define MAX_NOTES 65536

/* A cgroup that is full should not cost a mailbox. */
#define NOTE_GFP (GFP_ATOMIC | __GFP_NOWARN | __GFP_ACCOUNT)

/* In a space's tree, where they are disjoint. */
struct entry {
	struct interval_tree_node node;
	struct xpmem_note note;
};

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

/* Needs the mmap lock. */
void xpmem_note_describe(struct xpmem_note *note, struct vm_area_struct *vma)
{
	*note = (struct xpmem_note){
		.start = vma->vm_start,
		.last = vma->vm_end - 1,
		.backing = backing_of(vma),
		.flags = vma->vm_flags & NOTED_FLAGS,
		.file = vma->vm_file,
		.shift = vma->vm_pgoff - (vma->vm_start >> PAGE_SHIFT),
	};
}

static struct entry *first_entry(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_first(&space->notes, start, last);

	lockdep_assert_held(&space->lock);
	return node ? container_of(node, struct entry, node) : NULL;
}

/* If this fails, what is unmapped there will not linger. */
static void insert_part(struct xpmem_space *space, const struct xpmem_note *note,
			unsigned long start, unsigned long last)
{
	struct entry *part = space->note_count < MAX_NOTES ? kmalloc(sizeof(*part), NOTE_GFP) : NULL;

	if (!part)
		return;
	space->note_count++;
	part->note = *note;
	part->note.start = start;
	part->note.last = last;
	part->node.start = start;
	part->node.last = last;
	interval_tree_insert(&part->node, &space->notes);
}

static void cut(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct entry *entry;

	while ((entry = first_entry(space, start, last))) {
		interval_tree_remove(&entry->node, &space->notes);
		space->note_count--;
		if (entry->note.start < start)
			insert_part(space, &entry->note, entry->note.start, start - 1);
		if (entry->note.last > last)
			insert_part(space, &entry->note, last + 1, entry->note.last);
		kfree(entry);
	}
}

/* Ends the notes on a range. Takes the space's lock. */
void xpmem_notes_cut(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	spin_lock(&space->lock);
	cut(space, start, last);
	spin_unlock(&space->lock);
}

/* Makes sure that a note describes [start, last] of @vma. Needs the space's and the mmap lock. */
void xpmem_note_vma(struct xpmem_space *space, struct vm_area_struct *vma, unsigned long start,
		    unsigned long last)
{
	struct entry *entry = first_entry(space, start, start);
	struct xpmem_note note __uninitialized;

	if (entry && entry->note.last >= last && entry->note.flags == (vma->vm_flags & NOTED_FLAGS))
		return;
	xpmem_note_describe(&note, vma);
	cut(space, note.start, note.last);
	insert_part(space, &note, note.start, note.last);
}

/*
 * Copies the note on @source. If there is none, it describes the gap up to the next one as
 * XPMEM_BACKING_OTHER, and returns false. Takes the space's lock.
 */
bool xpmem_note_find(struct xpmem_space *space, unsigned long source, struct xpmem_note *copy)
{
	struct entry *entry;
	bool found;

	spin_lock(&space->lock);
	entry = first_entry(space, source, ULONG_MAX);
	found = entry && entry->note.start <= source;
	if (found)
		*copy = entry->note;
	else
		*copy = (struct xpmem_note){ .last = entry ? entry->note.start - 1 : ULONG_MAX };
	spin_unlock(&space->lock);
	return found;
}
