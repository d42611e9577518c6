// SPDX-License-Identifier: GPL-2.0
/* Parcels: how they are found, weighed and emptied. */
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>

#include "compat/shrinker.h"
#include "report/counters.h"
#include "survive/parcel.h"

struct list_lru xpmem_evictable;
static struct kmem_cache *parcel_cache;

int xpmem_parcels_init(void)
{
	parcel_cache = KMEM_CACHE(xpmem_parcel, SLAB_ACCOUNT);
	return parcel_cache ? 0 : -ENOMEM;
}

void xpmem_parcels_exit(void)
{
	list_lru_destroy(&xpmem_evictable);
	kmem_cache_destroy(parcel_cache);
}

struct xpmem_parcel *xpmem_parcel_create(struct xpmem_space *space, unsigned long source,
					 gfp_t gfp)
{
	struct xpmem_parcel *parcel = kmem_cache_alloc_lru(parcel_cache, &xpmem_evictable, gfp);

	lockdep_assert_held(&space->estate.lock);
	if (!parcel)
		return NULL;
	memset(parcel, 0, sizeof(*parcel));
	parcel->node.start = ALIGN_DOWN(source, XPMEM_CHUNK_SIZE);
	parcel->node.last = parcel->node.start + XPMEM_CHUNK_SIZE - 1;
	parcel->space = space;
	parcel->sweep = space->sweep;
	parcel->gathered = jiffies;
	INIT_LIST_HEAD(&parcel->link);
	INIT_LIST_HEAD(&parcel->lru_link);
	interval_tree_insert(&parcel->node, &space->estate.parcels);
	return parcel;
}

/* The one that holds the page at @source. */
struct xpmem_parcel *xpmem_parcel_find(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_parcel *parcel = xpmem_parcel_first(space, source, source);

	while (parcel && !test_bit(xpmem_page_bit(source), parcel->held))
		parcel = xpmem_parcel_next(parcel, source, source);
	return parcel;
}

/* In pages. A reference on any page holds its whole folio. */
unsigned long xpmem_parcel_weight(struct xpmem_parcel *parcel)
{
	struct folio *folio, *previous = NULL;
	unsigned long pages = 0;
	unsigned int bit;

	if (!parcel->has_large_folios)
		return bitmap_weight(parcel->held, XPMEM_CHUNK_PAGES);
	for_each_set_bit(bit, parcel->held, XPMEM_CHUNK_PAGES) {
		unsigned long record = *xpmem_parcel_record(parcel, bit);

		folio = record & XPMEM_RECORD_PRESENT ? page_folio(xpmem_record_page(record)) :
							NULL;
		if (!folio || folio_nr_pages(folio) == 1) {
			pages++;
		} else if (folio != previous) {
			pages += folio_nr_pages(folio);
			previous = folio;
		}
	}
	return pages;
}

void xpmem_parcel_count_lingering(struct xpmem_parcel *parcel, unsigned long pages)
{
	long change = pages - parcel->lingering_pages;

	parcel->lingering_pages = pages;
	xpmem_count(&parcel->space->process, XPMEM_IOC_LEVEL_LINGERING_PAGES, change);
	if (parcel->queue)
		parcel->queue->pages += change;
}

void xpmem_parcel_enqueue(struct xpmem_parcel *parcel, struct xpmem_queue *queue)
{
	parcel->queue = queue;
	queue->pages += parcel->lingering_pages;
	list_move_tail(&parcel->link, &queue->parcels);
	list_lru_add_obj(&xpmem_evictable, &parcel->lru_link);
}

void xpmem_parcel_dequeue(struct xpmem_parcel *parcel)
{
	if (parcel->queue)
		parcel->queue->pages -= parcel->lingering_pages;
	parcel->queue = NULL;
	list_del_init(&parcel->link);
	/* The shrinker, which has the list's lock, has taken it off already. */
	if (!list_empty(&parcel->lru_link))
		list_lru_del_obj(&xpmem_evictable, &parcel->lru_link);
}

/* Takes it out of the estate. Does not sleep. */
void xpmem_parcel_unlink(struct xpmem_parcel *parcel)
{
	lockdep_assert_held(&parcel->space->estate.lock);
	xpmem_parcel_dequeue(parcel);
	xpmem_parcel_count_lingering(parcel, 0);
	interval_tree_remove(&parcel->node, &parcel->space->estate.parcels);
}

static void put_pages(struct xpmem_parcel *parcel, const unsigned long *bits)
{
	unsigned int bit, end = 0, count = 0;
	struct page *batch[31];	/* as many as release_pages() frees at once */

	while ((bit = find_next_bit(bits, XPMEM_CHUNK_PAGES, end)) < XPMEM_CHUNK_PAGES) {
		for (end = find_next_zero_bit(bits, XPMEM_CHUNK_PAGES, bit); bit < end; bit++) {
			unsigned long record = *xpmem_parcel_record(parcel, bit);

			if (!(record & XPMEM_RECORD_PRESENT) ||
			    is_zero_pfn(xpmem_record_pfn(record)))
				continue;
			batch[count++] = xpmem_record_page(record);
			if (count == ARRAY_SIZE(batch)) {
				release_pages(batch, count);
				count = 0;
			}
		}
	}
	if (count)
		release_pages(batch, count);
}

