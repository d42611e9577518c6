// SPDX-License-Identifier: GPL-2.0
/*
 * Importers' accessed bits, for reclaim. folio_referenced() asks under the owner's page table
 * lock, so this never waits. Like x86's ptep_clear_flush_young(), it flushes no TLB.
 */
#include "compat/page_table.h"
#include "core/attachment.h"
#include "mirror/young.h"

/* Bounds the time under two spinlocks. Use through further attachments goes unnoticed. */
#define MOST_ATTACHMENTS 256

/* [start, end) lies within the mapped span, which keeps its tables in place. */
static bool entries_were_used(struct xpmem_attachment *attachment, unsigned long start,
			      unsigned long end)
{
	bool used = false;

	while (start < end) {
		struct xpmem_walk walk = xpmem_walk(attachment->importer->mm, start);
		unsigned long table_end = xpmem_walk_end(&walk, start, end);

		if (walk.huge_young)
			used |= xpmem_clear_young(attachment->vma, start, (pte_t *)walk.pmd);
		for (; walk.pte && start < table_end; start += PAGE_SIZE, walk.pte++) {
			pte_t pte = ptep_get_lockless(walk.pte);

			if (pte_present(pte) && pte_young(pte))
				used |= xpmem_clear_young(attachment->vma, start, walk.pte);
		}
		start = table_end;
	}
	return used;
}

static bool attachment_was_used(struct xpmem_attachment *attachment, unsigned long start,
				unsigned long last)
{
	bool used;

	if (!READ_ONCE(attachment->mapped_pages) || !mutex_trylock(&attachment->lock))
		return false;
	start = xpmem_address_of(attachment, max(start, attachment->export.start));
	last = xpmem_address_of(attachment, min(last, attachment->export.last));
	used = entries_were_used(attachment, max(start, attachment->mapped_start),
				 min(last + 1, attachment->mapped_end));
	mutex_unlock(&attachment->lock);
	return used;
}

/* Whether an importer has used [start, end) since the last call. Takes the space's lock. */
bool xpmem_was_used(struct xpmem_space *space, unsigned long start, unsigned long end)
{
	struct interval_tree_node *node;
	unsigned int attachments = 0;
	bool used = false;

	/* Races with link_attachment(), whose attachment maps nothing yet. */
	if (RB_EMPTY_ROOT(&space->exports.rb_root))
		return false;
	start &= PAGE_MASK;
	spin_lock(&space->lock);
	for (node = interval_tree_iter_first(&space->exports, start, end - 1);
	     node && attachments++ < MOST_ATTACHMENTS;
	     node = interval_tree_iter_next(node, start, end - 1))
		used |= attachment_was_used(container_of(node, struct xpmem_attachment, export),
					    start, end - 1);
	spin_unlock(&space->lock);
	return used;
}
