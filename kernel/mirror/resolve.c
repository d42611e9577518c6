// SPDX-License-Identifier: GPL-2.0
/* Finding the owner's page for an access, with as few of the owner's locks as will do. */
#include "core/borrow.h"
#include "core/note.h"
#include "core/permit.h"
#include "mirror/ahead.h"
#include "mirror/anchor.h"
#include "mirror/claim.h"
#include "mirror/map.h"
#include "mirror/resolve.h"
#include "mirror/scan.h"

struct resolution {
	const struct xpmem_access *access;
	struct xpmem_attachment *attachment;	/* these two are those of @access */
	unsigned int flags;
	unsigned long source;
	struct xpmem_finding found;
	bool is_empty;			/* @source has a table, and nothing in it */
	bool needs_own_copy;		/* as xpmem_needs_own_copy() found */
};

static enum xpmem_outcome check_source(struct xpmem_space *owner, struct vm_area_struct *vma,
				       unsigned int flags)
{
	if (!vma)
		return XPMEM_REFUSED_HOLE;
	/* The importer's entries are cached, and two memory types for one page are undefined. */
	if (unlikely(vma->vm_flags & (VM_IO | VM_PFNMAP) || !xpmem_is_write_back(vma)))
		return xpmem_is_placeholder(owner, vma) ? XPMEM_REFUSED_HOLE :
							  XPMEM_REFUSED_DEVICE_MEMORY;
	if (!(vma->vm_flags & (VM_READ | VM_WRITE)))
		return XPMEM_REFUSED_NO_ACCESS;
	if (flags & XPMEM_ACCESS_WRITE)
		return vma->vm_flags & VM_WRITE ? XPMEM_DONE : XPMEM_REFUSED_READ_ONLY;
	return vma->vm_flags & VM_READ ? XPMEM_DONE : XPMEM_REFUSED_NO_ACCESS;
}

/* In other VMAs an entry may have no page behind it, or be writable only in a special way. */
static bool entries_are_plain(struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_MIXEDMAP | VM_SHADOW_STACK));
}

/* The flags that the source's entry earns. For a write, the page is already dirty. */
static unsigned long source_flags(struct resolution *resolution, struct xpmem_walk *walk)
{
	if (resolution->flags & XPMEM_ACCESS_WRITE)
		return XPMEM_GIST_WRITE;
	if (!entries_are_plain(resolution->found.vma))
		return 0;
	if (walk->pte)
		return xpmem_gist(ptep_get_lockless(walk->pte)) & ~PAGE_MASK;
	/* Nothing reclaims hugetlb pages, so a clean entry loses no write. */
	return walk->huge_flags | (is_vm_hugetlb_page(resolution->found.vma) ? XPMEM_GIST_DIRTY : 0);
}

/* The huge zero page cannot be mapped by frame, and the small one reads the same. */
static bool is_huge_zero(const struct xpmem_finding *found)
{
	return found->is_huge &&
	       (found->claim->is_anonymous || (found->vma && vma_is_dax(found->vma))) &&
	       !PageAnon(xpmem_gist_page(found->gist));
}

/*
 * Maps @page or, given NULL, what the source's entry maps if that allows the access. The owner's
 * tables need no lock here; claim.c says why.
 */
static enum xpmem_outcome map_locked(struct resolution *resolution, struct page *page)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	struct xpmem_finding *found = &resolution->found;
	struct xpmem_claim *claim = found->claim;
	const struct xpmem_scan scan = xpmem_scan_of(claim);
	struct xpmem_walk walk;

	lockdep_assert_held(&attachment->lock);
	if (attachment->revoked || xpmem_permit_is_revoked(attachment->permit))
		return XPMEM_REFUSED_REMOVED;
	/* xpmem_invalidate_start() skips a chunk that has no xpmem_touched, so look first. */
	found->touched = xpmem_touched_find(attachment->peer, resolution->source);
	if (!found->touched)
		return XPMEM_LACKS_TOUCHED;
	if (READ_ONCE(claim->stale))
		return XPMEM_AGAIN_INVALIDATED;
	walk = claim->pmd ? xpmem_walk_from(claim->pmd, resolution->source) :
			    xpmem_walk(attachment->owner->mm, resolution->source);
	if (walk.pte && resolution->flags & XPMEM_ACCESS_HUGE)
		return XPMEM_LACKS_TABLE;
	if (page)
		found->gist = xpmem_make_gist(page_to_pfn(page), source_flags(resolution, &walk));
	else if (walk.pte)
		found->gist = xpmem_scan_entry(&scan, ptep_get_lockless(walk.pte));
	else
		/* invalidate_protected() may have missed a huge entry that is younger than the claim. */
		found->gist = claim->pmd ? xpmem_scan_huge_entry(&scan, &walk) : 0;
	if (!xpmem_gist_allows(found->gist, resolution->flags & XPMEM_ACCESS_WRITE)) {
		resolution->is_empty = walk.pte && pte_none(ptep_get_lockless(walk.pte));
		return XPMEM_AGAIN_ABSENT;
	}
	found->pte = walk.pte;
	found->is_huge = walk.huge;
	if (is_huge_zero(found))
		found->gist = xpmem_make_gist(page_to_pfn(ZERO_PAGE(0)), 0);
	return xpmem_map(resolution->access, found);
}

