/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_RESOLVE_H
#define XPMEM_RESOLVE_H

#include <linux/bits.h>

struct xpmem_attachment;

#define XPMEM_RESOLVE_WRITE		BIT(0)
#define XPMEM_RESOLVE_ONE_PAGE		BIT(1)	/* leave the neighbours, which may be contended */
#define XPMEM_RESOLVE_STARVED		BIT(2)	/* hold off invalidations of the page */
#define XPMEM_RESOLVE_START_FAULT	BIT(3)	/* in the owner, but do not wait for it */
#define XPMEM_RESOLVE_WAIT		BIT(4)	/* killably; the importer's lock is not held */

/*
 * Returns 0 once the page has a record, a positive enum xpmem_ioc_reason if it cannot
 * have one, or why to try again:
 *	-ENODATA	the owner has to fault the page in
 *	-EAGAIN		an invalidation got in the way
 *	-EBUSY		the owner's mmap lock is taken
 *	-ESRCH		the owner is being torn down
 *	-ENOMEM, -EINTR
 */
int xpmem_resolve(struct xpmem_attachment *attachment, unsigned long address, unsigned int flags);

#endif /* XPMEM_RESOLVE_H */
