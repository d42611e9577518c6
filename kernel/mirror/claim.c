// SPDX-License-Identifier: GPL-2.0
/*
 * How faults and checked copies are ordered against the invalidations of a space. Whatever changes
 * or frees the owner's tables is announced first, so a claim that is not stale keeps them in place:
 *
 *	fault or copy				invalidation
 *	claim the range; fail if it is open	open the range; mark claims there stale
 *	lock the attachment, or the claim	take and drop the claim's lock
 *	give up if stale			lock the attachment, and zap
 *	read entries; map, or copy		unlock
 *	unlock					the kernel changes its entries; close the range
 *
 * A peer's claim outlasts its use, so one that comes back to the chunk writes no shared cache line.
 */
#include <linux/slab.h>

#include "compat/page_table.h"
#include "core/note.h"
#include "mirror/claim.h"
#include "report/counters.h"

/* The longest that one invalidation waits for a starved fault. */
#define HOLD_OFF_TIME msecs_to_jiffies(20)

/* A VMA of at most this many pages is mapped whole: that is cheaper than a second fault. */
#define SMALL_SOURCE_PAGES (4 * XPMEM_BLOCK_PAGES)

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
	return state->unlisted_count;
}

/* An unlisted range stops every fault on the space, so it is the last resort. */
static noinline bool grow_open_ranges(struct xpmem_invalidations *state)
{
	struct xpmem_open_range *grown;

	grown = krealloc(state->open, 2 * state->open_capacity * sizeof(*grown),
			 GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC | __GFP_ACCOUNT);
	if (!grown)
		return false;
	state->open = grown;
	state->open_capacity *= 2;
	return true;
}

/*
 * Spoils what overlaps [start, last], and waits for each copy there to finish its block. Idle
 * claims go wherever they lie, so that no later invalidation visits them. Needs the space's lock.
 */
void xpmem_spoil_claims(struct xpmem_invalidations *state, unsigned long start, unsigned long last)
{
	struct xpmem_claim *claim, *next;

	list_for_each_entry(claim, &state->claims, link)
		if ((claim->start <= last && claim->end > start) || !atomic_read(&claim->taken))
			WRITE_ONCE(claim->stale, true);
	/* None of them begins another block now, so these waits do not add up. */
	list_for_each_entry_safe(claim, next, &state->claims, link) {
		if (!claim->stale)
			continue;
		spin_lock(&claim->lock);
		spin_unlock(&claim->lock);
		list_del_init(&claim->link);
	}
}

/* Ends what xpmem_range_open() began for @key. Needs the space's lock. */
void xpmem_range_close(struct xpmem_invalidations *state, const struct mmu_notifier_range *key)
{
	unsigned int i;

	for (i = 0; i < state->open_count; i++) {
		if (state->open[i].key == key) {
			state->open[i] = state->open[--state->open_count];
			return;
		}
	}
	if (state->unlisted_count)
		state->unlisted_count--;
}

/* Whether we hear of every change to what @vma maps, even without its mmap lock. */
static bool announces_all(struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_READ && xpmem_is_plain_memory(vma) &&
	       (!XPMEM_COLLAPSE_IS_SILENT || vma_is_anonymous(vma));
}

static enum xpmem_outcome stake(struct xpmem_space *space, struct xpmem_claim *claim,
				struct vm_area_struct *vma, unsigned long source,
				unsigned long size, bool for_fault)
{
	unsigned long start = max(ALIGN_DOWN(source, size), vma->vm_start);
	unsigned long end = min(ALIGN_DOWN(source, size) + size, vma->vm_end);
	struct xpmem_walk walk = {};

	claim->start = start;
	claim->end = end;
	claim->pmd = NULL;
	if (unlikely(is_vm_hugetlb_page(vma)) && vma->vm_flags & VM_MAYSHARE) {
		/* Even a small VMA may share a table, and open ranges were not widened to it. */
		space->invalidations.shares_tables = true;
		start &= PUD_MASK;
		end = start + PUD_SIZE;
	}
	if (unlikely(space->invalidations.reaped))
		return XPMEM_REFUSED_OWNER_GONE;
	if (is_open(space, start, end))
		return XPMEM_AGAIN_INVALIDATED;

	WRITE_ONCE(claim->stale, false);
	if (list_empty(&claim->link))
		list_add(&claim->link, &space->invalidations.claims);
	if (for_fault)
		xpmem_note_vma(space, vma, claim->start, claim->end - 1);
	claim->is_noted = for_fault;
	claim->is_plain_memory = xpmem_is_plain_memory(vma);
	claim->is_anonymous = vma_is_anonymous(vma);
	claim->is_small = vma_pages(vma) <= SMALL_SOURCE_PAGES;
	claim->device_floor = xpmem_device_floor();
	if (announces_all(vma))
		walk = xpmem_walk(space->mm, source);
	/* change_protection() announces nothing where there is no table. */
	if (walk.pte || walk.huge_pfn)
		claim->pmd = walk.pmd;
	return XPMEM_DONE;
}

