/* SPDX-License-Identifier: GPL-2.0 */
/* Folios on kernels without them, where one is its head page. */
#ifndef XPMEM_COMPAT_FOLIO_H
#define XPMEM_COMPAT_FOLIO_H

#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/pagemap.h>

#include "compat/probed.h"

#ifndef HAVE_FOLIOS
/* Macros, so that they also replace whatever part of the interface was backported. */
struct folio;
#define xpmem_head(folio)		((struct page *)(folio))
#undef page_folio
#define page_folio(page)		((struct folio *)compound_head(page))
#define folio_clear_referenced(folio)	ClearPageReferenced(xpmem_head(folio))
#define folio_nr_pages(folio)		((long)compound_nr(xpmem_head(folio)))
#define folio_test_anon(folio)		PageAnon(xpmem_head(folio))
#define folio_test_ksm(folio)		PageKsm(xpmem_head(folio))
#endif

#endif /* XPMEM_COMPAT_FOLIO_H */
