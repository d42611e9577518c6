// SPDX-License-Identifier: GPL-2.0
/* From kept pages to records, for a fault on a hole or on an owner that is gone. */
#include "core/permit.h"
#include "mirror/claim.h"
#include "mirror/forget.h"
#include "report/event.h"
#include "survive/kept.h"

static enum xpmem_outcome record_page(struct xpmem_attachment *attachment, unsigned long address,
				      struct xpmem_kept *kept, bool write)
{
	unsigned long source = xpmem_source_of(attachment, address), *record;
	struct page *page = xpmem_kept_page(kept, xpmem_page_bit(source))->page;
	bool writable = kept->origin.flags & VM_WRITE && !is_zero_pfn(page_to_pfn(page));
	struct xpmem_chunk chunk;

	if (write && !writable)
		return XPMEM_REFUSED_READ_ONLY;
	if (xpmem_is_poisoned(page))
		return XPMEM_REFUSED_SOURCE_FAULT;
	xpmem_chunk_load(attachment, address, &chunk);
	if (!xpmem_chunk_has_room(&chunk, address))
		return XPMEM_LACKS_ARRAY;
	if (kept->lingers && !kept->served)
		xpmem_report_placeholder(&attachment->importer->process, address,
					 &kept->space->process, source);
	kept->served = true;
	record = chunk.records + xpmem_chunk_index(&chunk, address);
	xpmem_count_recorded(attachment, &chunk, !*record);
	*record = xpmem_record(page_to_pfn(page),
			       XPMEM_RECORD_PRESENT | (writable ? XPMEM_RECORD_WRITE : 0));
	return XPMEM_DONE;
}

/* Until linger_ms is over, the owner may be about to exit or to use the hole. */
static enum xpmem_outcome await_owner(struct xpmem_kept *kept, unsigned long source)
{
	if (xpmem_linger_time_left(kept) > 0)
		return XPMEM_AGAIN_LINGERING;
	if (!xpmem_kept_is_shared(kept))
		return XPMEM_REFUSED_HOLE;
	/* One request at a time; other faults ask again. */
	kept->space->survival->hole = source;
	queue_work(xpmem_placeholder_workqueue, &kept->space->survival->placing);
	return XPMEM_AGAIN_LINGERING;
}

static enum xpmem_outcome serve_locked(struct xpmem_attachment *attachment, unsigned long address,
				       bool write)
{
	unsigned long source = xpmem_source_of(attachment, address);
	struct xpmem_touched *touched = xpmem_touched_find(attachment->peer, source);
	struct xpmem_space *owner = attachment->owner;
	struct xpmem_kept *kept = xpmem_kept_find(owner, source);
	unsigned int bit = xpmem_page_bit(source);

	if (attachment->revoked || xpmem_permit_is_revoked(attachment->permit))
		return XPMEM_REFUSED_REMOVED;
	if (xpmem_is_exiting(owner))
		return XPMEM_AGAIN_EXITING;
	/* munmap() removes the VMA before it announces that. Until then the page is touched. */
	if (!owner->gone && touched && test_bit(bit, touched->pages))
		return XPMEM_AGAIN_LINGERING;
	if (!touched || !test_bit(bit, touched->kept) || WARN_ON_ONCE(!kept))
		return owner->gone ? XPMEM_REFUSED_OWNER_GONE : XPMEM_REFUSED_HOLE;
	if (!test_bit(bit, kept->servable))
		return await_owner(kept, source);
	/* An unmap that opens later has yet to take the attachment's lock, and sees our records. */
	if (!xpmem_range_is_quiet(owner, source, source + PAGE_SIZE))
		return XPMEM_AGAIN_INVALIDATED;
	if (xpmem_kept_page(kept, bit)->state != XPMEM_PAGE_OWN)
		return XPMEM_LACKS_OWN_PAGE;
	return record_page(attachment, address, kept, write);
}

/* A fault does not wait for the worker, which a slow exit may hold up. */
static bool settle_at(struct xpmem_space *owner, unsigned long source)
{
	struct xpmem_kept *kept;
	bool settled = true;

	mutex_lock(&owner->survival->lock);
	kept = xpmem_kept_find(owner, source);
	if (kept) {
		refcount_inc(&kept->references);
		settled = xpmem_settle_page(kept, xpmem_page_bit(source));
		xpmem_kept_put(kept);
	}
	mutex_unlock(&owner->survival->lock);
	return settled;
}

/* Gives the page at @address a record, from the table. Needs no lock, and may reclaim. */
enum xpmem_outcome xpmem_serve(struct xpmem_attachment *attachment, unsigned long address,
			       bool write)
{
	struct xpmem_space *owner = attachment->owner;
	enum xpmem_outcome result;
	bool supplied;

	do {
		mutex_lock(&attachment->lock);
		mutex_lock(&owner->survival->lock);
		result = serve_locked(attachment, address, write);
		mutex_unlock(&owner->survival->lock);
		mutex_unlock(&attachment->lock);
		if (result == XPMEM_LACKS_OWN_PAGE)
			supplied = settle_at(owner, xpmem_source_of(attachment, address));
		else if (result == XPMEM_LACKS_ARRAY)
			supplied = !xpmem_make_page_records(attachment, address, false);
		else
			return result;
	} while (supplied);
	return XPMEM_AGAIN_NO_MEMORY;
}