/*
 * For a fault, moves a taken claim to the part of @vma in the aligned @size around @source.
 * Needs a use of the mm and its mmap lock. Fails while that part is being invalidated.
 */
enum xpmem_outcome xpmem_claim_stake(struct xpmem_space *space, struct xpmem_claim *claim,
				     struct vm_area_struct *vma, unsigned long source,
				     unsigned long size)
{
	enum xpmem_outcome result;

	spin_lock(&space->lock);
	result = stake(space, claim, vma, source, size, true);
	spin_unlock(&space->lock);
	return result;
}

/*
 * Moves a taken claim to serve @source, and returns whether it does. Tries the mmap lock under the
 * space's. That needs no use of the mm: tear_down() takes the latter before any VMA or table goes.
 */
bool xpmem_claim_try(struct xpmem_space *space, struct xpmem_claim *claim, unsigned long source,
		     bool for_fault)
{
	struct mm_struct *mm = space->mm;
	struct vm_area_struct *vma;
	bool staked = false;

	spin_lock(&space->lock);
	if (atomic_read(&mm->mm_users) && mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, source);
		staked = vma && announces_all(vma) &&
			 !stake(space, claim, vma, source, XPMEM_CHUNK_SIZE, for_fault);
		mmap_read_unlock(mm);
	}
	spin_unlock(&space->lock);
	return staked && claim->pmd;
}

/* Ends a taken claim, so that no invalidation pays for its long wait. Takes the space's lock. */
void xpmem_claim_end(struct xpmem_space *space, struct xpmem_claim *claim)
{
	spin_lock(&space->lock);
	WRITE_ONCE(claim->stale, true);
	list_del_init(&claim->link);
	spin_unlock(&space->lock);
}

/*
 * Whether no invalidation of [start, end) is under way. A space that is gone hears of none. Takes
 * the space's lock.
 */
bool xpmem_range_is_quiet(struct xpmem_space *space, unsigned long start, unsigned long end)
{
	bool quiet;

	spin_lock(&space->lock);
	quiet = !is_open(space, start, end);
	spin_unlock(&space->lock);
	return quiet || xpmem_space_is_gone(space);
}

/*
 * Waits killably, with no lock, until @source is quiet. A jiffy at most, because back-to-back
 * invalidations leave gaps too short to wake up in.
 */
void xpmem_wait_for_invalidations(struct xpmem_space *space, unsigned long source)
{
	wait_event_killable_timeout(space->progress,
				    xpmem_range_is_quiet(space, source, source + PAGE_SIZE), 1);
}

static bool has_starved_fault(struct xpmem_invalidations *state)
{
	return state->starved && time_before(jiffies, state->hold_off_until);
}

/*
 * Makes invalidations of @source wait for a while, in which the caller's fault and then its access
 * can happen. Takes the space's lock. Another starved fault takes its turn afterwards.
 */
void xpmem_hold_off(struct xpmem_space *space, unsigned long source)
{
	struct xpmem_invalidations *state = &space->invalidations;

	spin_lock(&space->lock);
	if (state->starved == current || !has_starved_fault(state)) {
		state->starved = current;
		state->starved_source = source;
		state->hold_off_until = jiffies + HOLD_OFF_TIME;
	}
	spin_unlock(&space->lock);
}

static bool must_hold_off(struct xpmem_invalidations *state, const struct xpmem_open_range *range)
{
	return has_starved_fault(state) && state->starved != current &&
	       overlaps(range, state->starved_source, state->starved_source + PAGE_SIZE);
}

static noinline void await_starved_fault(struct xpmem_space *space)
__must_hold(&space->lock)
{
	long left = space->invalidations.hold_off_until - jiffies;

	xpmem_count(&space->process, XPMEM_IOC_COUNT_HOLD_OFFS, 1);
	spin_unlock(&space->lock);
	schedule_timeout_killable(max(left, 0L));
	spin_lock(&space->lock);
}

/* Opens @range and spoils its claims. Needs the space's lock, and drops it for a starved fault. */
void xpmem_range_open(struct xpmem_space *space, const struct xpmem_open_range *range,
		      bool blockable)
{
	struct xpmem_invalidations *state = &space->invalidations;

	if (unlikely(must_hold_off(state, range)) && blockable)
		await_starved_fault(space);
	if (likely(state->open_count < state->open_capacity) || grow_open_ranges(state))
		state->open[state->open_count++] = *range;
	else
		state->unlisted_count++;
	xpmem_spoil_claims(state, range->start, range->last);
}
