// SPDX-License-Identifier: GPL-2.0
/*
 * From the owner's page tables and files to the table of kept pages, at a munmap() or the exit.
 * Neither may wait for memory, so this takes references, which settle.c soon gives back.
 */
#include <linux/shmem_fs.h>
#include <linux/sizes.h>

#include "mirror/scan.h"
#include "survive/kept.h"

/* So that an entry's array is one page, which an atomic allocation can get. */
#define MAX_ENTRY_PAGES (PAGE_SIZE / sizeof(struct xpmem_kept_page))

/* Enough for mailboxes. To read back more would fill a cgroup that had swapped it out to fit. */
#define MAX_PAGES_IN_SWAP (SZ_1M >> PAGE_SHIFT)

/* Starts a walk over what a peer may keep of [start, last] but lacks. Needs the table's lock. */
void xpmem_run_begin(struct xpmem_run *run, struct xpmem_touched *touched, unsigned long start,
		     unsigned long last)
{
	struct xpmem_peer *peer = touched->peer;
	DECLARE_PAGE_BITS(covered) = {};

	run->touched = touched;
	run->end = 0;
	xpmem_select(run->wanted, touched->node.start, start, last);
	bitmap_andnot(run->wanted, run->wanted, touched->kept, XPMEM_CHUNK_PAGES);
	if (bitmap_and(run->wanted, run->wanted, touched->pages, XPMEM_CHUNK_PAGES) &&
	    xpmem_segment_state(peer->segment) != XPMEM_IOC_REMOVED &&
	    atomic_read(&peer->importer->mm->mm_users))
		xpmem_find_covered(touched, covered);
	bitmap_and(run->wanted, run->wanted, covered, XPMEM_CHUNK_PAGES);
}

/* Finds the next run, if there is one. It ends where the mapping that @describe gives does. */
bool xpmem_run_advance(struct xpmem_run *run, xpmem_describe_t *describe)
{
	struct xpmem_touched *touched = run->touched;
	unsigned int end;

	run->first = find_next_bit(run->wanted, XPMEM_CHUNK_PAGES, run->end);
	if (run->first >= XPMEM_CHUNK_PAGES)
		return false;
	describe(touched->peer->owner, xpmem_source_at(touched->node.start, run->first),
		 &run->origin);
	end = xpmem_page_bit(min(run->origin.last, touched->node.last)) + 1;
	end = find_next_zero_bit(run->wanted, end, run->first + 1);
	run->end = find_next_bit(touched->edges, end, run->first + 1);
	/* A mailbox is a run of one block at most, or of four in shared memory. */
	if (run->end - run->first <= (run->origin.flags & VM_MAYSHARE ? 4 : 1) * XPMEM_BLOCK_PAGES)
		run->queue = &touched->peer->owner->survival->mailboxes;
	else
		run->queue = &touched->peer->owner->survival->buffers;
	return true;
}

#define for_each_source(source, kept) \
	for (source = (kept)->node.start; source < (kept)->node.last; source += PAGE_SIZE)

static __always_inline void hold(struct xpmem_kept *kept, unsigned long source,
				 struct page *page, enum xpmem_page_state state)
{
	kept->pages[PFN_DOWN(source - kept->node.start)] = (struct xpmem_kept_page){ page, 0, state };
	__set_bit(xpmem_page_bit(source), kept->held);
}

static __always_inline void borrow(struct xpmem_kept *kept, unsigned long source, struct page *page)
{
	get_page(page);
	hold(kept, source, page, XPMEM_PAGE_BORROWED);
}

#define COPY_NOW_GFP (GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC)

/* For a page that cannot be borrowed. A cgroup may be full of page cache, which we cannot reclaim. */
static void copy_now(struct xpmem_kept *kept, unsigned long source, struct page *page)
{
	struct page *copy = xpmem_copy_page(page, COPY_NOW_GFP | __GFP_ACCOUNT);
	enum xpmem_page_state state = IS_ERR(copy) ? XPMEM_PAGE_UNCHARGED : XPMEM_PAGE_OWN;

	if (IS_ERR(copy))
		copy = xpmem_copy_page(page, COPY_NOW_GFP);
	if (!IS_ERR(copy))
		hold(kept, source, copy, state);
	kept->lacked_memory |= copy == ERR_PTR(-ENOMEM);
}

/* Where a reference does not force it, a forked child would write to the page and not copy it. */
static void take_private_page(struct xpmem_kept *kept, unsigned long source, struct page *page,
			      bool writable)
{
	if (XPMEM_REFERENCE_FORCES_COW || writable || !PageAnon(page))
		borrow(kept, source, page);
	else
		copy_now(kept, source, page);
}

/* An entry that a NUMA scan has made PROT_NONE is present. */
static void take_entries(struct xpmem_kept *kept, pmd_t *pmd)
{
	const struct xpmem_scan scan = { XPMEM_GIST_MASK, xpmem_device_floor(), true };
	pte_t *entry = pte_offset_kernel(pmd, kept->node.start);
	unsigned long source;

	for_each_source(source, kept) {
		pte_t pte = ptep_get(entry++);
		unsigned long gist = xpmem_traps_reads(pte) ? xpmem_gist(pte) :
							      xpmem_scan_entry(&scan, pte);

		if (gist)
			take_private_page(kept, source, xpmem_gist_page(gist),
					  gist & XPMEM_GIST_WRITABLE);
		/* It keeps its bytes until remove_migration_ptes() has had our lock. */
		else if (!pte_present(pte) && !pte_none(pte) && xpmem_page_under_migration(pte))
			copy_now(kept, source, xpmem_page_under_migration(pte));
	}
}

