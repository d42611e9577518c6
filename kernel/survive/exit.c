// SPDX-License-Identifier: GPL-2.0
/* What each peer keeps of an owner that exits, within its keep_limit. */
#include "core/parameters.h"
#include "mirror/zap.h"
#include "survive/kept.h"

/* Half of the limit is set aside, in equal parts, for so many owners. */
#define EXPECTED_OWNERS 256

#define TURNS 5

/*
 * The likeliest mailboxes come first: short runs before long ones, and shared before private. A
 * lone private page had an attachment of its own, while a block may just be the start of a buffer.
 */
static int turn_of(const struct xpmem_run *run)
{
	unsigned int pages = run->end - run->first;
	bool shared = run->origin.flags & VM_MAYSHARE;

	if (pages > XPMEM_BLOCK_PAGES)
		return shared ? 3 : 4;
	return shared ? 0 : 1 + (pages > 1);
}

/* A hole has nothing to take. What lingers there is the likeliest mailbox, so it goes as shared. */
static void describe_mapped(struct xpmem_space *space, unsigned long source,
			    struct xpmem_note *origin)
{
	struct vm_area_struct *vma = find_vma(space->mm, source);

	if (vma && vma->vm_start <= source)
		xpmem_note_describe(origin, vma);
	else
		*origin = (struct xpmem_note){ .last = vma ? vma->vm_start - 1 : ULONG_MAX,
					       .flags = VM_MAYSHARE };
}

static void keep_run(struct xpmem_run *run, long limit)
{
	struct xpmem_peer *peer = run->touched->peer;
	struct xpmem_process *importer = &peer->importer->process;
	long level = xpmem_counter(importer, XPMEM_IOC_LEVEL_KEPT_PAGES);
	long part = max_t(long, limit / 2 / EXPECTED_OWNERS, XPMEM_BLOCK_PAGES);
	long room = max(limit / 2 - level, min(part - peer->kept_pages, limit - level));
	long pages = min_t(long, room, run->end - run->first), granted;

	/* Other owners may be exiting too, so the room is booked first. */
	if (pages > 0 && xpmem_count_within(importer, XPMEM_IOC_LEVEL_KEPT_PAGES, pages, limit)) {
		granted = xpmem_take(run, pages);
		peer->kept_pages += granted;
		xpmem_count(importer, XPMEM_IOC_LEVEL_KEPT_PAGES, granted - pages);
		if (pages == run->end - run->first)
			return;
	}
	WRITE_ONCE(run->touched->loss, XPMEM_IOC_REASON_KEEP_LIMIT);
}

/* A lingering page is the last that the owner had there only if nothing has replaced it. */
static void drop_mapped_over(struct xpmem_kept *kept)
{
	DECLARE_PAGE_BITS(replaced) = {};
	unsigned int bit;

	kept->peers = 0;
	for_each_set_bit(bit, kept->held, XPMEM_CHUNK_PAGES) {
		xpmem_kept_page(kept, bit)->peers = 0;
		if (!test_bit(bit, kept->servable) &&
		    vma_lookup(kept->space->mm, xpmem_source_at(kept->node.start, bit)))
			__set_bit(bit, replaced);
	}
	xpmem_kept_drop(kept, replaced);
}

/* Lingering pages stay in the table, but each peer has to earn them again like any it touched. */
static void end_lingering(struct xpmem_space *space)
{
	struct xpmem_touched *touched;
	struct xpmem_kept *kept, *next;

	xpmem_expire(space);	/* each xpmem_tend_soon() may have put the worker off */
	xpmem_for_each_kept(kept, next, space, 0, ULONG_MAX) {
		xpmem_kept_stop_lingering(kept);
		drop_mapped_over(kept);
	}
	xpmem_for_each_touched(touched, space, 0, ULONG_MAX) {
		bitmap_or(touched->pages, touched->pages, touched->kept, XPMEM_CHUNK_PAGES);
		bitmap_zero(touched->kept, XPMEM_CHUNK_PAGES);
	}
	space->survival->counts_for_peers = true;
}

static void keep_touched(struct xpmem_space *space, long limit)
{
	struct xpmem_touched *touched;
	struct xpmem_kept *kept, *next;
	struct xpmem_run run = {};
	int turn;

	for (turn = 0; turn < TURNS; turn++) {
		xpmem_for_each_touched(touched, space, 0, ULONG_MAX) {
			xpmem_run_begin(&run, touched, 0, ULONG_MAX);
			/* An attach or detach between turns may have changed a run's length. */
			while (xpmem_run_advance(&run, describe_mapped))
				if (turn_of(&run) == turn || turn == TURNS - 1)
					keep_run(&run, limit);
			/* An attachment may have closed while take_hugetlb() let go of the lock. */
			xpmem_release_uncovered(touched);
		}
	}
	xpmem_for_each_kept(kept, next, space, 0, ULONG_MAX) {
		bitmap_fill(kept->servable, XPMEM_CHUNK_PAGES);
		xpmem_kept_drop_unwanted(kept);
		cond_resched();
	}
}

/*
 * The exit: one step for each attachment, and one for each page that a peer keeps. Takes the mmap
 * lock and all after it, and waits for no memory. Afterwards the space is gone, and faults are
 * served from the table alone.
 */
void xpmem_keep(struct xpmem_space *space)
{
	long limit = READ_ONCE(xpmem_parameters.keep_limit) >> PAGE_SHIFT;
	struct xpmem_survival *survival = space->survival;
	struct xpmem_attachment *attachment;
	struct mem_cgroup *payer;

	space->oom_killed = xpmem_mm_is_oom_victim(space->mm);
	/* xpmem_serve() maps nothing while the owner is exiting. */
	xpmem_for_each_export(attachment, space, 0, ULONG_MAX)
		xpmem_zap_sources(attachment, 0, ULONG_MAX);

	/* No user is left to hold this for long, and exit_mmap() is about to take it anyway. */
	mmap_read_lock(space->mm);
	mutex_lock(&survival->lock);
	payer = xpmem_get_memcg(space->process.pid, survival->memcg);
	mem_cgroup_put(survival->memcg);
	survival->memcg = payer;

	payer = xpmem_charge_to(payer);
	end_lingering(space);
	/* A victim of the OOM killer was chosen for its memory, and keeps none. */
	keep_touched(space, space->oom_killed ? 0 : limit);
	xpmem_charge_to(payer);

	/* Pairs with xpmem_space_is_gone(). */
	smp_store_release(&space->gone, true);
	xpmem_tend_soon(survival);
	mutex_unlock(&survival->lock);
	mmap_read_unlock(space->mm);
	xpmem_notes_cut(space, 0, ULONG_MAX);
}
