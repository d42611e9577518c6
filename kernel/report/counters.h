/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_COUNTERS_H
#define XPMEM_COUNTERS_H

#include <linux/percpu.h>

#include "report/process.h"

struct xpmem_node_counters {
	long values[XPMEM_IOC_NR_COUNTERS];
	long pages_ever_mapped;
};

DECLARE_PER_CPU(struct xpmem_node_counters, xpmem_node_counters);

static inline void xpmem_count_for_node(enum xpmem_ioc_counter counter, long amount)
{
	this_cpu_add(xpmem_node_counters.values[counter], amount);
}

static inline void xpmem_count_for_process(struct xpmem_process *process,
					   enum xpmem_ioc_counter counter, long amount)
{
	atomic_long_add(amount, &process->counters[counter]);
}

static inline void xpmem_count(struct xpmem_process *process, enum xpmem_ioc_counter counter,
			       long amount)
{
	xpmem_count_for_process(process, counter, amount);
	xpmem_count_for_node(counter, amount);
}

static inline long xpmem_counter(struct xpmem_process *process, enum xpmem_ioc_counter counter)
{
	return atomic_long_read(&process->counters[counter]);
}

/* Raises a level, unless that would take it past @limit. */
static inline bool xpmem_count_within(struct xpmem_process *process, enum xpmem_ioc_counter counter,
				      long amount, long limit)
{
	long level = xpmem_counter(process, counter);

	do {
		if (level + amount > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(&process->counters[counter], &level, level + amount));
	this_cpu_add(xpmem_node_counters.values[counter], amount);
	return true;
}

static inline bool xpmem_counter_is_level(enum xpmem_ioc_counter counter)
{
	return counter >= XPMEM_IOC_LEVEL_PROCESSES && counter <= XPMEM_IOC_LEVEL_REGION_PAGES;
}

void xpmem_counters_add(u64 *values, struct xpmem_process *process);
u64 xpmem_node_counter(enum xpmem_ioc_counter counter);

int xpmem_counters_init(void);
void xpmem_counters_exit(void);

#endif /* XPMEM_COUNTERS_H */
