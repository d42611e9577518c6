/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_MAP_H
#define XPMEM_MAP_H

#include "mirror/access.h"

/* The page for an access. It stays in place while the attachment's lock is held. */
struct xpmem_finding {
	unsigned long gist;

	/* A kept page has none of these. */
	struct xpmem_claim *claim;
	struct vm_area_struct *vma;	/* the source's; NULL while the claim serves without it */
	struct xpmem_touched *touched;
	pte_t *pte;			/* the source's entry, if the owner has a table there */
	bool is_huge;			/* one entry of the owner maps the whole claim */
};

enum xpmem_outcome xpmem_map(const struct xpmem_access *access, const struct xpmem_finding *found);
void xpmem_map_prepare(const struct xpmem_access *access);

#endif /* XPMEM_MAP_H */
