/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PROCESS_H
#define XPMEM_PROCESS_H

#include <linux/ratelimit.h>
#include <linux/sched/signal.h>

#include "report/identity.h"

/* What reports know of a process that uses XPMEM. */
struct xpmem_process {
	atomic_long_t counters[XPMEM_IOC_NR_COUNTERS];	/* these order nothing */
	struct xpmem_meter *meter;	/* these two are under the meters' lock */
	struct list_head metered_link;
	struct ratelimit_state event_limit;
	struct pid *pid;
	struct xpmem_identity identity;
};

static inline void xpmem_process_init(struct xpmem_process *process)
{
	process->pid = get_pid(task_tgid(current));
	xpmem_identity_init(&process->identity);
	ratelimit_state_init(&process->event_limit, 5 * HZ, 10);
	ratelimit_set_flags(&process->event_limit, RATELIMIT_MSG_ON_RELEASE);
}

static inline void xpmem_process_destroy(struct xpmem_process *process)
{
	put_pid(process->pid);
}

/* Its identity, with the cgroup that it is in now. */
static inline struct xpmem_identity *xpmem_process_identify(struct xpmem_process *process)
{
	xpmem_cgroup_follow(&process->identity.cgroup, process->pid);
	return &process->identity;
}

#endif /* XPMEM_PROCESS_H */
