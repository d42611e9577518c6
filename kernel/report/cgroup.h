/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_CGROUP_H
#define XPMEM_CGROUP_H

#include <linux/pid.h>

#include "uapi/xpmem_ioctl.h"

/* A copy of the name, because a reference would keep a dead job's cgroup in memory. */
struct xpmem_cgroup {
	u64 serial;	/* a hint from copy_path() to xpmem_cgroup_follow() */
	char path[XPMEM_IOC_CGROUP_SIZE];
};

void xpmem_cgroup_follow(struct xpmem_cgroup *copy, struct pid *process);
void xpmem_cgroup_describe(const struct xpmem_cgroup *copy, char path[XPMEM_IOC_CGROUP_SIZE]);

#endif /* XPMEM_CGROUP_H */
