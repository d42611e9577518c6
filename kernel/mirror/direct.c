// SPDX-License-Identifier: GPL-2.0
/*
 * Copying without a reference on each page, which every reader of a broadcast would write.
 * A claim keeps the pages in place instead, and its lock is on the copier's own stack:
 *
 *	copy				invalidation
 *	claim the chunk; fail if open	open the range
 *	for each page: lock		mark the claim stale
 *		give up if stale	lock, unlock
 *		copy it; unlock		the kernel changes its entries
 */
#include <linux/uaccess.h>

#include "core/area.h"
#include "mirror/direct.h"

static bool claim_chunk(struct xpmem_direct *direct, unsigned long source)
{
	struct vm_area_struct *vma = vma_lookup(direct->owner->mm, source);
	unsigned long base = ALIGN_DOWN(source, XPMEM_CHUNK_SIZE);
	struct xpmem_claim *claim = &direct->claim;

	if (!vma || !(vma->vm_flags & VM_READ) || (direct->write && !(vma->vm_flags & VM_WRITE)) ||
	    !xpmem_is_plain_memory(vma))
		return false;
	claim->start = max(base, vma->vm_start);
	claim->end = min(base + XPMEM_CHUNK_SIZE, vma->vm_end);
	claim->stale = false;
	claim->is_direct = true;
	spin_lock_init(&claim->use);
	if (xpmem_claim_begin(direct->owner, claim, vma))
		return false;

	spin_lock(&claim->use);
	if (!claim->stale)
		direct->walk = xpmem_walk(vma->vm_mm, claim->start);
	spin_unlock(&claim->use);
	direct->scan = xpmem_scan_begin(true);
	return true;
}

static bool open_chunk(struct xpmem_direct *direct, unsigned long source)
{
	struct xpmem_space *owner = direct->owner;
	enum xpmem_borrow borrow = xpmem_borrow_mm(owner);

	if (!borrow)
		return false;
	if (mmap_read_trylock(owner->mm)) {
		if (claim_chunk(direct, source)) {
			direct->borrow = borrow;
			return true;
		}
		mmap_read_unlock(owner->mm);
	}
	xpmem_return_mm(owner, borrow);
	return false;
}

/* Must come before anything that may fault. Does nothing if no chunk is open. */
void xpmem_direct_close(struct xpmem_direct *direct)
{
	if (!direct->borrow)
		return;
	xpmem_claim_end(direct->owner, &direct->claim);
	mmap_read_unlock(direct->owner->mm);
	xpmem_return_mm(direct->owner, direct->borrow);
	direct->borrow = XPMEM_BORROW_REFUSED;
}

/* An entry that reclaim has made old is left to GUP, which marks its page as used. */
static unsigned long find_record(struct xpmem_direct *direct, unsigned long source)
{
	unsigned long offset = (source & PAGE_MASK) - direct->claim.start;
	pte_t pte;

	if (!direct->walk.pte)
		return direct->walk.huge_young ?
		       xpmem_scan_huge_entry(&direct->scan, &direct->walk) + offset : 0;
	pte = ptep_get(direct->walk.pte + (offset >> PAGE_SHIFT));
	return pte_young(pte) ? xpmem_scan_entry(&direct->scan, pte) : 0;
}

/* Returns how many bytes are left of @length, which are contiguous in memory. */
static unsigned long copy_part(struct xpmem_direct *direct, unsigned long source,
			       void __user *buffer, unsigned long length)
{
	unsigned long record;
	void *bytes;

	lockdep_assert_held(&direct->claim.use);
	if (READ_ONCE(direct->claim.stale) ||
	    xpmem_segment_state(direct->segment) != XPMEM_IOC_LIVE)
		return length;
	record = find_record(direct, source);
	if (!xpmem_record_allows(record, direct->write))
		return length;
	bytes = __va(record & PAGE_MASK) + offset_in_page(source);
	return direct->write ? raw_copy_from_user(bytes, buffer, length) :
			       raw_copy_to_user(buffer, bytes, length);
}

/*
 * Copies up to the end of a chunk, or to the first page of either side that would need a fault,
 * and returns the number of bytes. The caller has checked @buffer with access_ok().
 */
unsigned long xpmem_direct_copy(struct xpmem_direct *direct, unsigned long source,
				void __user *buffer, unsigned long length)
{
	struct xpmem_claim *claim = &direct->claim;
	unsigned long done = 0, step, part, left = 0;

	if (direct->borrow && (source < claim->start || source >= claim->end)) {
		xpmem_direct_close(direct);
		cond_resched();
	}
	if (!direct->borrow && !open_chunk(direct, source))
		return 0;
	length = min(length, claim->end - source);
	step = direct->walk.pte ? PAGE_SIZE : XPMEM_BLOCK_SIZE;
	pagefault_disable();
	for (; done < length && !left; done += part - left) {
		part = min(step - ((source + done) & (step - 1)), length - done);
		spin_lock(&claim->use);
		left = copy_part(direct, source + done, buffer + done, part);
		spin_unlock(&claim->use);
	}
	pagefault_enable();
	return done;
}
