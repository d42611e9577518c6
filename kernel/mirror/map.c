// SPDX-License-Identifier: GPL-2.0
/* From a page that was found, and its neighbours in the owner's table, to the importer's entries. */
#include "mirror/anchor.h"
#include "mirror/map.h"
#include "mirror/scan.h"
#include "mirror/zap.h"
#include "report/counters.h"

struct installation {
	const struct xpmem_access *access;
	const struct xpmem_finding *found;
	unsigned long floor;		/* what may be mapped, as addresses */
	unsigned long ceiling;
	unsigned long start;		/* what is being mapped */
	unsigned long end;
	pte_t *pte;			/* the importer's for the access, in a locked table */
	pgprot_t read_only;
	pgprot_t writable;
	unsigned long changed;		/* counts entries */
	unsigned long upgraded;		/* those of them that were there before, read-only */
};

/* At most what the claim and a chunk of the importer share, and at first one block of that. */
static void choose_range(struct installation *job)
{
	struct xpmem_attachment *attachment = job->access->attachment;
	unsigned long address = job->access->address, source = xpmem_source_of(attachment, address);
	unsigned long chunk = ALIGN_DOWN(address, XPMEM_CHUNK_SIZE);
	unsigned long block = ALIGN_DOWN(address, XPMEM_BLOCK_SIZE);
	const struct xpmem_claim *claim = job->found->claim;

	job->floor = max(chunk, xpmem_attachment_start(attachment));
	job->ceiling = min(chunk + XPMEM_CHUNK_SIZE, xpmem_attachment_end(attachment));
	job->floor = address - min(address - job->floor, claim ? source - claim->start : 0);
	job->ceiling = address + min(job->ceiling - address, claim ? claim->end - source : PAGE_SIZE);
	job->start = max(block, job->floor);
	job->end = min(block + XPMEM_BLOCK_SIZE, job->ceiling);
}

/* How many entries lie between that of the access and that of @address. */
static long distance(const struct installation *job, unsigned long address)
{
	return (long)(address - job->access->address) >> PAGE_SHIFT;
}

/* Whether [start, end) continues the latest range that was mapped, in either direction. */
static bool follows_latest(struct xpmem_attachment *attachment, unsigned long start,
			   unsigned long end)
{
	return start == attachment->latest_end || end == attachment->latest_start;
}

static bool is_used_in_order(const struct installation *job)
{
	struct xpmem_attachment *attachment = job->access->attachment;

	if (xpmem_attachment_length(attachment) <= XPMEM_CHUNK_SIZE ||
	    follows_latest(attachment, job->start, job->end))
		return true;
	/* Threads that each go through their own part keep overwriting the latest range. */
	return (job->start > job->floor &&
		pte_present(ptep_get(job->pte + distance(job, job->start) - 1))) ||
	       (job->end < job->ceiling && pte_present(ptep_get(job->pte + distance(job, job->end))));
}

static void mark_edges(const struct installation *job)
{
	struct xpmem_attachment *attachment = job->access->attachment;

	set_bit(xpmem_page_bit(xpmem_source_of(attachment, job->start)), job->found->touched->edges);
	set_bit(xpmem_page_bit(xpmem_source_of(attachment, job->end)), job->found->touched->edges);
}

/* The importer may use all that is being mapped from now on, and we would not know. */
static __always_inline void mark_touched(const struct installation *job)
{
	struct xpmem_attachment *attachment = job->access->attachment;
	unsigned long start = job->start, end = job->end, source = xpmem_source_of(attachment, start);

	attachment->latest_start = start;
	attachment->latest_end = end;
	xpmem_mark(job->found->touched->pages, source, source + end - start);
	/* An attachment of its own tells a mailbox from the buffer beside it, in both its chunks. */
	if (xpmem_attachment_is_small(attachment) ?
	    start == xpmem_attachment_start(attachment) || end == xpmem_attachment_end(attachment) :
	    end - start == xpmem_attachment_length(attachment))
		mark_edges(job);
}

/* A huge page is mapped whole, but a lone fault on it may still be after a mailbox. */
static void widen_to_huge_page(struct installation *job)
{
	if (!follows_latest(job->access->attachment, job->floor, job->ceiling))
		mark_edges(job);
	job->start = job->floor;
	job->end = job->ceiling;
}

/* An entry that is there names the same page. One that we made read-only is clean. */
static __always_inline bool should_stay(pte_t old, bool write)
{
	/* Invariant 1, at a cost for each page. */
	VM_WARN_ON_ONCE(pte_present(old) && !page_count(pfn_to_page(pte_pfn(old))));
	return unlikely(pte_present(old)) && !(write && XPMEM_FAULT_FLUSHES_ENTRY && !pte_dirty(old));
}

