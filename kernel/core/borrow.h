/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_BORROW_H
#define XPMEM_BORROW_H

struct xpmem_space;

enum xpmem_borrow {
	XPMEM_BORROW_REFUSED,	/* the owner is being torn down */
	XPMEM_BORROW_TIMELY,
	XPMEM_BORROW_LATE,	/* the mm had no other user by then */
};

void xpmem_borrow_init(struct xpmem_space *space);
enum xpmem_borrow xpmem_borrow_mm(struct xpmem_space *space);
void xpmem_return_mm(struct xpmem_space *space, enum xpmem_borrow borrow);

#endif /* XPMEM_BORROW_H */
