/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_RECORD_H
#define XPMEM_RECORD_H

#include "compat/entry.h"
#include "core/attachment.h"

/* A record names one page: its physical address over these flags. 0 is no record. */
#define XPMEM_RECORD_PRESENT	XPMEM_GIST_PRESENT
#define XPMEM_RECORD_WRITABLE	XPMEM_GIST_WRITABLE	/* by the owner, without a fault */
#define XPMEM_RECORD_DIRTY	XPMEM_GIST_DIRTY	/* so reclaim would not drop a write */
#define XPMEM_RECORD_ANCHORED	BIT(4)			/* see mirror/anchor.c */

#define XPMEM_RECORD_WRITE	(XPMEM_RECORD_WRITABLE | XPMEM_RECORD_DIRTY)

/*
 * A view of the records of [start, end), which lie in one aligned chunk of the importer.
 * Either each page has its own, or @huge stands for them all. Valid under the lock.
 */
struct xpmem_chunk {
	unsigned long start;
	unsigned long end;
	unsigned long *records;
	unsigned long huge;
	bool is_block;		/* the rest of the chunk has no records, nor room for any */
};

static inline unsigned long xpmem_record(unsigned long pfn, unsigned long flags)
{
	return pfn << PAGE_SHIFT | flags;
}

static inline unsigned long xpmem_record_pfn(unsigned long record)
{
	return record >> PAGE_SHIFT;
}

static inline struct page *xpmem_record_page(unsigned long record)
{
	return pfn_to_page(xpmem_record_pfn(record));
}

static inline bool xpmem_record_is_writable(unsigned long record)
{
	return (record & XPMEM_RECORD_WRITE) == XPMEM_RECORD_WRITE;
}

static inline bool xpmem_record_allows(unsigned long record, bool write)
{
	return record & XPMEM_RECORD_PRESENT && (!write || xpmem_record_is_writable(record));
}

static inline bool xpmem_attachment_is_small(const struct xpmem_attachment *attachment)
{
	return xpmem_attachment_length(attachment) <= XPMEM_BLOCK_SIZE;
}

static inline unsigned long xpmem_chunk_index(const struct xpmem_chunk *chunk,
					      unsigned long address)
{
	return (address - chunk->start) >> PAGE_SHIFT;
}

static inline unsigned long xpmem_chunk_pages(const struct xpmem_chunk *chunk)
{
	return xpmem_chunk_index(chunk, chunk->end);
}

/* Whether @address has a place for a record of its own. */
static inline bool xpmem_chunk_has_room(const struct xpmem_chunk *chunk, unsigned long address)
{
	return chunk->records && address >= chunk->start && address < chunk->end;
}

static inline unsigned long xpmem_chunk_record(const struct xpmem_chunk *chunk,
					       unsigned long address)
{
	unsigned long index = xpmem_chunk_index(chunk, address);

	if (xpmem_chunk_has_room(chunk, address))
		return chunk->records[index];
	return chunk->huge ? chunk->huge + index * PAGE_SIZE : 0;
}

/* Sets only the bounds of the chunk around @address, and needs no lock. */
static inline void xpmem_chunk_bound(struct xpmem_attachment *attachment, unsigned long address,
				     struct xpmem_chunk *chunk)
{
	unsigned long base = ALIGN_DOWN(address, XPMEM_CHUNK_SIZE);

	chunk->start = max(base, xpmem_attachment_start(attachment));
	chunk->end = min(base + XPMEM_CHUNK_SIZE, xpmem_attachment_end(attachment));
}

int xpmem_chunk_reserve(struct xpmem_attachment *attachment, unsigned long address);
void xpmem_chunk_load(struct xpmem_attachment *attachment, unsigned long address,
		      struct xpmem_chunk *chunk);
bool xpmem_chunk_find(struct xpmem_attachment *attachment, unsigned long start, unsigned long end,
		      struct xpmem_chunk *chunk);
bool xpmem_chunk_set_huge(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk,
			  unsigned long record);
unsigned long *xpmem_array_create(struct xpmem_attachment *attachment, unsigned long address,
				  bool one_block);
void xpmem_chunk_expand(struct xpmem_attachment *attachment, unsigned long address,
			unsigned long *records, bool one_block);
void xpmem_chunk_thinned(struct xpmem_attachment *attachment, const struct xpmem_chunk *chunk);

/* Visits the chunks that may have records, cut to [from, to) unless they are huge. */
#define xpmem_for_each_chunk(chunk, attachment, from, to) \
	for ((chunk)->end = (from); xpmem_chunk_find(attachment, (chunk)->end, to, chunk);)

bool xpmem_may_have_record(struct xpmem_attachment *attachment, unsigned long address);
void xpmem_count_recorded(struct xpmem_attachment *attachment, const struct xpmem_chunk *chunk,
			  unsigned long pages);
void xpmem_count_forgotten(struct xpmem_attachment *attachment, unsigned long pages);

#endif /* XPMEM_RECORD_H */
