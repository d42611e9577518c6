// SPDX-License-Identifier: GPL-2.0
/* How spaces are found, and their references. */
#include <linux/hashtable.h>
#include <linux/sched.h>

#include "core/space.h"

struct workqueue_struct *xpmem_workqueue;
struct workqueue_struct *xpmem_reclaim_workqueue;
struct workqueue_struct *xpmem_placeholder_workqueue;

/* Both hold the spaces that are not yet torn down, and are read under RCU. */
static DEFINE_HASHTABLE(spaces_by_mm, 10);
static DEFINE_SPINLOCK(spaces_by_mm_lock);
static DEFINE_XARRAY_ALLOC1(spaces_by_serial);
static u32 next_serial;

static struct xpmem_space *find_by_mm(struct mm_struct *mm)
{
	struct xpmem_space *space;

	rcu_read_lock();
	hash_for_each_possible_rcu(spaces_by_mm, space, by_mm, (unsigned long)mm)
		if (space->mm == mm)
			break;
	rcu_read_unlock();
	return space;
}

/* The caller's space, if it has one. It needs no reference: the caller uses the mm. */
struct xpmem_space *xpmem_space_find(void)
{
	return find_by_mm(current->mm);
}

/* Returns a reference on the first space from @serial on, or NULL. Sets @serial. Needs no lock. */
struct xpmem_space *xpmem_space_get_next(unsigned long *serial)
{
	struct xpmem_space *space;

	rcu_read_lock();
	while ((space = xa_find(&spaces_by_serial, serial, U32_MAX, XA_PRESENT))) {
		if (refcount_inc_not_zero(&space->references))
			break;
		++*serial;
	}
	rcu_read_unlock();
	return space;
}

/* As xpmem_space_get_next(), if the only space were the one that @pid uses now. */
struct xpmem_space *xpmem_space_get_by_pid(pid_t pid, unsigned long *serial)
{
	struct xpmem_space *space;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	space = task ? find_by_mm(READ_ONCE(task->mm)) : NULL;
	if (space && space->serial >= *serial && refcount_inc_not_zero(&space->references))
		*serial = space->serial;
	else
		space = NULL;
	rcu_read_unlock();
	return space;
}

/* For any context: a worker frees the space. */
void xpmem_space_put(struct xpmem_space *space)
{
	if (refcount_dec_and_test(&space->references))
		queue_work(xpmem_workqueue, &space->free_work);
}

/* Gives the space its serial, so that publishing cannot fail. Allocates; returns 0 or an error. */
int xpmem_space_reserve(struct xpmem_space *space)
{
	int error = xa_alloc_cyclic(&spaces_by_serial, &space->serial, NULL, xa_limit_32b,
				    &next_serial, GFP_KERNEL);

	return min(error, 0);
}

/* From here lookups find it. Needs the mmap lock for writing, which keeps a second space out. */
void xpmem_space_publish(struct xpmem_space *space)
{
	xa_store(&spaces_by_serial, space->serial, space, GFP_NOWAIT);
	spin_lock(&spaces_by_mm_lock);
	hash_add_rcu(spaces_by_mm, &space->by_mm, (unsigned long)space->mm);
	spin_unlock(&spaces_by_mm_lock);
}

/* The mm no longer leads to it. Needs no lock. */
void xpmem_space_disown(struct xpmem_space *space)
{
	spin_lock(&spaces_by_mm_lock);
	hash_del_rcu(&space->by_mm);
	spin_unlock(&spaces_by_mm_lock);
}

/* Reports no longer show it. Needs no lock. */
void xpmem_space_unlist(struct xpmem_space *space)
{
	xa_erase(&spaces_by_serial, space->serial);
}
