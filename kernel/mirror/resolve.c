// SPDX-License-Identifier: GPL-2.0
/* The first step of a fault: from the owner's page tables to records. */
#include "compat/page_table.h"
#include "core/note.h"
#include "core/borrow.h"
#include "core/permit.h"
#include "core/record.h"
#include "mirror/ahead.h"
#include "mirror/anchor.h"
#include "mirror/claim.h"
#include "mirror/forget.h"
#include "mirror/resolve.h"
#include "mirror/scan.h"

struct resolution {
	struct xpmem_attachment *attachment;
	struct xpmem_claim *claim;
	struct vm_area_struct *vma;	/* the source's; NULL while the claim serves without it */
	unsigned long address;
	unsigned long source;
	unsigned int flags;
	unsigned long start;		/* what may be recorded, as addresses */
	unsigned long end;
	bool is_empty;			/* @source has a table, and nothing in it */
	bool needs_own_copy;		/* says xpmem_needs_own_copy() of its page */
	struct xpmem_touched *touched;
	unsigned long record;		/* of @source */
	unsigned long fresh;		/* counts the new records */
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
	if (flags & XPMEM_RESOLVE_WRITE)
		return vma->vm_flags & VM_WRITE ? XPMEM_DONE : XPMEM_REFUSED_READ_ONLY;
	return vma->vm_flags & VM_READ ? XPMEM_DONE : XPMEM_REFUSED_NO_ACCESS;
}

/* In these an entry may have no page behind it, or be writable only in a special way. */
static bool entries_are_plain(struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_MIXEDMAP | VM_SHADOW_STACK));
}

/* The most that may be recorded: what the claim and a chunk of the importer share. */
static void choose_range(struct resolution *resolution)
{
	unsigned long address = resolution->address, source = resolution->source;
	struct xpmem_claim *claim = resolution->claim;
	struct xpmem_chunk chunk;

	xpmem_chunk_bound(resolution->attachment, address, &chunk);
	resolution->start = address - min(address - chunk.start, source - claim->start);
	resolution->end = address + min(chunk.end - address, claim->end - source);
}

/* Returns 1 if the record is new. An old one names the same page, and keeps its flags. */
static unsigned long merge_record(unsigned long *record, unsigned long update)
{
	if (!*record) {
		*record = update;
		return 1;
	}
	if (!WARN_ON_ONCE(xpmem_record_pfn(*record) != xpmem_record_pfn(update)))
		*record |= update;
	return 0;
}

/*
 * MAP_POPULATE and reads leave shmem writable but clean. As in follow_page_pte(), the page's flag
 * stands in for the entry's: only pageout() clears it, once the page is mapped nowhere.
 */
static unsigned long dirty_if_shmem(struct resolution *resolution, unsigned long record)
{
	if (!resolution->claim->is_plain_memory || resolution->claim->is_anonymous)
		return record;
	SetPageDirty(xpmem_record_page(record));
	return record | XPMEM_RECORD_DIRTY;
}

/*
 * Records the entries that allow the access, and returns how many of them it did not allow
 * before. A writer leaves the others, which do_wp_page() would take away one by one.
 */
static __always_inline unsigned long record_entries(struct resolution *resolution,
						    unsigned long *record, pte_t *pte,
						    unsigned long count, bool write)
{
	const struct xpmem_scan scan = xpmem_scan_of(resolution->claim);
	unsigned long *end = record + count, fresh = 0, upgraded = 0;

	for (; record < end; record++, pte++) {
		unsigned long old = *record, found;

		if (write ? xpmem_record_is_writable(old) : old)
			continue;
		found = xpmem_scan_entry(&scan, ptep_get_lockless(pte));
		if (write && unlikely((found & XPMEM_RECORD_WRITE) == XPMEM_RECORD_WRITABLE))
			found = dirty_if_shmem(resolution, found);
		if (write ? !xpmem_record_is_writable(found) : !found)
			continue;
		if (!write && xpmem_needs_own_copy(resolution->vma, xpmem_record_page(found)))
			continue;
		/* merge_record() for both would cost a reader 5% of a large attachment. */
		if (write && old) {
			merge_record(record, found);
			upgraded++;
		} else {
			*record = found;
			fresh++;
		}
	}
	resolution->fresh += fresh;
	return fresh + upgraded;
}

