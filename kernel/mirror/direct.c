// SPDX-License-Identifier: GPL-2.0
/*
 * Copying without the owner's mmap lock or a reference on each page, which every reader of a
 * broadcast would write. A claim keeps the tables and the pages in place instead.
 */
#include <linux/uaccess.h>

#include "mirror/direct.h"
#include "mirror/scan.h"

/*
 * The physical address of the entry's page, or 0 if the access is left to GUP. So is one to an
 * entry that reclaim has made old, for GUP marks the page as used.
 */
static __always_inline unsigned long find_page(const struct xpmem_scan *scan, pte_t pte, bool write)
{
	unsigned long gist = xpmem_usual_gist(pte, scan->mask) & PAGE_MASK;

	if (likely(xpmem_is_ready(pte, write) && gist < scan->device_floor))
		return gist;
	gist = pte_young(pte) ? xpmem_scan_entry(scan, pte) : 0;
	return xpmem_gist_allows(gist, write) ? gist & PAGE_MASK : 0;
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
static __always_inline unsigned long copy_claimed(struct xpmem_claim *claim, unsigned long source,
						  void __user *buffer, unsigned long length,
						  bool write)
{
	const struct xpmem_scan scan = xpmem_scan_of(claim);
	struct xpmem_walk walk = xpmem_walk_from(claim->pmd, source);
	unsigned long first, next, run, left;

	if (!walk.pte) {
		first = walk.huge_young ? xpmem_scan_huge_entry(&scan, &walk) : 0;
		if (!xpmem_gist_allows(first, write))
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
 * returns the number of bytes. The caller has taken @claim, which served @source a moment ago,
 * and has checked @buffer with access_ok(). Takes the claim's lock.
 */
unsigned long xpmem_direct_copy(struct xpmem_claim *claim, unsigned long source,
				void __user *buffer, unsigned long length, bool write)
{
	unsigned long left;

	length = min3(length, XPMEM_BLOCK_SIZE - offset_in_page(source), claim->end - source);
	pagefault_disable();
	spin_lock(&claim->lock);
	if (READ_ONCE(claim->stale))
		left = length;
	else if (write)
		left = copy_claimed(claim, source, buffer, length, true);
	else
		left = copy_claimed(claim, source, buffer, length, false);
	spin_unlock(&claim->lock);
	pagefault_enable();
	return length - left;
}