static void take_huge_entry(struct xpmem_kept *kept, unsigned long source, pmd_t pmd)
{
	struct page *head = pmd_present(pmd) ? pfn_to_page(pmd_pfn(pmd)) :
					       xpmem_huge_page_under_migration(pmd);

	if (!head || is_zone_device_page(head))
		return;
	if (!pmd_present(pmd))
		copy_now(kept, source, head + pte_index(source));
	else if (kept->origin.backing == XPMEM_BACKING_ANONYMOUS && !PageAnon(head))
		borrow(kept, source, ZERO_PAGE(0));
	else
		take_private_page(kept, source, head + pte_index(source), pmd_write(pmd));
}

/*
 * The mmap lock keeps the PMD's table in place, and the PMD's lock the table below it. The
 * order of the two spinlocks is that of retract_page_tables().
 */
static void take_private(struct xpmem_kept *kept)
{
	struct mm_struct *mm = kept->space->mm;
	pmd_t *pmd = xpmem_walk(mm, kept->node.start).pmd;
	spinlock_t *outer, *inner; /* of the PMD, and of its table */
	unsigned long source;

	if (!pmd)
		return;
	outer = pmd_lock(mm, pmd);
	if (!pmd_present(*pmd) || xpmem_pmd_is_huge(*pmd)) {
		if (!pmd_none(*pmd))
			for_each_source(source, kept)
				take_huge_entry(kept, source, *pmd);
	} else if (pte_lockptr(mm, pmd) == outer) {
		take_entries(kept, pmd);
	} else {
		inner = pte_lockptr(mm, pmd);
		spin_lock_nested(inner, SINGLE_DEPTH_NESTING);
		take_entries(kept, pmd);
		spin_unlock(inner);
	}
	spin_unlock(outer);
}

/*
 * The file has the pages, whatever became of the owner's entries. If it can still be sealed they
 * are copied where there is room, because memfd_wait_for_pins() gives a reference 150 ms to go.
 */
static void take_shmem(struct xpmem_run *run, struct xpmem_kept *kept)
{
	struct address_space *mapping = kept->origin.file->f_mapping;
	bool sealable = !(READ_ONCE(SHMEM_I(mapping->host)->seals) & F_SEAL_SEAL);
	unsigned long source;

	for_each_source(source, kept) {
		pgoff_t index = xpmem_file_index(&kept->origin, source);
		struct page *page = find_get_page(mapping, index), *copy;

		if (page && PageUptodate(page)) {
			copy = sealable ? xpmem_copy_page(page, COPY_NOW_GFP | __GFP_ACCOUNT) : NULL;
			if (IS_ERR_OR_NULL(copy))
				borrow(kept, source, page);
			else
				hold(kept, source, copy, XPMEM_PAGE_OWN);
		} else if (page || (xa_load(&mapping->i_pages, index) &&
				    run->pages_in_swap++ < MAX_PAGES_IN_SWAP)) {
			kept->file = kept->file ?: get_file(kept->origin.file);
			hold(kept, source, NULL, XPMEM_PAGE_IN_FILE);
		}
		if (page)
			put_page(page);
	}
}

/*
 * Only at an exit, and by copy: free_huge_folio() would upset the pool's reservations once the
 * VMA has closed. Tables may be shared between processes here, so GUP walks them. That waits
 * for invalidations, which may wait for a fault that waits for the table's lock.
 */
static void take_hugetlb(struct xpmem_kept *kept)
{
	struct vm_area_struct *vma = vma_lookup(kept->space->mm, kept->node.start);
	unsigned long source;

	mutex_unlock(&kept->space->survival->lock);
	for_each_source(source, kept) {
		struct page *page = xpmem_get_resident_page(vma, source, false);

		if (page) {
			copy_now(kept, source, page);
			put_page(page);
		}
	}
	mutex_lock(&kept->space->survival->lock);
}

static void take_pages(struct xpmem_run *run, unsigned int first, unsigned int end)
{
	/* One failure of an allocation that cannot wait should not cost a mailbox. */
	struct xpmem_kept *kept = xpmem_kept_create(run, first, end) ?:
				  xpmem_kept_create(run, first, end);

	if (!kept) {
		WRITE_ONCE(run->touched->loss, XPMEM_IOC_REASON_NO_MEMORY);
		return;
	}
	if (run->origin.backing == XPMEM_BACKING_SHMEM)
		take_shmem(run, kept);
	else if (run->origin.backing == XPMEM_BACKING_HUGETLB)
		take_hugetlb(kept);
	else
		take_private(kept);
	if (kept->lacked_memory)
		WRITE_ONCE(run->touched->loss, XPMEM_IOC_REASON_NO_MEMORY);
	if (bitmap_empty(kept->held, XPMEM_CHUNK_PAGES))
		xpmem_kept_put(kept);
	else
		xpmem_kept_add(kept);
}

/* Lets the peer keep the first @pages of its run, and returns how many of them could be had. */
unsigned int xpmem_take(struct xpmem_run *run, unsigned int pages)
{
	unsigned long start = xpmem_source_at(run->touched->node.start, run->first);
	unsigned long last = start + pages * PAGE_SIZE - 1;
	unsigned int first, end;
	struct xpmem_kept *kept, *next;
	DECLARE_PAGE_BITS(missing) = {};

	if (run->origin.backing != XPMEM_BACKING_OTHER && run->origin.flags & VM_READ)
		bitmap_set(missing, run->first, pages);
	xpmem_for_each_kept(kept, next, run->touched->peer->owner, start, last)
		bitmap_andnot(missing, missing, kept->held, XPMEM_CHUNK_PAGES);
	xpmem_for_each_row(first, end, missing) {
		end = min_t(unsigned int, end, first + MAX_ENTRY_PAGES);
		take_pages(run, first, end);
	}
	return xpmem_grant(run->touched, start, last);
}
