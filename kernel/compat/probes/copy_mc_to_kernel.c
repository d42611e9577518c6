// SPDX-License-Identifier: GPL-2.0
/* 5.10 gave every architecture this copy, which returns from a machine check where one can. */
#include <linux/uaccess.h>

static unsigned long __maybe_unused probe(void *to, void *from)
{
	return copy_mc_to_kernel(to, from, 1);
}
