// SPDX-License-Identifier: GPL-2.0
/*
 * Inaccessible VMAs that plug a hole in a living owner. A mapping into a hole is not
 * announced, but one over a placeholder is, so the pages that linger there can be served.
 * Only the owner removes one: vm_munmap() could hit whatever it has mapped there since.
 */
#include <linux/kthread.h>
#include <linux/mman.h>

#include "compat/compat.h"
#include "core/borrow.h"
#include "survive/parcel.h"
#include "survive/placeholder.h"

/* For each owner. Open MPI's mailbox takes three at most. */
#define MAX_PLACEHOLDERS 64

static struct xpmem_estate *estate_of(struct vm_area_struct *vma)
{
	struct xpmem_space *space = vma->vm_file->private_data;

	return &space->estate;
}

static void open_placeholder(struct vm_area_struct *vma)
{
	atomic_inc(&estate_of(vma)->placeholders);
}

static void close_placeholder(struct vm_area_struct *vma)
{
	atomic_dec(&estate_of(vma)->placeholders);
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

int xpmem_placeholder_mmap(struct xpmem_space *space, struct vm_area_struct *vma)
{
	struct xpmem_parcel *parcel, *next;

	if (xpmem_dump_forbids_mmap(space->mm))
		return -EBUSY;
	vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
		     VM_MAYREAD | VM_MAYWRITE | VM_MAYEXEC);
	vma->vm_ops = &placeholder_operations;
	open_placeholder(vma);

	mutex_lock(&space->estate.lock);
	space->estate.was_plugged = true;
	xpmem_for_each_parcel(parcel, next, space, vma->vm_start, vma->vm_end - 1) {
		DECLARE_PAGE_BITS(covered) = {};

		xpmem_parcel_select(parcel, covered, vma->vm_start, vma->vm_end - 1);
		if (!parcel->lasting ||
		    !bitmap_and(covered, covered, parcel->held, XPMEM_CHUNK_PAGES))
			continue;
		bitmap_or(parcel->servable, parcel->servable, covered, XPMEM_CHUNK_PAGES);
		/* Those who evict cannot zap. */
		xpmem_parcel_dequeue(parcel);
	}
	mutex_unlock(&space->estate.lock);
	return 0;
}

/* Until linger_ms is over, the owner may be about to use the hole. A dump ends in an exit. */
static struct xpmem_parcel *find_overdue(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_parcel *parcel = xpmem_parcel_find(space, source);

	return parcel && parcel->lasting && xpmem_parcel_time_left(parcel) <= 0 &&
	       !test_bit(xpmem_page_bit(source), parcel->servable) &&
	       !xpmem_dump_forbids_mmap(space->mm) ? parcel : NULL;
}

/* One request at a time; other faults ask again. */
void xpmem_placeholder_request(struct xpmem_space *space, unsigned long source)
{
	if (!find_overdue(space, source))
		return;
	space->estate.hole = source;
	queue_work(xpmem_plug_workqueue, &space->estate.plugging);
}

static bool map_placeholder(struct xpmem_space *space, unsigned long start, unsigned long end)
{
	unsigned long address;

	if (atomic_read(&space->estate.placeholders) >= MAX_PLACEHOLDERS)
		return false;
	kthread_use_mm(space->mm);
	WRITE_ONCE(space->estate.plugger, current);
	address = vm_mmap(space->file, start, end - start, PROT_NONE,
			  MAP_SHARED | MAP_FIXED_NOREPLACE, start);
	WRITE_ONCE(space->estate.plugger, NULL);
	kthread_unuse_mm(space->mm);
	return !IS_ERR_VALUE(address);
}

static void plug(struct xpmem_space *space)
{
	struct xpmem_estate *estate = &space->estate;
	unsigned long source, start = 0, end = 0;
	struct xpmem_parcel *parcel;

	mutex_lock(&estate->lock);
	source = estate->hole;
	parcel = find_overdue(space, source);
	if (parcel) {
		start = xpmem_parcel_source(parcel,
					    find_first_bit(parcel->held, XPMEM_CHUNK_PAGES));
		end = xpmem_parcel_source(parcel,
					  find_last_bit(parcel->held, XPMEM_CHUNK_PAGES) + 1);
	}
	mutex_unlock(&estate->lock);
	if (!parcel || map_placeholder(space, start, end) ||
	    map_placeholder(space, source, source + PAGE_SIZE))
		return;

	/* The fault gets its SIGBUS, or finds the new mapping that was in the way. */
	mutex_lock(&estate->lock);
	parcel = find_overdue(space, source);
	if (parcel)
		xpmem_parcel_give_up(parcel, xpmem_page_bit(source));
	mutex_unlock(&estate->lock);
}

void xpmem_plug_hole(struct work_struct *work)
{
	struct xpmem_space *space = container_of(work, struct xpmem_space, estate.plugging);
	enum xpmem_borrow borrow = xpmem_borrow_mm(space);

	if (!borrow)
		return;
	plug(space);
	xpmem_return_mm(space, borrow);
}
