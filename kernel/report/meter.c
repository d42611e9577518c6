// SPDX-License-Identifier: GPL-2.0
/* Meters: the counters of a job, which is whatever descends from one process. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "report/counters.h"
#include "report/meter.h"

#define MAX_NESTING 16

struct xpmem_meter {
	refcount_t references;
	struct pid *ancestor;
	struct xpmem_meter *outer;	/* counts all that this one does */
	unsigned int nesting;
	u64 exited[XPMEM_IOC_NR_COUNTERS];	/* under meters_lock */
	u64 causes[XPMEM_IOC_NR_REASONS];	/* likewise */
};

/* Open meters, by key_of() their ancestor. */
static DEFINE_XARRAY_FLAGS(meters, XA_FLAGS_ACCOUNT);
/* Makes a process's move from the living to the exited atomic for a reader. */
static DEFINE_SPINLOCK(meters_lock);
static LIST_HEAD(metered);			/* living processes; under meters_lock */
static u64 node_causes[XPMEM_IOC_NR_REASONS];	/* under meters_lock */

/* A meter holds its struct pid, which therefore is not reused as the number is. */
static unsigned long key_of(struct pid *pid)
{
	return (unsigned long)pid / sizeof(*pid);
}

static void put_meter(struct xpmem_meter *meter)
{
	while (meter && refcount_dec_and_test(&meter->references)) {
		struct xpmem_meter *outer = meter->outer;

		put_pid(meter->ancestor);
		kfree(meter);
		meter = outer;
	}
}

static struct xpmem_meter *get_meter_of(struct task_struct *task)
{
	struct xpmem_meter *meter;

	xa_lock(&meters);
	meter = xa_load(&meters, key_of(task_tgid(task)));
	if (meter)
		refcount_inc(&meter->references);
	xa_unlock(&meters);
	return meter;
}

static struct xpmem_meter *get_innermost_meter(void)
{
	struct xpmem_meter *meter = NULL;
	struct task_struct *task = current;

	if (xa_empty(&meters))
		return NULL;
	rcu_read_lock();
	/* A task that was reaped meanwhile no longer has a valid parent. */
	while (!meter && task_tgid_nr(task) > 1 && pid_alive(task)) {
		task = rcu_dereference(task->real_parent);
		meter = get_meter_of(task);
	}
	rcu_read_unlock();
	return meter;
}

/* Puts the caller's new @process under its ancestors' meters. All of these take only spinlocks. */
void xpmem_meter_enter(struct xpmem_process *process)
{
	process->meter = get_innermost_meter();
	if (!process->meter)
		return;
	spin_lock(&meters_lock);
	list_add(&process->metered_link, &metered);
	spin_unlock(&meters_lock);
}

/* Adds the totals of an exiting @process to its meters. */
void xpmem_meter_leave(struct xpmem_process *process)
{
	struct xpmem_meter *innermost = process->meter;
	struct xpmem_meter *meter;
	int counter;

	if (!innermost)
		return;
	spin_lock(&meters_lock);
	for (meter = innermost; meter; meter = meter->outer)
		for (counter = 0; counter < XPMEM_IOC_NR_COUNTERS; counter++)
			if (!xpmem_counter_is_level(counter))
				meter->exited[counter] += xpmem_counter(process, counter);
	process->meter = NULL;
	list_del(&process->metered_link);
	spin_unlock(&meters_lock);
	put_meter(innermost);
}

static bool meter_covers(struct xpmem_meter *meter, struct xpmem_process *process)
{
	struct xpmem_meter *candidate = process->meter;

	lockdep_assert_held(&meters_lock);
	while (candidate && candidate != meter)
		candidate = candidate->outer;
	return candidate;
}

/* Drops the opener's reference. No new process finds the meter any more. */
void xpmem_meter_close(struct xpmem_meter *meter)
{
	xa_erase(&meters, key_of(meter->ancestor));
	put_meter(meter);
}

/* Sets @values to the counters of the job's living and exited processes. */
void xpmem_meter_read(struct xpmem_meter *meter, u64 *values)
{
	struct xpmem_process *process;

	spin_lock(&meters_lock);
	memcpy(values, meter->exited, sizeof(meter->exited));
	list_for_each_entry(process, &metered, metered_link)
		if (meter_covers(meter, process))
			xpmem_counters_add(values, process);
	spin_unlock(&meters_lock);
}

/* Counts a failure for the node, and for each meter over @process. */
void xpmem_meter_count_cause(struct xpmem_process *process, enum xpmem_ioc_reason cause)
{
	struct xpmem_meter *meter;

	spin_lock(&meters_lock);
	node_causes[cause]++;
	for (meter = process->meter; meter; meter = meter->outer)
		meter->causes[cause]++;
	spin_unlock(&meters_lock);
}

/* Without a meter, those of the node. */
void xpmem_meter_read_causes(struct xpmem_meter *meter, u64 *values)
{
	spin_lock(&meters_lock);
	memcpy(values, meter ? meter->causes : node_causes, sizeof(node_causes));
	spin_unlock(&meters_lock);
}

/* Returns a meter of the caller's descendants; or -EBUSY if it has one, -ENOSPC or -ENOMEM. */
struct xpmem_meter *xpmem_meter_open(void)
{
	struct xpmem_meter *meter = kzalloc(sizeof(*meter), GFP_KERNEL_ACCOUNT);
	int result = -ENOSPC;

	if (!meter)
		return ERR_PTR(-ENOMEM);
	refcount_set(&meter->references, 1);
	meter->ancestor = get_pid(task_tgid(current));
	meter->outer = get_innermost_meter();
	meter->nesting = meter->outer ? meter->outer->nesting + 1 : 0;
	if (meter->nesting < MAX_NESTING)
		result = xa_insert(&meters, key_of(meter->ancestor), meter, GFP_KERNEL);
	if (result) {
		put_meter(meter);
		return ERR_PTR(result);
	}
	return meter;
}