static unsigned long record_range(struct resolution *resolution, struct xpmem_chunk *chunk,
				  pte_t *pte, unsigned long start, unsigned long end)
{
	unsigned long *records = chunk->records + xpmem_chunk_index(chunk, start);
	unsigned long count = (end - start) >> PAGE_SHIFT;

	pte += (long)(start - resolution->address) >> PAGE_SHIFT;
	if (resolution->flags & XPMEM_RESOLVE_WRITE)
		return record_entries(resolution, records, pte, count, true);
	return record_entries(resolution, records, pte, count, false);
}

/* Whether [start, end) continues what was mapped before, in either direction. */
static bool is_sequential(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk,
			  unsigned long start, unsigned long end)
{
	if (start == attachment->latest_end || end == attachment->latest_start)
		return true;
	/* Threads that each go through their own part keep overwriting the latest range. */
	return (start > chunk->start && xpmem_chunk_record(chunk, start - PAGE_SIZE)) ||
	       (end < chunk->end && xpmem_chunk_record(chunk, end));
}

static void mark_edges(struct resolution *resolution, unsigned long start, unsigned long end)
{
	struct xpmem_attachment *attachment = resolution->attachment;

	set_bit(xpmem_page_bit(xpmem_source_of(attachment, start)), resolution->touched->edges);
	set_bit(xpmem_page_bit(xpmem_source_of(attachment, end)), resolution->touched->edges);
}

/* The importer may use [start, end) from now on, and we would not know. */
static __always_inline void mark_touched(struct resolution *resolution, unsigned long start,
					 unsigned long end)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	unsigned long source = xpmem_source_of(attachment, start);

	attachment->is_dense = (start ^ attachment->latest_start) < XPMEM_CHUNK_SIZE;
	attachment->latest_start = start;
	attachment->latest_end = end;
	xpmem_mark(resolution->touched->pages, source, source + end - start);
	/* An attachment of its own tells a mailbox from the buffer beside it, in both its chunks. */
	if (xpmem_attachment_is_small(attachment) ?
	    start == xpmem_attachment_start(attachment) || end == xpmem_attachment_end(attachment) :
	    end - start == xpmem_attachment_length(attachment))
		mark_edges(resolution, start, end);
}

/* A huge page is mapped whole, but a lone fault on it may still be after a mailbox. */
static void mark_huge_touched(struct resolution *resolution, struct xpmem_chunk *chunk)
{
	unsigned long block = ALIGN_DOWN(resolution->address, XPMEM_BLOCK_SIZE);

	if (!is_sequential(resolution->attachment, chunk, resolution->start, resolution->end))
		mark_edges(resolution, max(block, resolution->start),
			   min(block + XPMEM_BLOCK_SIZE, resolution->end));
	mark_touched(resolution, resolution->start, resolution->end);
}

static bool is_used_in_order(struct resolution *resolution, struct xpmem_chunk *chunk)
{
	unsigned long block = ALIGN_DOWN(resolution->address, XPMEM_BLOCK_SIZE);

	return xpmem_attachment_length(resolution->attachment) <= XPMEM_CHUNK_SIZE ||
	       is_sequential(resolution->attachment, chunk, max(block, resolution->start),
			     min(block + XPMEM_BLOCK_SIZE, resolution->end));
}

/*
 * Records the block around the fault. Sequential use goes on outwards until a block adds
 * nothing, so that the cost follows the gain, even when each fault finds one new page.
 */
static void record_neighbours(struct resolution *resolution, struct xpmem_chunk *chunk, pte_t *pte)
{
	unsigned long block = ALIGN_DOWN(resolution->address, XPMEM_BLOCK_SIZE);
	unsigned long start = max(block, resolution->start);
	unsigned long end = min(block + XPMEM_BLOCK_SIZE, resolution->end);
	bool onward = is_used_in_order(resolution, chunk);
	unsigned long gain, edge;

	if (!onward && resolution->claim->is_small) {
		/* The block may still be a mailbox. */
		mark_edges(resolution, start, end);
		onward = true;
	}
	if (WARN_ON_ONCE(onward && chunk->is_block))
		onward = false;
	record_range(resolution, chunk, pte, start, end);
	for (gain = onward; gain && end < resolution->end; end = edge) {
		edge = min(end + XPMEM_BLOCK_SIZE, resolution->end);
		gain = record_range(resolution, chunk, pte, end, edge);
	}
	for (gain = onward; gain && start > resolution->start; start = edge) {
		edge = max(start - XPMEM_BLOCK_SIZE, resolution->start);
		gain = record_range(resolution, chunk, pte, edge, start);
	}
	mark_touched(resolution, start, end);
}

