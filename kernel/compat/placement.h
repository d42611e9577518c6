/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_COMPAT_PLACEMENT_H
#define XPMEM_COMPAT_PLACEMENT_H

#include <linux/huge_mm.h>
#include <linux/mm.h>

#ifdef CONFIG_TRANSPARENT_HUGEPAGE
/*
 * As thp_get_unmapped_area(), which before 5.18 aligns only DAX files. An attachment of up to half
 * a page table is also kept within one, which saves it a fault and a table.
 */
static inline unsigned long xpmem_get_unmapped_area(struct file *file, unsigned long hint,
						    unsigned long length, unsigned long pgoff,
						    unsigned long flags)
{
	unsigned long address = thp_get_unmapped_area(file, hint, length, pgoff, flags);
	unsigned long offset = pgoff << PAGE_SHIFT, room;

	if (address == hint || IS_ERR_VALUE(address))
		return address;
	if (length <= PMD_SIZE / 2 && (address ^ (address + length - 1)) & PMD_MASK) {
		room = thp_get_unmapped_area(file, 0, 2 * length, pgoff, flags);
		if (IS_ERR_VALUE(room))
			return address;
		return (room ^ (room + length - 1)) & PMD_MASK ? ALIGN(room, PMD_SIZE) : room;
	}
	if (IS_ALIGNED(address - offset, PMD_SIZE) ||
	    ALIGN(offset, PMD_SIZE) + PMD_SIZE > offset + length)
		return address;
	room = thp_get_unmapped_area(file, 0, length + PMD_SIZE, pgoff, flags);
	return IS_ERR_VALUE(room) ? address : room + ((offset - room) & ~PMD_MASK);
}
#else
#define xpmem_get_unmapped_area NULL
#endif

#endif /* XPMEM_COMPAT_PLACEMENT_H */
