// SPDX-License-Identifier: GPL-2.0
/* Settling: each page that was taken becomes our own, as it is or by a copy, or is given up. */
#include <linux/file.h>
#include <linux/shmem_fs.h>

#include "survive/kept.h"

/* Time for the owner's entries to go, and for a file that it closed to be truncated. */
#define SETTLE_DELAY msecs_to_jiffies(20)

/* With __GFP_RETRY_MAYFAIL neither try_charge_memcg() nor the allocator calls the OOM killer. */
#define SETTLE_GFP (__GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Returns a new, unmovable page with the same bytes, or an error. */
struct page *xpmem_copy_page(struct page *page, gfp_t gfp)
{
	struct page *copy;

	if (xpmem_is_poisoned(page))
		return ERR_PTR(-EHWPOISON);
	copy = alloc_pages_node(page_to_nid(page), gfp, 0);
	if (!copy)
		return ERR_PTR(-ENOMEM);
	if (!copy_mc_to_kernel(page_address(copy), page_address(page), PAGE_SIZE))
		return copy;
	put_page(copy);
	return ERR_PTR(-EHWPOISON);
}

/* A mapping, the page cache and the swap cache each hold a reference. KSM's tree holds none. */
static bool can_be_ours(struct page *page)
{
	return is_zero_pfn(page_to_pfn(page)) ||
	       (!PageCompound(page) && page_count(page) == 1 &&
		!folio_test_ksm(page_folio(page)) && xpmem_can_stay_put(page));
}

/* Returns a copy that the owner's cgroup pays for, or an error. Drops the lock meanwhile. */
static struct page *charged_copy(struct xpmem_kept *kept, struct page *page, unsigned long source)
{
	struct xpmem_survival *survival = kept->space->survival;
	struct mem_cgroup *payer = xpmem_get_memcg(kept->space->process.pid, survival->memcg);
	struct file *file = page ? NULL : get_file(kept->file);
	struct page *copy;

	if (page)
		get_page(page);
	mutex_unlock(&survival->lock);
	payer = xpmem_charge_to(payer);
	if (file) {
		page = shmem_read_mapping_page_gfp(file->f_mapping,
						   xpmem_file_index(&kept->origin, source),
						   mapping_gfp_mask(file->f_mapping) | SETTLE_GFP);
		fput(file);
	}
	copy = IS_ERR(page) ? page : xpmem_copy_page(page, GFP_KERNEL_ACCOUNT | SETTLE_GFP);
	if (!IS_ERR(page))
		put_page(page);
	mem_cgroup_put(xpmem_charge_to(payer));
	cond_resched();
	mutex_lock(&survival->lock);
	return copy;
}

static bool is_unsettled(struct xpmem_kept *kept, unsigned int bit)
{
	return !RB_EMPTY_NODE(&kept->node.rb) && test_bit(bit, kept->held) &&
	       xpmem_kept_page(kept, bit)->state != XPMEM_PAGE_OWN;
}

/*
 * No importer maps an unsettled page, so the change loses no write, and all share the result.
 * Needs the lock and a reference, and drops the lock. Returns false if there was no memory.
 */
bool xpmem_settle_page(struct xpmem_kept *kept, unsigned int bit)
{
	struct xpmem_kept_page *slot = xpmem_kept_page(kept, bit);
	DECLARE_PAGE_BITS(broken) = {};
	struct page *copy;

	if (!is_unsettled(kept, bit))
		return true;
	if (slot->state == XPMEM_PAGE_BORROWED && can_be_ours(slot->page)) {
		slot->state = XPMEM_PAGE_OWN;
		return true;
	}
	copy = charged_copy(kept, slot->page, xpmem_source_at(kept->node.start, bit));
	if (is_unsettled(kept, bit)) {
		if (copy == ERR_PTR(-ENOMEM))
			return false;
		if (IS_ERR(copy)) {
			__set_bit(bit, broken);
			xpmem_kept_drop(kept, broken);
			return true;
		}
		swap(slot->page, copy);
		slot->state = XPMEM_PAGE_OWN;
	}
	if (!IS_ERR_OR_NULL(copy))
		put_page(copy);
	return true;
}

/*
 * Where a copy does not fit, the others have left no room for the rest of the cgroup either, and
 * its next allocation would call the OOM killer. So all of the owner's buffers go first.
 */
static void settle(struct xpmem_kept *kept)
{
	unsigned int bit;

	refcount_inc(&kept->references);
	for_each_set_bit(bit, kept->held, XPMEM_CHUNK_PAGES) {
		if (xpmem_settle_page(kept, bit))
			continue;
		xpmem_queue_trim(&kept->space->survival->buffers, 0, XPMEM_IOC_REASON_NO_MEMORY);
		if (!xpmem_settle_page(kept, bit))
			xpmem_kept_evict(kept, XPMEM_IOC_REASON_NO_MEMORY);
	}
	list_del_init(&kept->unsettled_link);
	if (kept->file)
		fput(kept->file);
	kept->file = NULL;
	xpmem_kept_put(kept);
}

/* Under the lock, ends private pages after linger_ms. Returns the jiffies to the next, or LONG_MAX. */
long xpmem_expire(struct xpmem_space *space)
{
	struct xpmem_kept *kept, *next;
	long delay = LONG_MAX;

	xpmem_for_each_kept(kept, next, space, 0, ULONG_MAX) {
		long left = xpmem_linger_time_left(kept);

		if (!kept->lingers || xpmem_kept_is_shared(kept))
			continue;
		if (left > 0)
			delay = min(delay, left);
		else
			xpmem_kept_drop(kept, kept->held);
	}
	return delay;
}

/* Needs the lock. With nothing left to copy, a permit must not keep a dead job's cgroup in memory. */
void xpmem_tend_soon(struct xpmem_survival *survival)
{
	if (!list_empty(&survival->unsettled)) {
		mod_delayed_work(xpmem_workqueue, &survival->tending, SETTLE_DELAY);
	} else if (survival->space->gone) {
		mem_cgroup_put(survival->memcg);
		survival->memcg = NULL;
	}
}

/* Until exit_mmap() has freed the tables, every page would need a copy. It gets a second. */
static bool is_due(struct xpmem_kept *kept)
{
	struct mm_struct *mm = kept->space->mm;
	bool in_exit_mmap = !atomic_read(&mm->mm_users) && mm_pgtables_bytes(mm);

	return time_after_eq(jiffies, kept->taken + (in_exit_mmap ? HZ : SETTLE_DELAY));
}

/* The worker. It runs again only for entries that are still too young to settle or to expire. */
void xpmem_tend(struct work_struct *work)
{
	struct xpmem_survival *survival = container_of(work, struct xpmem_survival, tending.work);
	struct xpmem_kept *kept;
	long delay;

	mutex_lock(&survival->lock);
	while ((kept = list_first_entry_or_null(&survival->unsettled, struct xpmem_kept,
						unsettled_link)) && is_due(kept)) {
		settle(kept);
		cond_resched();
	}
	delay = xpmem_expire(survival->space);
	if (delay != LONG_MAX)
		mod_delayed_work(xpmem_workqueue, &survival->tending, max_t(long, delay, SETTLE_DELAY));
	xpmem_tend_soon(survival);
	mutex_unlock(&survival->lock);
}
