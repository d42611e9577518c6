/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_YOUNG_H
#define XPMEM_YOUNG_H

#include "core/space.h"

bool xpmem_was_used(struct xpmem_space *space, unsigned long start, unsigned long end);

#endif /* XPMEM_YOUNG_H */
