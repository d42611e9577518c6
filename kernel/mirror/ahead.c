// SPDX-License-Identifier: GPL-2.0
/*
 * Faulting the owner's pages in ahead of an importer that goes through them in order. Streams
 * are found by the source that would continue them, so threads and interleaved loops need
 * no state of their own.
 */
#include <linux/hash.h>
#include <linux/sizes.h>

#include "compat/page_table.h"
#include "mirror/ahead.h"

/* A shorter stream may be one small write that straddles pages. */
#define FEWEST_PAGES 4
#define MOST_PAGES (SZ_2M >> PAGE_SHIFT)
#define STREAM_LIFETIME HZ

/* Several importers may look at the same room at once. */
#define ROOM_PAGES (8 * MOST_PAGES)

static struct xpmem_stream *slot_for(struct xpmem_attachment *attachment, unsigned long source)
{
	unsigned long key = (source >> PAGE_SHIFT) ^ (unsigned long)attachment->owner;

	return &attachment->importer->streams[hash_long(key, XPMEM_STREAM_BITS)];
}

static void leave_stream(struct xpmem_attachment *attachment, struct xpmem_stream stream)
{
	stream.owner = attachment->owner;
	stream.extended = jiffies;
	spin_lock(&attachment->importer->lock);
	*slot_for(attachment, stream.next) = stream;
	spin_unlock(&attachment->importer->lock);
}

/* The stream that @source continues, or one without pages. */
static struct xpmem_stream take_stream(struct xpmem_attachment *attachment, unsigned long source)
{
	struct xpmem_stream *slot = slot_for(attachment, source), stream = {};

	spin_lock(&attachment->importer->lock);
	if (slot->owner == attachment->owner && slot->next == source) {
		if (time_before(jiffies, slot->extended + STREAM_LIFETIME))
			stream = *slot;
		slot->owner = NULL;
	}
	spin_unlock(&attachment->importer->lock);
	return stream;
}

/* The importer is about to fault at @source, and wants so many pages after it too. */
void xpmem_announce_stream(struct xpmem_attachment *attachment, unsigned long source,
			   unsigned long pages)
{
	leave_stream(attachment, (struct xpmem_stream){
		.next = source,
		.pages = min_t(unsigned long, pages, MOST_PAGES),
		.announced = true,
	});
}

/* No fault flag keeps the OOM killer out. @zone is one that the source's policy allows. */
static bool has_room(struct mm_struct *mm, struct zone *zone)
{
	return zone_page_state(zone, NR_FREE_PAGES) + zone_page_state(zone, NR_ZONE_INACTIVE_FILE) >
	       high_wmark_pages(zone) + ROOM_PAGES && xpmem_cgroup_has_room(mm, ROOM_PAGES);
}

/* How many pages lie beyond @source in its VMA, its attachment and its page table. */
static unsigned long pages_beyond(struct xpmem_attachment *attachment, struct vm_area_struct *vma,
				  unsigned long source, bool backward)
{
	unsigned long start = max3(vma->vm_start, attachment->export.start, source & PMD_MASK);
	unsigned long last = min3(vma->vm_end - 1, attachment->export.last, source | ~PMD_MASK);

	return (backward ? source - start : last - source) >> PAGE_SHIFT;
}

/* With these flags handle_mm_fault() keeps the mmap lock, and does not wait for swap. */
static unsigned long fault_pages(struct vm_area_struct *vma, unsigned long source, long step,
				 unsigned long pages, bool write)
{
	unsigned int flags = FAULT_FLAG_REMOTE | FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT |
			     (write ? FAULT_FLAG_WRITE : 0);
	unsigned long done;

	for (done = 0; done < pages; done++) {
		source += step;
		if (handle_mm_fault(vma, source, flags, NULL) & (VM_FAULT_ERROR | VM_FAULT_RETRY))
			break;
	}
	return done;
}

/*
 * The page at @source has just been faulted in from @zone, under the mmap lock that is still
 * held. Only anonymous memory is faulted ahead: in a file even a read creates a page, which
 * may take the last of a file system's space.
 */
void xpmem_fault_ahead(struct xpmem_attachment *attachment, unsigned long source, bool write,
		       struct zone *zone)
{
	struct vm_area_struct *vma = vma_lookup(attachment->owner->mm, source);
	unsigned long pages = 0;
	struct xpmem_stream stream;
	long step;

	if (!vma_is_anonymous(vma) || userfaultfd_armed(vma))
		return;
	stream = take_stream(attachment, source);
	step = stream.backward ? -PAGE_SIZE : PAGE_SIZE;
	if (stream.announced || stream.pages >= FEWEST_PAGES)
		pages = min_t(unsigned long, stream.pages,
			      pages_beyond(attachment, vma, source, stream.backward));
	/* One fault has brought all of a huge page. */
	if (pages && !xpmem_walk(vma->vm_mm, source).huge && has_room(vma->vm_mm, zone))
		pages = fault_pages(vma, source, step, pages, write);
	else
		pages = 0;
	if (stream.announced)
		return;
	if (!stream.pages)
		leave_stream(attachment, (struct xpmem_stream){
			.next = source - PAGE_SIZE,
			.pages = 1,
			.backward = true,
		});
	stream.next = source + (pages + 1) * step;
	stream.pages = min_t(unsigned long, stream.pages + pages + 1, MOST_PAGES);
	leave_stream(attachment, stream);
}
