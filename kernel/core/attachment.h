/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ATTACHMENT_H
#define XPMEM_ATTACHMENT_H

#include <linux/interval_tree.h>
#include <linux/mm_types.h>
#include <linux/mutex.h>

#include "core/peer.h"
#include "report/counters.h"

struct xpmem_permit;

/*
 * One VMA of an importer that mirrors a range of an owner. An "address" is the importer's,
 * and a "source" the owner's.
 */
struct xpmem_attachment {
	refcount_t references;		/* the last one drops under the owner's lock */
	struct xpmem_space *owner;
	struct xpmem_space *importer;
	struct xpmem_peer *peer;
	struct xpmem_permit *permit;
	struct list_head permit_link;	/* under the importer's lock */
	struct interval_tree_node export;	/* in the tree until the last reference */
	struct interval_tree_node import;	/* in the tree until the VMA closes */
	struct interval_tree_node coverage;	/* in the peer's tree until it is revoked */

	struct mutex lock;		/* protects the rest, and the importer's entries */
	struct vm_area_struct *vma;
	bool vma_in_doubt;		/* set by a change; cleared by xpmem_map_prepare() */
	bool revoked;			/* by xpmem_zap_for_good(); an unlocked read is a hint */
	bool has_anchors;
	unsigned long mapped_pages;
	unsigned long mapped_start;	/* all entries lie between these, where the tables are safe */
	unsigned long mapped_end;	/* 0 if there is none */
	unsigned long latest_start;	/* the latest range that was mapped */
	unsigned long latest_end;
};

static inline unsigned long xpmem_attachment_start(const struct xpmem_attachment *attachment)
{
	return attachment->import.start;
}

static inline unsigned long xpmem_attachment_end(const struct xpmem_attachment *attachment)
{
	return attachment->import.last + 1;
}

static inline unsigned long xpmem_attachment_length(const struct xpmem_attachment *attachment)
{
	return attachment->export.last + 1 - attachment->export.start;
}

static inline bool xpmem_attachment_is_small(const struct xpmem_attachment *attachment)
{
	return xpmem_attachment_length(attachment) <= XPMEM_BLOCK_SIZE;
}

static inline unsigned long xpmem_source_of(const struct xpmem_attachment *attachment,
					    unsigned long address)
{
	return address - attachment->import.start + attachment->export.start;
}

static inline unsigned long xpmem_address_of(const struct xpmem_attachment *attachment,
					     unsigned long source)
{
	return source - attachment->export.start + attachment->import.start;
}

/* Needs the lock. Reports and attachment_was_used() read the count without it. */
static inline void xpmem_count_mapped(struct xpmem_attachment *attachment, long pages)
{
	lockdep_assert_held(&attachment->lock);
	WRITE_ONCE(attachment->mapped_pages, attachment->mapped_pages + pages);
	xpmem_count(&attachment->importer->process, XPMEM_IOC_LEVEL_MAPPED_PAGES, pages);
}

static inline struct xpmem_attachment *xpmem_attachment_get(struct xpmem_attachment *attachment)
{
	refcount_inc(&attachment->references);
	return attachment;
}

struct xpmem_attachment *xpmem_attachment_create(struct xpmem_permit *permit,
						 unsigned long source, unsigned long length);
void xpmem_attachment_put(struct xpmem_attachment *attachment);

struct xpmem_attachment *xpmem_import_get_first(struct xpmem_space *space, unsigned long start,
						unsigned long last);
struct xpmem_attachment *xpmem_export_get_first(struct xpmem_space *space, unsigned long start,
						unsigned long last);
struct xpmem_attachment *xpmem_export_advance(struct xpmem_attachment *attachment,
					      unsigned long start, unsigned long last);

/* The body holds a reference and no lock, so a slow importer delays no other. No break. */
#define xpmem_for_each_export(attachment, space, start, last)			\
	for (attachment = xpmem_export_get_first(space, start, last); attachment;	\
	     attachment = xpmem_export_advance(attachment, start, last))

#endif /* XPMEM_ATTACHMENT_H */
