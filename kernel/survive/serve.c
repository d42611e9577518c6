// SPDX-License-Identifier: GPL-2.0
/* From parcels to records, for a fault on a hole or on an owner that is gone. */
#include "compat/compat.h"
#include "core/area.h"
#include "core/permit.h"
#include "mirror/forget.h"
#include "report/event.h"
#include "survive/parcel.h"
#include "survive/placeholder.h"
#include "survive/serve.h"

/*
 * To take back pages that may have been served: begin a withdrawal, forget their records in
 * every export, drop the pages, and end it.
 */
void xpmem_withdrawal_begin(struct xpmem_space *space)
{
	mutex_lock(&space->estate.lock);
	space->estate.withdrawals++;
	mutex_unlock(&space->estate.lock);
}

void xpmem_withdrawal_end(struct xpmem_space *space)
{
	mutex_lock(&space->estate.lock);
	space->estate.withdrawals--;
	WRITE_ONCE(space->estate.withdrawn, space->estate.withdrawn + 1);
	mutex_unlock(&space->estate.lock);
}

/* For munmap(), whose lock keeps new placeholders out of the range. */
bool xpmem_may_serve(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	bool found;

	if (!space->estate.was_plugged)
		return false;
	mutex_lock(&space->estate.lock);
	found = xpmem_parcel_first(space, start, last);
	mutex_unlock(&space->estate.lock);
	return found;
}

/* Records every page of the parcel that lies in the chunk and that the peer may have. */
static void record_parcel(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk,
			  struct xpmem_parcel *parcel, const unsigned long *rights)
{
	DECLARE_PAGE_BITS(bits) = {};
	unsigned long fresh = 0;
	unsigned int bit;

	xpmem_parcel_select(parcel, bits, xpmem_source_of(attachment, chunk->start),
			    xpmem_source_of(attachment, chunk->end - 1));
	bitmap_and(bits, bits, rights, XPMEM_CHUNK_PAGES);
	bitmap_and(bits, bits, parcel->held, XPMEM_CHUNK_PAGES);
	bitmap_and(bits, bits, parcel->servable, XPMEM_CHUNK_PAGES);
	for_each_set_bit(bit, bits, XPMEM_CHUNK_PAGES) {
		unsigned long address = xpmem_address_of(attachment,
							 xpmem_parcel_source(parcel, bit));
		unsigned long *record = chunk->records + xpmem_chunk_index(chunk, address);
		unsigned long held = *xpmem_parcel_record(parcel, bit);

		if (*record || !(held & XPMEM_RECORD_PRESENT) ||
		    xpmem_is_poisoned(xpmem_record_page(held)))
			continue;
		*record = held;
		fresh++;
	}
	parcel->served = true;
	xpmem_count_recorded(attachment, chunk, fresh);
}

/* munmap() removes the VMA before it announces that. Until then the note is still there. */
static int explain_absence(struct xpmem_space *owner, unsigned long source)
{
	struct xpmem_area area;

	if (owner->gone)
		return XPMEM_IOC_REASON_OWNER_GONE;
	if (owner->estate.withdrawals || xpmem_area_find(owner, source, source, &area))
		return -EINPROGRESS;
	return XPMEM_IOC_REASON_HOLE;
}

static int serve_locked(struct xpmem_attachment *attachment, unsigned long address, bool write)
{
	unsigned long source = xpmem_source_of(attachment, address), record;
	struct xpmem_footprint *footprint = xpmem_footprint_find(attachment->peer, source);
	struct xpmem_space *owner = attachment->owner;
	struct xpmem_parcel *parcel = xpmem_parcel_find(owner, source);
	unsigned int bit = xpmem_page_bit(source);
	const unsigned long *rights;
	struct xpmem_chunk chunk;

	if (attachment->revoked || xpmem_permit_is_revoked(attachment->permit))
		return XPMEM_IOC_REASON_REMOVED;
	rights = !footprint ? NULL : owner->gone ? footprint->kept : footprint->touched;
	if (!parcel || !rights || !test_bit(bit, rights))
		return explain_absence(owner, source);
	if (!test_bit(bit, parcel->servable)) {
		xpmem_placeholder_request(owner, source);
		return -EINPROGRESS;
	}
	if (owner->estate.withdrawals)
		return -EINPROGRESS;

	record = *xpmem_parcel_record(parcel, bit);
	if (write && !xpmem_record_is_writable(record))
		return XPMEM_IOC_REASON_READ_ONLY;
	if (!(record & XPMEM_RECORD_PRESENT))
		return -ENODATA;
	if (xpmem_is_poisoned(xpmem_record_page(record)))
		return XPMEM_IOC_REASON_SOURCE_FAULT;
	xpmem_chunk_load(attachment, address, &chunk);
	if (!chunk.records)
		return -ENOBUFS;
	record_parcel(attachment, &chunk, parcel, rights);
	if (!owner->gone && !parcel->reported)
		xpmem_report_placeholder(&attachment->importer->process, address, &owner->process, source);
	parcel->reported = true;
	return 0;
}

static int load(struct xpmem_space *owner, unsigned long source)
{
	int error;

	mutex_lock(&owner->estate.lock);
	error = xpmem_load_page(owner, source);
	mutex_unlock(&owner->estate.lock);
	return error == -EIO ? XPMEM_IOC_REASON_SOURCE_FAULT : error;
}

/*
 * Returns 0 once the page has a record, a positive enum xpmem_ioc_reason if it cannot have
 * one, -ENOMEM, or -EINPROGRESS while that depends on what the owner does next.
 */
int xpmem_serve(struct xpmem_attachment *attachment, unsigned long address, bool write)
{
	struct xpmem_space *owner = attachment->owner;
	int result;

	do {
		mutex_lock(&attachment->lock);
		mutex_lock(&owner->estate.lock);
		result = serve_locked(attachment, address, write);
		mutex_unlock(&owner->estate.lock);
		mutex_unlock(&attachment->lock);
		if (result == -ENODATA)
			result = load(owner, xpmem_source_of(attachment, address));
		else if (result == -ENOBUFS)
			result = xpmem_make_page_records(attachment, address);
		else
			break;
	} while (!result);
	return result;
}
