/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ATTACHMENT_H
#define XPMEM_ATTACHMENT_H

#include <linux/interval_tree.h>
#include <linux/mm_types.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "core/peer.h"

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
	struct vm_area_struct *vma;	/* usable only while something is armed */
	unsigned long armed_start;
	unsigned long armed_end;	/* 0 if nothing is */
	unsigned long latest_start;	/* the latest range that was resolved */
	unsigned long latest_end;
	unsigned long mapped_pages;	/* that have a record */
	unsigned long recorded_start;	/* all of them lie between these, if there are any */
	unsigned long recorded_end;
	unsigned long anchored_pages;
	bool is_dense;			/* the latest two ranges lay in one chunk */
	bool armed_tables;		/* not all that is armed is in huge entries */
	bool unmap_seen;		/* only a fault proves that the VMA is still in use */
	bool revoked;			/* by xpmem_zap_for_good(); the records mean nothing */
	struct xarray chunks;		/* slots may be added without the lock; never removed */
	void *cached_entry;		/* of @cached_slot, or NULL; a fault looks it up often */
	unsigned long cached_slot;
	unsigned long thinned;		/* an address in the latest chunk that lost records, or 0 */
	unsigned long small_records[];	/* instead of chunks, up to the size of a block */
};

/* Marks an entry of @chunks as one block's array, which is followed by the block's address. */
#define XPMEM_ONE_BLOCK 4UL

static inline unsigned long *xpmem_array_of(void *entry)
{
	return xa_is_value(entry) ? NULL : (void *)((unsigned long)entry & ~XPMEM_ONE_BLOCK);
}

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