static enum xpmem_outcome map_claimed(struct resolution *resolution, struct page *page)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	enum xpmem_outcome result;

	do {
		mutex_lock(&attachment->lock);
		result = map_locked(resolution, page);
		mutex_unlock(&attachment->lock);
		if (result != XPMEM_LACKS_TOUCHED)
			return result;
	} while (!xpmem_touched_reserve(attachment->peer, resolution->source));
	return XPMEM_AGAIN_NO_MEMORY;
}

static enum xpmem_outcome create_page(struct resolution *resolution)
{
	if (resolution->flags & XPMEM_ACCESS_CREATE &&
	    xpmem_fault_at_once(resolution->attachment, resolution->found.vma, resolution->source,
				resolution->flags & XPMEM_ACCESS_WRITE))
		return map_claimed(resolution, NULL);
	return XPMEM_AGAIN_ABSENT;
}

static enum xpmem_outcome resolve_claimed(struct resolution *resolution)
{
	struct page *page;
	enum xpmem_outcome result;

	if (resolution->found.claim->is_plain_memory) {
		result = map_claimed(resolution, NULL);
		if (result != XPMEM_AGAIN_ABSENT)
			return result;
		if (resolution->is_empty)
			return create_page(resolution);
	}
	/* GUP decides whether other memory may be shared at all; the neighbours are its like. */
	page = xpmem_get_resident_page(resolution->found.vma, resolution->source,
				       resolution->flags & XPMEM_ACCESS_WRITE);
	if (!page)
		return XPMEM_AGAIN_ABSENT;
	resolution->needs_own_copy = xpmem_needs_own_copy(resolution->found.vma, page);
	if (is_zone_device_page(page))
		result = XPMEM_REFUSED_DEVICE_MEMORY;
	else if (resolution->needs_own_copy)
		result = XPMEM_AGAIN_ABSENT;
	else
		result = map_claimed(resolution, page);
	put_page(page);
	return result;
}

/* Needs the owner's mmap lock. Faults nothing in. */
static enum xpmem_outcome resolve(struct resolution *resolution)
{
	struct xpmem_space *owner = resolution->attachment->owner;
	unsigned long size = XPMEM_CHUNK_SIZE;
	enum xpmem_outcome result;

	mmap_assert_locked(owner->mm);
	resolution->found.vma = vma_lookup(owner->mm, resolution->source);
	result = check_source(owner, resolution->found.vma, resolution->flags);
	if (result)
		return result;
	if (resolution->flags & XPMEM_ACCESS_STARVED)
		xpmem_hold_off(owner, resolution->source);
	if (resolution->flags & XPMEM_ACCESS_ONE_PAGE || !entries_are_plain(resolution->found.vma))
		size = PAGE_SIZE;
	return xpmem_claim_stake(owner, resolution->found.claim, resolution->found.vma,
				 resolution->source, size) ?: resolve_claimed(resolution);
}

/* Resolves after GUP has tried to fault the page in and returned @faulted. */
static enum xpmem_outcome resolve_after(struct resolution *resolution, long faulted)
{
	enum xpmem_outcome result = resolve(resolution);

	if (result != XPMEM_AGAIN_ABSENT)
		return result;
	if (faulted != -EFAULT && faulted != -EHWPOISON && faulted != -EEXIST)
		return faulted == -ENOMEM ? XPMEM_AGAIN_NO_MEMORY : XPMEM_AGAIN_INVALIDATED;
	return resolution->found.vma->vm_flags & VM_MIXEDMAP ? XPMEM_REFUSED_DEVICE_MEMORY :
							       XPMEM_REFUSED_SOURCE_FAULT;
}

