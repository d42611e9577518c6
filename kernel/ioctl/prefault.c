// SPDX-License-Identifier: GPL-2.0
/* The prefault command: the faults of a range, taken now and without a signal. */
#include "compat/page_table.h"
#include "core/permit.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "mirror/ahead.h"

/*
 * Takes the next fault that the range needs in this page table, and advances @address past it.
 * fixup_user_fault() turns a SIGBUS into EFAULT, and drops the lock while the fault waits.
 */
static int fault_next(struct xpmem_attachment *attachment, unsigned long *address,
		      unsigned long last, bool write)
{
	unsigned long table_last = min(last, *address | ~PMD_MASK), next = *address;
	struct vm_area_struct *vma = vma_lookup(current->mm, next);
	bool unlocked = false;

	/* After a munmap() has left the tree, free_pgtables() needs the lock only for reading. */
	if (!vma || vma->vm_private_data != attachment)
		return -EINVAL;
	while (next <= table_last && xpmem_is_resident(current->mm, next, write))
		next += PAGE_SIZE;
	*address = next;
	if (next > table_last)
		return 0;
	*address += PAGE_SIZE;
	xpmem_announce_stream(attachment, xpmem_source_of(attachment, next),
			      (last - next) >> PAGE_SHIFT);
	return fixup_user_fault(current->mm, next, write ? FAULT_FLAG_WRITE : 0, &unlocked);
}

static int prefault(struct xpmem_attachment *attachment, unsigned long address, unsigned long last,
		    bool write)
{
	int error = 0;

	if (address < xpmem_attachment_start(attachment) ||
	    last >= xpmem_attachment_end(attachment))
		return -EINVAL;
	if (write && !attachment->permit->writable)
		return -EACCES;
	while (address <= last && !error) {
		if (fatal_signal_pending(current) || mmap_read_lock_killable(current->mm))
			return -EINTR;
		error = fault_next(attachment, &address, last, write);
		mmap_read_unlock(current->mm);
		cond_resched();
	}
	return error;
}

long xpmem_ioctl_prefault(struct xpmem_call *call)
{
	struct xpmem_ioc_prefault *request = &call->prefault;
	unsigned long last = request->address + request->length - 1;
	struct xpmem_space *importer = xpmem_space_find();
	struct xpmem_attachment *attachment = NULL;
	int error;

	if (!request->length)
		return 0;
	if (importer && last >= request->address)
		attachment = xpmem_import_get_first(importer, request->address, last);
	if (!attachment)
		return -EINVAL;
	error = prefault(attachment, request->address & PAGE_MASK, last,
			 request->flags & XPMEM_IOC_PREFAULT_WRITE);
	xpmem_attachment_put(attachment);
	return error;
}
