// SPDX-License-Identifier: GPL-2.0
/*
 * Copying without the owner's mmap lock or a reference on each page, which every reader of a
 * broadcast would write. A lease keeps a chunk's tables and pages in place instead. It outlasts
 * the copy, so a peer that comes back to the chunk writes nothing that other peers read.
 *
 *	copy				invalidation
 *	lease the chunk; fail if open	open the range
 *	for each block: lock		mark the lease ended
 *		give up if ended	lock, unlock
 *		copy it; unlock		the kernel changes its entries
 */
#include <linux/uaccess.h>

#include "core/note.h"
#include "mirror/claim.h"
#include "mirror/direct.h"
#include "mirror/scan.h"

/* Lets the lease serve the VMA at @source, if we would hear of every change to what that maps. */
static void cover_vma(struct xpmem_lease *lease, struct mm_struct *mm, unsigned long source)
{
	struct vm_area_struct *vma = vma_lookup(mm, source);
	struct xpmem_walk walk;

	if (!vma || !(vma->vm_flags & VM_READ) || !xpmem_is_plain_memory(vma) ||
	    (XPMEM_COLLAPSE_IS_SILENT && !vma_is_anonymous(vma)))
		return;
	walk = xpmem_walk(mm, source);
	/* change_protection() announces nothing where there is no table. */
	if (!walk.pte && !walk.huge_pfn)
		return;
	lease->start = max(lease->chunk, vma->vm_start);
	lease->length = min(lease->chunk + XPMEM_CHUNK_SIZE, vma->vm_end) - lease->start;
	lease->pmd = walk.pmd;
	lease->device_floor = xpmem_device_floor();
}

/* The owner's teardown ends all leases, so the lease's lock stands in for a use of the mm. */
static noinline void move_lease(struct xpmem_direct *direct, unsigned long source)
{
	struct xpmem_lease *lease = direct->lease;
	struct mm_struct *mm = direct->owner->mm;

	lease->length = 0;
	xpmem_lease_begin(direct->owner, lease, ALIGN_DOWN(source, XPMEM_CHUNK_SIZE));
	spin_lock(&lease->lock);
	if (!READ_ONCE(lease->ended) && mmap_read_trylock(mm)) {
		cover_vma(lease, mm, source);
		mmap_read_unlock(mm);
	}
	spin_unlock(&lease->lock);
}

/*
 * The physical address of the entry's page, or 0 if the access is left to GUP. So is one to an
 * entry that reclaim has made old, for GUP marks the page as used.
 */
static __always_inline unsigned long find_page(const struct xpmem_scan *scan, pte_t pte, bool write)
{
	unsigned long record = xpmem_usual_gist(pte, scan->mask) & PAGE_MASK;

	if (likely(xpmem_is_ready(pte, write) && record < scan->device_floor))
		return record;
	record = pte_young(pte) ? xpmem_scan_entry(scan, pte) : 0;
	return xpmem_record_allows(record, write) ? record & PAGE_MASK : 0;
}

/* Returns how many bytes are left. */
static __always_inline unsigned long copy_run(unsigned long physical, void __user *buffer,
					      unsigned long length, bool write)
{
	/* Later pages' addresses do not depend on their entries. Pairs with __folio_mark_uptodate(). */
	smp_rmb();
	return write ? raw_copy_from_user(__va(physical), buffer, length) :
		       raw_copy_to_user(buffer, __va(physical), length);
}

/* The same for a block. Neighbours in memory go in one run, which a processor copies faster. */
static __always_inline unsigned long copy_leased(struct xpmem_lease *lease, unsigned long source,
						 void __user *buffer, unsigned long length,
						 bool write)
{
	const struct xpmem_scan scan = { XPMEM_GIST_MASK, lease->device_floor, true };
	struct xpmem_walk walk = xpmem_walk_from(lease->pmd, source);
	unsigned long first, next, run, left;

	if (!walk.pte) {
		first = walk.huge_young ? xpmem_scan_huge_entry(&scan, &walk) : 0;
		if (!xpmem_record_allows(first, write))
			return length;
		return copy_run((first & PAGE_MASK) + offset_in_page(source), buffer, length, write);
	}
	first = find_page(&scan, ptep_get_lockless(walk.pte), write);
	if (!first)
		return length;
	first += offset_in_page(source);
	for (run = PAGE_SIZE - offset_in_page(source); run < length; run += PAGE_SIZE) {
		next = find_page(&scan, ptep_get_lockless(++walk.pte), write);
		if (next == first + run)
			continue;
		left = copy_run(first, buffer, run, write);
		length -= run;
		if (unlikely(left || !next))
			return length + left;
		buffer += run;
		first = next;
		run = 0;
	}
	return copy_run(first, buffer, length, write);
}

/*
 * Copies at most a block, up to the first page of either side that would need a fault, and
 * returns the number of bytes. The caller has checked @buffer with access_ok().
 */
unsigned long xpmem_direct_copy(struct xpmem_direct *direct, unsigned long source,
				void __user *buffer, unsigned long length)
{
	struct xpmem_lease *lease = direct->lease;
	unsigned long left;

	if (source - lease->start >= lease->length || READ_ONCE(lease->ended)) {
		move_lease(direct, source);
		if (!lease->length)
			return 0;
	}
	length = min3(length, XPMEM_BLOCK_SIZE - offset_in_page(source),
		      lease->start + lease->length - source);
	pagefault_disable();
	spin_lock(&lease->lock);
	if (READ_ONCE(lease->ended))
		left = length;
	else if (direct->write)
		left = copy_leased(lease, source, buffer, length, true);
	else
		left = copy_leased(lease, source, buffer, length, false);
	spin_unlock(&lease->lock);
	pagefault_enable();
	return length - left;
}
