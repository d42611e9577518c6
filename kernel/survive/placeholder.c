// SPDX-License-Identifier: GPL-2.0
/*
 * Inaccessible VMAs in the holes of a living owner. A mapping into a hole is not announced, but
 * one over a placeholder is, so the shared pages that linger there can be served.
 * Only the owner removes one: vm_munmap() could hit whatever it has mapped there since.
 */
#include <linux/kthread.h>
#include <linux/mman.h>

#include "core/borrow.h"
#include "survive/kept.h"

/* For each owner. Open MPI's mailbox takes three at most. */
#define MAX_PLACEHOLDERS 64

static void open_placeholder(struct vm_area_struct *vma)
{
	atomic_inc(vma->vm_private_data);
}

static void close_placeholder(struct vm_area_struct *vma)
{
	atomic_dec(vma->vm_private_data);
}

static int refuse_move(struct vm_area_struct *vma)
{
	return -EINVAL;
}

static const struct vm_operations_struct placeholder_operations = {
	.open = open_placeholder,
	.close = close_placeholder,
	.mremap = refuse_move,
};

/*
 * The mmap hook. Needs the owner's mmap lock, and takes the table's. Returns -EINVAL to any task
 * but our worker, and -EBUSY during a core dump.
 */
int xpmem_placeholder_mmap(struct xpmem_space *space, struct vm_area_struct *vma)
{
	struct xpmem_survival *survival = space->survival;
	struct xpmem_kept *kept, *next;
	DECLARE_PAGE_BITS(covered);

	if (READ_ONCE(survival->placer) != current)
		return -EINVAL;
	if (xpmem_dump_forbids_mmap(space->mm))
		return -EBUSY;
	vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
		     VM_MAYREAD | VM_MAYWRITE | VM_MAYEXEC);
	vma->vm_ops = &placeholder_operations;
	vma->vm_private_data = &survival->placeholders;
	open_placeholder(vma);

	mutex_lock(&survival->lock);
	xpmem_for_each_kept(kept, next, space, vma->vm_start, vma->vm_end - 1) {
		xpmem_select(covered, kept->node.start, vma->vm_start, vma->vm_end - 1);
		if (xpmem_kept_is_shared(kept))
			bitmap_or(kept->servable, kept->servable, covered, XPMEM_CHUNK_PAGES);
		else
			xpmem_kept_drop(kept, covered);
	}
	mutex_unlock(&survival->lock);
	return 0;
}

/* Returns what lingers at @source and needs a placeholder. A core dump ends in an exit instead. */
static struct xpmem_kept *find_overdue(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_kept *kept = xpmem_kept_find(space, source);

	return kept && xpmem_linger_time_left(kept) <= 0 &&
	       !test_bit(xpmem_page_bit(source), kept->servable) &&
	       !xpmem_dump_forbids_mmap(space->mm) ? kept : NULL;
}

static bool map_placeholder(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	unsigned long address;

	if (atomic_read(&space->survival->placeholders) >= MAX_PLACEHOLDERS)
		return false;
	kthread_use_mm(space->mm);
	WRITE_ONCE(space->survival->placer, current);
	address = vm_mmap(space->file, start, last + 1 - start, PROT_NONE,
			  MAP_SHARED | MAP_FIXED_NOREPLACE, start);
	WRITE_ONCE(space->survival->placer, NULL);
	kthread_unuse_mm(space->mm);
	return !IS_ERR_VALUE(address);
}

/* Covers the hole's part of one chunk or, if some of that is in use again, the one page. */
static void place(struct xpmem_space *space)
{
	unsigned long source, start = 0, last = 0;
	struct xpmem_kept *kept;

	mutex_lock(&space->survival->lock);
	source = space->survival->hole;
	kept = find_overdue(space, source);
	if (kept) {
		start = max(kept->origin.start, xpmem_source_at(source, 0));
		last = min(kept->origin.last, source | (XPMEM_CHUNK_SIZE - 1));
	}
	mutex_unlock(&space->survival->lock);
	if (!kept || map_placeholder(space, start, last) ||
	    map_placeholder(space, source, source | ~PAGE_MASK))
		return;

	/* The fault gets its SIGBUS, or finds the new mapping that was in the way. */
	mutex_lock(&space->survival->lock);
	kept = find_overdue(space, source);
	if (kept)
		xpmem_kept_evict(kept, 0);
	mutex_unlock(&space->survival->lock);
}

/* The worker. A fault cannot do this itself, since vm_mmap() works on the caller's mm. */
void xpmem_place_placeholder(struct work_struct *work)
{
	struct xpmem_space *space = container_of(work, struct xpmem_survival, placing)->space;
	enum xpmem_borrow borrow = xpmem_borrow_mm(space);

	if (!borrow)
		return;
	place(space);
	xpmem_return_mm(space, borrow);
}
