/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_OBTAIN_H
#define XPMEM_OBTAIN_H

#include "mirror/resolve.h"

enum xpmem_outcome xpmem_obtain(struct xpmem_attachment *attachment, unsigned long address,
				unsigned int flags);
enum xpmem_outcome xpmem_obtain_polling(struct xpmem_attachment *attachment, unsigned long address,
					unsigned int flags);

#endif /* XPMEM_OBTAIN_H */