static __always_inline void set_entry(struct installation *job, unsigned long address, pte_t *pte,
				      pte_t old, unsigned long gist)
{
	struct xpmem_attachment *attachment = job->access->attachment;

	VM_WARN_ON_ONCE(pte_present(old) && pte_pfn(old) != xpmem_gist_pfn(gist));
	if (unlikely(pte_present(old)))
		job->upgraded++;
	else if (xpmem_is_anchored(attachment, xpmem_gist_page(gist), address))
		get_page(xpmem_gist_page(gist));
	job->changed++;
	xpmem_set_entry(attachment->importer->mm, address, pte, gist & PAGE_MASK,
			xpmem_gist_is_writable(gist) ? job->writable : job->read_only);
}

/*
 * MAP_POPULATE and reads leave shmem writable but clean. As in follow_page_pte(), the page's flag
 * stands in for the entry's: only pageout() clears it, once the page is mapped nowhere.
 */
static unsigned long dirty_if_shmem(const struct xpmem_claim *claim, unsigned long gist)
{
	if (!claim->is_plain_memory || claim->is_anonymous)
		return gist;
	SetPageDirty(xpmem_gist_page(gist));
	return gist | XPMEM_GIST_DIRTY;
}

/*
 * Copies the owner's entries that allow the access, and returns whether any was new. A write skips
 * read-only ones, which do_wp_page() would take away one by one.
 */
static __always_inline bool mirror_entries(struct installation *job, unsigned long address,
					   unsigned long end, bool write)
{
	const struct xpmem_finding *found = job->found;
	const struct xpmem_scan scan = xpmem_scan_of(found->claim);
	pte_t *from = found->pte + distance(job, address), *to = job->pte + distance(job, address);
	unsigned long before = job->changed;

	for (; address < end; address += PAGE_SIZE, from++, to++) {
		pte_t old = ptep_get(to);
		unsigned long gist;

		if (should_stay(old, write))
			continue;
		gist = xpmem_scan_entry(&scan, ptep_get_lockless(from));
		if (write && unlikely((gist & XPMEM_GIST_WRITE) == XPMEM_GIST_WRITABLE))
			gist = dirty_if_shmem(found->claim, gist);
		if (write ? !xpmem_gist_is_writable(gist) : !gist)
			continue;
		if (!xpmem_needs_own_copy(found->vma, xpmem_gist_page(gist)) &&
		    !xpmem_lacks_anchor(job->access->attachment, found->vma, gist, address))
			set_entry(job, address, to, old, gist);
	}
	return job->changed != before;
}

/*
 * Maps the block around the access. Sequential use goes on outwards until a block adds nothing,
 * so that the cost follows the gain, even when each fault finds one new page.
 */
static __always_inline void mirror_neighbours(struct installation *job, bool write)
{
	bool onward = is_used_in_order(job), gained;
	unsigned long edge;

	if (!onward && job->found->claim->is_small && job->end - job->start > PAGE_SIZE) {
		/* The block may still be a mailbox. */
		mark_edges(job);
		onward = true;
	}
	mirror_entries(job, job->start, job->end, write);
	for (gained = onward; gained && job->end < job->ceiling; job->end = edge) {
		edge = min(job->end + XPMEM_BLOCK_SIZE, job->ceiling);
		gained = mirror_entries(job, job->end, edge, write);
	}
	for (gained = onward; gained && job->start > job->floor; job->start = edge) {
		edge = max(job->start - XPMEM_BLOCK_SIZE, job->floor);
		gained = mirror_entries(job, edge, job->start, write);
	}
}

/* Maps the claim's part of a huge page with base entries. */
static void mirror_huge_page(struct installation *job, bool write)
{
	unsigned long gist = job->found->gist, address;
	unsigned long step = is_zero_pfn(xpmem_gist_pfn(gist)) ? 0 : PAGE_SIZE;

	widen_to_huge_page(job);
	for (address = job->start; address < job->end; address += PAGE_SIZE) {
		pte_t *pte = job->pte + distance(job, address), old = ptep_get(pte);

		if (!should_stay(old, write))
			set_entry(job, address, pte, old, gist + distance(job, address) * step);
	}
}

static void note_entries(const struct installation *job, unsigned long new_pages)
{
	struct xpmem_attachment *attachment = job->access->attachment;

	if (!attachment->mapped_end || job->start < attachment->mapped_start)
		attachment->mapped_start = job->start;
	attachment->mapped_end = max(job->end, attachment->mapped_end);
	xpmem_count_mapped(attachment, new_pages);
	this_cpu_add(xpmem_node_counters.pages_ever_mapped, new_pages);
	if (job->found->touched)
		mark_touched(job);
}

