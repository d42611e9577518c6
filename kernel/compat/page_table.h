/* SPDX-License-Identifier: GPL-2.0 */
/* Page table access that the kernel does not export. */
#ifndef XPMEM_COMPAT_PAGE_TABLE_H
#define XPMEM_COMPAT_PAGE_TABLE_H

#include "compat/entry.h"

#include <linux/swap.h>
#include <linux/swapops.h>
#include <asm/pgalloc.h>
#ifdef HAVE_SOFTLEAF
#include <linux/leafops.h>
#endif
#ifdef HAVE_INSERT_PMD_PFN_T
#include <linux/pfn_t.h>
#endif

/* Without it we look first. If the page goes in between, GUP starts a fault but never waits. */
#ifdef HAVE_FOLL_NOFAULT
#define XPMEM_FOLL_NOFAULT FOLL_NOFAULT
#else
#define XPMEM_FOLL_NOFAULT 0
#endif

/* RHEL 8.7 to 9.1 copy a page that a forked child shares even for a read, unless told not to. */
#ifdef FOLL_NOUNSHARE
#define XPMEM_FOLL_NOUNSHARE FOLL_NOUNSHARE
#else
#define XPMEM_FOLL_NOUNSHARE 0
#endif

/* For entries that are neither empty nor present. Both need the entry's lock. */
#ifdef HAVE_SOFTLEAF
static inline struct page *xpmem_page_under_migration(pte_t pte)
{
	softleaf_t entry = softleaf_from_pte(pte);

	return softleaf_is_migration(entry) ? softleaf_to_page(entry) : NULL;
}

static inline struct page *xpmem_huge_page_under_migration(pmd_t pmd)
{
	softleaf_t entry = softleaf_from_pmd(pmd);

	return softleaf_is_migration(entry) ? softleaf_to_page(entry) : NULL;
}
#else
#ifndef HAVE_PFN_SWAP_ENTRY_TO_PAGE
#define pfn_swap_entry_to_page migration_entry_to_page
#endif

static inline struct page *xpmem_page_under_migration(pte_t pte)
{
	swp_entry_t entry = pte_to_swp_entry(pte);

	return is_migration_entry(entry) ? pfn_swap_entry_to_page(entry) : NULL;
}

static inline struct page *xpmem_huge_page_under_migration(pmd_t pmd)
{
	return is_pmd_migration_entry(pmd) ? pfn_swap_entry_to_page(pmd_to_swp_entry(pmd)) : NULL;
}
#endif

/* For a present one. Before 5.18, arm64's pmd_leaf() misses one that is PROT_NONE. */
static inline bool xpmem_pmd_is_huge(pmd_t pmd)
{
	return pmd_leaf(pmd) || pmd_trans_huge(pmd);
}

/* On x86 pmdp_invalidate() hides for a moment that an entry is PROT_NONE, and tells nobody. */
static inline bool xpmem_pmd_is_accessible(pmd_t pmd)
{
#ifdef CONFIG_X86_64
	return pmd_flags(pmd) & _PAGE_PRESENT;
#else
	return !pmd_protnone(pmd);
#endif
}

static inline bool xpmem_is_write_back(struct vm_area_struct *vma)
{
	pgprot_t protection = vma->vm_page_prot;

#ifdef CONFIG_X86_64
	return !(pgprot_val(protection) & _PAGE_CACHE_MASK);
#else
	return pgprot_val(protection) != pgprot_val(pgprot_writecombine(protection)) &&
	       pgprot_val(protection) != pgprot_val(pgprot_noncached(protection));
#endif
}

static inline bool xpmem_page_tables_are_checked(void)
{
#ifdef CONFIG_PAGE_TABLE_CHECK
	return !static_branch_likely(&page_table_check_disabled);
#else
	return false;
#endif
}

#ifdef HAVE_ANNOUNCED_COLLAPSE
#define XPMEM_COLLAPSE_IS_SILENT false
#else
#define XPMEM_COLLAPSE_IS_SILENT IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE)
#endif

/* Whether collapse_pte_mapped_thp() could remove a small entry at @address for this page. */
static inline bool xpmem_is_collapsible(struct page *page, unsigned long address)
{
	return PageCompound(page) && !PageAnon(page) && !PageHuge(page) &&
	       pte_index(page_to_pfn(page) << PAGE_SHIFT) == pte_index(address);
}

/* What maps an address: a table, a huge entry, or nothing. */
struct xpmem_walk {
	pmd_t *pmd;	/* points to the table, if there is one */
	pte_t *pte;	/* the address's entry in that table, else NULL */
	bool huge;
	bool huge_young;
	unsigned long huge_flags;	/* XPMEM_GIST_WRITABLE and XPMEM_GIST_DIRTY */
	unsigned long huge_pfn;	/* of the address, if an accessible PMD maps it, else 0 */
};

/* The end of a walk that has found the PMD of @address. */
static __always_inline struct xpmem_walk xpmem_walk_from(pmd_t *entry, unsigned long address)
{
	struct xpmem_walk walk = { .pmd = entry };
	pmd_t pmd = READ_ONCE(*entry);

	if (!pmd_present(pmd))
		return walk;
	if (xpmem_pmd_is_huge(pmd)) {
		walk.huge = true;
		walk.huge_flags = (pmd_write(pmd) ? XPMEM_GIST_WRITABLE : 0) |
				  (pmd_dirty(pmd) ? XPMEM_GIST_DIRTY : 0);
		walk.huge_young = pmd_young(pmd);
		if (xpmem_pmd_is_accessible(pmd))
			walk.huge_pfn = pmd_pfn(pmd) + pte_index(address);
		return walk;
	}
	walk.pte = pte_offset_kernel(&pmd, address);
	return walk;
}

