// SPDX-License-Identifier: GPL-2.0
/* With this flag, in 5.19, every write fault came to copy a page that has another reference. */
#include <linux/mm.h>

static bool __maybe_unused probe(struct page *page)
{
	return PageAnonExclusive(page);
}
