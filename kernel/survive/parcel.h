/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PARCEL_H
#define XPMEM_PARCEL_H

#include <linux/interval_tree.h>
#include <linux/list_lru.h>

#include "core/parameters.h"
#include "core/record.h"
#include "survive/file.h"

/*
 * What an owner left of one mapping in one chunk, at one munmap() or at its exit. Parcels
 * may overlap, but only one holds a given page. All under the estate's lock.
 *
 * The record of a held page owns a reference, or has flags alone while the page is in @file.
 */
struct xpmem_parcel {
	struct interval_tree_node node;	/* the whole chunk */
	struct xpmem_space *space;
	unsigned long *records;		/* NULL until it holds a page */
	unsigned int first_record;	/* the bit that they start at */
	DECLARE_PAGE_BITS(held);
	DECLARE_PAGE_BITS(servable);	/* nothing can be mapped there unannounced */
	DECLARE_PAGE_BITS(examined);	/* while it is gathered */
	DECLARE_PAGE_BITS(wanted);	/* by some peer, after the owner's death */

	struct inode *inode;		/* only compared */
	pgoff_t shift;			/* as in struct xpmem_area */
	struct xpmem_file *file;
	unsigned long sweep;		/* that gathered it */
	unsigned long gathered;		/* jiffies */
	bool shared;			/* others can reach the pages, so a copy would diverge */
	bool lasting;			/* does not expire */
	bool has_large_folios;
	bool served;			/* importers may have records of its pages */
	bool reported;

	unsigned long lingering_pages;	/* its part of the owner's level */
	struct xpmem_queue *queue;	/* while it may be evicted */
	struct list_head link;		/* in that, or in its gathering */
	struct list_head lru_link;	/* in xpmem_evictable, while it has a queue */
};

extern struct list_lru xpmem_evictable;

int xpmem_parcels_init(void);
void xpmem_parcels_exit(void);

struct xpmem_parcel *xpmem_parcel_create(struct xpmem_space *space, unsigned long source,
					 gfp_t gfp);
struct xpmem_parcel *xpmem_parcel_find(struct xpmem_space *space, unsigned long source);
unsigned long xpmem_parcel_weight(struct xpmem_parcel *parcel);
void xpmem_parcel_enqueue(struct xpmem_parcel *parcel, struct xpmem_queue *queue);
void xpmem_parcel_dequeue(struct xpmem_parcel *parcel);
void xpmem_parcel_count_lingering(struct xpmem_parcel *parcel, unsigned long pages);
void xpmem_parcel_unlink(struct xpmem_parcel *parcel);
void xpmem_parcel_free(struct xpmem_parcel *parcel, bool evict_now);
void xpmem_parcel_destroy(struct xpmem_parcel *parcel);
bool xpmem_parcel_drop(struct xpmem_parcel *parcel, const unsigned long *bits);
void xpmem_parcel_give_up(struct xpmem_parcel *parcel, unsigned int bit);
void xpmem_parcels_drop(struct xpmem_space *space, unsigned long start, unsigned long last);
int xpmem_load_page(struct xpmem_space *space, unsigned long source);

static inline struct xpmem_parcel *xpmem_parcel_of(struct interval_tree_node *node)
{
	return node ? container_of(node, struct xpmem_parcel, node) : NULL;
}

static inline struct xpmem_parcel *xpmem_parcel_first(struct xpmem_space *space,
						      unsigned long start, unsigned long last)
{
	lockdep_assert_held(&space->estate.lock);
	return xpmem_parcel_of(interval_tree_iter_first(&space->estate.parcels, start, last));
}

static inline struct xpmem_parcel *xpmem_parcel_next(struct xpmem_parcel *parcel,
						     unsigned long start, unsigned long last)
{
	return xpmem_parcel_of(interval_tree_iter_next(&parcel->node, start, last));
}

/* The body may destroy @parcel. */
#define xpmem_for_each_parcel(parcel, next, space, start, last)		\
	for (parcel = xpmem_parcel_first(space, start, last);		\
	     parcel && ((next = xpmem_parcel_next(parcel, start, last)), true); parcel = next)

/* Needs no lock inside munmap(), since nothing else adds parcels to a living owner. */
static inline bool xpmem_has_parcels(struct xpmem_space *space)
{
	return !RB_EMPTY_ROOT(&space->estate.parcels.rb_root);
}

/* Of a page that is held, or about to be. */
static inline unsigned long *xpmem_parcel_record(struct xpmem_parcel *parcel, unsigned long bit)
{
	return parcel->records + (bit - parcel->first_record);
}

static inline unsigned long xpmem_parcel_source(struct xpmem_parcel *parcel, unsigned int bit)
{
	return parcel->node.start + bit * PAGE_SIZE;
}

/* Sets the bits of the part of [start, last] that lies in the parcel's chunk. */
static inline void xpmem_parcel_select(struct xpmem_parcel *parcel, unsigned long *bits,
				       unsigned long start, unsigned long last)
{
	unsigned int first = xpmem_page_bit(max(start, parcel->node.start));

	bitmap_set(bits, first, xpmem_page_bit(min(last, parcel->node.last)) + 1 - first);
}

/* The jiffies that are left of linger_ms. */
static inline long xpmem_parcel_time_left(struct xpmem_parcel *parcel)
{
	return parcel->gathered + xpmem_linger_jiffies() - jiffies;
}

/* From its last mmput() until it is gone, the estate belongs to the exit. */
static inline bool xpmem_is_exiting(struct xpmem_space *space)
{
	return !atomic_read(&space->mm->mm_users) && !xpmem_space_is_gone(space);
}

#endif /* XPMEM_PARCEL_H */
