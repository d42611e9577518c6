/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_UNITS_H
#define XPMEM_UNITS_H

#include <linux/mm.h>

/* The least that a fault maps. */
#define XPMEM_BLOCK_PAGES	16UL
#define XPMEM_BLOCK_SIZE	(XPMEM_BLOCK_PAGES << PAGE_SHIFT)

/* The most that a fault maps: 512 pages, within one page table. */
#define XPMEM_CHUNK_SHIFT	(PMD_SHIFT - PAGE_SHIFT < 9 ? PMD_SHIFT : PAGE_SHIFT + 9)
#define XPMEM_CHUNK_SIZE	(1UL << XPMEM_CHUNK_SHIFT)
#define XPMEM_CHUNK_PAGES	(XPMEM_CHUNK_SIZE >> PAGE_SHIFT)

/* One bit for each page of an aligned chunk of the owner. */
#define DECLARE_PAGE_BITS(name) DECLARE_BITMAP(name, XPMEM_CHUNK_PAGES)

static inline unsigned int xpmem_page_bit(unsigned long source)
{
	return (source >> PAGE_SHIFT) % XPMEM_CHUNK_PAGES;
}

#endif /* XPMEM_UNITS_H */
