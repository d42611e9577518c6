// SPDX-License-Identifier: GPL-2.0
/*
 * Storage of records. Only the chunks that were touched have a slot in the attachment's xarray.
 * It is a value that is one huge record, or an array of page records: for the whole chunk or,
 * until a second block is touched, for one block.
 */
#include <linux/slab.h>

#include "core/record.h"
#include "report/counters.h"

static unsigned long slot_of(struct xpmem_attachment *attachment, unsigned long address)
{
	return (address >> XPMEM_CHUNK_SHIFT) -
	       (xpmem_attachment_start(attachment) >> XPMEM_CHUNK_SHIFT);
}

/* Makes the slot for a record at @address. Allocates, so the lock is not held. */
int xpmem_chunk_reserve(struct xpmem_attachment *attachment, unsigned long address)
{
	unsigned long slot = slot_of(attachment, address);

	if (!xpmem_attachment_is_small(attachment) &&
	    xa_insert(&attachment->chunks, slot, xa_mk_value(0), GFP_KERNEL_ACCOUNT) == -ENOMEM)
		return -ENOMEM;
	return 0;
}

/* @chunk has the bounds of a whole chunk, which one block's array narrows. */
static void view_entry(struct xpmem_chunk *chunk, void *entry)
{
	chunk->records = xpmem_array_of(entry);
	chunk->huge = xa_is_value(entry) ? xa_to_value(entry) : 0;
	chunk->is_block = chunk->records && (unsigned long)entry & XPMEM_ONE_BLOCK;
	if (chunk->is_block) {
		chunk->start = max(chunk->start, chunk->records[XPMEM_BLOCK_PAGES]);
		chunk->end = min(chunk->end, chunk->records[XPMEM_BLOCK_PAGES] + XPMEM_BLOCK_SIZE);
	}
}

static void *load_entry(struct xpmem_attachment *attachment, unsigned long slot)
{
	if (!attachment->cached_entry || attachment->cached_slot != slot) {
		attachment->cached_entry = xa_load(&attachment->chunks, slot);
		attachment->cached_slot = slot;
	}
	return attachment->cached_entry;
}

/* The view may be of another block than that of @address; see xpmem_chunk_record(). */
void xpmem_chunk_load(struct xpmem_attachment *attachment, unsigned long address,
		      struct xpmem_chunk *chunk)
{
	void *entry;

	lockdep_assert_held(&attachment->lock);
	xpmem_chunk_bound(attachment, address, chunk);
	if (xpmem_attachment_is_small(attachment))
		entry = attachment->small_records +
			((chunk->start - xpmem_attachment_start(attachment)) >> PAGE_SHIFT);
	else
		entry = load_entry(attachment, slot_of(attachment, address));
	view_entry(chunk, entry);
}

/* Views the first chunk of [start, end) that may have records, or returns false. Needs the lock. */
bool xpmem_chunk_find(struct xpmem_attachment *attachment, unsigned long start, unsigned long end,
		      struct xpmem_chunk *chunk)
{
	unsigned long slot = slot_of(attachment, start);
	void *entry;

	lockdep_assert_held(&attachment->lock);
	if (start >= end)
		return false;
	if (xpmem_attachment_is_small(attachment)) {
		xpmem_chunk_load(attachment, start, chunk);
	} else {
		cond_resched();
		for (;; slot++) {
			entry = xa_find(&attachment->chunks, &slot, slot_of(attachment, end - 1),
					XA_PRESENT);
			if (!entry)
				return false;
			xpmem_chunk_bound(attachment, xpmem_attachment_start(attachment) +
					  (slot << XPMEM_CHUNK_SHIFT), chunk);
			view_entry(chunk, entry);
			if (chunk->end > start && chunk->start < end)
				break;
		}
	}
	if (chunk->records) {
		start = max(start, chunk->start);
		chunk->records += xpmem_chunk_index(chunk, start);
		chunk->start = start;
		chunk->end = min(end, chunk->end);
	}
	return true;
}

/* Needs memory only if the slot was not reserved. Returns false if there was none at hand. */
static bool replace_entry(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk,
			  void *entry)
{
	unsigned long slot = slot_of(attachment, chunk->start);

	lockdep_assert_held(&attachment->lock);
	if (xa_is_err(xa_store(&attachment->chunks, slot, entry, GFP_NOWAIT | __GFP_NOWARN)))
		return false;
	attachment->cached_entry = entry;
	attachment->cached_slot = slot;
	view_entry(chunk, entry);
	return true;
}

