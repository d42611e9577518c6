// SPDX-License-Identifier: GPL-2.0
/* What an invalidation of a space does to its exports, its imports and its kept pages. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat/page_table.h"
#include "core/note.h"
#include "core/trace.h"
#include "hooks/invalidate.h"
#include "mirror/claim.h"
#include "mirror/zap.h"
#include "survive/survive.h"

/* Four times the default of numa_balancing_scan_size_mb. */
#define LONGEST_SCAN SZ_1G

static void invalidate_exports(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct xpmem_attachment *attachment;

	xpmem_for_each_export(attachment, space, start, last) {
		struct xpmem_loss loss = xpmem_zap_sources(attachment, start, last);

		if (loss.pages) {
			xpmem_count(&space->process, XPMEM_IOC_COUNT_INVALIDATIONS, 1);
			trace_xpmem_invalidate(attachment, loss.start, loss.pages);
		}
	}
}

/* The space is about to change its VMAs in the range. Takes each attachment's lock in turn. */
void xpmem_zap_imports(struct xpmem_space *space, unsigned long start, unsigned long last)
{
	struct xpmem_attachment *attachment;

	while (start <= last && (attachment = xpmem_import_get_first(space, start, last))) {
		xpmem_zap_for_change(attachment);
		start = xpmem_attachment_end(attachment);
		xpmem_attachment_put(attachment);
		cond_resched();
	}
}

static bool tree_overlaps(struct rb_root_cached *tree, const struct xpmem_open_range *range)
{
	return !RB_EMPTY_ROOT(&tree->rb_root) &&
	       interval_tree_iter_first(tree, range->start, range->last);
}

/*
 * An attachment is never a source, so a change within one concerns no importer. Our own zaps are
 * such changes, and with mutual attachments they would come back for a lock that they hold.
 */
static bool lies_in_import(struct xpmem_space *space, const struct xpmem_open_range *range)
{
	struct interval_tree_node *import;

	import = interval_tree_iter_first(&space->imports, range->start, range->start);
	return import && import->last >= range->last;
}

static struct xpmem_open_range range_of(const struct mmu_notifier_range *announced)
{
	return (struct xpmem_open_range){
		.key = announced,
		.start = announced->start & PAGE_MASK,
		.last = (announced->end - 1) | ~PAGE_MASK,
	};
}

/* Does for the OOM reaper the waiting that it may not do. */
static void clear_for_reaper(struct work_struct *work)
{
	struct xpmem_space *space = container_of(work, struct xpmem_space, invalidations.clearing);

	invalidate_exports(space, 0, ULONG_MAX);
	spin_lock(&space->lock);
	space->invalidations.cleared = true;
	spin_unlock(&space->lock);
	xpmem_space_put(space);
}

/*
 * From a reaper's first call, nothing resolves any more. It gets attached ranges only when
 * they are cleared, at one of its later tries: an importer whose fault is being charged to
 * an OOM victim keeps that mm alive, so there may be no exit to free them. After
 * process_mrelease() the exit comes, and keeps the mailboxes.
 */
bool xpmem_allow_reaping(struct xpmem_space *space, const struct mmu_notifier_range *announced)
{
	const struct xpmem_open_range range = range_of(announced);
	struct xpmem_invalidations *state = &space->invalidations;
	bool allowed;

	spin_lock(&space->lock);
	WRITE_ONCE(state->reaped, true);
	xpmem_spoil_claims(state, 0, ULONG_MAX);
	allowed = state->cleared || !tree_overlaps(&space->exports, &range);
	/* An export holds the space, and cannot let go of it while we have the lock. */
	if (!allowed && xpmem_mm_is_oom_victim(space->mm)) {
		xpmem_space_get(space);
		if (!queue_work(xpmem_reclaim_workqueue, &state->clearing))
			xpmem_space_put(space);
	}
	spin_unlock(&space->lock);
	return allowed;
}

/*
 * change_prot_numa() makes entries PROT_NONE only to see who uses them, and if it then moves a
 * page, that is announced again. So plain memory that stays readable and writable loses nothing,
 * but for huge entries: before 5.14, migrate_misplaced_transhuge_page() relies on this notice.
 */
