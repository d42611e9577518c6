/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ZAP_H
#define XPMEM_ZAP_H

#include "core/attachment.h"

struct xpmem_zapper {
	struct list_head link;
	struct task_struct *task;
	const struct xpmem_attachment *attachment;
};

enum xpmem_zap_context {
	XPMEM_ZAP_LOCKED,	/* the caller holds the importer's mmap lock, or is its exit */
	XPMEM_ZAP_UNLOCKED,
};

void xpmem_zap(struct xpmem_attachment *attachment, unsigned long start, unsigned long end,
	       enum xpmem_zap_context context);
void xpmem_unmap_begin(struct xpmem_attachment *attachment);
void xpmem_zap_for_good(struct xpmem_attachment *attachment);

/* Under the space's lock. Another driver's callback may start an invalidation inside our zap. */
static inline bool xpmem_is_own_zap(struct xpmem_invalidations *state,
				    const struct mmu_notifier_range *range)
{
	struct xpmem_zapper *zapper;

	list_for_each_entry(zapper, &state->zappers, link)
		if (zapper->task == current &&
		    range->start >= xpmem_attachment_start(zapper->attachment) &&
		    range->end <= xpmem_attachment_end(zapper->attachment))
			return true;
	return false;
}

#endif /* XPMEM_ZAP_H */
