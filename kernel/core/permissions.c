// SPDX-License-Identifier: GPL-2.0
/* Whom the mode of a segment or a region admits. */
#include <linux/capability.h>
#include <linux/cred.h>

#include "core/permissions.h"

/* Makes the caller their owner. Returns 0, or -EINVAL for a bad @mode. They never change. */
int xpmem_permissions_init(struct xpmem_permissions *permissions, u64 mode)
{
	if (mode > 0777)
		return -EINVAL;
	permissions->uid = current_euid();
	permissions->gid = current_egid();
	permissions->mode = mode;
	return 0;
}

/* System V rules: only the caller's own class of @mode counts. */
static bool mode_admits(const struct xpmem_permissions *permissions, umode_t mode, bool write)
{
	umode_t needed = write ? 06 : 04;

	if (uid_eq(permissions->uid, current_euid()))
		mode >>= 6;
	else if (in_egroup_p(permissions->gid))
		mode >>= 3;
	/* Ids are node-wide, so root of a user namespace overrides nothing. */
	return (mode & needed) == needed || capable(CAP_IPC_OWNER);
}

/* Whether the caller may read or, with @write, read and write. Needs no lock. */
bool xpmem_permissions_admit(const struct xpmem_permissions *permissions, bool write)
{
	return mode_admits(permissions, permissions->mode, write);
}

/* As if the mode gave nothing to the group and to others. */
bool xpmem_permissions_admit_owner(const struct xpmem_permissions *permissions, bool write)
{
	return mode_admits(permissions, permissions->mode & 0700, write);
}