static void invalidate_protected(struct xpmem_space *space, struct vm_area_struct *vma,
				 const struct xpmem_open_range *range)
{
	unsigned long start;

	if (~vma->vm_flags & (VM_READ | VM_WRITE) || !xpmem_is_plain_memory(vma) ||
	    userfaultfd_armed(vma) || !range_in_vma(vma, range->start, range->last) ||
	    range->last - range->start >= LONGEST_SCAN) {
		invalidate_exports(space, range->start, range->last);
		return;
	}
	for (start = range->start; start <= range->last; start = (start | ~PMD_MASK) + 1)
		if (xpmem_walk(space->mm, start).huge)
			invalidate_exports(space, start, min(start | ~PMD_MASK, range->last));
}

static void renew_note(struct xpmem_space *space, struct vm_area_struct *vma,
		       const struct xpmem_open_range *range)
{
	spin_lock(&space->lock);
	xpmem_note_vma(space, vma, range->start, min(range->last, vma->vm_end - 1));
	spin_unlock(&space->lock);
}

/*
 * Opens the range, and returns once no importer can use a page that is about to change. Takes locks
 * 5 to 7 of design.md. Returns -EAGAIN where it would have to wait and may not.
 */
int xpmem_invalidate_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *announced)
{
	struct xpmem_space *space = xpmem_space_of(notifier);
	const struct xpmem_open_range range = range_of(announced);
	struct xpmem_invalidations *state = &space->invalidations;
	bool blockable = mmu_notifier_range_blockable(announced);
	bool protect = announced->event == MMU_NOTIFY_PROTECTION_VMA;
	bool unmap = announced->event == MMU_NOTIFY_UNMAP;
	struct xpmem_open_range reach;
	bool exported, imported, noted, touched;
	struct vm_area_struct *vma;

	spin_lock(&space->lock);
	reach = xpmem_range_reach(state, range);
	xpmem_range_open(space, &reach, blockable);
	/* map_locked() reads no table of a chunk that is not in the tree of touched pages. */
	exported = tree_overlaps(&space->touched, &reach) && tree_overlaps(&space->exports, &reach) &&
		   (unmap || !lies_in_import(space, &range));
	imported = (unmap || protect) && !RB_EMPTY_ROOT(&space->imports.rb_root);
	noted = (unmap || protect) && tree_overlaps(&space->notes, &range);
	touched = unmap && tree_overlaps(&space->touched, &range);
	spin_unlock(&space->lock);

	/* xpmem_allow_reaping() has set @reaped, unless the interval notifier got no place. */
	if (!blockable)
		return exported && !READ_ONCE(state->reaped) ? -EAGAIN : 0;
	if (announced->start >= announced->end)
		return 0;

	/* Every caller of change_protection() holds the mmap lock, and has set the VMA's flags. */
	vma = protect && (exported || noted) ? vma_lookup(space->mm, range.start) : NULL;
	if (exported && vma)
		invalidate_protected(space, vma, &reach);
	else if (exported)
		invalidate_exports(space, reach.start, reach.last);
	if (noted && vma)
		renew_note(space, vma, &range);
	if (unmap && (noted || touched))
		xpmem_linger(space, range.start, range.last);
	if (imported)
		xpmem_zap_imports(space, range.start, range.last);
	return 0;
}

/* Closes the range, and wakes the faults that wait for it. Takes the space's lock. */
void xpmem_invalidate_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct xpmem_space *space = xpmem_space_of(notifier);

	spin_lock(&space->lock);
	xpmem_range_close(&space->invalidations, range);
	spin_unlock(&space->lock);
	/* No barrier: xpmem_wait_for_invalidations() queues itself before it takes the lock. */
	if (waitqueue_active(&space->progress))
		wake_up_all(&space->progress);
}

/* For a new space, which frees @open. Returns 0 or -ENOMEM. */
int xpmem_invalidations_init(struct xpmem_invalidations *state)
{
	INIT_LIST_HEAD(&state->claims);
	INIT_WORK(&state->clearing, clear_for_reaper);
	state->open_capacity = 8;
	state->open = kmalloc_array(state->open_capacity, sizeof(*state->open), GFP_KERNEL_ACCOUNT);
	return state->open ? 0 : -ENOMEM;
}
