// SPDX-License-Identifier: GPL-2.0
/* Access to an attachment by a debugger, through ptrace or /proc/PID/mem. */
#include <linux/highmem.h>

#include "compat/compat.h"
#include "core/permit.h"
#include "hooks/debugger.h"
#include "hooks/obtain.h"

struct debugger_access {
	struct xpmem_access access;
	void *buffer;
	size_t offset;
	size_t length;
};

static void copy(const struct xpmem_access *access, struct page *page)
{
	const struct debugger_access *request = container_of(access, typeof(*request), access);

	if (access->flags & XPMEM_ACCESS_WRITE)
		memcpy_to_page(page, request->offset, request->buffer, request->length);
	else
		memcpy_from_page(request->buffer, page, request->offset, request->length);
}

/*
 * Copies within one page, under the importer's mmap lock; the kernel calls again for the rest.
 * Never forces a write. Returns the number of bytes, or -EFAULT.
 */
int xpmem_debugger_copy(struct vm_area_struct *vma, unsigned long address, void *buffer,
			int length, int write)
{
	struct xpmem_attachment *attachment = vma->vm_private_data;
	struct debugger_access request = {
		.access.attachment = attachment,
		.access.address = address & PAGE_MASK,
		.access.flags = write ? XPMEM_ACCESS_WRITE : 0,
		.access.use = copy,
		.buffer = buffer,
		.offset = offset_in_page(address),
		.length = min_t(int, length, PAGE_SIZE - offset_in_page(address)),
	};

	if (!attachment || (write && !attachment->permit->writable))
		return -EFAULT;
	return xpmem_obtain_polling(&request.access) ? -EFAULT : request.length;
}
