// SPDX-License-Identifier: GPL-2.0
/*
 * From the owner's tables and files to parcels, when it unmaps a range or exits. No importer
 * maps the range by then, so a copy that all of them share is as good as the page.
 */
#include <linux/memremap.h>
#include <linux/slab.h>

#include "compat/page_table.h"
#include "mirror/scan.h"
#include "survive/gather.h"

/* Enough for the mailboxes, which come first. */
#define RESERVE_ALLOCATIONS 256

#define MODEST_GFP (GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC | __GFP_ACCOUNT)
#define URGENT_GFP (GFP_ATOMIC | __GFP_NOWARN | __GFP_ACCOUNT)

/* The pages [first, end) of a parcel, all in one area. */
struct harvest {
	struct xpmem_gathering *gathering;
	const struct xpmem_area *area;
	struct xpmem_parcel *parcel;
	unsigned int first;
	unsigned int end;
	unsigned long flags;		/* for their records */
};

/* How to try again after an allocation has failed, or 0. */
static gfp_t escalate(struct xpmem_gathering *gathering, gfp_t gfp)
{
	if (gfp == URGENT_GFP || !gathering->reserve)
		return 0;
	gathering->reserve--;
	return URGENT_GFP;
}

#define for_each_attempt(gfp, gathering) \
	for (gfp = MODEST_GFP; gfp; gfp = escalate(gathering, gfp))

void xpmem_gathering_init(struct xpmem_gathering *gathering, struct xpmem_space *space)
{
	*gathering = (struct xpmem_gathering){
		.space = space,
		.last = ULONG_MAX,
		.reserve = RESERVE_ALLOCATIONS,
	};
	INIT_LIST_HEAD(&gathering->parcels);
}

/* Returns the record of a new, unmovable page with the same bytes, or 0. */
unsigned long xpmem_copy_record(struct xpmem_gathering *gathering, unsigned long record)
{
	struct page *page = xpmem_record_page(record), *copy;
	gfp_t gfp;

	if (xpmem_is_poisoned(page))
		return 0;
	for_each_attempt(gfp, gathering) {
		copy = alloc_pages_node(page_to_nid(page), gfp, 0);
		if (!copy)
			continue;
		copy_page(page_address(copy), page_address(page));
		return xpmem_record(page_to_pfn(copy), (record & XPMEM_RECORD_WRITE) |
				    XPMEM_RECORD_PRESENT | XPMEM_RECORD_COPY);
	}
	return 0;
}

static noinline bool allocate_records(struct harvest *harvest)
{
	struct xpmem_gathering *gathering = harvest->gathering;
	struct xpmem_parcel *parcel = harvest->parcel;
	unsigned int last = xpmem_page_bit(min(gathering->last, parcel->node.last));
	gfp_t gfp;

	parcel->first_record = xpmem_page_bit(max(gathering->start, parcel->node.start));
	for_each_attempt(gfp, gathering) {
		parcel->records = kmalloc_array(last + 1 - parcel->first_record, sizeof(long), gfp);
		if (parcel->records)
			return true;
	}
	return false;
}

static bool can_hold(struct harvest *harvest)
{
	return harvest->parcel->records || allocate_records(harvest);
}

static __always_inline void hold(struct harvest *harvest, unsigned long bit, unsigned long record)
{
	*xpmem_parcel_record(harvest->parcel, bit) = record;
	__set_bit(bit, harvest->parcel->held);
}

static unsigned long record_of(struct harvest *harvest, struct page *page)
{
	return xpmem_record(page_to_pfn(page), harvest->flags | XPMEM_RECORD_PRESENT);
}

/* @in_place: nobody else will write the page, or all who do are meant to be seen. */
static __always_inline void take_page(struct harvest *harvest, unsigned int bit,
				      struct page *page, bool in_place)
{
	unsigned long record = record_of(harvest, page);

	if (is_zone_device_page(page) || !can_hold(harvest))
		return;
	if (in_place) {
		get_page(page);
		harvest->parcel->has_large_folios |= PageCompound(page);
	} else {
		record = xpmem_copy_record(harvest->gathering, record);
	}
	if (record)
		hold(harvest, bit, record);
}

static void take_zero_page(struct harvest *harvest, unsigned int bit)
{
	if (can_hold(harvest))
		hold(harvest, bit, xpmem_record(page_to_pfn(ZERO_PAGE(0)), XPMEM_RECORD_PRESENT));
}

/* Behind a read-only entry there may be a forked child, KSM, the swap cache or a file. */
static bool is_exclusive(struct page *page, bool writable)
{
	struct folio *folio = page_folio(page);

	return writable ||
	       (folio_test_anon(folio) && !folio_test_ksm(folio) && folio_ref_count(folio) == 1);
}

