/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_OUTCOME_H
#define XPMEM_OUTCOME_H

#include "uapi/xpmem_ioctl.h"

/* What came of an attempt to give a page a record. */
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

	/* Another attempt may do better. */
	XPMEM_AGAIN_ABSENT = XPMEM_IOC_NR_REASONS,	/* the owner has to fault the page in */
	XPMEM_AGAIN_INVALIDATED,	/* an invalidation got in the way */
	XPMEM_AGAIN_LOCKED,		/* we did not get the owner's mmap lock */
	XPMEM_AGAIN_EXITING,		/* the owner is being torn down */
	XPMEM_AGAIN_LINGERING,		/* it depends on what the owner does next */
	XPMEM_AGAIN_NO_MEMORY,

	/* What cannot be allocated under the attachment's lock. Its holder does so, and repeats. */
	XPMEM_LACKS_SLOT,
	XPMEM_LACKS_BLOCK,		/* an array for one block will do */
	XPMEM_LACKS_ARRAY,
	XPMEM_LACKS_TOUCHED,
	XPMEM_LACKS_OWN_PAGE,
};

static inline bool xpmem_is_refusal(enum xpmem_outcome outcome)
{
	return outcome != XPMEM_DONE && outcome < XPMEM_AGAIN_ABSENT;
}

static inline enum xpmem_ioc_reason xpmem_reason_of(enum xpmem_outcome refusal)
{
	return (enum xpmem_ioc_reason)refusal;
}

#endif /* XPMEM_OUTCOME_H */