/* The huge zero page cannot be mapped by frame, and the small one reads the same. */
static bool is_zero_source(struct resolution *resolution)
{
	struct vm_area_struct *vma = resolution->vma;

	return (resolution->claim->is_anonymous || (vma && vma_is_dax(vma))) &&
	       !PageAnon(xpmem_record_page(resolution->record));
}

/* Records the whole claim, which one huge entry of the owner maps. */
static unsigned long record_run(struct resolution *resolution, struct xpmem_chunk *chunk,
				unsigned long record)
{
	unsigned long step = PAGE_SIZE, fresh = 0;
	unsigned long index = xpmem_chunk_index(chunk, resolution->start);

	if (is_zero_source(resolution)) {
		record = xpmem_record(page_to_pfn(ZERO_PAGE(0)), XPMEM_RECORD_PRESENT);
		step = 0;
	}
	for (; index < xpmem_chunk_index(chunk, resolution->end); index++, record += step)
		fresh += merge_record(&chunk->records[index], record);
	return fresh;
}

/* The flags that the source's entry earns. For a write, the page is already dirty. */
static unsigned long source_flags(struct resolution *resolution, struct xpmem_walk *walk)
{
	if (resolution->flags & XPMEM_RESOLVE_WRITE)
		return XPMEM_RECORD_PRESENT | XPMEM_RECORD_WRITE;
	if (!entries_are_plain(resolution->vma))
		return XPMEM_RECORD_PRESENT;
	if (walk->pte)
		return xpmem_gist(ptep_get_lockless(walk->pte)) & ~PAGE_MASK;
	/* Nothing reclaims hugetlb pages, so a clean entry loses no write. */
	return XPMEM_RECORD_PRESENT | walk->huge_flags |
	       (is_vm_hugetlb_page(resolution->vma) ? XPMEM_RECORD_DIRTY : 0);
}

static bool fits_huge_record(struct resolution *resolution)
{
	return resolution->end - resolution->start == XPMEM_CHUNK_SIZE &&
	       folio_nr_pages(page_folio(xpmem_record_page(resolution->record))) >=
		       XPMEM_CHUNK_PAGES &&
	       !is_zero_source(resolution);
}

static enum xpmem_outcome record_claim(struct resolution *resolution, struct xpmem_walk *walk)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	unsigned long address = resolution->address;
	unsigned long record = resolution->record;
	unsigned long first = record - (address - resolution->start);
	struct xpmem_chunk chunk;
	unsigned long old;

	xpmem_chunk_load(attachment, address, &chunk);
	old = xpmem_chunk_record(&chunk, address);
	/* Only a change that nobody announced leaves a record of another page. */
	if (old && !is_zero_pfn(xpmem_record_pfn(old)) &&
	    WARN_ON_ONCE(xpmem_record_pfn(old) != xpmem_record_pfn(record))) {
		xpmem_forget(attachment, chunk.start, chunk.end);
		return XPMEM_AGAIN_INVALIDATED;
	}
	if (!chunk.records ? !(walk->huge && fits_huge_record(resolution)) : chunk.is_block) {
		if (walk->huge || resolution->claim->is_small ||
		    is_used_in_order(resolution, &chunk))
			return XPMEM_LACKS_ARRAY;
		if (!xpmem_chunk_has_room(&chunk, address))
			return chunk.records || attachment->is_dense ? XPMEM_LACKS_ARRAY :
								       XPMEM_LACKS_BLOCK;
	}

	if (!chunk.records) {
		mark_huge_touched(resolution, &chunk);
		resolution->fresh = merge_record(&chunk.huge, first) * XPMEM_CHUNK_PAGES;
		if (!xpmem_chunk_set_huge(attachment, &chunk, chunk.huge))
			return XPMEM_LACKS_SLOT;
	} else if (walk->huge) {
		mark_huge_touched(resolution, &chunk);
		resolution->fresh = record_run(resolution, &chunk, first);
	} else {
		resolution->fresh = merge_record(&chunk.records[xpmem_chunk_index(&chunk, address)],
						 record);
		if (walk->pte && resolution->end - resolution->start > PAGE_SIZE)
			record_neighbours(resolution, &chunk, walk->pte);
		else
			mark_touched(resolution, address, address + PAGE_SIZE);
		if (xpmem_collapses_silently(resolution->vma))
			xpmem_anchor(attachment, attachment->latest_start, attachment->latest_end);
	}
	xpmem_count_recorded(attachment, &chunk, resolution->fresh);
	return XPMEM_DONE;
}

