// SPDX-License-Identifier: GPL-2.0
/*
 * A space's two subscriptions to its mm. A classic notifier brackets each invalidation. An
 * interval notifier, which the kernel calls first, does what a classic one cannot:
 *
 * - exit_mmap() waits for an SRCU grace period if it finds a classic notifier, and that
 *   lasts as long as any driver sleeps in a callback for any process. So the interval
 *   notifier tears the space down, and takes the classic one off the list in time.
 *
 * - When a classic notifier refuses the OOM reaper, many kernels leave the mm marked as
 *   being invalidated, and mmu_interval_notifier_remove() then hangs. So the interval
 *   notifier refuses first, for us and for any other driver that might.
 */
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/mmu_notifier.h>
#include <linux/rcupdate.h>
#include <linux/signal.h>

#include "compat/compat.h"
#include "core/object.h"
#include "core/space.h"
#include "core/trace.h"
#include "hooks/invalidate.h"
#include "hooks/notifier.h"
#include "mirror/claim.h"
#include "mirror/young.h"
#include "report/meter.h"
#include "survive/survive.h"

static xpmem_young_t clear_young(struct mmu_notifier *notifier, struct mm_struct *mm,
				 unsigned long start, unsigned long end)
{
	return xpmem_was_used(xpmem_space_of(notifier), start, end);
}

/*
 * The mm has lost its last user, and its page tables are still whole. Waits for no memory,
 * and for no lock that is held across a fault.
 */
static void tear_down(struct xpmem_space *space)
{
	trace_xpmem_exit(space);
	xpmem_space_disown(space);
	xpmem_process_identify(&space->process);

	/* A claim holds no use of the mm, and the unmapping that follows is not announced to us. */
	spin_lock(&space->lock);
	xpmem_spoil_claims(&space->invalidations, 0, ULONG_MAX);
	spin_unlock(&space->lock);

	xpmem_zap_imports(space, 0, ULONG_MAX);
	xpmem_keep(space);
	wake_up_all(&space->progress);

	xpmem_objects_retire_all(space);
	xpmem_meter_leave(&space->process);
	xpmem_space_unlist(space);
	xpmem_count(&space->process, XPMEM_IOC_LEVEL_PROCESSES, -1);

	/* Does not wait. Callbacks may still be running, and hold the space until they are done. */
	mmu_notifier_put(&space->classic_notifier);
	fput(space->file);
}

/* Only if the interval notifier's insertion was deferred for good; see below. */
static void late_exit(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	tear_down(xpmem_space_of(notifier));
}

static void free_classic(struct mmu_notifier *notifier)
{
	xpmem_space_put(xpmem_space_of(notifier));
}

/* The reaper's mmap lock keeps __mmu_notifier_register() out. A removal may be seen late. */
static bool has_other_classic_notifier(struct xpmem_space *space)
{
	struct hlist_node *ours = &space->classic_notifier.hlist;
	struct hlist_node *first = READ_ONCE(*space->first_notifier);

	return first == ours ? READ_ONCE(ours->next) : first;
}

static bool announce(struct mmu_interval_notifier *notifier,
		     const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct xpmem_space *space = container_of(notifier, struct xpmem_space, interval_notifier);

	mmu_interval_set_seq(notifier, sequence);
	if (unlikely(!mmu_notifier_range_blockable(range)))
		return space->first_notifier && !has_other_classic_notifier(space) &&
		       xpmem_allow_reaping(space, range);
	/* A space whose creation failed is in no table. */
	if (unlikely(xpmem_announces_exit(range)) && hash_hashed(&space->by_mm))
		tear_down(space);
	return true;
}

static const struct mmu_notifier_ops classic_ops = {
	.invalidate_range_start = xpmem_invalidate_start,
	.invalidate_range_end = xpmem_invalidate_end,
	.clear_flush_young = clear_young,
	.clear_young = clear_young,
	.release = late_exit,
	.free_notifier = free_classic,
};

static const struct mmu_interval_notifier_ops interval_ops = {
	.invalidate = announce,
};

/*
 * Registering the classic notifier excludes all invalidations of the mm, so we see each one
 * whole. That also completes the insertion, which the kernel defers during one, unless
 * another driver has left the mm marked as above.
 */
static int subscribe(struct xpmem_space *space)
{
	space->classic_notifier.ops = &classic_ops;
	return mmu_interval_notifier_insert_locked(&space->interval_notifier, space->mm, 0,
						   ULONG_MAX, &interval_ops) ?:
	       __mmu_notifier_register(&space->classic_notifier, space->mm);
}

/*
 * Needs the mmap lock for writing. Both subscriptions may run mm_take_all_locks(), which gives
 * up at any signal, and a profiler's timer could beat every restart. So signals wait. A tracer,
 * the freezer or task work can still interrupt it, with -EINTR.
 */
int xpmem_notifiers_register(struct xpmem_space *space)
{
	sigset_t all, before;
	int error;

	siginitsetinv(&all, sigmask(SIGKILL) | sigmask(SIGSTOP));
	sigprocmask(SIG_BLOCK, &all, &before);
	error = subscribe(space);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (error)
		return error;
	/* __mmu_notifier_register() has put ours at the head of the list, which is private. */
	space->first_notifier = space->classic_notifier.hlist.pprev;
	xpmem_space_get(space);
	return 0;
}

/* For a space that nothing refers to. May wait, unkillably, for an invalidation to end. */
void xpmem_notifiers_destroy(struct xpmem_space *space)
{
	if (space->interval_notifier.mm)
		mmu_interval_notifier_remove(&space->interval_notifier);
}

/* The last free callback may still be returning; SRCU runs it with bottom halves off. */
void xpmem_notifiers_exit(void)
{
	mmu_notifier_synchronize();
	synchronize_rcu();
}
