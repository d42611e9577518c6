// SPDX-License-Identifier: GPL-2.0
/* Counters of the node and of processes, and /proc/xpmem/global_pages. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "report/counters.h"

DEFINE_PER_CPU(struct xpmem_node_counters, xpmem_node_counters);

/* Sums over the CPUs without a lock, so it may lag behind a change. */
u64 xpmem_node_counter(enum xpmem_ioc_counter counter)
{
	long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(xpmem_node_counters, cpu).values[counter]);
	/* The sum may catch a level's fall and miss its rise. */
	return max(sum, 0L);
}

/* Adds each counter of @process to @values. Needs no lock. */
void xpmem_counters_add(u64 *values, struct xpmem_process *process)
{
	int counter;

	for (counter = 0; counter < XPMEM_IOC_NR_COUNTERS; counter++)
		values[counter] += xpmem_counter(process, counter);
}

/* Site scripts expect these words. We pin nothing, so they count pages mapped and let go. */
static int show_global_pages(struct seq_file *file, void *unused)
{
	u64 mapped = xpmem_node_counter(XPMEM_IOC_LEVEL_MAPPED_PAGES);
	u64 ever = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		ever += READ_ONCE(per_cpu(xpmem_node_counters, cpu).pages_ever_mapped);
	seq_printf(file, "all pages pinned by XPMEM: %llu\n", ever);
	seq_printf(file, "all pages unpinned by XPMEM: %llu\n", ever - min(ever, mapped));
	return 0;
}

/* For the load. Returns 0 or -ENOMEM. */
int xpmem_counters_init(void)
{
	struct proc_dir_entry *directory = proc_mkdir("xpmem", NULL);

	if (!directory)
		return -ENOMEM;
	if (!proc_create_single("global_pages", 0444, directory, show_global_pages)) {
		proc_remove(directory);
		return -ENOMEM;
	}
	return 0;
}

/* For the unload. */
void xpmem_counters_exit(void)
{
	remove_proc_subtree("xpmem", NULL);
}
