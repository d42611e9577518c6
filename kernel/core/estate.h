/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ESTATE_H
#define XPMEM_ESTATE_H

#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

/* Lingering parcels of one kind, oldest first. */
struct xpmem_queue {
	struct list_head parcels;
	unsigned long pages;
};

/* The pages that an owner has left behind, by munmap() or by its exit. See survive/. */
struct xpmem_estate {
	struct mutex lock;		/* protects the rest, and the parcels */
	struct rb_root_cached parcels;
	struct xpmem_queue queues[2][2];	/* by whether shared, and whether heavy */
	unsigned int withdrawals;	/* while there are any, nothing is served */
	unsigned long withdrawn;	/* counts those that have ended */
	struct mem_cgroup *memcg;	/* pays for copies */
	bool oom_killed;		/* these two are final once the space is gone */
	bool keeps_nothing;

	struct delayed_work review;
	int needs_recount;		/* at the next review; set without the lock */

	struct work_struct plugging;
	unsigned long hole;		/* where a fault wants a placeholder */
	struct task_struct *plugger;	/* is inside mmap for one */
	atomic_t placeholders;
	bool was_plugged;		/* set under the mmap lock too */
};

#endif /* XPMEM_ESTATE_H */