/*
 * The caller keeps the tables over @address from being freed. Each load depends on the one before,
 * which pairs with the smp_wmb() in pmd_install() and, for a page, in __folio_mark_uptodate().
 */
static inline struct xpmem_walk xpmem_walk(struct mm_struct *mm, unsigned long address)
{
	struct xpmem_walk walk = {};
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t *pudp, pud;

	if (pgd_none(READ_ONCE(*pgd)))
		return walk;
	p4d = p4d_offset(pgd, address);
	if (p4d_none(READ_ONCE(*p4d)))
		return walk;
	pudp = pud_offset(p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return walk;
	if (pud_leaf(pud)) {
		walk.huge = true;
		walk.huge_flags = pud_write(pud) ? XPMEM_GIST_WRITABLE : 0;
		return walk;
	}
	/* A folded level points at the entry above it, which must not be our copy. */
	return xpmem_walk_from(pmd_offset(mm_pmd_folded(mm) ? pudp : &pud, address), address);
}

/* Where the table or the gap that @walk found at @address ends, or @end if that comes first. */
static inline unsigned long xpmem_walk_end(const struct xpmem_walk *walk, unsigned long address,
					   unsigned long end)
{
	return min(ALIGN(address + 1, walk->pmd ? PMD_SIZE : PUD_SIZE), end);
}

static inline bool xpmem_is_resident(struct mm_struct *mm, unsigned long address, bool write)
{
	struct xpmem_walk walk;
	unsigned long flags;
	bool resident;

	/* As in fast GUP, no table is freed while interrupts are off. */
	local_irq_save(flags);
	walk = xpmem_walk(mm, address);
	if (walk.pte) {
		pte_t pte = ptep_get_lockless(walk.pte);

		resident = pte_present(pte) && !pte_protnone(pte) && (!write || pte_write(pte));
	} else {
		resident = walk.huge && (!write || walk.huge_flags & XPMEM_GIST_WRITABLE);
	}
	local_irq_restore(flags);
	return resident;
}

/* Takes a reference on the page at @address, unless that would need a fault. */
static inline struct page *xpmem_get_resident_page(struct vm_area_struct *vma,
						   unsigned long address, bool write)
{
	unsigned int flags = XPMEM_FOLL_NOFAULT | FOLL_NOWAIT |
			     (write ? FOLL_WRITE : XPMEM_FOLL_NOUNSHARE);
	struct page *page;

	/* Before 6.6 hugetlb ignores FOLL_NOFAULT. */
	if ((!XPMEM_FOLL_NOFAULT || is_vm_hugetlb_page(vma)) &&
	    !xpmem_is_resident(vma->vm_mm, address, write))
		return NULL;
	return get_user_pages_remote(vma->vm_mm, address, 1, flags, &page, NULL) == 1 ? page : NULL;
}

/* Gives the faulting address the table that the kernel allocated before it called us. */
static inline void xpmem_use_preallocated_table(struct vm_fault *vmf)
{
	struct mm_struct *mm = vmf->vma->vm_mm;
	spinlock_t *lock; /* of the PMD */

	if (!vmf->prealloc_pte)
		return;
	lock = pmd_lock(mm, vmf->pmd);
	if (pmd_none(*vmf->pmd)) {
		mm_inc_nr_ptes(mm);
		/* xpmem_walk() and fast GUP must see the table empty; as in pmd_install(). */
		smp_wmb();
		/* Compiles out DEBUG_VM's assertion of the same, for init_mm is not exported. */
		if (IS_ENABLED(CONFIG_ARM64) && mm == &init_mm)
			__builtin_unreachable();
		pmd_populate(mm, vmf->pmd, vmf->prealloc_pte);
		vmf->prealloc_pte = NULL;
	}
	spin_unlock(lock);
}

/* Whether a zap flushes one range from the TLBs, from its first entry to its last. */
#ifdef HAVE_SPAN_FLUSH
#define XPMEM_ZAP_FLUSHES_SPAN true
#else
#define XPMEM_ZAP_FLUSHES_SPAN false
#endif

#if defined(CONFIG_ARCH_SUPPORTS_PMD_PFNMAP) && PMD_SHIFT - PAGE_SHIFT <= 9
#define XPMEM_HUGE_FAULT_IF_SUPPORTED .huge_fault = xpmem_huge_fault,

/*
 * Where page_table_check exempts special PTEs, it still panics at a special PMD. With L1TF,
 * mprotect_fixup() walks a VMA before it announces PROT_NONE, and that clears our huge entries.
 */
static inline bool xpmem_has_huge_mappings(void)
{
	return !xpmem_page_tables_are_checked() && !arch_has_pfn_modify_check();
}

static inline vm_fault_t xpmem_set_huge_entry(struct vm_fault *vmf, unsigned long pfn, bool write)
{
#ifdef HAVE_INSERT_PMD_PFN_T
	return vmf_insert_pfn_pmd(vmf, pfn_to_pfn_t(pfn), write);
#else
	return vmf_insert_pfn_pmd(vmf, pfn, write);
#endif
}

/* Whether a huge fault is a write to a read-only entry, not a missing one. */
static inline bool xpmem_fault_found_huge_entry(struct vm_fault *vmf)
{
	return !pmd_none(vmf->orig_pmd);
}
#else
#define XPMEM_HUGE_FAULT_IF_SUPPORTED

static inline bool xpmem_has_huge_mappings(void)
{
	return false;
}

static inline vm_fault_t xpmem_set_huge_entry(struct vm_fault *vmf, unsigned long pfn, bool write)
{
	return VM_FAULT_FALLBACK;
}

static inline bool xpmem_fault_found_huge_entry(struct vm_fault *vmf)
{
	return false;
}
#endif

#endif /* XPMEM_COMPAT_PAGE_TABLE_H */
