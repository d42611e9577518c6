// SPDX-License-Identifier: GPL-2.0
/* Getting the page for an access: from the owner's tables, or else from what it left. */
#include <linux/sched/signal.h>

#include "hooks/obtain.h"
#include "survive/survive.h"

#define POLLING_TIMEOUT HZ

/* Takes the locks of xpmem_resolve(). */
enum xpmem_outcome xpmem_obtain(const struct xpmem_access *access)
{
	enum xpmem_outcome result;

	if (READ_ONCE(access->attachment->revoked))
		return XPMEM_REFUSED_REMOVED;
	if (!xpmem_space_is_gone(access->attachment->owner)) {
		result = xpmem_resolve(access);
		if (result != XPMEM_REFUSED_HOLE)
			return result;
	}
	result = xpmem_serve(access);
	/* Between the two, a new mapping may have replaced a placeholder and its pages. */
	return result == XPMEM_REFUSED_HOLE ? xpmem_resolve(access) : result;
}

/* For the rare caller that cannot drop the importer's lock. Refuses after 1 s without a page. */
enum xpmem_outcome xpmem_obtain_polling(struct xpmem_access *access)
{
	unsigned long deadline = jiffies + POLLING_TIMEOUT;
	enum xpmem_outcome result;

	access->flags |= XPMEM_ACCESS_START_FAULT;
	while (xpmem_may_do_better(result = xpmem_obtain(access))) {
		if (fatal_signal_pending(current) || time_after(jiffies, deadline))
			return result == XPMEM_AGAIN_LINGERING ? XPMEM_REFUSED_HOLE :
								 XPMEM_REFUSED_SOURCE_FAULT;
		access->flags |= XPMEM_ACCESS_ONE_PAGE;
		schedule_timeout_killable(1);
	}
	return result;
}
