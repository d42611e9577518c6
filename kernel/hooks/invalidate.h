/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_INVALIDATE_H
#define XPMEM_INVALIDATE_H

#include "core/space.h"

#define xpmem_space_of(notifier) container_of(notifier, struct xpmem_space, classic_notifier)

int xpmem_invalidations_init(struct xpmem_invalidations *state);
bool xpmem_allow_reaping(struct xpmem_space *space, const struct mmu_notifier_range *range);
int xpmem_invalidate_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *range);
void xpmem_invalidate_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range);
void xpmem_zap_imports(struct xpmem_space *space, unsigned long start, unsigned long last);

#endif /* XPMEM_INVALIDATE_H */
