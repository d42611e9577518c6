// SPDX-License-Identifier: GPL-2.0
/*
 * Refusing new users before an unload. A drain lasts as long as the thread that asked for it, so a
 * kill ends it. A descriptor would do that too, but would itself prevent the unload.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>

#include "core/drain.h"

static DEFINE_SPINLOCK(drainer_lock);
static struct pid *drainer;

static bool drainer_lives(void)
{
	struct task_struct *task;
	bool lives;

	lockdep_assert_held(&drainer_lock);
	rcu_read_lock();
	task = pid_task(drainer, PIDTYPE_PID);
	lives = task && !(READ_ONCE(task->flags) & PF_EXITING);
	rcu_read_unlock();
	return lives;
}

/* Makes the caller the drainer. Returns 0, or -EBUSY while another lives. Takes only a spinlock. */
int xpmem_drain_begin(void)
{
	struct pid *spare = get_pid(task_pid(current));
	int error = -EBUSY;

	spin_lock(&drainer_lock);
	if (!drainer_lives()) {
		swap(drainer, spare);
		error = 0;
	}
	spin_unlock(&drainer_lock);
	put_pid(spare);
	return error;
}

/* Whether new users are refused. Takes only a spinlock. */
bool xpmem_is_draining(void)
{
	bool draining;

	spin_lock(&drainer_lock);
	draining = drainer_lives();
	spin_unlock(&drainer_lock);
	return draining;
}

/* For the unload. */
void xpmem_drain_exit(void)
{
	put_pid(drainer);
}
