// SPDX-License-Identifier: GPL-2.0
/*
 * A worker that goes over an estate at least once a second, and does what nothing announces
 * or what an exit should not wait for.
 */
#include <linux/memcontrol.h>

#include "compat/compat.h"
#include "mirror/forget.h"
#include "survive/gather.h"
#include "survive/keep.h"
#include "survive/placeholder.h"
#include "survive/review.h"
#include "survive/serve.h"

static unsigned int next_loaded(struct xpmem_parcel *parcel, unsigned int bit)
{
	for_each_set_bit_from(bit, parcel->held, XPMEM_CHUNK_PAGES)
		if (*xpmem_parcel_record(parcel, bit) & XPMEM_RECORD_PRESENT)
			break;
	return bit;
}

#define for_each_loaded(bit, parcel) \
	for (bit = 0; (bit = next_loaded(parcel, bit)) < XPMEM_CHUNK_PAGES; bit++)

static bool has_window(struct xpmem_parcel *parcel)
{
	struct xpmem_space *space = parcel->space;
	bool found;

	spin_lock(&space->lock);
	found = interval_tree_iter_first(&space->exports, parcel->node.start, parcel->node.last);
	spin_unlock(&space->lock);
	return found;
}

/* memory_failure() finds neither our references nor our entries. */
static bool find_useless(struct xpmem_parcel *parcel, unsigned long *useless)
{
	unsigned int bit;

	if (parcel->space->gone)
		bitmap_andnot(useless, parcel->held, parcel->wanted, XPMEM_CHUNK_PAGES);
	else if ((!parcel->lasting && xpmem_parcel_time_left(parcel) <= 0) || !has_window(parcel))
		bitmap_copy(useless, parcel->held, XPMEM_CHUNK_PAGES);
	else
		bitmap_zero(useless, XPMEM_CHUNK_PAGES);
	for_each_loaded(bit, parcel)
		if (xpmem_is_poisoned(xpmem_record_page(*xpmem_parcel_record(parcel, bit))))
			__set_bit(bit, useless);
	return !bitmap_empty(useless, XPMEM_CHUNK_PAGES);
}

static unsigned int count_loaded(struct xpmem_parcel *parcel)
{
	unsigned int bit, count = 0;

	for_each_loaded(bit, parcel)
		count++;
	return count;
}

/* Pages that would hold on to more than themselves, or to memory that must be movable. */
static bool find_costly(struct xpmem_parcel *parcel, unsigned long *costly)
{
	unsigned int bit;
	bool wasteful;

	bitmap_zero(costly, XPMEM_CHUNK_PAGES);
	if (!parcel->lasting || parcel->shared)
		return false;
	wasteful = xpmem_parcel_weight(parcel) > bitmap_weight(parcel->held, XPMEM_CHUNK_PAGES);
	for_each_loaded(bit, parcel) {
		unsigned long record = *xpmem_parcel_record(parcel, bit);
		struct page *page = xpmem_record_page(record);

		if (!(record & XPMEM_RECORD_COPY) && !is_zero_pfn(xpmem_record_pfn(record)) &&
		    ((wasteful && PageCompound(page)) || !xpmem_can_stay_put(page)))
			__set_bit(bit, costly);
	}
	return !bitmap_empty(costly, XPMEM_CHUNK_PAGES);
}

static bool needs_change(struct xpmem_parcel *parcel)
{
	DECLARE_PAGE_BITS(bits);

	return find_useless(parcel, bits) || find_costly(parcel, bits) ||
	       (parcel->file && count_loaded(parcel));
}

/*
 * A file that only we hold may be far larger than what we want of it, so it goes. Any other
 * gets its pages back, and the next fault loads them again.
 */
static void settle_file(struct xpmem_parcel *parcel)
{
	unsigned int bit;

	if (!xpmem_file_is_ours_alone(parcel->file)) {
		for_each_loaded(bit, parcel) {
			put_page(xpmem_record_page(*xpmem_parcel_record(parcel, bit)));
			*xpmem_parcel_record(parcel, bit) &= XPMEM_RECORD_WRITE;
		}
	} else if (count_loaded(parcel) == bitmap_weight(parcel->held, XPMEM_CHUNK_PAGES)) {
		parcel->shared = parcel->file->has_other_mappings;
		xpmem_file_put(parcel->file, false);
		parcel->file = NULL;
		if (parcel->shared && parcel->has_large_folios)
			WRITE_ONCE(parcel->space->estate.needs_recount, true);
	}
}

/* What cannot be copied now is tried again at the next review. */
static void copy_costly(struct xpmem_parcel *parcel)
{
	struct xpmem_gathering gathering;
	DECLARE_PAGE_BITS(costly);
	unsigned long copy;
	unsigned int bit;

	xpmem_gathering_init(&gathering, parcel->space);
	find_costly(parcel, costly);
	for_each_set_bit(bit, costly, XPMEM_CHUNK_PAGES) {
		copy = xpmem_copy_record(&gathering, *xpmem_parcel_record(parcel, bit));
		if (!copy)
			continue;
		put_page(xpmem_record_page(*xpmem_parcel_record(parcel, bit)));
		*xpmem_parcel_record(parcel, bit) = copy;
	}
}

