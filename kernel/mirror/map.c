// SPDX-License-Identifier: GPL-2.0
/* The second step of a fault: from records to the importer's page tables. */
#include "compat/page_table.h"
#include "core/record.h"
#include "mirror/map.h"
#include "mirror/zap.h"
#include "report/counters.h"

/* One locked page table of the importer, and the records behind it. */
struct installation {
	struct mm_struct *mm;
	const struct xpmem_chunk *chunk;
	pte_t *ptes;		/* of the chunk's start */
	pgprot_t read_only;
	pgprot_t writable;
	bool upgrade;		/* read-only entries too */
};

static void arm(struct xpmem_attachment *attachment, unsigned long start, unsigned long end)
{
	if (attachment->armed_end)
		start = min(start, attachment->armed_start);
	attachment->armed_start = start;
	attachment->armed_end = max(end, attachment->armed_end);
}

/* Invariants 1, 2 and 4, at a cost for each page. */
static __always_inline void assert_entry(pte_t pte, unsigned long record)
{
	VM_WARN_ON_ONCE(record && !page_count(xpmem_record_page(record)));
	VM_WARN_ON_ONCE(pte_present(pte) && (!record || pte_pfn(pte) != xpmem_record_pfn(record)));
	VM_WARN_ON_ONCE(pte_present(pte) && (pte_write(pte) || pte_dirty(pte)) &&
			!xpmem_record_is_writable(record));
}

/* An entry that is there names the same page. One that we made read-only is clean. */
static bool should_stay(const struct installation *installation, pte_t pte, unsigned long record)
{
	return pte_present(pte) &&
	       !(installation->upgrade && xpmem_record_is_writable(record) && !pte_dirty(pte));
}

/* Gives [start, end) the entries that its records allow. Returns how many changed. */
static unsigned long install_records(const struct installation *installation,
				     const unsigned long *records, unsigned long start,
				     unsigned long end)
{
	pte_t *ptes = installation->ptes + xpmem_chunk_index(installation->chunk, start);
	const pgprot_t read_only = installation->read_only, writable = installation->writable;
	unsigned long count = (end - start) >> PAGE_SHIFT, skipped = 0, i;

	for (i = 0; i < count; i++) {
		unsigned long record = records[i];
		pte_t pte = ptep_get(ptes + i);

		assert_entry(pte, record);
		if (unlikely(!record) ||
		    (unlikely(!pte_none(pte)) && should_stay(installation, pte, record)))
			skipped++;
		else
			xpmem_set_entry(installation->mm, start + i * PAGE_SIZE, ptes + i,
					record & PAGE_MASK,
					xpmem_record_is_writable(record) ? writable : read_only);
	}
	return count - skipped;
}

static noinline unsigned long install_part_of_huge(const struct installation *installation,
						   unsigned long start, unsigned long end)
{
	unsigned long records[XPMEM_BLOCK_PAGES], i;

	records[0] = xpmem_chunk_record(installation->chunk, start);
	for (i = 1; i < XPMEM_BLOCK_PAGES; i++)
		records[i] = records[i - 1] + PAGE_SIZE;
	return install_records(installation, records, start, end);
}

static unsigned long install_block(const struct installation *installation, unsigned long start,
				   unsigned long end)
{
	const struct xpmem_chunk *chunk = installation->chunk;

	if (!chunk->records)
		return install_part_of_huge(installation, start, end);
	return install_records(installation, chunk->records + xpmem_chunk_index(chunk, start),
			       start, end);
}

/*
 * Maps the block around @address, and goes on outwards until a block adds nothing, or to the end
 * of what was just resolved there.
 */
static void install_around(struct xpmem_attachment *attachment,
			   const struct installation *installation, unsigned long address)
{
	const struct xpmem_chunk *chunk = installation->chunk;
	unsigned long block = ALIGN_DOWN(address, XPMEM_BLOCK_SIZE);
	unsigned long start = max(block, chunk->start);
	unsigned long end = min(block + XPMEM_BLOCK_SIZE, chunk->end);
	unsigned long total = install_block(installation, start, end);
	unsigned long floor = chunk->start, ceiling = chunk->end, fresh, edge;

	if (address >= attachment->latest_start && address < attachment->latest_end) {
		floor = max(floor, attachment->latest_start);
		ceiling = min(ceiling, attachment->latest_end);
	}
	for (; end < ceiling; end = edge, total += fresh) {
		edge = min(end + XPMEM_BLOCK_SIZE, chunk->end);
		fresh = install_block(installation, end, edge);
		if (!fresh)
			break;
	}
	for (; start > floor; start = edge, total += fresh) {
		edge = max(start - XPMEM_BLOCK_SIZE, chunk->start);
		fresh = install_block(installation, edge, start);
		if (!fresh)
			break;
	}
	arm(attachment, start, end);
	attachment->armed_tables = true;
	xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_BASE_PAGES, total);
}

