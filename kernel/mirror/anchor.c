// SPDX-License-Identifier: GPL-2.0
/*
 * An anchor is a reference that a record owns, on a page that the owner could stop mapping
 * unannounced. Reclaim would then free it without a call to us. The page stays in its file,
 * and unmap_mapping_range() and munmap() announce a range whether or not it has entries.
 */
#include "mirror/anchor.h"

#define for_each_record(record, chunk) \
	for (record = (chunk)->records; \
	     record && record < (chunk)->records + xpmem_chunk_pages(chunk); record++)

/* Under a claim on [start, end), whose mmap lock keeps collapse_pte_mapped_thp() out. */
void xpmem_anchor(struct xpmem_attachment *attachment, unsigned long start, unsigned long end)
{
	struct xpmem_chunk chunk;
	unsigned long *record;

	xpmem_for_each_chunk(&chunk, attachment, start, end) {
		for_each_record(record, &chunk) {
			unsigned long address = chunk.start + (record - chunk.records) * PAGE_SIZE;

			if (!*record || *record & XPMEM_RECORD_ANCHORED ||
			    !xpmem_is_collapsible(xpmem_record_page(*record),
						  xpmem_source_of(attachment, address)))
				continue;
			get_page(xpmem_record_page(*record));
			*record |= XPMEM_RECORD_ANCHORED;
			attachment->anchored_pages++;
		}
	}
}

/* Under the lock: the importer has no entry in [start, end), and the records are about to end. */
void xpmem_unanchor(struct xpmem_attachment *attachment, unsigned long start, unsigned long end)
{
	struct xpmem_chunk chunk;
	unsigned long *record;

	xpmem_for_each_chunk(&chunk, attachment, start, end) {
		for_each_record(record, &chunk) {
			if (!(*record & XPMEM_RECORD_ANCHORED))
				continue;
			put_page(xpmem_record_page(*record));
			*record &= ~XPMEM_RECORD_ANCHORED;
			attachment->anchored_pages--;
		}
	}
}
