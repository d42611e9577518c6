/* SPDX-License-Identifier: GPL-2.0 */
/* Pages that outlast their mapping or their owner: what the layers above may call. */
#ifndef XPMEM_SURVIVE_H
#define XPMEM_SURVIVE_H

#include "mirror/access.h"

int xpmem_survival_init(void);
void xpmem_survival_exit(void);
int xpmem_survival_create(struct xpmem_space *space);
void xpmem_survival_destroy(struct xpmem_space *space);

void xpmem_linger(struct xpmem_space *space, unsigned long start, unsigned long last);
void xpmem_keep(struct xpmem_space *space);
void xpmem_release_kept(struct xpmem_peer *peer, unsigned long start, unsigned long last);

enum xpmem_outcome xpmem_serve(const struct xpmem_access *access);
int xpmem_placeholder_mmap(struct xpmem_space *space, struct vm_area_struct *vma);

#endif /* XPMEM_SURVIVE_H */
