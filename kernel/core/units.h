/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_UNITS_H
#define XPMEM_UNITS_H

#include <linux/mm.h>

/* What a fault usually maps. */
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

/* The address of the page @bit in the chunk that has @source. */
static inline unsigned long xpmem_source_at(unsigned long source, unsigned int bit)
{
	return ALIGN_DOWN(source, XPMEM_CHUNK_SIZE) + bit * PAGE_SIZE;
}

/* Makes @bits the part of [start, last] that lies in the chunk that has @source. */
static inline void xpmem_select(unsigned long *bits, unsigned long source, unsigned long start,
				unsigned long last)
{
	unsigned int first = xpmem_page_bit(max(start, xpmem_source_at(source, 0)));
	unsigned int end = xpmem_page_bit(min(last, source | (XPMEM_CHUNK_SIZE - 1))) + 1;

	bitmap_zero(bits, XPMEM_CHUNK_PAGES);
	bitmap_set(bits, first, end - first);
}

/* Visits each row [first, end) of set bits, which is far cheaper than a search for each bit. */
#define xpmem_for_each_row(first, end, bits)						\
	for (end = 0; (first = find_next_bit(bits, XPMEM_CHUNK_PAGES, end)) < XPMEM_CHUNK_PAGES && \
		      (end = find_next_zero_bit(bits, XPMEM_CHUNK_PAGES, first));)

static inline long xpmem_count_bits(const unsigned long *bits)
{
	return bitmap_weight(bits, XPMEM_CHUNK_PAGES);
}

#endif /* XPMEM_UNITS_H */
