// SPDX-License-Identifier: GPL-2.0
/* Getting a record for a page: from the owner's tables, or else from what it left. */
#include <linux/sched/signal.h>

#include "core/attachment.h"
#include "hooks/obtain.h"
#include "survive/serve.h"

#define POLLING_TIMEOUT HZ

int xpmem_obtain(struct xpmem_attachment *attachment, unsigned long address, unsigned int flags)
{
	struct xpmem_space *owner = attachment->owner;
	unsigned long withdrawn = READ_ONCE(owner->estate.withdrawn);
	int result;

	if (READ_ONCE(attachment->revoked))
		return XPMEM_IOC_REASON_REMOVED;
	if (!xpmem_space_is_gone(owner)) {
		result = xpmem_resolve(attachment, address, flags);
		if (result != XPMEM_IOC_REASON_HOLE)
			return result;
	}
	result = xpmem_serve(attachment, address, flags & XPMEM_RESOLVE_WRITE);
	/* Between the two, a new mapping may have replaced a placeholder and its pages. */
	if (result == XPMEM_IOC_REASON_HOLE && READ_ONCE(owner->estate.withdrawn) != withdrawn)
		return -EAGAIN;
	return result;
}

/* For the rare caller that cannot drop the importer's lock. Gives a reason after a while. */
int xpmem_obtain_polling(struct xpmem_attachment *attachment, unsigned long address,
			 unsigned int flags)
{
	unsigned long deadline = jiffies + POLLING_TIMEOUT;
	int result;

	flags |= XPMEM_RESOLVE_START_FAULT;
	while ((result = xpmem_obtain(attachment, address, flags)) < 0) {
		if (fatal_signal_pending(current) || time_after(jiffies, deadline))
			return result == -EINPROGRESS ? XPMEM_IOC_REASON_HOLE :
							XPMEM_IOC_REASON_SOURCE_FAULT;
		flags |= XPMEM_RESOLVE_ONE_PAGE;
		schedule_timeout_killable(1);
	}
	return result;
}
