// SPDX-License-Identifier: GPL-2.0
/*
 * Faulting the owner's pages in ahead of an importer that goes through them in order. Streams
 * are found by the source that would continue them, so threads and interleaved loops need
 * no state of their own.
 */
#include <linux/hash.h>
#include <linux/mempolicy.h>
#include <linux/quotaops.h>
#include <linux/shmem_fs.h>
#include <linux/sizes.h>
#include <linux/statfs.h>

#include "compat/page_table.h"
#include "core/note.h"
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

/*
 * The importer is about to fault at @source, and wants so many pages after it too. Takes its lock.
 */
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

/* For shmem. Unlike do_swap_page(), shmem_swapin_folio() waits whatever the fault's flags. */
static bool file_has_room(struct file *file)
{
	struct inode *inode = file->f_mapping->host;
	struct kstatfs space;

	return !READ_ONCE(SHMEM_I(inode)->swapped) && !sb_any_quota_loaded(inode->i_sb) &&
	       !vfs_statfs(&file->f_path, &space) &&
	       (!space.f_blocks || space.f_bavail > ROOM_PAGES);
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
static bool fault_page(struct vm_area_struct *vma, unsigned long source, bool write)
{
	unsigned int flags = FAULT_FLAG_REMOTE | FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT |
			     (write ? FAULT_FLAG_WRITE : 0);

	return !(handle_mm_fault(vma, source, flags, NULL) & (VM_FAULT_ERROR | VM_FAULT_RETRY));
}

static bool wants_more(const struct xpmem_stream *stream)
{
	return stream->announced || stream->pages >= FEWEST_PAGES;
}

/* @pages more of @stream have been faulted in, up to @source. A new one may go either way. */
static void extend_stream(struct xpmem_attachment *attachment, struct xpmem_stream stream,
			  unsigned long source, unsigned long pages)
{
	if (!stream.pages)
		leave_stream(attachment, (struct xpmem_stream){
			.next = source - PAGE_SIZE,
			.pages = 1,
			.backward = true,
		});
	stream.next = stream.backward ? source - PAGE_SIZE : source + PAGE_SIZE;
	stream.pages = min_t(unsigned long, stream.pages + pages, MOST_PAGES);
	leave_stream(attachment, stream);
}

/*
 * The page at @source has just been faulted in from @zone, and the mmap lock is held. Of files
 * only shmem is faulted ahead, and only for a writer, because there even a read creates a page.
 */
void xpmem_fault_ahead(struct xpmem_attachment *attachment, unsigned long source, bool write,
		       struct zone *zone)
{
	struct vm_area_struct *vma = vma_lookup(attachment->owner->mm, source);
	unsigned long pages = 0, done;
	struct xpmem_stream stream;
	long step;

	if (!vma || !xpmem_is_plain_memory(vma) || userfaultfd_armed(vma) ||
	    !(write ? vma->vm_flags & VM_WRITE : vma_is_anonymous(vma)))
		return;
	stream = take_stream(attachment, source);
	step = stream.backward ? -PAGE_SIZE : PAGE_SIZE;
	/* One fault has brought all of a huge page. */
	if (wants_more(&stream) && !xpmem_walk(vma->vm_mm, source).huge &&
	    has_room(vma->vm_mm, zone) && (vma_is_anonymous(vma) || file_has_room(vma->vm_file)))
		pages = min_t(unsigned long, stream.pages,
			      pages_beyond(attachment, vma, source, stream.backward));
	for (done = 0; done < pages && fault_page(vma, source + step, write); done++)
		source += step;
	if (!stream.announced)
		extend_stream(attachment, stream, source, done + 1);
}

/*
 * Fills the empty entry at @source, unless the importer should drop its lock for that. So it
 * waits only as a fault on its own memory would: do_anonymous_page() announces nothing, needs no
 * sleeping lock once the VMA has an anon_vma, and meets no limit or policy of the owner's.
 */
bool xpmem_fault_at_once(struct xpmem_attachment *attachment, struct vm_area_struct *vma,
			 unsigned long source, bool write)
{
	struct xpmem_stream stream;

	if (!vma_is_anonymous(vma) || !vma->anon_vma || userfaultfd_armed(vma) || vma_policy(vma) ||
	    !xpmem_cgroup_has_room(vma->vm_mm, ROOM_PAGES))
		return false;
	stream = take_stream(attachment, source);
	if (!wants_more(&stream) && fault_page(vma, source, write)) {
		extend_stream(attachment, stream, source, 1);
		return true;
	}
	if (stream.owner)
		leave_stream(attachment, stream);
	return false;
}
