/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_CAUSE_H
#define XPMEM_CAUSE_H

#include "core/attachment.h"

enum xpmem_ioc_reason xpmem_cause_of_signal(struct xpmem_attachment *attachment,
					    unsigned long source, enum xpmem_ioc_reason reason);

#endif /* XPMEM_CAUSE_H */
