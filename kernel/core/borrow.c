// SPDX-License-Identifier: GPL-2.0
/*
 * The use of an owner's mm by others. Borrowers share one count of mm_users, so that we can
 * tell when only they are left. With mmget_not_zero() each, they could keep a dead process's
 * memory alive for as long as they overlapped.
 */
#include <linux/sched/mm.h>

#include "core/borrow.h"
#include "core/space.h"

static void put_abandoned_mm(struct work_struct *work)
{
	mmput(container_of(work, struct xpmem_space, borrowers.last_put)->mm);
}

/* For a new space, before it is published. */
void xpmem_borrow_init(struct xpmem_space *space)
{
	INIT_WORK(&space->borrowers.last_put, put_abandoned_mm);
}

/*
 * Gets a use of the mm for xpmem_return_mm(), or returns XPMEM_BORROW_REFUSED. Takes the space's
 * lock. Once the owner's own tasks have gone, a borrower is late. It is refused, and waits for the
 * exit, unless a timely one is still inside: that one may be stalled for good, and hold the exit
 * up.
 */
enum xpmem_borrow xpmem_borrow_mm(struct xpmem_space *space)
{
	struct xpmem_borrowers *borrowers = &space->borrowers;
	enum xpmem_borrow borrow = XPMEM_BORROW_REFUSED;

	spin_lock(&space->lock);
	if (borrowers->count ? atomic_read(&space->mm->mm_users) > 1 :
			       !borrowers->abandoned && mmget_not_zero(space->mm)) {
		borrow = XPMEM_BORROW_TIMELY;
		borrowers->timely++;
		borrowers->count++;
	} else if (borrowers->timely) {
		borrow = XPMEM_BORROW_LATE;
		borrowers->count++;
	}
	spin_unlock(&space->lock);
	return borrow;
}

/* Takes the space's lock. The last mmput() tears the mm down, so it is left to a worker. */
void xpmem_return_mm(struct xpmem_space *space, enum xpmem_borrow borrow)
{
	struct xpmem_borrowers *borrowers = &space->borrowers;

	spin_lock(&space->lock);
	borrowers->timely -= borrow == XPMEM_BORROW_TIMELY;
	if (!--borrowers->count && !atomic_add_unless(&space->mm->mm_users, -1, 1)) {
		borrowers->abandoned = true;
		queue_work(xpmem_workqueue, &borrowers->last_put);
	}
	spin_unlock(&space->lock);
}
