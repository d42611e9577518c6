/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_RESOLVE_H
#define XPMEM_RESOLVE_H

#include "mirror/access.h"

enum xpmem_outcome xpmem_resolve(const struct xpmem_access *access);

#endif /* XPMEM_RESOLVE_H */
