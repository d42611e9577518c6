// SPDX-License-Identifier: GPL-2.0
/*
 * The table of kept pages, and peers' rights to them. A page stays as long as some peer has its
 * bit. Unless it says otherwise, each function needs the table's lock.
 */
#include <linux/file.h>

#include "mirror/zap.h"
#include "survive/kept.h"

/* __GFP_HIGH lets try_charge_memcg() exceed the limit, so that a full cgroup costs no mailbox. */
#define TABLE_GFP (GFP_ATOMIC | __GFP_NOWARN | __GFP_ACCOUNT)

/* Returns an empty entry for the bits [first, end) of @run, or NULL. */
struct xpmem_kept *xpmem_kept_create(struct xpmem_run *run, unsigned int first, unsigned int end)
{
	struct xpmem_kept *kept = kmem_cache_alloc_lru(xpmem_kept_cache, &xpmem_evictable,
						       TABLE_GFP);

	if (!kept)
		return NULL;
	*kept = (struct xpmem_kept){
		.node.start = xpmem_source_at(run->touched->node.start, first),
		.node.last = xpmem_source_at(run->touched->node.start, end) - 1,
		.references = REFCOUNT_INIT(1),
		.space = xpmem_space_get(run->touched->peer->owner),
		.origin = run->origin,
		.taken = jiffies,
		.pages = kmalloc_array(end - first, sizeof(*kept->pages), TABLE_GFP),
		.queue = run->queue,
		.evictable_link = LIST_HEAD_INIT(kept->evictable_link),
	};
	if (kept->pages)
		return kept;
	xpmem_kept_put(kept);
	return NULL;
}

static void count_lingering(struct xpmem_kept *kept, long pages)
{
	if (!kept->lingers)
		return;
	kept->queue->pages += pages;
	xpmem_count(&kept->space->process, XPMEM_IOC_LEVEL_LINGERING_PAGES, pages);
}

/* Gives the table the caller's reference on a filled entry. */
void xpmem_kept_add(struct xpmem_kept *kept)
{
	struct xpmem_survival *survival = kept->space->survival;

	lockdep_assert_held(&survival->lock);
	interval_tree_insert(&kept->node, &survival->table);
	list_add_tail(&kept->queue_link, &kept->queue->kept);
	list_add_tail(&kept->unsettled_link, &survival->unsettled);
	if (list_is_singular(&survival->unsettled))
		xpmem_tend_soon(survival);
	kept->lingers = !survival->counts_for_peers;
	count_lingering(kept, xpmem_count_bits(kept->held));
	if (xpmem_kept_is_evictable(kept))
		list_lru_add_obj(&xpmem_evictable, &kept->evictable_link);
}

/* The owner is exiting. Needs the table's lock. */
void xpmem_kept_stop_lingering(struct xpmem_kept *kept)
{
	count_lingering(kept, -xpmem_count_bits(kept->held));
	kept->lingers = false;
	if (!xpmem_kept_is_evictable(kept))
		list_lru_del_obj(&xpmem_evictable, &kept->evictable_link);
}

static void unlink(struct xpmem_kept *kept)
{
	list_lru_del_obj(&xpmem_evictable, &kept->evictable_link);
	list_del(&kept->queue_link);
	list_del_init(&kept->unsettled_link);
	interval_tree_remove(&kept->node, &kept->space->survival->table);
	RB_CLEAR_NODE(&kept->node.rb);
}

static void put_pages(struct xpmem_kept *kept, const unsigned long *bits)
{
	struct page *batch[31] __uninitialized;	/* as many as release_pages() frees at once */
	struct xpmem_kept_page *slot;
	unsigned int first, end, count = 0;

	xpmem_for_each_row(first, end, bits) {
		for (slot = xpmem_kept_page(kept, first); first < end; first++, slot++) {
			batch[count] = slot->page;
			if (slot->page && ++count == ARRAY_SIZE(batch)) {
				release_pages(batch, count);
				count = 0;
			}
		}
	}
	release_pages(batch, count);
}

static void count_peers(struct xpmem_kept *kept, const unsigned long *bits, int change)
{
	unsigned int bit;

	if (bitmap_equal(bits, kept->held, XPMEM_CHUNK_PAGES))
		kept->peers += change;
	else
		for_each_set_bit(bit, bits, XPMEM_CHUNK_PAGES)
			xpmem_kept_page(kept, bit)->peers += change;
}

/* Needs no lock. */
void xpmem_kept_put(struct xpmem_kept *kept)
{
	if (!refcount_dec_and_test(&kept->references))
		return;
	put_pages(kept, kept->held);
	if (kept->file)
		fput(kept->file);
	xpmem_space_put(kept->space);
	kfree(kept->pages);
	kmem_cache_free(xpmem_kept_cache, kept);
}

/* Returns the entry that holds the page at @source, or NULL. */
struct xpmem_kept *xpmem_kept_find(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_kept *kept, *next;

	xpmem_for_each_kept(kept, next, space, source, source)
		if (test_bit(xpmem_page_bit(source), kept->held))
			break;
	return kept;
}

/* Lets the peer keep what the table holds of [start, last], and returns how many pages that is. */
unsigned int xpmem_grant(struct xpmem_touched *touched, unsigned long start, unsigned long last)
{
	struct xpmem_kept *kept, *next;
	DECLARE_PAGE_BITS(granted);
	unsigned int pages = 0;

	xpmem_for_each_kept(kept, next, touched->peer->owner, start, last) {
		xpmem_select(granted, start, start, last);
		if (!bitmap_and(granted, granted, kept->held, XPMEM_CHUNK_PAGES))
			continue;
		count_peers(kept, granted, 1);
		bitmap_or(touched->kept, touched->kept, granted, XPMEM_CHUNK_PAGES);
		pages += xpmem_count_bits(granted);
	}
	return pages;
}

