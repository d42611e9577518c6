/* SPDX-License-Identifier: GPL-2.0 */
/* An owner's table of kept pages. docs/design.md has the states that such a page goes through. */
#ifndef XPMEM_KEPT_H
#define XPMEM_KEPT_H

#include "compat/shrinker.h"
#include "core/note.h"
#include "survive/survive.h"

enum xpmem_page_state {
	XPMEM_PAGE_BORROWED,	/* a reference on a page that others may use too */
	XPMEM_PAGE_UNCHARGED,	/* a copy that could not wait for room in the cgroup */
	XPMEM_PAGE_IN_FILE,	/* no page yet: shmem has it in swap, or has yet to fill it */
	XPMEM_PAGE_OWN,		/* final, and the only state that importers may map */
};

struct xpmem_kept_page {
	struct page *page;
	int peers;			/* plus the entry's @peers: how many keep this page */
	enum xpmem_page_state state;
};

/* The pages taken from one run. Bounds may overlap, but only one of these holds a given page. */
struct xpmem_kept {
	struct interval_tree_node node;	/* in the table, until it is empty or evicted */
	refcount_t references;
	struct xpmem_space *space;
	struct xpmem_note origin;	/* the part of the mapping that went away */
	unsigned long taken;		/* jiffies */
	struct xpmem_kept_page *pages;	/* one for each page within the bounds */
	int peers;			/* counts for all of its pages at once */
	DECLARE_PAGE_BITS(held);
	DECLARE_PAGE_BITS(servable);	/* nothing can be mapped there unannounced */
	bool served;			/* importers may map its pages */
	struct file *file;		/* a reference, while a page is XPMEM_PAGE_IN_FILE */
	bool lingers;			/* its owner lives */
	bool lacked_memory;		/* for a page, while it was filled */
	struct xpmem_queue *queue;
	struct list_head queue_link;
	struct list_head evictable_link;
	struct list_head unsettled_link;
};

/* The entries of one class, oldest first. */
struct xpmem_queue {
	struct list_head kept;
	unsigned long pages;		/* that linger */
};

/* Reclaim may need @lock, so its holder waits for no memory and takes no attachment's lock. */
struct xpmem_survival {
	struct mutex lock;		/* protects this, what it leads to, and peers' kept bits */
	struct xpmem_space *space;
	struct rb_root_cached table;
	struct xpmem_queue mailboxes;
	struct xpmem_queue buffers;
	struct list_head unsettled;	/* oldest first */
	struct mem_cgroup *memcg;	/* the owner's, until it is gone and all is settled */
	bool counts_for_peers;		/* from the exit on, against their keep_limit */
	struct delayed_work tending;	/* settles, and ends what has lingered for too long */

	struct work_struct placing;	/* maps a placeholder at @hole */
	unsigned long hole;
	struct task_struct *placer;	/* xpmem_placeholder_mmap() seeks its own write here */
	atomic_t placeholders;		/* a limit for map_placeholder(); orders nothing */
};

/* A walk over runs: neighbouring pages of one mapping and chunk that a peer has touched. */
struct xpmem_run {
	struct xpmem_touched *touched;
	DECLARE_PAGE_BITS(wanted);	/* touched, and still in an attachment of the peer */
	unsigned int first;		/* the current run, as bits */
	unsigned int end;
	struct xpmem_note origin;
	struct xpmem_queue *queue;	/* of its class */
	unsigned int pages_in_swap;	/* counts them over a whole munmap() or exit */
};

/* Whatever a mapping that is going away has at @source: see xpmem_run_advance(). */
typedef void xpmem_describe_t(struct xpmem_space *space, unsigned long source,
			      struct xpmem_note *origin);

extern struct kmem_cache *xpmem_kept_cache;
extern struct list_lru xpmem_evictable;

struct xpmem_kept *xpmem_kept_create(struct xpmem_run *run, unsigned int first, unsigned int end);
void xpmem_kept_add(struct xpmem_kept *kept);
void xpmem_kept_stop_lingering(struct xpmem_kept *kept);
void xpmem_kept_put(struct xpmem_kept *kept);
struct xpmem_kept *xpmem_kept_find(struct xpmem_space *space, unsigned long source);
void xpmem_kept_drop(struct xpmem_kept *kept, const unsigned long *bits);
void xpmem_kept_drop_unwanted(struct xpmem_kept *kept);
void xpmem_kept_evict(struct xpmem_kept *kept, int cause);
void xpmem_queue_trim(struct xpmem_queue *queue, unsigned long pages, int cause);
unsigned int xpmem_grant(struct xpmem_touched *touched, unsigned long start, unsigned long last);
void xpmem_release_uncovered(struct xpmem_touched *touched);

void xpmem_run_begin(struct xpmem_run *run, struct xpmem_touched *touched, unsigned long start,
		     unsigned long last);
bool xpmem_run_advance(struct xpmem_run *run, xpmem_describe_t *describe);
unsigned int xpmem_take(struct xpmem_run *run, unsigned int pages);

struct page *xpmem_copy_page(struct page *page, gfp_t gfp);
bool xpmem_settle_page(struct xpmem_kept *kept, unsigned int bit);
void xpmem_tend_soon(struct xpmem_survival *survival);
void xpmem_tend(struct work_struct *work);
long xpmem_expire(struct xpmem_space *space);
long xpmem_linger_time_left(struct xpmem_kept *kept);
void xpmem_place_placeholder(struct work_struct *work);

static inline struct xpmem_kept *xpmem_kept_of(struct interval_tree_node *node)
{
	return node ? container_of(node, struct xpmem_kept, node) : NULL;
}

/* Under the lock. The body may empty @kept, and no other. */
#define xpmem_for_each_kept(kept, next, space, start, last)					\
	for (kept = xpmem_kept_of(interval_tree_iter_first(&(space)->survival->table, start, last)); \
	     kept && (next = xpmem_kept_of(interval_tree_iter_next(&kept->node, start, last)), 1); \
	     kept = next)

static inline struct xpmem_kept_page *xpmem_kept_page(struct xpmem_kept *kept, unsigned int bit)
{
	return kept->pages + (bit - xpmem_page_bit(kept->node.start));
}

static inline bool xpmem_kept_is_shared(const struct xpmem_kept *kept)
{
	return kept->origin.flags & VM_MAYSHARE;
}

/* A file may live on, and then each dead owner's copy of a buffer in it is memory on top. */
static inline bool xpmem_kept_is_evictable(const struct xpmem_kept *kept)
{
	return kept->lingers || (kept->queue == &kept->space->survival->buffers &&
				 kept->origin.backing != XPMEM_BACKING_ANONYMOUS);
}

/* From the last mmput() on, the table is xpmem_keep()'s. Its locks order these two reads. */
static inline bool xpmem_is_exiting(struct xpmem_space *space)
{
	return !atomic_read(&space->mm->mm_users) && !xpmem_space_is_gone(space);
}

#endif /* XPMEM_KEPT_H */
