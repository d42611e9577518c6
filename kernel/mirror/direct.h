/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_DIRECT_H
#define XPMEM_DIRECT_H

#include "core/space.h"

unsigned long xpmem_direct_copy(struct xpmem_claim *claim, unsigned long source,
				void __user *buffer, unsigned long length, bool write);

#endif /* XPMEM_DIRECT_H */