/*
 * Records @page or, given NULL, what the source's entry maps if that allows the access.
 *
 * The owner's tables over the claim are stable here, without their lock. Whatever
 * changes or frees them is announced first, and then
 *	- was open when the claim began, which refused it; or
 *	- has marked the claim stale; or
 *	- has yet to take this attachment's lock, and will see what we record.
 */
static enum xpmem_outcome record_locked(struct resolution *resolution, struct page *page)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	struct xpmem_claim *claim = resolution->claim;
	const struct xpmem_scan scan = xpmem_scan_of(claim);
	struct xpmem_walk walk;

	lockdep_assert_held(&attachment->lock);
	if (attachment->revoked || xpmem_permit_is_revoked(attachment->permit))
		return XPMEM_REFUSED_REMOVED;
	/* xpmem_invalidate_start() passes over a chunk without one, so this comes first. */
	resolution->touched = xpmem_touched_find(attachment->peer, resolution->source);
	if (!resolution->touched)
		return XPMEM_LACKS_TOUCHED;
	if (READ_ONCE(claim->stale))
		return XPMEM_AGAIN_INVALIDATED;
	walk = claim->pmd ? xpmem_walk_from(claim->pmd, resolution->source) :
			    xpmem_walk(attachment->owner->mm, resolution->source);
	if (page)
		resolution->record = xpmem_record(page_to_pfn(page),
						  source_flags(resolution, &walk));
	else if (walk.pte)
		resolution->record = xpmem_scan_entry(&scan, ptep_get_lockless(walk.pte));
	else
		/* invalidate_protected() may have missed a huge entry that is younger than the claim. */
		resolution->record = claim->pmd ? xpmem_scan_huge_entry(&scan, &walk) : 0;
	if (!xpmem_record_allows(resolution->record, resolution->flags & XPMEM_RESOLVE_WRITE)) {
		resolution->is_empty = walk.pte && pte_none(ptep_get_lockless(walk.pte));
		return XPMEM_AGAIN_ABSENT;
	}
	return record_claim(resolution, &walk);
}

static enum xpmem_outcome reserve_and_record(struct resolution *resolution, struct page *page)
{
	struct xpmem_attachment *attachment = resolution->attachment;
	enum xpmem_outcome result;
	int error;

	choose_range(resolution);
	do {
		mutex_lock(&attachment->lock);
		result = record_locked(resolution, page);
		mutex_unlock(&attachment->lock);
		if (result == XPMEM_LACKS_ARRAY || result == XPMEM_LACKS_BLOCK)
			error = xpmem_make_page_records(attachment, resolution->address,
							result == XPMEM_LACKS_BLOCK);
		else if (result == XPMEM_LACKS_SLOT)
			error = xpmem_chunk_reserve(attachment, resolution->address);
		else if (result == XPMEM_LACKS_TOUCHED)
			error = xpmem_touched_reserve(attachment->peer, resolution->source);
		else
			return result;
	} while (!error);
	return XPMEM_AGAIN_NO_MEMORY;
}

static enum xpmem_outcome create_page(struct resolution *resolution)
{
	if (resolution->flags & XPMEM_RESOLVE_CREATE &&
	    xpmem_fault_at_once(resolution->attachment, resolution->vma, resolution->source,
				resolution->flags & XPMEM_RESOLVE_WRITE))
		return reserve_and_record(resolution, NULL);
	return XPMEM_AGAIN_ABSENT;
}

static enum xpmem_outcome resolve_claimed(struct resolution *resolution)
{
	struct page *page;
	enum xpmem_outcome result;

	if (resolution->claim->is_plain_memory) {
		result = reserve_and_record(resolution, NULL);
		if (result != XPMEM_AGAIN_ABSENT)
			return result;
		if (resolution->is_empty)
			return create_page(resolution);
	}
	/* GUP decides whether other memory may be shared at all; the neighbours are its like. */
	page = xpmem_get_resident_page(resolution->vma, resolution->source,
				       resolution->flags & XPMEM_RESOLVE_WRITE);
	if (!page)
		return XPMEM_AGAIN_ABSENT;
	resolution->needs_own_copy = xpmem_needs_own_copy(resolution->vma, page);
	if (is_zone_device_page(page))
		result = XPMEM_REFUSED_DEVICE_MEMORY;
	else if (resolution->needs_own_copy)
		result = XPMEM_AGAIN_ABSENT;
	else
		result = reserve_and_record(resolution, page);
	put_page(page);
	return result;
}

