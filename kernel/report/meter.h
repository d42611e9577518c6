/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_METER_H
#define XPMEM_METER_H

#include "report/process.h"

struct xpmem_meter *xpmem_meter_open(void);
void xpmem_meter_read(struct xpmem_meter *meter, u64 *values);
void xpmem_meter_count_cause(struct xpmem_process *process, enum xpmem_ioc_reason cause);
void xpmem_meter_read_causes(struct xpmem_meter *meter, u64 *values);
void xpmem_meter_close(struct xpmem_meter *meter);
void xpmem_meter_enter(struct xpmem_process *process);
void xpmem_meter_leave(struct xpmem_process *process);

#endif /* XPMEM_METER_H */
