// SPDX-License-Identifier: GPL-2.0
/* How faults on a space are ordered against its invalidations. */
#include <linux/delay.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "core/note.h"
#include "core/units.h"
#include "mirror/claim.h"
#include "report/counters.h"

/* The longest that one invalidation waits for a starved fault. */
#define HOLD_OFF_TIME msecs_to_jiffies(20)

static bool overlaps(const struct xpmem_open_range *range, unsigned long start, unsigned long end)
{
	return range->start < end && range->last >= start;
}

static bool is_open(struct xpmem_space *space, unsigned long start, unsigned long end)
{
	struct xpmem_invalidations *state = &space->invalidations;
	unsigned int i;

	lockdep_assert_held(&space->lock);
	for (i = 0; i < state->open_count; i++)
		if (overlaps(&state->open[i], start, end))
			return true;
	return state->overflow_count && overlaps(&state->overflow, start, end);
}

static void free_open_ranges(struct xpmem_invalidations *state)
{
	if (state->open != state->first_open)
		kfree(state->open);
}

/* A span over several ranges would starve faults between them, so it is the last resort. */
static noinline bool grow_open_ranges(struct xpmem_invalidations *state)
{
	struct xpmem_open_range *grown;

	grown = kmalloc_array(2 * state->open_capacity, sizeof(*grown),
			      GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC | __GFP_ACCOUNT);
	if (!grown)
		return false;
	memcpy(grown, state->open, state->open_count * sizeof(*grown));
	free_open_ranges(state);
	state->open = grown;
	state->open_capacity *= 2;
	return true;
}

/*
 * Spoils what overlaps [start, last], and waits for each copy there to finish its block. Leases
 * that no copy has taken end wherever they are, so that each costs its owner one visit.
 */
void xpmem_spoil_claims(struct xpmem_invalidations *state, unsigned long start, unsigned long last)
{
	struct xpmem_lease *lease, *next;
	struct xpmem_claim *claim;

	list_for_each_entry(claim, &state->claims, link)
		if (claim->start <= last && claim->end > start)
			WRITE_ONCE(claim->stale, true);
	list_for_each_entry_safe(lease, next, &state->leases, link) {
		if ((lease->chunk > last || lease->chunk + XPMEM_CHUNK_SIZE <= start) &&
		    atomic_read(&lease->taken))
			continue;
		WRITE_ONCE(lease->ended, true);
		spin_lock(&lease->lock);
		spin_unlock(&lease->lock);
		list_del_init(&lease->link);
	}
}

static void open_range(struct xpmem_invalidations *state, const struct xpmem_open_range *range)
{
	if (likely(state->open_count < state->open_capacity) || grow_open_ranges(state)) {
		state->open[state->open_count++] = *range;
	} else if (!state->overflow_count++) {
		state->overflow = *range;
	} else {
		state->overflow.start = min(state->overflow.start, range->start);
		state->overflow.last = max(state->overflow.last, range->last);
	}
	xpmem_spoil_claims(state, range->start, range->last);
}

void xpmem_range_close(struct xpmem_invalidations *state, const struct mmu_notifier_range *key)
{
	unsigned int i;

	for (i = 0; i < state->open_count; i++) {
		if (state->open[i].key == key) {
			state->open[i] = state->open[--state->open_count];
			return;
		}
	}
	if (state->overflow_count)
		state->overflow_count--;
}

/* Fails while the range is being invalidated. For a fault it notes @vma, under the same lock. */
enum xpmem_outcome xpmem_claim_begin(struct xpmem_space *space, struct xpmem_claim *claim,
				     struct vm_area_struct *vma)
{
	unsigned long start = claim->start, end = claim->end;
	enum xpmem_outcome result = XPMEM_DONE;

	spin_lock(&space->lock);
	xpmem_note_vma(space, vma, start, end - 1);
	if (unlikely(is_vm_hugetlb_page(vma)) && vma->vm_flags & VM_MAYSHARE) {
		/* A VMA of any size may be left in a shared table. What is open was not widened. */
		space->invalidations.shares_tables = true;
		start &= PUD_MASK;
		end = start + PUD_SIZE;
	}
	if (unlikely(space->invalidations.reaped))
		result = XPMEM_REFUSED_OWNER_GONE;
	else if (is_open(space, start, end))
		result = XPMEM_AGAIN_INVALIDATED;
	else
		list_add(&claim->link, &space->invalidations.claims);
	spin_unlock(&space->lock);
	return result;
}

