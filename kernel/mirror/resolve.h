/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_RESOLVE_H
#define XPMEM_RESOLVE_H

#include <linux/bits.h>

#include "mirror/outcome.h"

struct xpmem_attachment;

#define XPMEM_RESOLVE_WRITE		BIT(0)
#define XPMEM_RESOLVE_ONE_PAGE		BIT(1)	/* leave the neighbours, which may be contended */
#define XPMEM_RESOLVE_STARVED		BIT(2)	/* hold off invalidations of the page */
#define XPMEM_RESOLVE_START_FAULT	BIT(3)	/* in the owner, but do not wait for it */
#define XPMEM_RESOLVE_WAIT		BIT(4)	/* killably; the importer's lock is not held */
#define XPMEM_RESOLVE_CREATE		BIT(5)	/* the page, if that needs no wait for the owner */

enum xpmem_outcome xpmem_resolve(struct xpmem_attachment *attachment, unsigned long address,
				 unsigned int flags);

#endif /* XPMEM_RESOLVE_H */