static void change(struct xpmem_parcel *parcel)
{
	DECLARE_PAGE_BITS(useless);

	parcel->served = false;
	find_useless(parcel, useless);
	if (!xpmem_parcel_drop(parcel, useless))
		return;
	if (parcel->file)
		settle_file(parcel);
	copy_costly(parcel);
	if (parcel->lingering_pages)
		xpmem_parcel_count_lingering(parcel, xpmem_parcel_weight(parcel));
}

/* Drops the lock at times. */
static void load_lone_files(struct xpmem_space *space, unsigned long base)
{
	struct xpmem_parcel *parcel, *next;
	DECLARE_PAGE_BITS(bits) = {};
	unsigned int bit;

	xpmem_for_each_parcel(parcel, next, space, base, base)
		if (parcel->file && xpmem_file_is_ours_alone(parcel->file))
			bitmap_or(bits, bits, parcel->held, XPMEM_CHUNK_PAGES);
	for_each_set_bit(bit, bits, XPMEM_CHUNK_PAGES) {
		unsigned long source = base + bit * PAGE_SIZE;
		int error = xpmem_load_page(space, source);

		if ((error && error != -EIO) || xpmem_is_exiting(space))
			return;
		parcel = error ? xpmem_parcel_find(space, source) : NULL;
		if (parcel && !(*xpmem_parcel_record(parcel, bit) & XPMEM_RECORD_PRESENT))
			xpmem_parcel_give_up(parcel, bit);
	}
}

/* Drops the lock at times. */
static void review_chunk(struct xpmem_space *space, unsigned long base)
{
	unsigned long last = base + XPMEM_CHUNK_SIZE - 1;
	struct xpmem_attachment *attachment;
	struct xpmem_parcel *parcel, *next;
	bool needed = false, served = false;

	load_lone_files(space, base);
	if (xpmem_is_exiting(space))
		return;
	xpmem_for_each_parcel(parcel, next, space, base, base) {
		needed |= needs_change(parcel);
		served |= parcel->served;
	}
	if (!needed)
		return;
	space->estate.withdrawals++;
	if (served) {
		mutex_unlock(&space->estate.lock);
		xpmem_for_each_export(attachment, space, base, last)
			xpmem_forget_sources(attachment, base, last);
		mutex_lock(&space->estate.lock);
	}
	if (!xpmem_is_exiting(space))
		xpmem_for_each_parcel(parcel, next, space, base, base)
			change(parcel);
	space->estate.withdrawals--;
}

/* A file's last user often closes it just after the munmap(), so that is looked at soon. */
static long time_to_next_review(struct xpmem_space *space)
{
	struct xpmem_parcel *parcel, *next;
	long delay = HZ;

	xpmem_for_each_parcel(parcel, next, space, 0, ULONG_MAX) {
		if (!parcel->lasting)
			delay = min(delay, xpmem_parcel_time_left(parcel));
		else if (parcel->file)
			delay = min_t(unsigned long, delay, jiffies - parcel->gathered);
		delay = max(delay, 1L);
	}
	return delay;
}

static void review(struct work_struct *work)
{
	struct xpmem_space *space = container_of(work, struct xpmem_space, estate.review.work);
	struct xpmem_estate *estate = &space->estate;
	struct mem_cgroup *payer = xpmem_charge_to(estate->memcg);
	struct xpmem_parcel *parcel;
	unsigned long source = 0;

	if (xpmem_space_is_gone(space) && xchg(&estate->needs_recount, false))
		xpmem_recount_kept(space);

	mutex_lock(&estate->lock);
	/* An exit that has begun keeps what has not expired by then, and calls us again. */
	while (!xpmem_is_exiting(space) &&
	       (parcel = xpmem_parcel_first(space, source, ULONG_MAX))) {
		source = parcel->node.last + 1;
		review_chunk(space, parcel->node.start);
		mutex_unlock(&estate->lock);
		cond_resched();
		mutex_lock(&estate->lock);
	}
	if (xpmem_has_parcels(space))
		queue_delayed_work(xpmem_workqueue, &estate->review, time_to_next_review(space));
	mutex_unlock(&estate->lock);
	xpmem_charge_to(payer);
}

void xpmem_estate_init(struct xpmem_space *space)
{
	struct xpmem_estate *estate = &space->estate;
	int shared, heavy;

	mutex_init(&estate->lock);
	for (shared = 0; shared < 2; shared++)
		for (heavy = 0; heavy < 2; heavy++)
			INIT_LIST_HEAD(&estate->queues[shared][heavy].parcels);
	estate->memcg = get_mem_cgroup_from_mm(space->mm);
	INIT_DELAYED_WORK(&estate->review, review);
	INIT_WORK(&estate->plugging, xpmem_plug_hole);
}

/* No attachment is left. */
void xpmem_estate_destroy(struct xpmem_space *space)
{
	struct xpmem_estate *estate = &space->estate;

	cancel_work_sync(&estate->plugging);
	cancel_delayed_work_sync(&estate->review);
	mutex_lock(&estate->lock);
	estate->withdrawals++;
	xpmem_parcels_drop(space, 0, ULONG_MAX);
	mutex_unlock(&estate->lock);
	mem_cgroup_put(estate->memcg);
}
