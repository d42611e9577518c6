// SPDX-License-Identifier: GPL-2.0
/* Mapping kept pages, for a fault on a hole or on an owner that is gone. */
#include "compat/entry.h"
#include "core/permit.h"
#include "mirror/claim.h"
#include "mirror/map.h"
#include "report/event.h"
#include "survive/kept.h"

static enum xpmem_outcome offer_page(const struct xpmem_access *access, struct xpmem_kept *kept,
				     unsigned long *gist)
{
	unsigned long source = xpmem_source_of(access->attachment, access->address);
	struct page *page = xpmem_kept_page(kept, xpmem_page_bit(source))->page;
	bool writable = kept->origin.flags & VM_WRITE && !is_zero_pfn(page_to_pfn(page));

	if (access->flags & XPMEM_ACCESS_WRITE && !writable)
		return XPMEM_REFUSED_READ_ONLY;
	if (xpmem_is_poisoned(page))
		return XPMEM_REFUSED_SOURCE_FAULT;
	if (kept->lingers && !kept->served)
		xpmem_report_placeholder(&access->attachment->importer->process, access->address,
					 &kept->space->process, source);
	kept->served = true;
	*gist = xpmem_make_gist(page_to_pfn(page), writable ? XPMEM_GIST_WRITE : 0);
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

static enum xpmem_outcome find_page(const struct xpmem_access *access, unsigned long *gist)
{
	struct xpmem_attachment *attachment = access->attachment;
	unsigned long source = xpmem_source_of(attachment, access->address);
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
	/* An unmap that opens later has yet to take the attachment's lock, and sees our entry. */
	if (!xpmem_range_is_quiet(owner, source, source + PAGE_SIZE))
		return XPMEM_AGAIN_INVALIDATED;
	if (xpmem_kept_page(kept, bit)->state != XPMEM_PAGE_OWN)
		return XPMEM_LACKS_OWN_PAGE;
	return offer_page(access, kept, gist);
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

/* Maps the kept page of @access, or says why not. Takes locks 5 and 6 of design.md; may reclaim. */
enum xpmem_outcome xpmem_serve(const struct xpmem_access *access)
{
	struct xpmem_attachment *attachment = access->attachment;
	struct xpmem_space *owner = attachment->owner;
	struct xpmem_finding found = {};
	enum xpmem_outcome result;

	do {
		mutex_lock(&attachment->lock);
		mutex_lock(&owner->survival->lock);
		result = find_page(access, &found.gist);
		mutex_unlock(&owner->survival->lock);
		/* Whoever ends a page that was served takes the attachment's lock first, to zap it. */
		result = result ?: xpmem_map(access, &found);
		mutex_unlock(&attachment->lock);
		if (result != XPMEM_LACKS_OWN_PAGE)
			return result;
	} while (settle_at(owner, xpmem_source_of(attachment, access->address)));
	return XPMEM_AGAIN_NO_MEMORY;
}