/* Moves @lease to @chunk. It has ended if that is open, or if tear_down() may have run. */
void xpmem_lease_begin(struct xpmem_space *space, struct xpmem_lease *lease, unsigned long chunk)
{
	spin_lock(&space->lock);
	lease->chunk = chunk;
	WRITE_ONCE(lease->ended, !atomic_read(&space->mm->mm_users) || space->invalidations.reaped ||
				 is_open(space, chunk, chunk + XPMEM_CHUNK_SIZE));
	if (!lease->ended && list_empty(&lease->link))
		list_add(&lease->link, &space->invalidations.leases);
	spin_unlock(&space->lock);
}

void xpmem_claim_end(struct xpmem_space *space, struct xpmem_claim *claim)
{
	spin_lock(&space->lock);
	list_del(&claim->link);
	spin_unlock(&space->lock);
}

/* Whether no invalidation of [start, end) is under way. A space that is gone hears of none. */
bool xpmem_range_is_quiet(struct xpmem_space *space, unsigned long start, unsigned long end)
{
	bool quiet;

	spin_lock(&space->lock);
	quiet = !is_open(space, start, end);
	spin_unlock(&space->lock);
	return quiet || xpmem_space_is_gone(space);
}

/* Bounded, because back-to-back invalidations leave gaps too short to wake up in. */
void xpmem_wait_for_invalidations(struct xpmem_space *space, unsigned long source)
{
	wait_event_killable_timeout(space->progress,
				    xpmem_range_is_quiet(space, source, source + PAGE_SIZE), 1);
}

static bool has_starved_fault(struct xpmem_invalidations *state)
{
	return state->starved && time_before(jiffies, state->hold_off_until);
}

/* One fault at a time; another starved one takes its turn afterwards. */
void xpmem_hold_off_begin(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_invalidations *state = &space->invalidations;

	spin_lock(&space->lock);
	if (state->starved == current || !has_starved_fault(state)) {
		WRITE_ONCE(state->starved, current);
		state->starved_source = source;
		state->hold_off_until = jiffies + HOLD_OFF_TIME;
	}
	spin_unlock(&space->lock);
}

void xpmem_hold_off_end(struct xpmem_space *space)
{
	if (likely(READ_ONCE(space->invalidations.starved) != current))
		return;
	spin_lock(&space->lock);
	if (space->invalidations.starved == current)
		WRITE_ONCE(space->invalidations.starved, NULL);
	spin_unlock(&space->lock);
}

static bool must_hold_off(struct xpmem_invalidations *state, const struct xpmem_open_range *range)
{
	return has_starved_fault(state) && state->starved != current &&
	       overlaps(range, state->starved_source, state->starved_source + PAGE_SIZE);
}

/* Polls, so that the access itself has time to happen after its fault has mapped the page. */
static noinline void hold_off(struct xpmem_space *space, const struct xpmem_open_range *range)
__must_hold(&space->lock)
{
	unsigned long deadline = jiffies + HOLD_OFF_TIME;

	xpmem_count(&space->process, XPMEM_IOC_COUNT_HOLD_OFFS, 1);
	do {
		spin_unlock(&space->lock);
		usleep_range(100, 200);
		spin_lock(&space->lock);
	} while (must_hold_off(&space->invalidations, range) && time_before(jiffies, deadline) &&
		 !fatal_signal_pending(current));
}

void xpmem_range_open(struct xpmem_space *space, const struct xpmem_open_range *range,
		      bool blockable)
{
	if (unlikely(must_hold_off(&space->invalidations, range)) && blockable)
		hold_off(space, range);
	open_range(&space->invalidations, range);
}

void xpmem_invalidations_destroy(struct xpmem_invalidations *state)
{
	free_open_ranges(state);
}
