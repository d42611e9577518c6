// SPDX-License-Identifier: GPL-2.0
/* Access to an attachment by a debugger, through ptrace or /proc/PID/mem. */
#include <linux/highmem.h>

#include "compat/compat.h"
#include "core/permit.h"
#include "core/record.h"
#include "hooks/debugger.h"
#include "hooks/obtain.h"

/* A page can be invalidated between resolving and copying, but hardly so often. */
#define MAX_ATTEMPTS 100

static bool copy_recorded(struct xpmem_attachment *attachment, unsigned long address,
			  void *buffer, size_t length, bool write)
{
	struct xpmem_chunk chunk;
	unsigned long record;
	bool allowed;

	mutex_lock(&attachment->lock);
	xpmem_chunk_load(attachment, address, &chunk);
	record = xpmem_chunk_record(&chunk, address);
	allowed = !attachment->revoked && xpmem_record_allows(record, write);
	if (allowed && write)
		memcpy_to_page(xpmem_record_page(record), offset_in_page(address), buffer, length);
	else if (allowed)
		memcpy_from_page(buffer, xpmem_record_page(record), offset_in_page(address),
				 length);
	mutex_unlock(&attachment->lock);
	return allowed;
}

/*
 * Copies within one page, under the importer's mmap lock; the kernel calls again for the rest.
 * Never forces a write. Returns the number of bytes, or -EFAULT.
 */
int xpmem_debugger_copy(struct vm_area_struct *vma, unsigned long address, void *buffer,
			int length, int write)
{
	struct xpmem_attachment *attachment = vma->vm_private_data;
	int attempt;

	if (!attachment || (write && !attachment->permit->writable))
		return -EFAULT;
	length = min_t(int, length, PAGE_SIZE - offset_in_page(address));
	for (attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		if (copy_recorded(attachment, address, buffer, length, write))
			return length;
		if (xpmem_obtain_polling(attachment, address & PAGE_MASK,
					 write ? XPMEM_RESOLVE_WRITE : 0))
			break;
	}
	return -EFAULT;
}
