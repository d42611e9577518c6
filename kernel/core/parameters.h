/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPMEM_PARAMETERS_H
#define XPMEM_PARAMETERS_H

#include <linux/types.h>

/* Root may change these at any time: read them once, with READ_ONCE(). */
struct xpmem_parameters {
	bool share_whole_space;
	bool allow_page_table_check;
	unsigned long keep_limit;
	unsigned int linger_ms;
	unsigned int max_segments;
	unsigned int max_permits;
	unsigned int max_attachments;
	unsigned int max_regions;
};

extern struct xpmem_parameters xpmem_parameters;

#endif /* XPMEM_PARAMETERS_H */
