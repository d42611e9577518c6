/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_IDENTITY_H
#define XPMEM_IDENTITY_H

#include <linux/uidgid.h>

#include "report/cgroup.h"

/* A reader in a pid namespace that is nested more deeply sees only with CAP_SYS_ADMIN. */
#define XPMEM_PID_LEVELS 8

/*
 * Who a process is, for reports only. It is a plain value, which stays meaningful after the
 * process is gone: a struct pid would keep a dead container's namespaces in memory.
 */
struct xpmem_identity {
	struct {
		pid_t number;		/* 0 at level 0: this is nobody */
		unsigned int namespace;	/* its inode number */
	} pids[XPMEM_PID_LEVELS];
	u64 taken_ns;			/* when those namespaces had these numbers */
	kuid_t uid;
	char name[XPMEM_IOC_NAME_SIZE];
	struct xpmem_cgroup cgroup;
};

void xpmem_identity_init(struct xpmem_identity *identity);
void xpmem_identity_refresh(struct xpmem_identity *identity);
pid_t xpmem_identity_pid(const struct xpmem_identity *identity);
bool xpmem_identity_is_visible(const struct xpmem_identity *identity);
void xpmem_identity_describe(const struct xpmem_identity *identity,
			     struct xpmem_ioc_process *process, char cgroup[XPMEM_IOC_CGROUP_SIZE]);

static inline pid_t xpmem_identity_global_pid(const struct xpmem_identity *identity)
{
	return identity->pids[0].number;
}

#endif /* XPMEM_IDENTITY_H */
