// SPDX-License-Identifier: GPL-2.0
/* Ending records, along with the importer's entries over them. */
#include "mirror/anchor.h"
#include "mirror/forget.h"
#include "mirror/zap.h"

/* Returns how many records there were in @chunk, and narrows it to their span. */
static unsigned long clear_records(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk)
{
	unsigned long *first = chunk->records, *end, *record, pages = 0;

	if (!first) {
		if (!chunk->huge)
			return 0;
		xpmem_chunk_set_huge(attachment, chunk, 0);
		return XPMEM_CHUNK_PAGES;
	}
	end = first + xpmem_chunk_pages(chunk);
	while (first < end && !end[-1])
		end--;
	while (first < end && !*first)
		first++;
	for (record = first; record < end; record++) {
		pages += *record & XPMEM_RECORD_PRESENT;
		*record = 0;
	}
	chunk->end = chunk->start + (end - chunk->records) * PAGE_SIZE;
	chunk->start += (first - chunk->records) * PAGE_SIZE;
	return pages;
}

/*
 * Ends the records and entries of [start, end), and returns what went. Needs the lock. A huge
 * record goes whole, even if it reaches beyond the range.
 */
struct xpmem_loss xpmem_forget(struct xpmem_attachment *attachment, unsigned long start,
			       unsigned long end)
{
	struct xpmem_loss loss = {};
	struct xpmem_chunk chunk;
	unsigned long loss_end = 0;

	lockdep_assert_held(&attachment->lock);
	if (!attachment->mapped_pages)
		return loss;
	start = max(start, attachment->recorded_start);
	end = min(end, attachment->recorded_end);
	if (xpmem_has_anchors(attachment)) {
		xpmem_zap(attachment, start, end, XPMEM_ZAP_UNLOCKED);
		xpmem_unanchor(attachment, start, end);
	}
	xpmem_for_each_chunk(&chunk, attachment, start, end) {
		struct xpmem_chunk span = chunk;
		unsigned long pages = clear_records(attachment, &span);

		if (!pages)
			continue;
		if (chunk.records)
			xpmem_chunk_thinned(attachment, &chunk);
		if (!loss.pages)
			loss.start = span.start;
		loss.pages += pages;
		loss_end = span.end;
	}
	if (loss.pages) {
		xpmem_zap(attachment, loss.start, loss_end, XPMEM_ZAP_UNLOCKED);
		xpmem_count_forgotten(attachment, loss.pages);
	}
	return loss;
}

/* As xpmem_forget(), for a range of the owner that overlaps the attachment. Takes the lock. */
struct xpmem_loss xpmem_forget_sources(struct xpmem_attachment *attachment, unsigned long start,
				       unsigned long last)
{
	struct xpmem_loss loss;

	start = xpmem_address_of(attachment, max(start, attachment->export.start));
	last = xpmem_address_of(attachment, min(last, attachment->export.last));
	mutex_lock(&attachment->lock);
	loss = xpmem_forget(attachment, start, last + 1);
	mutex_unlock(&attachment->lock);
	return loss;
}

/* Gives the chunk at @address, or one block of it, an array of records in place of any huge one. */
int xpmem_make_page_records(struct xpmem_attachment *attachment, unsigned long address,
			    bool one_block)
{
	struct xpmem_chunk chunk;
	unsigned long *records;

	if (xpmem_chunk_reserve(attachment, address))
		return -ENOMEM;
	records = xpmem_array_create(attachment, address, one_block);
	if (!records)
		return -ENOMEM;
	mutex_lock(&attachment->lock);
	xpmem_chunk_load(attachment, address, &chunk);
	if (chunk.huge)
		xpmem_forget(attachment, chunk.start, chunk.end);
	xpmem_chunk_expand(attachment, address, records, one_block);
	mutex_unlock(&attachment->lock);
	return 0;
}