/* Needs the owner's mmap lock and none of the importer's. Faults nothing in. */
static enum xpmem_outcome resolve(struct resolution *resolution)
{
	struct xpmem_space *owner = resolution->attachment->owner;
	unsigned long size = XPMEM_CHUNK_SIZE;
	enum xpmem_outcome result;

	mmap_assert_locked(owner->mm);
	resolution->vma = vma_lookup(owner->mm, resolution->source);
	result = check_source(owner, resolution->vma, resolution->flags);
	if (result)
		return result;
	if (resolution->flags & XPMEM_RESOLVE_STARVED)
		xpmem_hold_off_begin(owner, resolution->source);
	if (resolution->flags & XPMEM_RESOLVE_ONE_PAGE || !entries_are_plain(resolution->vma))
		size = PAGE_SIZE;
	return xpmem_claim_stake(owner, resolution->claim, resolution->vma, resolution->source,
				 size) ?: resolve_claimed(resolution);
}

/* Resolves after GUP has tried to fault the page in and returned @faulted. */
static enum xpmem_outcome resolve_after(struct resolution *resolution, long faulted)
{
	enum xpmem_outcome result = resolve(resolution);

	if (result != XPMEM_AGAIN_ABSENT)
		return result;
	if (faulted != -EFAULT && faulted != -EHWPOISON && faulted != -EEXIST)
		return faulted == -ENOMEM ? XPMEM_AGAIN_NO_MEMORY : XPMEM_AGAIN_INVALIDATED;
	return resolution->vma->vm_flags & VM_MIXEDMAP ? XPMEM_REFUSED_DEVICE_MEMORY :
							 XPMEM_REFUSED_SOURCE_FAULT;
}

static long fault_in(struct resolution *resolution, int *locked)
{
	struct mm_struct *mm = resolution->attachment->owner->mm;
	bool write = resolution->flags & XPMEM_RESOLVE_WRITE;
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
	if (folio_test_anon(page_folio(page)))
		folio_clear_referenced(page_folio(page));
	else if (write && locked && !*locked)
		/* fault_dirty_shared_page() drops the lock even where it has no cause to wait. */
		*locked = mmap_read_trylock(mm);
	/* Not after a wait, for which GUP drops the lock. */
	if (!(resolution->flags & XPMEM_RESOLVE_ONE_PAGE) && (!locked || *locked))
		xpmem_fault_ahead(resolution->attachment, source, write, page_zone(page));
	put_page(page);
	return faulted;
}

/* Resolves under the lock that it faults with: a later trylock could lose for ever. */
static enum xpmem_outcome resolve_locking(struct resolution *resolution)
{
	struct mm_struct *mm = resolution->attachment->owner->mm;
	bool waits = resolution->flags & XPMEM_RESOLVE_WAIT;
	enum xpmem_outcome result;
	int locked = 1;
	long faulted;

	if (waits ? mmap_read_lock_killable(mm) : !mmap_read_trylock(mm))
		return XPMEM_AGAIN_LOCKED;
	result = resolve(resolution);
	if (result == XPMEM_AGAIN_ABSENT &&
	    (waits || resolution->flags & XPMEM_RESOLVE_START_FAULT)) {
		xpmem_claim_end(resolution->attachment->owner, resolution->claim);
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

/* A resident page of plain memory needs neither a use of the mm nor its lock, only a claim. */
static bool resolve_resident(struct resolution *resolution)
{
	struct xpmem_claim *claim = resolution->claim;

	if (resolution->flags & (XPMEM_RESOLVE_WAIT | XPMEM_RESOLVE_ONE_PAGE))
		return false;
	return ((claim->is_noted && xpmem_claim_serves(claim, resolution->source)) ||
		xpmem_claim_try(resolution->attachment->owner, claim, resolution->source, true)) &&
	       !reserve_and_record(resolution, NULL);
}

/*
 * Gives the page at @address a record, from the owner's tables. May take the owner's mmap lock,
 * by trylock unless @flags allow a wait, and takes the attachment's lock.
 */
enum xpmem_outcome xpmem_resolve(struct xpmem_attachment *attachment, unsigned long address,
				 unsigned int flags)
{
	struct xpmem_claim spare;
	struct resolution resolution = {
		.attachment = attachment,
		.claim = xpmem_claim_take(attachment->peer, &spare),
		.address = address,
		.source = xpmem_source_of(attachment, address),
		.flags = flags,
	};
	enum xpmem_outcome result;

	result = resolve_resident(&resolution) ? XPMEM_DONE : resolve_borrowing(&resolution);
	xpmem_claim_leave(attachment->peer, resolution.claim);
	return result;
}