static noinline void harvest_entry(struct harvest *harvest, unsigned int bit, pte_t pte)
{
	struct page *page;

	if (!pte_present(pte)) {
		/* It keeps its bytes until remove_migration_ptes() has had our lock. */
		page = xpmem_page_under_migration(pte);
		if (page)
			take_page(harvest, bit, page, false);
	} else if (!pte_special(pte)) {
		page = pfn_to_page(pte_pfn(pte));
		take_page(harvest, bit, page, is_exclusive(page, pte_write(pte)));
	} else if (is_zero_pfn(pte_pfn(pte))) {
		take_zero_page(harvest, bit);
	}
}

/* Every munmap() of a sent buffer comes here, so a small, writable page takes a short cut. */
static void harvest_table(struct harvest *harvest, pte_t *ptes)
{
	const struct xpmem_scan scan = xpmem_scan_begin(false);
	unsigned long flags = harvest->flags | XPMEM_RECORD_PRESENT;
	struct xpmem_parcel *parcel = harvest->parcel;
	unsigned long bit, end = harvest->end;

	for (bit = harvest->first; bit < end; bit++) {
		pte_t pte = ptep_get(ptes + bit);
		unsigned long record = xpmem_scan_entry(&scan, pte);
		struct page *page = xpmem_record_page(record);

		if (likely(record & XPMEM_RECORD_WRITABLE && parcel->records &&
			   !PageCompound(page))) {
			page_ref_inc(page);
			hold(harvest, bit, (record & PAGE_MASK) | flags);
		} else if (!pte_none(pte)) {
			harvest_entry(harvest, bit, pte);
		}
	}
}

static void harvest_huge_entry(struct harvest *harvest, pmd_t pmd)
{
	struct page *head = pmd_present(pmd) ? pfn_to_page(pmd_pfn(pmd)) :
					       xpmem_huge_page_under_migration(pmd);
	bool exclusive, zero;
	unsigned int bit;

	if (!head)
		return;
	exclusive = pmd_present(pmd) && is_exclusive(head, pmd_write(pmd));
	zero = pmd_present(pmd) && harvest->area->backing == XPMEM_BACKING_ANONYMOUS &&
	       !PageAnon(head);
	for (bit = harvest->first; bit < harvest->end; bit++) {
		if (zero)
			take_zero_page(harvest, bit);
		else
			take_page(harvest, bit, head + pte_index(harvest->parcel->node.start) + bit,
				  exclusive);
	}
}

/*
 * The mmap lock keeps the PMD's table in place, and the PMD's lock the table below it; the
 * order is that of retract_page_tables(). An entry that a NUMA scan made PROT_NONE is present.
 */
static void harvest_private(struct harvest *harvest)
{
	struct mm_struct *mm = harvest->gathering->space->mm;
	unsigned long base = harvest->parcel->node.start;
	pmd_t *pmd = xpmem_walk(mm, base).pmd;
	spinlock_t *outer, *inner; /* of the PMD, and of its table */

	if (!pmd)
		return;
	outer = pmd_lock(mm, pmd);
	if (!pmd_present(*pmd) || xpmem_pmd_is_huge(*pmd)) {
		if (!pmd_none(*pmd))
			harvest_huge_entry(harvest, *pmd);
	} else if (pte_lockptr(mm, pmd) == outer) {
		harvest_table(harvest, pte_offset_kernel(pmd, base));
	} else {
		inner = pte_lockptr(mm, pmd);
		spin_lock_nested(inner, SINGLE_DEPTH_NESTING);
		harvest_table(harvest, pte_offset_kernel(pmd, base));
		spin_unlock(inner);
	}
	spin_unlock(outer);
}

/* Under the page's lock, since collapse_file() counts references only once, under that. */
static bool take_cached_page(struct harvest *harvest, unsigned int bit, pgoff_t index)
{
	struct address_space *mapping = harvest->area->inode->i_mapping;
	struct page *page = pagecache_get_page(mapping, index, FGP_LOCK | FGP_NOWAIT, 0);
	bool suitable;

	if (!page)
		return false;
	suitable = PageUptodate(page) && !PageCompound(page) && xpmem_can_stay_put(page);
	if (suitable) {
		/* Writes through our entries mark nothing, and reclaim drops a clean page. */
		if (harvest->flags)
			folio_set_dirty(page_folio(page));
		take_page(harvest, bit, page, true);
	}
	folio_unlock(page_folio(page));
	put_page(page);
	return suitable;
}

