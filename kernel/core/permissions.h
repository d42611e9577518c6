/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PERMISSIONS_H
#define XPMEM_PERMISSIONS_H

#include <linux/uidgid.h>

/* Who owns a segment or a region, and whom its mode admits. */
struct xpmem_permissions {
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

int xpmem_permissions_init(struct xpmem_permissions *permissions, u64 mode);
bool xpmem_permissions_admit(const struct xpmem_permissions *permissions, bool write);
bool xpmem_permissions_admit_owner(const struct xpmem_permissions *permissions, bool write);

#endif /* XPMEM_PERMISSIONS_H */