/* Takes @bits from the peer. Leaves those that it had in @lost, and returns whether it had any. */
static bool end_right(struct xpmem_touched *touched, const unsigned long *bits, unsigned long *lost)
{
	struct xpmem_peer *peer = touched->peer;

	if (!bitmap_and(lost, bits, touched->kept, XPMEM_CHUNK_PAGES))
		return false;
	bitmap_andnot(touched->kept, touched->kept, lost, XPMEM_CHUNK_PAGES);
	if (peer->owner->survival->counts_for_peers) {
		peer->kept_pages -= xpmem_count_bits(lost);
		xpmem_count(&peer->importer->process, XPMEM_IOC_LEVEL_KEPT_PAGES,
			    -xpmem_count_bits(lost));
	}
	return true;
}

static void end_all_rights(struct xpmem_kept *kept, const unsigned long *bits, int cause)
{
	struct xpmem_touched *touched;
	DECLARE_PAGE_BITS(lost);

	lockdep_assert_held(&kept->space->survival->lock);
	xpmem_for_each_touched(touched, kept->space, kept->node.start, kept->node.start)
		if (end_right(touched, bits, lost) && cause)
			WRITE_ONCE(touched->loss, cause);
}

/* No peer has a right to these pages, or maps them. Frees @kept after its last. */
static void let_go(struct xpmem_kept *kept, const unsigned long *bits)
{
	count_lingering(kept, -xpmem_count_bits(bits));
	if (bitmap_equal(bits, kept->held, XPMEM_CHUNK_PAGES)) {
		unlink(kept);
		xpmem_kept_put(kept);
	} else {
		put_pages(kept, bits);
		bitmap_andnot(kept->held, kept->held, bits, XPMEM_CHUNK_PAGES);
	}
}

/* Ends pages that no importer maps. */
void xpmem_kept_drop(struct xpmem_kept *kept, const unsigned long *bits)
{
	DECLARE_PAGE_BITS(dropped);

	if (!bitmap_and(dropped, bits, kept->held, XPMEM_CHUNK_PAGES))
		return;
	end_all_rights(kept, dropped, 0);
	let_go(kept, dropped);
}

/* Ends the pages that no peer has a right to. */
void xpmem_kept_drop_unwanted(struct xpmem_kept *kept)
{
	DECLARE_PAGE_BITS(unwanted) = {};
	unsigned int bit;

	for_each_set_bit(bit, kept->held, XPMEM_CHUNK_PAGES)
		if (!(kept->peers + xpmem_kept_page(kept, bit)->peers))
			__set_bit(bit, unwanted);
	let_go(kept, unwanted);
}

/*
 * Ends all of @kept, even if importers map it: it drops the lock to zap them, once no fault can
 * find the entry. A later SIGBUS there gives @cause, if that is not 0.
 */
void xpmem_kept_evict(struct xpmem_kept *kept, int cause)
{
	struct xpmem_space *space = kept->space;
	struct xpmem_attachment *attachment;

	end_all_rights(kept, kept->held, cause);
	count_lingering(kept, -xpmem_count_bits(kept->held));
	unlink(kept);
	if (kept->served) {
		mutex_unlock(&space->survival->lock);
		xpmem_for_each_export(attachment, space, kept->node.start, kept->node.last)
			xpmem_zap_sources(attachment, kept->node.start, kept->node.last);
		mutex_lock(&space->survival->lock);
	}
	xpmem_kept_put(kept);
}

/* Evicts the oldest entries until at most @pages linger. With 0, it leaves no entry at all. */
void xpmem_queue_trim(struct xpmem_queue *queue, unsigned long pages, int cause)
{
	while (pages ? queue->pages > pages : !list_empty(&queue->kept))
		xpmem_kept_evict(list_first_entry(&queue->kept, struct xpmem_kept, queue_link), cause);
}

/* Ends the peer's right to the pages of a chunk that none of its attachments shows any more. */
void xpmem_release_uncovered(struct xpmem_touched *touched)
{
	struct xpmem_space *owner = touched->peer->owner;
	struct xpmem_kept *kept, *next;
	DECLARE_PAGE_BITS(bits);
	DECLARE_PAGE_BITS(lost);

	xpmem_find_covered(touched, bits);
	bitmap_complement(bits, bits, XPMEM_CHUNK_PAGES);
	if (!end_right(touched, bits, lost))
		return;
	xpmem_for_each_kept(kept, next, owner, touched->node.start, touched->node.last) {
		if (!bitmap_and(bits, lost, kept->held, XPMEM_CHUNK_PAGES))
			continue;
		count_peers(kept, bits, -1);
		/* An exit may yet grant the page to another peer. It clears up when it is done. */
		if (!xpmem_is_exiting(owner))
			xpmem_kept_drop_unwanted(kept);
	}
}

/* An attachment of [start, last] has closed. Takes the lock, and looks at no other peer. */
void xpmem_release_kept(struct xpmem_peer *peer, unsigned long start, unsigned long last)
{
	struct xpmem_touched *touched;

	xpmem_for_each_touched_by(touched, peer, start, last) {
		mutex_lock(&peer->owner->survival->lock);
		xpmem_release_uncovered(touched);
		mutex_unlock(&peer->owner->survival->lock);
		cond_resched();
	}
}
