/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_ACCESS_H
#define XPMEM_ACCESS_H

#include "core/attachment.h"

#define XPMEM_ACCESS_WRITE		BIT(0)
#define XPMEM_ACCESS_ONE_PAGE		BIT(1)	/* leave the neighbours, which may be contended */
#define XPMEM_ACCESS_STARVED		BIT(2)	/* hold off invalidations of the page */
#define XPMEM_ACCESS_START_FAULT	BIT(3)	/* in the owner, but do not wait for it */
#define XPMEM_ACCESS_WAIT		BIT(4)	/* killably; the importer's lock is not held */
#define XPMEM_ACCESS_CREATE		BIT(5)	/* the page, if that needs no wait for the owner */
#define XPMEM_ACCESS_HUGE		BIT(6)	/* the fault is for a huge entry, and has no table */

/* An importer's need for the page at @address. */
struct xpmem_access {
	struct xpmem_attachment *attachment;
	unsigned long address;
	unsigned int flags;
	struct vm_fault *vmf;	/* only while the lock that a fault came with is held */

	/* Optional: gets the page under the attachment's lock, and nothing is mapped. */
	void (*use)(const struct xpmem_access *access, struct page *page);
};

/* What came of an attempt at an access. */
enum xpmem_outcome {
	XPMEM_DONE,

	/* The access fails. Each of these is also the reason that its event gives. */
	XPMEM_REFUSED_HOLE = XPMEM_IOC_REASON_HOLE,
	XPMEM_REFUSED_READ_ONLY = XPMEM_IOC_REASON_READ_ONLY,
	XPMEM_REFUSED_REMOVED = XPMEM_IOC_REASON_REMOVED,
	XPMEM_REFUSED_OWNER_GONE = XPMEM_IOC_REASON_OWNER_GONE,
	XPMEM_REFUSED_DEVICE_MEMORY = XPMEM_IOC_REASON_DEVICE_MEMORY,
	XPMEM_REFUSED_NO_ACCESS = XPMEM_IOC_REASON_NO_ACCESS,
	XPMEM_REFUSED_SOURCE_FAULT = XPMEM_IOC_REASON_SOURCE_FAULT,

	/* Something has to be allocated, which cannot be under the attachment's lock. */
	XPMEM_LACKS_TABLE = XPMEM_IOC_NR_REASONS,	/* in the importer, for base pages */
	XPMEM_LACKS_TOUCHED,
	XPMEM_LACKS_OWN_PAGE,

	/* Another attempt may do better. */
	XPMEM_AGAIN_ABSENT,		/* the owner has to fault the page in */
	XPMEM_AGAIN_INVALIDATED,	/* an invalidation got in the way */
	XPMEM_AGAIN_LOCKED,		/* we did not get the owner's mmap lock */
	XPMEM_AGAIN_EXITING,		/* the owner is being torn down */
	XPMEM_AGAIN_LINGERING,		/* it depends on what the owner does next */
	XPMEM_AGAIN_NO_MEMORY,
};

static inline bool xpmem_is_refusal(enum xpmem_outcome outcome)
{
	return outcome != XPMEM_DONE && outcome < XPMEM_LACKS_TABLE;
}

static inline bool xpmem_may_do_better(enum xpmem_outcome outcome)
{
	return outcome >= XPMEM_AGAIN_ABSENT;
}

#endif /* XPMEM_ACCESS_H */
