// SPDX-License-Identifier: GPL-2.0
/* Attachments: their references, and how a space finds them. */
#include <linux/slab.h>

#include "core/attachment.h"
#include "core/permit.h"

/* Returns an attachment that is in no tree yet, or NULL. Allocates, so hold no lock. */
struct xpmem_attachment *xpmem_attachment_create(struct xpmem_permit *permit,
						 unsigned long source, unsigned long length)
{
	struct xpmem_attachment *attachment = kzalloc(sizeof(*attachment), GFP_KERNEL_ACCOUNT);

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
	return attachment;
}

/* May sleep, and takes only the owner's spinlock. The last reference ends the export. */
void xpmem_attachment_put(struct xpmem_attachment *attachment)
{
	struct xpmem_space *owner = attachment->owner;

	if (!refcount_dec_and_lock(&attachment->references, &owner->lock))
		return;
	__acquire(&owner->lock);	/* sparse does not see that */
	if (!RB_EMPTY_NODE(&attachment->export.rb))
		interval_tree_remove(&attachment->export, &owner->exports);
	spin_unlock(&owner->lock);

	WARN_ON_ONCE(attachment->mapped_pages);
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