/* Frees one that is unlinked. Needs no lock. */
void xpmem_parcel_free(struct xpmem_parcel *parcel, bool evict_now)
{
	put_pages(parcel, parcel->held);
	xpmem_file_put(parcel->file, evict_now);
	kfree(parcel->records);
	kmem_cache_free(parcel_cache, parcel);
}

void xpmem_parcel_destroy(struct xpmem_parcel *parcel)
{
	xpmem_parcel_unlink(parcel);
	xpmem_parcel_free(parcel, false);
}

/* Invariant 1: pages that were served are dropped only during a withdrawal. */
static bool may_have_records(struct xpmem_parcel *parcel, const unsigned long *bits)
{
	return parcel->served && !parcel->space->estate.withdrawals &&
	       bitmap_intersects(parcel->servable, bits, XPMEM_CHUNK_PAGES);
}

static bool drop(struct xpmem_parcel *parcel, const unsigned long *bits)
{
	DECLARE_PAGE_BITS(dropped);

	if (bitmap_subset(parcel->held, bits, XPMEM_CHUNK_PAGES)) {
		xpmem_parcel_destroy(parcel);
		return false;
	}
	if (!bitmap_and(dropped, parcel->held, bits, XPMEM_CHUNK_PAGES))
		return true;
	put_pages(parcel, dropped);
	bitmap_andnot(parcel->held, parcel->held, dropped, XPMEM_CHUNK_PAGES);
	bitmap_andnot(parcel->servable, parcel->servable, dropped, XPMEM_CHUNK_PAGES);
	if (parcel->lingering_pages)
		xpmem_parcel_count_lingering(parcel, xpmem_parcel_weight(parcel));
	return true;
}

/* Lets go of those pages. Returns false if they were the last, and the parcel is destroyed. */
bool xpmem_parcel_drop(struct xpmem_parcel *parcel, const unsigned long *bits)
{
	WARN_ON_ONCE(may_have_records(parcel, bits));
	return drop(parcel, bits);
}

/* The same for one page that is not servable or not loaded, and so in no record. */
void xpmem_parcel_give_up(struct xpmem_parcel *parcel, unsigned int bit)
{
	DECLARE_PAGE_BITS(bits) = {};

	WARN_ON_ONCE(test_bit(bit, parcel->servable) &&
		     *xpmem_parcel_record(parcel, bit) & XPMEM_RECORD_PRESENT);
	__set_bit(bit, bits);
	drop(parcel, bits);
}

void xpmem_parcels_drop(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct xpmem_parcel *parcel, *next;

	xpmem_for_each_parcel(parcel, next, space, start, last) {
		DECLARE_PAGE_BITS(bits) = {};

		xpmem_parcel_select(parcel, bits, start, last);
		/* Out of the queues, only its placeholder counted it against a limit. */
		if (xpmem_parcel_drop(parcel, bits) && !parcel->queue &&
		    bitmap_empty(parcel->servable, XPMEM_CHUNK_PAGES))
			xpmem_parcel_destroy(parcel);
		cond_resched();
	}
}

/* The parcel whose page at @source is only in its file, if there is one. */
static struct xpmem_parcel *find_unloaded(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_parcel *parcel = xpmem_parcel_find(space, source);

	if (parcel && *xpmem_parcel_record(parcel, xpmem_page_bit(source)) & XPMEM_RECORD_PRESENT)
		return NULL;
	return parcel;
}

static void store_loaded(struct xpmem_parcel *parcel, unsigned int bit, struct page *page)
{
	unsigned long flags = *xpmem_parcel_record(parcel, bit);

	if (xpmem_shmem_is_sealed(parcel->file->inode))
		flags = 0;
	/* Writes through our entries mark nothing, and reclaim drops a clean page. */
	if (flags & XPMEM_RECORD_WRITABLE)
		folio_set_dirty(page_folio(page));
	*xpmem_parcel_record(parcel, bit) = xpmem_record(page_to_pfn(page),
							 flags | XPMEM_RECORD_PRESENT);
	parcel->has_large_folios |= PageCompound(page);
}

/*
 * Reads the page at @source from its parcel's file, if it needs that. Drops the estate's lock
 * meanwhile. Returns 0 once it is worth looking again, -ENOMEM or -EINPROGRESS if that takes
 * time, or -EIO.
 */
int xpmem_load_page(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_parcel *parcel = find_unloaded(space, source);
	struct xpmem_file *file;
	struct page *page;
	pgoff_t shift;
	int error;

	if (!parcel)
		return 0;
	file = parcel->file;
	shift = parcel->shift;
	refcount_inc(&file->references);
	mutex_unlock(&space->estate.lock);
	page = shmem_read_mapping_page(file->inode->i_mapping, (source >> PAGE_SHIFT) + shift);
	if (!IS_ERR(page) && xpmem_shmem_is_being_sealed(file->inode)) {
		put_page(page);
		page = ERR_PTR(-EINPROGRESS);
	}
	mutex_lock(&space->estate.lock);

	parcel = find_unloaded(space, source);
	if (!IS_ERR(page)) {
		if (parcel && parcel->file == file && parcel->shift == shift)
			store_loaded(parcel, xpmem_page_bit(source), page);
		else
			put_page(page);
	}
	xpmem_file_put(file, false);
	error = PTR_ERR_OR_ZERO(page);
	return !error || error == -ENOMEM || error == -EINPROGRESS ? error : -EIO;
}
