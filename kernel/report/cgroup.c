// SPDX-License-Identifier: GPL-2.0
/* Which cgroup names a process's job. */
#include <linux/cgroup.h>
#include <linux/nsproxy.h>

#include "report/cgroup.h"

#ifdef CONFIG_CGROUPS

/* Orders the writers of any copy. */
static DEFINE_SPINLOCK(copies_lock);

/*
 * Under cgroup v1 a scheduler has hierarchies of its own. systemd leaves the freezer and cpusets
 * alone, so those come first.
 */
static struct cgroup *job_in(struct css_set *set)
{
	static const int controllers[] = {
#ifdef CONFIG_CGROUP_FREEZER
		freezer_cgrp_id,
#endif
#ifdef CONFIG_CPUSETS
		cpuset_cgrp_id,
#endif
#ifdef CONFIG_MEMCG
		memory_cgrp_id,
#endif
#ifdef CONFIG_CGROUP_PIDS
		pids_cgrp_id,
#endif
		-1
	};
	const int *id;

	for (id = controllers; *id >= 0; id++) {
		struct cgroup *cgroup = set->subsys[*id]->cgroup;

		if (cgroup->root != set->dfl_cgrp->root && cgroup_parent(cgroup))
			return cgroup;
	}
	return set->dfl_cgrp;
}

static noinline void copy_path(struct xpmem_cgroup *copy, struct cgroup *cgroup)
{
	char path[XPMEM_IOC_CGROUP_SIZE] = {};

	/* What does not fit is cut, whatever kernfs_path_from_node() returns for it. */
	cgroup_path(cgroup, path, sizeof(path));
	spin_lock(&copies_lock);
	memcpy(copy->path, path, sizeof(path));
	WRITE_ONCE(copy->serial, cgroup->self.serial_nr + 1);
	spin_unlock(&copies_lock);
}

/* Nothing tells a module of a move, so callers look again. A dead process stays where it was. */
void xpmem_cgroup_follow(struct xpmem_cgroup *copy, struct pid *process)
{
	struct task_struct *task;
	struct cgroup *cgroup;

	rcu_read_lock();
	task = process == task_tgid(current) ? current : pid_task(process, PIDTYPE_PID);
	/* A zombie's cgroup may be gone. An exiting caller has yet to reach cgroup_exit(). */
	if (task == current || (task && !(READ_ONCE(task->flags) & PF_EXITING))) {
		cgroup = job_in(task_css_set(task));
		/* A root's number may be 0, which is that of an empty copy. */
		if (READ_ONCE(copy->serial) != cgroup->self.serial_nr + 1)
			copy_path(copy, cgroup);
	}
	rcu_read_unlock();
}

/* Returns the part of @path below the root of the reader's cgroup namespace, or "". */
static noinline const char *below(struct cgroup *root, const char *path)
{
	char prefix[XPMEM_IOC_CGROUP_SIZE] = {};
	size_t length;

	cgroup_path(root, prefix, sizeof(prefix));
	length = strlen(prefix);
	if (strncmp(path, prefix, length))
		return "";
	if (!path[length])
		return "/";
	return path[length] == '/' ? path + length : "";
}

/* Writes the path as the caller's cgroup namespace shows it. Needs no lock. */
void xpmem_cgroup_describe(const struct xpmem_cgroup *copy, char path[XPMEM_IOC_CGROUP_SIZE])
{
	struct cgroup *root;

	rcu_read_lock();
	root = job_in(current->nsproxy->cgroup_ns->root_cset);
	/* copy_path() may leave us a mix of two paths, but the last byte stays NUL. */
	data_race(strscpy(path, cgroup_parent(root) ? below(root, copy->path) : copy->path,
			  XPMEM_IOC_CGROUP_SIZE));
	rcu_read_unlock();
}

#else

void xpmem_cgroup_follow(struct xpmem_cgroup *copy, struct pid *process)
{
}

void xpmem_cgroup_describe(const struct xpmem_cgroup *copy, char path[XPMEM_IOC_CGROUP_SIZE])
{
}

#endif /* CONFIG_CGROUPS */