static void leave_in_file(struct harvest *harvest, unsigned int bit)
{
	struct xpmem_parcel *parcel = harvest->parcel;
	gfp_t gfp;

	for_each_attempt(gfp, harvest->gathering) {
		if (!parcel->file)
			parcel->file = xpmem_file_get(parcel->space, parcel->inode, parcel->shift,
						      gfp);
		if (parcel->file)
			break;
	}
	if (parcel->file && can_hold(harvest))
		hold(harvest, bit, harvest->flags);
}

/*
 * The file has the pages, whatever became of the owner's entries. References are preferred
 * to holding it, because they leave its space in the file system free after an unlink. But
 * memfd_wait_for_pins() would refuse a seal over them.
 */
static void harvest_shmem(struct harvest *harvest)
{
	struct inode *inode = harvest->area->inode;
	pgoff_t base = (harvest->parcel->node.start >> PAGE_SHIFT) + harvest->area->shift;
	bool sealable = xpmem_shmem_can_be_sealed(inode);
	unsigned int bit;

	for (bit = harvest->first; bit < harvest->end; bit++)
		if (xa_load(&inode->i_mapping->i_pages, base + bit) &&
		    (sealable || !take_cached_page(harvest, bit, base + bit)))
			leave_in_file(harvest, bit);
}

/*
 * Only at an exit. Tables may be shared between processes here, so GUP walks them. That waits
 * for invalidations, which may wait for a fault that waits for the estate's lock.
 */
static void harvest_hugetlb(struct harvest *harvest)
{
	struct xpmem_space *space = harvest->gathering->space;
	struct vm_area_struct *vma = vma_lookup(space->mm, harvest->area->node.start);
	unsigned int bit = harvest->first;

	while (bit < harvest->end) {
		unsigned long source = xpmem_parcel_source(harvest->parcel, bit);
		unsigned long size = vma_kernel_pagesize(vma);
		unsigned int end = min_t(unsigned long, harvest->end,
					 bit + ((size - source % size) >> PAGE_SHIFT));
		struct page *written, *page;
		unsigned int i;

		mutex_unlock(&space->estate.lock);
		written = xpmem_get_resident_page(vma, source, true);
		page = written ?: xpmem_get_resident_page(vma, source, false);
		mutex_lock(&space->estate.lock);
		for (i = 0; page && bit + i < end; i++)
			take_page(harvest, bit + i, page + i, written || harvest->parcel->shared);
		if (page)
			put_page(page);
		bit = end;
	}
}

static struct xpmem_parcel *parcel_for(struct xpmem_gathering *gathering,
				       const struct xpmem_area *area, unsigned long source)
{
	struct xpmem_space *space = gathering->space;
	bool shared = area->flags & VM_MAYSHARE;
	struct xpmem_parcel *parcel, *next;
	gfp_t gfp;

	xpmem_for_each_parcel(parcel, next, space, source, source)
		if (parcel->sweep == space->sweep && parcel->shared == shared &&
		    parcel->inode == area->inode && parcel->shift == area->shift)
			return parcel;
	for_each_attempt(gfp, gathering) {
		parcel = xpmem_parcel_create(space, source, gfp);
		if (!parcel)
			continue;
		parcel->shared = shared;
		parcel->lasting = shared;
		parcel->inode = area->inode;
		parcel->shift = area->shift;
		list_add_tail(&parcel->link, &gathering->parcels);
		break;
	}
	return parcel;
}

/* [start, end) lies in @area and in one chunk. A page is examined only once. */
void xpmem_gather(struct xpmem_gathering *gathering, const struct xpmem_area *area,
		  unsigned long start, unsigned long end)
{
	struct harvest harvest = {
		.gathering = gathering,
		.area = area,
		.end = xpmem_page_bit(start),
		.flags = area->flags & VM_WRITE ? XPMEM_RECORD_WRITE : 0,
	};
	unsigned int limit = xpmem_page_bit(end - 1) + 1;
	unsigned long *examined;

	if (area->backing == XPMEM_BACKING_OTHER || !(area->flags & VM_READ))
		return;
	harvest.parcel = parcel_for(gathering, area, start);
	if (!harvest.parcel)
		return;
	examined = harvest.parcel->examined;
	while ((harvest.first = find_next_zero_bit(examined, limit, harvest.end)) < limit) {
		harvest.end = find_next_bit(examined, limit, harvest.first);
		bitmap_set(examined, harvest.first, harvest.end - harvest.first);
		gathering->pages += harvest.end - harvest.first;
		if (area->backing == XPMEM_BACKING_SHMEM)
			harvest_shmem(&harvest);
		else if (area->backing == XPMEM_BACKING_HUGETLB)
			harvest_hugetlb(&harvest);
		else
			harvest_private(&harvest);
	}
}
