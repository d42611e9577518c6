// SPDX-License-Identifier: GPL-2.0
/* Attachments: their references, and how a space finds them. */
#include <linux/slab.h>

#include "core/attachment.h"
#include "core/permit.h"

/* Returns an attachment that is in no tree yet, or NULL. Allocates, so it needs no lock held. */
struct xpmem_attachment *xpmem_attachment_create(struct xpmem_permit *permit,
						 unsigned long source, unsigned long length)
{
	unsigned long small_records = length <= XPMEM_BLOCK_SIZE ? length >> PAGE_SHIFT : 0;
	struct xpmem_attachment *attachment;

	attachment = kzalloc(struct_size(attachment, small_records, small_records),
			     GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return NULL;
	refcount_set(&attachment->references, 1);
	/* The permit holds both spaces and the peer. */
	xpmem_object_get(&permit->object);
	attachment->permit = permit;
	attachment->peer = permit->peer;
	attachment->owner = permit->peer->owner;
	attachment->importer = permit->peer->importer;
	attachment->export.start = source;
	attachment->export.last = source + length - 1;
	RB_CLEAR_NODE(&attachment->export.rb);
	mutex_init(&attachment->lock);
	xa_init_flags(&attachment->chunks, XA_FLAGS_ACCOUNT);
	return attachment;
}

static void free_records(struct xpmem_attachment *attachment)
{
	unsigned long slot;
	void *entry;

	if (xa_empty(&attachment->chunks))
		return;
	xa_for_each(&attachment->chunks, slot, entry) {
		kfree(xpmem_array_of(entry));
		cond_resched();
	}
	xa_destroy(&attachment->chunks);
}

/* May sleep, and takes only the owner's spinlock. The last reference ends the export. */
void xpmem_attachment_put(struct xpmem_attachment *attachment)
{
	struct xpmem_space *owner = attachment->owner;
	bool last;

	if (refcount_dec_not_one(&attachment->references))
		return;
	spin_lock(&owner->lock);
	last = refcount_dec_and_test(&attachment->references);
	if (last && !RB_EMPTY_NODE(&attachment->export.rb))
		interval_tree_remove(&attachment->export, &owner->exports);
	spin_unlock(&owner->lock);
	if (!last)
		return;

	WARN_ON_ONCE(attachment->mapped_pages || attachment->anchored_pages);
	free_records(attachment);
	xpmem_permit_put(attachment->permit);
	kfree(attachment);
}

static struct xpmem_attachment *get_export(struct interval_tree_node *node)
{
	if (!node)
		return NULL;
	return xpmem_attachment_get(container_of(node, struct xpmem_attachment, export));
}

/*
 * Returns a reference on the first export that overlaps the range, or NULL. Takes the space's lock.
 */
struct xpmem_attachment *xpmem_export_get_first(struct xpmem_space *space, unsigned long start,
						unsigned long last)
{
	struct xpmem_attachment *first;

	spin_lock(&space->lock);
	first = get_export(interval_tree_iter_first(&space->exports, start, last));
	spin_unlock(&space->lock);
	return first;
}

/*
 * Trades the reference on @attachment, which kept it in the tree, for the next or NULL. May sleep.
 */
struct xpmem_attachment *xpmem_export_advance(struct xpmem_attachment *attachment,
					      unsigned long start, unsigned long last)
{
	struct xpmem_space *space = attachment->owner;
	struct xpmem_attachment *next;

	spin_lock(&space->lock);
	next = get_export(interval_tree_iter_next(&attachment->export, start, last));
	spin_unlock(&space->lock);
	xpmem_attachment_put(attachment);
	cond_resched();
	return next;
}

/*
 * Returns a reference on the lowest import that overlaps the range, or NULL. Takes the space's
 * lock.
 */
struct xpmem_attachment *xpmem_import_get_first(struct xpmem_space *space, unsigned long start,
						unsigned long last)
{
	struct xpmem_attachment *first = NULL;
	struct interval_tree_node *node;

	spin_lock(&space->lock);
	node = interval_tree_iter_first(&space->imports, start, last);
	if (node)
		first = xpmem_attachment_get(container_of(node, struct xpmem_attachment, import));
	spin_unlock(&space->lock);
	return first;
}
