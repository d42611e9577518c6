// SPDX-License-Identifier: GPL-2.0
/*
 * Lingering pages yield to reclaim, of the node or of the owner's cgroup. The shrinker counts
 * parcels, not pages, so do_shrink_slab() asks for them only when reclaim is about to fail.
 */
#include <linux/sizes.h>

#include "compat/shrinker.h"
#include "survive/parcel.h"
#include "survive/pressure.h"

/* So much of an owner's light, shared parcels is worth more as a mailbox than as memory. */
#define SPARED_PAGES max_t(unsigned long, SZ_1M >> PAGE_SHIFT, 4 * XPMEM_BLOCK_PAGES)

static struct shrinker *shrinker;

static bool is_spared(struct xpmem_parcel *parcel)
{
	return parcel->queue == &parcel->space->estate.queues[true][false] &&
	       parcel->queue->pages <= SPARED_PAGES &&
	       !(parcel->file && xpmem_file_is_ours_alone(parcel->file));
}

/* Whoever frees the space must first take this parcel off the list, whose lock we hold. */
static enum lru_status isolate(struct list_head *item, struct list_lru_one *list,
			       XPMEM_LRU_WALK_LOCK void *evicted)
{
	struct xpmem_parcel *parcel = container_of(item, struct xpmem_parcel, lru_link);
	struct xpmem_estate *estate = &parcel->space->estate;
	enum lru_status status = LRU_ROTATE;

	if (!mutex_trylock(&estate->lock))
		return LRU_SKIP;
	if (!is_spared(parcel)) {
		WARN_ON_ONCE(parcel->served);
		list_lru_isolate(list, item);
		xpmem_parcel_unlink(parcel);
		list_add(&parcel->link, evicted);
		status = LRU_REMOVED;
	}
	mutex_unlock(&estate->lock);
	return status;
}

static unsigned long count_parcels(struct shrinker *shrinker, struct shrink_control *control)
{
	return list_lru_shrink_count(&xpmem_evictable, control) ?: SHRINK_EMPTY;
}

static unsigned long evict_parcels(struct shrinker *shrinker, struct shrink_control *control)
{
	/* swapoff() marks itself so, and shmem_evict_inode() would wait for its shmem_unuse(). */
	bool evict_now = control->gfp_mask & __GFP_FS && !oom_task_origin(current);
	struct xpmem_parcel *parcel, *next;
	unsigned long count;
	LIST_HEAD(evicted);

	count = list_lru_shrink_walk(&xpmem_evictable, control, isolate, &evicted);
	list_for_each_entry_safe(parcel, next, &evicted, link)
		xpmem_parcel_free(parcel, evict_now);
	return count;
}

int xpmem_pressure_init(void)
{
	shrinker = xpmem_shrinker_create(&xpmem_evictable, count_parcels, evict_parcels);
	return shrinker ? 0 : -ENOMEM;
}

/* Waits for evictions, which queue work. The list stays until the last parcel has gone. */
void xpmem_pressure_exit(void)
{
	shrinker_free(shrinker);
}
