// SPDX-License-Identifier: GPL-2.0
/* The attach and detach commands. They map and unmap here, because clients hook libc. */
#include <linux/mman.h>

#include "compat/compat.h"
#include "core/attachment.h"
#include "core/parameters.h"
#include "core/permit.h"
#include "core/trace.h"
#include "hooks/vma.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "mirror/resolve.h"
#include "report/event.h"

static bool can_attach_at(struct xpmem_attachment *attachment, unsigned long start)
{
	unsigned long last = start + xpmem_attachment_length(attachment) - 1;
	struct xpmem_attachment *other;

	if (last < start)
		return false;
	if (attachment->owner == attachment->importer && start <= attachment->export.last &&
	    last >= attachment->export.start)
		return false;
	other = xpmem_import_get_first(attachment->importer, start, last);
	if (other)
		xpmem_attachment_put(other);
	return !other;
}

static int check_attach(struct xpmem_attachment *attachment, unsigned long fixed)
{
	struct xpmem_space *importer = attachment->importer;
	struct xpmem_permit *permit = attachment->permit;

	if (!xpmem_object_is_published(&permit->object) ||
	    xpmem_segment_state(permit->segment) != XPMEM_IOC_LIVE)
		return -ENOENT;
	if (fixed && !can_attach_at(attachment, fixed))
		return -EINVAL;
	if (xpmem_counter(&importer->process, XPMEM_IOC_LEVEL_ATTACHMENTS) >=
	    READ_ONCE(xpmem_parameters.max_attachments)) {
		xpmem_report_denial(&importer->process, NULL, XPMEM_IOC_REASON_ATTACHMENT_LIMIT,
				    false);
		return -ENOSPC;
	}
	return 0;
}

static unsigned long map_attachment(struct xpmem_attachment *attachment, unsigned long fixed)
{
	struct xpmem_space *importer = attachment->importer;
	unsigned long length = xpmem_attachment_length(attachment);
	unsigned long address;

	lockdep_assert_held(&importer->map_lock);
	importer->attaching = attachment;
	WRITE_ONCE(importer->attacher, current);
	address = vm_mmap(importer->file, fixed, length,
			  PROT_READ | (attachment->permit->writable ? PROT_WRITE : 0),
			  MAP_SHARED | (fixed ? MAP_FIXED : 0), attachment->export.start);
	WRITE_ONCE(importer->attacher, NULL);
	return address;
}

/* One resolution covers no more than one chunk of each side. */
static unsigned long claim_end(struct xpmem_attachment *attachment, unsigned long address)
{
	unsigned long next = ALIGN(xpmem_source_of(attachment, address) + 1, XPMEM_CHUNK_SIZE);

	return min(xpmem_address_of(attachment, next), ALIGN(address + 1, XPMEM_CHUNK_SIZE));
}

/* A small attachment is about to be used whole, and a fault would cost more than this. */
static void map_resident_pages(struct xpmem_attachment *attachment)
{
	struct xpmem_access access = { attachment, xpmem_attachment_start(attachment) };
	enum xpmem_outcome result = XPMEM_DONE;
	char byte;

	while (!result && access.address < xpmem_attachment_end(attachment)) {
		result = xpmem_resolve(&access);
		/* The page is there, and only a real fault brings a page table. */
		if (result == XPMEM_LACKS_TABLE && !get_user(byte, (char __user *)access.address))
			result = XPMEM_DONE;
		access.address = claim_end(attachment, access.address);
	}
}

/*
 * The kernel exports no munmap for a caller that holds the mmap lock. So a thread that
 * unmaps and reuses the same addresses meanwhile races with this as it would with munmap().
 */
static int detach(struct xpmem_attachment *attachment)
{
	lockdep_assert_held(&attachment->importer->map_lock);
	return vm_munmap(xpmem_attachment_start(attachment), xpmem_attachment_length(attachment));
}

