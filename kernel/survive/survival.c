// SPDX-License-Identifier: GPL-2.0
/*
 * The lifetime of the tables, and their shrinker. Evictable pages, served or not, yield to reclaim
 * of the node or of the owner's cgroup. The shrinker counts entries and not pages, so
 * do_shrink_slab() asks for them only when reclaim is about to fail.
 */
#include <linux/sizes.h>

#include "survive/kept.h"

/* So much of an owner's shared mailboxes is worth more to its peers than as free memory. */
#define SPARED_PAGES max_t(unsigned long, SZ_1M >> PAGE_SHIFT, 4 * XPMEM_BLOCK_PAGES)

struct kmem_cache *xpmem_kept_cache;
struct list_lru xpmem_evictable;
static struct shrinker *shrinker;

static enum lru_status pick(struct list_head *item, struct list_lru_one *list,
			    XPMEM_LRU_WALK_LOCK void *picked)
{
	struct xpmem_kept *kept = container_of(item, struct xpmem_kept, evictable_link);

	refcount_inc(&kept->references);
	*(struct xpmem_kept **)picked = kept;
	return LRU_ROTATE;
}

static bool yield_to_reclaim(struct xpmem_kept *kept)
{
	struct xpmem_survival *survival = kept->space->survival;
	bool yields;

	if (!mutex_trylock(&survival->lock))
		return false;
	yields = !list_empty(&kept->evictable_link) &&
		 (kept->queue != &survival->mailboxes || !xpmem_kept_is_shared(kept) ||
		  kept->queue->pages > SPARED_PAGES);
	if (yields)
		xpmem_kept_evict(kept, XPMEM_IOC_REASON_NO_MEMORY);
	mutex_unlock(&survival->lock);
	return yields;
}

static unsigned long count_entries(struct shrinker *shrinker, struct shrink_control *control)
{
	return list_lru_shrink_count(&xpmem_evictable, control) ?: SHRINK_EMPTY;
}

/* One at a time, since evicting may sleep and the list's lock is a spinlock. */
static unsigned long evict_entries(struct shrinker *shrinker, struct shrink_control *control)
{
	unsigned long scanned, evicted = 0;

	for (scanned = 0; scanned < control->nr_to_scan; scanned++) {
		struct xpmem_kept *kept = NULL;
		unsigned long one = 1;

		list_lru_walk_one(&xpmem_evictable, control->nid, control->memcg, pick, &kept, &one);
		if (!kept)
			break;
		evicted += yield_to_reclaim(kept);
		xpmem_kept_put(kept);
	}
	return evicted;
}

/* Gives a new space, whose owner is the caller, an empty table. Returns 0 or -ENOMEM. */
int xpmem_survival_create(struct xpmem_space *space)
{
	struct xpmem_survival *survival = kzalloc(sizeof(*survival), GFP_KERNEL_ACCOUNT);

	if (!survival)
		return -ENOMEM;
	mutex_init(&survival->lock);
	survival->space = space;
	INIT_LIST_HEAD(&survival->mailboxes.kept);
	INIT_LIST_HEAD(&survival->buffers.kept);
	INIT_LIST_HEAD(&survival->unsettled);
	survival->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_DELAYED_WORK(&survival->tending, xpmem_tend);
	INIT_WORK(&survival->placing, xpmem_place_placeholder);
	space->survival = survival;
	return 0;
}

/* The table is empty, because each entry holds the space. Waits for the workers, which do not. */
void xpmem_survival_destroy(struct xpmem_space *space)
{
	struct xpmem_survival *survival = space->survival;

	cancel_work_sync(&survival->placing);
	cancel_delayed_work_sync(&survival->tending);
	mem_cgroup_put(survival->memcg);
	kfree(survival);
}

/* For the load. Returns 0 or -ENOMEM. */
int xpmem_survival_init(void)
{
	xpmem_kept_cache = KMEM_CACHE(xpmem_kept, SLAB_ACCOUNT);
	if (!xpmem_kept_cache)
		return -ENOMEM;
	shrinker = xpmem_shrinker_create(&xpmem_evictable, count_entries, evict_entries);
	if (shrinker)
		return 0;
	kmem_cache_destroy(xpmem_kept_cache);
	return -ENOMEM;
}

/* After the last space has been freed. */
void xpmem_survival_exit(void)
{
	shrinker_free(shrinker);
	list_lru_destroy(&xpmem_evictable);
	kmem_cache_destroy(xpmem_kept_cache);
}