/* Does nothing if there is no table, or a huge entry in its place: the access will tell. */
static void install(struct xpmem_attachment *attachment, const struct xpmem_chunk *chunk,
		    pmd_t *pmd, unsigned long address, bool write)
{
	struct vm_area_struct *vma = attachment->vma;
	pgprot_t read_only = xpmem_read_only_protection(vma);
	struct installation installation = {
		.mm = vma->vm_mm,
		.chunk = chunk,
		.read_only = read_only,
		.writable = vma->vm_flags & VM_WRITE ? xpmem_writable_protection(vma, read_only) :
						       read_only,
		.upgrade = write && XPMEM_FAULT_FLUSHES_ENTRY,
	};
	pmd_t table = pmdp_get_lockless(pmd);
	spinlock_t *lock; /* of that table */
	pte_t *pte;

	if (!pmd_present(table) || xpmem_pmd_is_huge(table))
		return;
	installation.ptes = pte_offset_kernel(&table, chunk->start);
	pte = installation.ptes + xpmem_chunk_index(chunk, address);
	if (write && !XPMEM_FAULT_FLUSHES_ENTRY && pte_present(ptep_get_lockless(pte)))
		xpmem_zap(attachment, chunk->start, chunk->end, XPMEM_ZAP_LOCKED);
	lock = pte_lockptr(vma->vm_mm, pmd);
	spin_lock(lock);
	install_around(attachment, &installation, address);
	/* clear_soft_dirty() and userfaultfd leave an entry read-only but dirty. */
	if (write)
		xpmem_set_entry(vma->vm_mm, address, pte,
				xpmem_chunk_record(chunk, address) & PAGE_MASK,
				installation.writable);
	spin_unlock(lock);
}

static vm_fault_t install_huge(struct xpmem_attachment *attachment,
			       const struct xpmem_chunk *chunk, struct vm_fault *vmf)
{
	/* Within our VMA only holders of the attachment's lock change it. */
	pmd_t present = pmdp_get_lockless(vmf->pmd);

	if (!pmd_none(present) && !xpmem_pmd_is_huge(present))
		return VM_FAULT_FALLBACK;
	if (pmd_none(present))
		xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_HUGE_PAGES, 1);
	arm(attachment, chunk->start, chunk->end);
	return xpmem_set_huge_entry(vmf, xpmem_record_pfn(chunk->huge),
				    xpmem_record_is_writable(chunk->huge));
}

/*
 * Needs the lock that the fault came with and none of the owner's. Returns 0 if the
 * records do not allow the access.
 */
vm_fault_t xpmem_map(struct xpmem_attachment *attachment, struct vm_fault *vmf, bool huge)
{
	unsigned long address = vmf->address & PAGE_MASK;
	bool write = vmf->flags & FAULT_FLAG_WRITE;
	struct xpmem_chunk chunk;
	vm_fault_t result;

	mutex_lock(&attachment->lock);
	xpmem_chunk_load(attachment, address, &chunk);
	if (huge && chunk.records) {
		result = VM_FAULT_FALLBACK;
	} else if (attachment->revoked ||
		   !xpmem_record_allows(xpmem_chunk_record(&chunk, address), write)) {
		result = 0;
	} else if (huge) {
		result = install_huge(attachment, &chunk, vmf);
	} else {
		xpmem_use_preallocated_table(vmf);
		install(attachment, &chunk, vmf->pmd, address, write);
		result = VM_FAULT_NOPAGE;
	}
	mutex_unlock(&attachment->lock);
	return result;
}

static int leave_entry(pte_t *pte, unsigned long address, void *unused)
{
	return 0;
}

/* False if that needs a page table. */
static bool install_ahead(struct xpmem_attachment *attachment, unsigned long address)
{
	struct xpmem_chunk chunk;
	struct xpmem_walk walk;
	bool done = true;

	mutex_lock(&attachment->lock);
	/* Another thread may have been quick with munmap() or mprotect(). */
	if (!attachment->revoked && !attachment->unmap_seen &&
	    attachment->vma->vm_flags & VM_READ) {
		walk = xpmem_walk(attachment->importer->mm, address);
		done = walk.pte;
		xpmem_chunk_load(attachment, address, &chunk);
		if (done)
			install(attachment, &chunk, walk.pmd, address, false);
	}
	mutex_unlock(&attachment->lock);
	return done;
}

/* Maps what is recorded around @address in a small attachment. Needs the importer's mmap lock. */
void xpmem_map_ahead(struct xpmem_attachment *attachment, unsigned long address)
{
	struct mm_struct *mm = attachment->importer->mm;

	mmap_assert_locked(mm);
	if (install_ahead(attachment, address))
		return;
	/* The one exported way to allocate page tables and put nothing in them. */
	if (vma_lookup(mm, address) == attachment->vma &&
	    !apply_to_page_range(mm, address, PAGE_SIZE, leave_entry, NULL))
		install_ahead(attachment, address);
}
