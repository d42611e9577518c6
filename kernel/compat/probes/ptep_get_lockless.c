// SPDX-License-Identifier: GPL-2.0
/* 5.11 added this. Since 6.9, arm64's ptep_get() needs the table's lock for contiguous entries. */
#include <linux/mm.h>

static pte_t __maybe_unused probe(pte_t *pte)
{
	return ptep_get_lockless(pte);
}