/* Needs the table's lock. If mprotect_fixup() is changing the flags, its announcement is to come. */
static void install(struct installation *job)
{
	struct vm_area_struct *vma = job->access->attachment->vma;
	bool write = job->access->flags & XPMEM_ACCESS_WRITE;
	vm_flags_t flags = READ_ONCE(vma->vm_flags);
	pte_t old = ptep_get(job->pte);

	if (!(flags & (VM_READ | VM_WRITE)))
		return;
	job->read_only = xpmem_read_only_protection(flags);
	job->writable = flags & VM_WRITE ? xpmem_writable_protection(flags, job->read_only) :
					   job->read_only;
	/* clear_soft_dirty() and userfaultfd leave an entry read-only but dirty. */
	if (!pte_present(old) || (write && !pte_write(old)))
		set_entry(job, job->access->address, job->pte, old, job->found->gist);
	if (job->found->is_huge)
		mirror_huge_page(job, write);
	else if (job->found->pte && write)
		mirror_neighbours(job, true);
	else if (job->found->pte)
		mirror_neighbours(job, false);
	note_entries(job, job->changed - job->upgraded);
}

static enum xpmem_outcome map_base_pages(struct installation *job, pmd_t *pmd)
{
	const struct xpmem_access *access = job->access;
	struct xpmem_attachment *attachment = access->attachment;
	spinlock_t *lock; /* of the table */
	pte_t old;

	job->pte = pmd ? xpmem_walk_from(pmd, access->address).pte : NULL;
	if (!job->pte)
		return XPMEM_LACKS_TABLE;
	if (job->found->pte &&
	    xpmem_lacks_anchor(attachment, job->found->vma, job->found->gist, access->address)) {
		/* Few attachments need anchors, which slow every zap. Earlier entries have none. */
		xpmem_zap(attachment, 0, ULONG_MAX);
		attachment->has_anchors = true;
	}
	old = ptep_get_lockless(job->pte);
	/* Only a change that nobody announced leaves an entry of another page. */
	if (pte_present(old) &&
	    (WARN_ON_ONCE(pte_pfn(old) != xpmem_gist_pfn(job->found->gist)) ||
	     (access->flags & XPMEM_ACCESS_WRITE && !pte_write(old) && !XPMEM_FAULT_FLUSHES_ENTRY)))
		xpmem_zap(attachment, job->floor, job->ceiling);

	lock = pte_lockptr(attachment->importer->mm, pmd);
	spin_lock(lock);
	install(job);
	spin_unlock(lock);
	xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_BASE_PAGES, job->changed);
	return XPMEM_DONE;
}

static enum xpmem_outcome map_huge_page(struct installation *job)
{
	struct xpmem_process *importer = &job->access->attachment->importer->process;
	unsigned long gist = job->found->gist;
	struct vm_fault *vmf = job->access->vmf;
	/* Within our VMA only holders of the attachment's lock change it. */
	pmd_t old = READ_ONCE(*vmf->pmd);

	/* uffd_wp_range() splits a huge entry by clearing it, and runs alongside faults. */
	if (userfaultfd_wp(vmf->vma) || (!pmd_none(old) && !xpmem_pmd_is_huge(old)))
		return XPMEM_LACKS_TABLE;
	if (!job->found->is_huge || job->ceiling - job->floor != XPMEM_CHUNK_SIZE ||
	    compound_nr(compound_head(xpmem_gist_page(gist))) < XPMEM_CHUNK_PAGES ||
	    xpmem_set_huge_entry(vmf, xpmem_gist_pfn(gist) + distance(job, job->floor),
				 xpmem_gist_is_writable(gist)) != VM_FAULT_NOPAGE)
		return XPMEM_LACKS_TABLE;
	widen_to_huge_page(job);
	note_entries(job, pmd_none(old) ? XPMEM_CHUNK_PAGES : 0);
	xpmem_count(importer, XPMEM_IOC_COUNT_HUGE_PAGES, pmd_none(old));
	return XPMEM_DONE;
}

/*
 * Maps the page that was found for @access, and such neighbours as are likely to be wanted. Needs
 * the lock of the attachment, which is not revoked. Returns XPMEM_DONE or XPMEM_LACKS_TABLE.
 */
enum xpmem_outcome xpmem_map(const struct xpmem_access *access, const struct xpmem_finding *found)
{
	struct installation job = { .access = access, .found = found };
	struct xpmem_attachment *attachment = access->attachment;
	pmd_t *pmd = NULL;

	lockdep_assert_held(&attachment->lock);
	if (access->use) {
		access->use(access, xpmem_gist_page(found->gist));
		return XPMEM_DONE;
	}
	choose_range(&job);
	if (access->flags & XPMEM_ACCESS_HUGE)
		return map_huge_page(&job);
	if (access->vmf) {
		xpmem_use_preallocated_table(access->vmf);
		pmd = access->vmf->pmd;
	} else if (!attachment->vma_in_doubt) {
		pmd = xpmem_walk(attachment->importer->mm, access->address).pmd;
	}
	return map_base_pages(&job, pmd);
}

/* Lets a fault map its page after it has dropped the importer's lock. Takes the attachment's. */
void xpmem_map_prepare(const struct xpmem_access *access)
{
	mutex_lock(&access->attachment->lock);
	access->attachment->vma_in_doubt = false;
	xpmem_use_preallocated_table(access->vmf);
	mutex_unlock(&access->attachment->lock);
}