static long fault_in(struct resolution *resolution, int *locked)
{
	struct mm_struct *mm = resolution->attachment->owner->mm;
	bool write = resolution->flags & XPMEM_ACCESS_WRITE;
	unsigned long source = resolution->source;
	unsigned int gup_flags = write ? FOLL_WRITE : XPMEM_FOLL_NOUNSHARE;
	struct page *page;
	long faulted;

	/* Like a debugger's write, the copy is made in a read-only VMA too. */
	if (resolution->needs_own_copy)
		gup_flags = FOLL_WRITE | FOLL_FORCE;
	if (!locked)
		gup_flags |= FOLL_NOWAIT;
	/* Unless we ask for the page, an entry that has none counts as a success. */
	faulted = get_user_pages_remote(mm, source, 1, gup_flags, &page, locked);
	if (faulted != 1)
		return faulted;
	/*
	 * GUP's folio_mark_accessed() counts a use that the young entry counts already. With
	 * both, folio_check_references() takes every page for hot, and a full cgroup can be out
	 * of memory before it has swapped any.
	 */
	if (PageAnon(page))
		folio_clear_referenced(page_folio(page));
	else if (write && locked && !*locked)
		/* fault_dirty_shared_page() drops the lock even where it has no cause to wait. */
		*locked = mmap_read_trylock(mm);
	/* Not after a wait, for which GUP drops the lock. */
	if (!(resolution->flags & XPMEM_ACCESS_ONE_PAGE) && (!locked || *locked))
		xpmem_fault_ahead(resolution->attachment, source, write, page_zone(page));
	put_page(page);
	return faulted;
}

/* Resolves under the lock that it faults with: a later trylock could lose for ever. */
static enum xpmem_outcome resolve_locking(struct resolution *resolution)
{
	struct mm_struct *mm = resolution->attachment->owner->mm;
	bool waits = resolution->flags & XPMEM_ACCESS_WAIT;
	enum xpmem_outcome result;
	int locked = 1;
	long faulted;

	if (waits ? mmap_read_lock_killable(mm) : !mmap_read_trylock(mm))
		return XPMEM_AGAIN_LOCKED;
	result = resolve(resolution);
	if (result == XPMEM_AGAIN_ABSENT &&
	    (waits || resolution->flags & XPMEM_ACCESS_START_FAULT)) {
		xpmem_claim_end(resolution->attachment->owner, resolution->found.claim);
		faulted = fault_in(resolution, waits ? &locked : NULL);
		if (!locked && mmap_read_lock_killable(mm))
			return XPMEM_AGAIN_LOCKED;
		result = resolve_after(resolution, faulted);
	}
	mmap_read_unlock(mm);
	return result;
}

static enum xpmem_outcome resolve_borrowing(struct resolution *resolution)
{
	struct xpmem_space *owner = resolution->attachment->owner;
	enum xpmem_borrow borrow = xpmem_borrow_mm(owner);
	enum xpmem_outcome result;

	if (!borrow)
		return XPMEM_AGAIN_EXITING;
	result = resolve_locking(resolution);
	xpmem_return_mm(owner, borrow);
	return result;
}

/* A resident page of plain memory needs no use of the mm, and its lock only to move the claim. */
static enum xpmem_outcome resolve_resident(struct resolution *resolution)
{
	struct xpmem_claim *claim = resolution->found.claim;

	if (resolution->flags & (XPMEM_ACCESS_WAIT | XPMEM_ACCESS_ONE_PAGE))
		return XPMEM_AGAIN_LOCKED;
	if ((claim->is_noted && xpmem_claim_serves(claim, resolution->source)) ||
	    xpmem_claim_try(resolution->attachment->owner, claim, resolution->source, true))
		return map_claimed(resolution, NULL);
	return XPMEM_AGAIN_LOCKED;
}

/*
 * Maps the page of @access from the owner's tables, or says why not. May take the owner's mmap
 * lock, by trylock unless the access may wait, and takes the attachment's lock.
 */
enum xpmem_outcome xpmem_resolve(const struct xpmem_access *access)
{
	struct xpmem_attachment *attachment = access->attachment;
	struct xpmem_claim spare __uninitialized;
	struct resolution resolution = {
		.access = access,
		.attachment = attachment,
		.flags = access->flags,
		.source = xpmem_source_of(attachment, access->address),
		.found.claim = xpmem_claim_take(attachment->peer, &spare),
	};
	enum xpmem_outcome result = resolve_resident(&resolution);

	if (xpmem_may_do_better(result))
		result = resolve_borrowing(&resolution);
	xpmem_claim_leave(attachment->peer, resolution.found.claim);
	return result;
}
