/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_OBTAIN_H
#define XPMEM_OBTAIN_H

#include "mirror/resolve.h"

enum xpmem_outcome xpmem_obtain(const struct xpmem_access *access);
enum xpmem_outcome xpmem_obtain_polling(struct xpmem_access *access);

#endif /* XPMEM_OBTAIN_H */