static long attach(struct xpmem_call *call, struct xpmem_attachment *attachment)
{
	struct xpmem_space *importer = attachment->importer;
	unsigned long address;

	address = check_attach(attachment, call->attach.vaddr) ?:
		  map_attachment(attachment, call->attach.vaddr);
	if (IS_ERR_VALUE(address)) {
		xpmem_report_failed_mmap(&importer->process, address);
		return address;
	}

	call->attach.vaddr = address;
	if (xpmem_respond(call)) {
		detach(attachment);
		return -EFAULT;
	}
	xpmem_count(&importer->process, XPMEM_IOC_COUNT_ATTACHES, 1);
	trace_xpmem_attach(attachment, address, xpmem_attachment_length(attachment) >> PAGE_SHIFT);
	return 0;
}

long xpmem_ioctl_attach(struct xpmem_call *call)
{
	struct xpmem_ioc_attach *request = &call->attach;
	unsigned long length = PAGE_ALIGN(request->size);
	struct xpmem_attachment *attachment;
	struct xpmem_permit *permit;
	long error;

	if (!length || !PAGE_ALIGNED(request->offset | request->vaddr))
		return -EINVAL;
	permit = xpmem_permit_find(request->apid);
	if (IS_ERR(permit))
		return PTR_ERR(permit);
	error = xpmem_segment_check_range(permit->segment, request->offset, length);
	if (error)
		goto put_permit;

	error = -ENOMEM;
	attachment = xpmem_attachment_create(permit, permit->segment->start + request->offset,
					     length);
	if (!attachment)
		goto put_permit;
	error = mutex_lock_killable(&attachment->importer->map_lock);
	if (!error) {
		error = attach(call, attachment);
		mutex_unlock(&attachment->importer->map_lock);
	}
	if (!error && xpmem_attachment_is_small(attachment))
		map_resident_pages(attachment);
	xpmem_attachment_put(attachment);
put_permit:
	xpmem_permit_put(permit);
	return error;
}

/* Detaching twice is harmless, but aiming at other memory is a mistake. */
static int detach_nothing(unsigned long address)
{
	bool mapped;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	mapped = vma_lookup(current->mm, address);
	mmap_read_unlock(current->mm);
	return mapped ? -EINVAL : 0;
}

long xpmem_ioctl_detach(struct xpmem_call *call)
{
	struct xpmem_space *space = xpmem_space_find();
	unsigned long address = call->detach.vaddr;
	struct xpmem_attachment *attachment;
	long error;

	if (!space)
		return detach_nothing(address);
	if (mutex_lock_killable(&space->map_lock))
		return -EINTR;
	attachment = xpmem_import_get_first(space, address, address);
	if (attachment) {
		error = detach(attachment);
		xpmem_attachment_put(attachment);
	} else {
		error = detach_nothing(address);
	}
	mutex_unlock(&space->map_lock);
	return error;
}

static struct xpmem_attachment *take_attachment(struct xpmem_permit *permit)
{
	struct xpmem_space *importer = permit->object.holder;
	struct xpmem_attachment *attachment;

	spin_lock(&importer->lock);
	attachment = list_first_entry_or_null(&permit->attachments, struct xpmem_attachment,
					      permit_link);
	if (attachment) {
		list_del_init(&attachment->permit_link);
		xpmem_attachment_get(attachment);
	}
	spin_unlock(&importer->lock);
	return attachment;
}

/* Needs the holder's map_lock, and takes its mmap lock. Afterwards no attachment shows a page. */
void xpmem_detach_all(struct xpmem_permit *permit)
{
	struct xpmem_attachment *attachment;

	lockdep_assert_held(&permit->object.holder->map_lock);
	while ((attachment = take_attachment(permit))) {
		/* A VMA that cannot be unmapped, such as a sealed one, still loses its pages. */
		if (detach(attachment))
			xpmem_attachment_revoke(attachment);
		xpmem_attachment_put(attachment);
		cond_resched();
	}
}
