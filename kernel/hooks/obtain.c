// SPDX-License-Identifier: GPL-2.0
/* Getting a record for a page: from the owner's tables, or else from what it left. */
#include <linux/sched/signal.h>

#include "core/attachment.h"
#include "hooks/obtain.h"
#include "survive/survive.h"

#define POLLING_TIMEOUT HZ

/* Takes the flags and the locks of xpmem_resolve(). */
enum xpmem_outcome xpmem_obtain(struct xpmem_attachment *attachment, unsigned long address,
				unsigned int flags)
{
	enum xpmem_outcome result;

	if (READ_ONCE(attachment->revoked))
		return XPMEM_REFUSED_REMOVED;
	if (!xpmem_space_is_gone(attachment->owner)) {
		result = xpmem_resolve(attachment, address, flags);
		if (result != XPMEM_REFUSED_HOLE)
			return result;
	}
	result = xpmem_serve(attachment, address, flags & XPMEM_RESOLVE_WRITE);
	/* Between the two, a new mapping may have replaced a placeholder and its pages. */
	return result == XPMEM_REFUSED_HOLE ? xpmem_resolve(attachment, address, flags) : result;
}

/* For the rare caller that cannot drop the importer's lock. Succeeds or refuses within 1 s. */
enum xpmem_outcome xpmem_obtain_polling(struct xpmem_attachment *attachment, unsigned long address,
					unsigned int flags)
{
	unsigned long deadline = jiffies + POLLING_TIMEOUT;
	enum xpmem_outcome result;

	flags |= XPMEM_RESOLVE_START_FAULT;
	while ((result = xpmem_obtain(attachment, address, flags)) && !xpmem_is_refusal(result)) {
		if (fatal_signal_pending(current) || time_after(jiffies, deadline))
			return result == XPMEM_AGAIN_LINGERING ? XPMEM_REFUSED_HOLE :
								 XPMEM_REFUSED_SOURCE_FAULT;
		flags |= XPMEM_RESOLVE_ONE_PAGE;
		schedule_timeout_killable(1);
	}
	return result;
}
