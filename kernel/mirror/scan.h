/* SPDX-License-Identifier: GPL-2.0 */
/* Which of an owner's entries may be used without asking GUP, and as what. */
#ifndef XPMEM_SCAN_H
#define XPMEM_SCAN_H

#include <linux/memremap.h>

#include "compat/page_table.h"
#include "core/space.h"
#include "core/units.h"

/* What is the same for all entries of a readable VMA. Valid while a claim is not stale. */
struct xpmem_scan {
	unsigned long mask;
	unsigned long device_floor;
	bool is_plain_memory;
};

static inline struct xpmem_scan xpmem_scan_of(const struct xpmem_claim *claim)
{
	return (struct xpmem_scan){ XPMEM_GIST_MASK, claim->device_floor, claim->is_plain_memory };
}

/* Returns the gist of an entry, or 0. Most need no look at their page. */
static __always_inline unsigned long xpmem_scan_entry(const struct xpmem_scan *scan, pte_t pte)
{
	unsigned long gist;

	if (likely(xpmem_is_usual(pte)))
		gist = xpmem_usual_gist(pte, scan->mask);
	else if (pte_present(pte) && scan->is_plain_memory && !xpmem_traps_reads(pte) &&
		 (!pte_special(pte) || is_zero_pfn(pte_pfn(pte))))
		/* The zero page, or one that change_prot_numa() has made PROT_NONE. */
		gist = xpmem_gist(pte);
	else
		return 0;
	if (unlikely(gist >= scan->device_floor) && is_zone_device_page(xpmem_gist_page(gist)))
		return 0;
	return gist;
}

/* The same for a huge entry that maps the address of @walk. */
static inline unsigned long xpmem_scan_huge_entry(const struct xpmem_scan *scan,
						  const struct xpmem_walk *walk)
{
	unsigned long gist = xpmem_make_gist(walk->huge_pfn, walk->huge_flags);

	if (!walk->huge_pfn ||
	    (gist >= scan->device_floor && is_zone_device_page(xpmem_gist_page(gist))))
		return 0;
	return gist;
}

#endif /* XPMEM_SCAN_H */