/* Stores or, given 0, ends a huge record. Needs the lock. Returns false if there was no slot. */
bool xpmem_chunk_set_huge(struct xpmem_attachment *attachment, struct xpmem_chunk *chunk,
			  unsigned long record)
{
	return replace_entry(attachment, chunk, xa_mk_value(record));
}

/* Returns a zeroed array for xpmem_chunk_expand(). Allocates, so the lock is not held. */
unsigned long *xpmem_array_create(struct xpmem_attachment *attachment, unsigned long address,
				  bool one_block)
{
	struct xpmem_chunk chunk;

	xpmem_chunk_bound(attachment, address, &chunk);
	return kcalloc(one_block ? XPMEM_BLOCK_PAGES + 1 : xpmem_chunk_pages(&chunk),
		       sizeof(unsigned long), GFP_KERNEL_ACCOUNT);
}

/*
 * Puts @records into the reserved slot of @address, which has no huge record. Frees them instead if
 * an array of that size or larger is there by now. Needs the lock.
 */
void xpmem_chunk_expand(struct xpmem_attachment *attachment, unsigned long address,
			unsigned long *records, bool one_block)
{
	struct xpmem_chunk old, chunk;

	xpmem_chunk_load(attachment, address, &old);
	WARN_ON_ONCE(old.huge);
	if (old.records && (one_block || !old.is_block)) {
		kfree(records);
		return;
	}
	xpmem_chunk_bound(attachment, address, &chunk);
	if (one_block)
		records[XPMEM_BLOCK_PAGES] = ALIGN_DOWN(address, XPMEM_BLOCK_SIZE);
	if (old.records)
		memcpy(records + xpmem_chunk_index(&chunk, old.start), old.records,
		       xpmem_chunk_pages(&old) * sizeof(*records));
	replace_entry(attachment, &chunk, (void *)records + (one_block ? XPMEM_ONE_BLOCK : 0));
	kfree(old.records);
}

/*
 * @chunk has lost records. The one before it gives its array back if that is empty. The latest does
 * not, because an allocator is about to use the same addresses again. Needs the lock.
 */
void xpmem_chunk_thinned(struct xpmem_attachment *attachment, const struct xpmem_chunk *chunk)
{
	unsigned long before = attachment->thinned, *records;
	struct xpmem_chunk earlier;

	attachment->thinned = chunk->start;
	if (!before || slot_of(attachment, before) == slot_of(attachment, chunk->start) ||
	    xpmem_attachment_is_small(attachment))
		return;
	xpmem_chunk_load(attachment, before, &earlier);
	records = earlier.records;
	if (records && !memchr_inv(records, 0, xpmem_chunk_pages(&earlier) * sizeof(*records)) &&
	    replace_entry(attachment, &earlier, xa_mk_value(0)))
		kfree(records);
}

/* A hint from xpmem_count_recorded(), to spare a first touch the lock. xpmem_map() looks again. */
bool xpmem_may_have_record(struct xpmem_attachment *attachment, unsigned long address)
{
	return READ_ONCE(attachment->mapped_pages) &&
	       address >= READ_ONCE(attachment->recorded_start) &&
	       address < READ_ONCE(attachment->recorded_end);
}

static void count_mapped(struct xpmem_attachment *attachment, long pages)
{
	lockdep_assert_held(&attachment->lock);
	WRITE_ONCE(attachment->mapped_pages, attachment->mapped_pages + pages);
	xpmem_count(&attachment->importer->process, XPMEM_IOC_LEVEL_MAPPED_PAGES, pages);
}

/* @chunk has so many new records. Needs the lock. */
void xpmem_count_recorded(struct xpmem_attachment *attachment, const struct xpmem_chunk *chunk,
			  unsigned long pages)
{
	if (!attachment->mapped_pages || chunk->start < attachment->recorded_start)
		WRITE_ONCE(attachment->recorded_start, chunk->start);
	if (!attachment->mapped_pages || chunk->end > attachment->recorded_end)
		WRITE_ONCE(attachment->recorded_end, chunk->end);
	count_mapped(attachment, pages);
	this_cpu_add(xpmem_node_counters.pages_ever_mapped, pages);
}

/* So many records have ended. Needs the lock. */
void xpmem_count_forgotten(struct xpmem_attachment *attachment, unsigned long pages)
{
	WARN_ON_ONCE(pages > attachment->mapped_pages);
	count_mapped(attachment, -pages);
}
