// SPDX-License-Identifier: GPL-2.0
/* Who a process is, and who may see it. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/user_namespace.h>

#include "report/identity.h"

/* Makes the zeroed @identity the caller's. Needs no lock. */
void xpmem_identity_init(struct xpmem_identity *identity)
{
	struct pid *pid = task_tgid(current);
	unsigned int level;

	for (level = 0; level <= pid->level && level < XPMEM_PID_LEVELS; level++) {
		identity->pids[level].number = pid->numbers[level].nr;
		identity->pids[level].namespace = pid->numbers[level].ns->ns.inum;
	}
	identity->taken_ns = ktime_get_ns();
	xpmem_identity_refresh(identity);
}

/* Updates the caller's @identity without a lock, while add_event() and others may read it. */
void xpmem_identity_refresh(struct xpmem_identity *identity)
{
	WRITE_ONCE(identity->uid, current_euid());
	/* They may see a mix of two names, but the last byte stays NUL. */
	data_race(strscpy_pad(identity->name, current->group_leader->comm, sizeof(identity->name)));
	xpmem_cgroup_follow(&identity->cgroup, task_tgid(current));
}

/* As pid_vnr(): the number in the caller's namespace, or 0. */
pid_t xpmem_identity_pid(const struct xpmem_identity *identity)
{
	struct pid_namespace *namespace = task_active_pid_ns(current);
	bool existed;

	if (namespace->level >= XPMEM_PID_LEVELS ||
	    identity->pids[namespace->level].namespace != namespace->ns.inum)
		return 0;
	/* A new namespace may get a dead one's inode number, but then its init is younger. */
	rcu_read_lock();
	existed = READ_ONCE(namespace->child_reaper)->start_time <= identity->taken_ns;
	rcu_read_unlock();
	return existed ? identity->pids[namespace->level].number : 0;
}

/*
 * Whether the caller may know of it: its own user's, in its pid namespace, or as root. Needs no
 * lock.
 */
bool xpmem_identity_is_visible(const struct xpmem_identity *identity)
{
	if (!xpmem_identity_global_pid(identity))
		return false;
	if (uid_eq(READ_ONCE(identity->uid), current_euid()) && xpmem_identity_pid(identity))
		return true;
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* Writes what the caller's namespaces show of it. Needs no lock. */
void xpmem_identity_describe(const struct xpmem_identity *identity,
			     struct xpmem_ioc_process *process, char cgroup[XPMEM_IOC_CGROUP_SIZE])
{
	if (!xpmem_identity_global_pid(identity))
		return;
	process->pid = xpmem_identity_pid(identity);
	process->uid = from_kuid_munged(current_user_ns(), READ_ONCE(identity->uid));
	/* Races with xpmem_identity_refresh(). */
	data_race(memcpy(process->name, identity->name, sizeof(process->name)));
	xpmem_cgroup_describe(&identity->cgroup, cgroup);
}
