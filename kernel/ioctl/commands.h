/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_COMMANDS_H
#define XPMEM_COMMANDS_H

#include <linux/types.h>

struct xpmem_call;
struct xpmem_meter;
struct xpmem_permit;

/* Each is called with no lock, and returns what its ioctl does; see uapi/xpmem_ioctl.h. */
long xpmem_ioctl_attach(struct xpmem_call *call);
long xpmem_ioctl_prefault(struct xpmem_call *call);
long xpmem_ioctl_bailout(struct xpmem_call *call);
long xpmem_ioctl_copy(struct xpmem_call *call);
long xpmem_ioctl_copy_blocks(struct xpmem_call *call);
long xpmem_ioctl_counters(struct xpmem_call *call);
long xpmem_ioctl_detach(struct xpmem_call *call);
long xpmem_ioctl_events(struct xpmem_call *call);
long xpmem_ioctl_get(struct xpmem_call *call);
long xpmem_ioctl_list(struct xpmem_call *call);
long xpmem_ioctl_make(struct xpmem_call *call);
long xpmem_ioctl_meter(struct xpmem_call *call);
long xpmem_ioctl_region_create(struct xpmem_call *call);
long xpmem_ioctl_region_join(struct xpmem_call *call);
long xpmem_ioctl_region_leave(struct xpmem_call *call);
long xpmem_ioctl_release(struct xpmem_call *call);
long xpmem_ioctl_remove(struct xpmem_call *call);
long xpmem_ioctl_state(struct xpmem_call *call);
long xpmem_ioctl_watch(struct xpmem_call *call);

void xpmem_detach_all(struct xpmem_permit *permit);
int xpmem_counters_respond(struct xpmem_call *call, const u64 *values, u32 count);
int xpmem_causes_respond(struct xpmem_call *call, struct xpmem_meter *meter);

#endif /* XPMEM_COMMANDS_H */
