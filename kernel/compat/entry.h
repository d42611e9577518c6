/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and writing single entries, in as few instructions as each architecture allows. */
#ifndef XPMEM_COMPAT_ENTRY_H
#define XPMEM_COMPAT_ENTRY_H

#include "compat/compat.h"

/* An entry's gist is its physical address over these flags, which are where x86 has them. */
#define XPMEM_GIST_PRESENT	BIT(0)
#define XPMEM_GIST_WRITABLE	BIT(1)	/* by the owner, without a fault */
#define XPMEM_GIST_DIRTY	BIT(6)	/* so reclaim would not drop a write */
#define XPMEM_GIST_WRITE	(XPMEM_GIST_WRITABLE | XPMEM_GIST_DIRTY)

#define xpmem_make_gist(pfn, flags)	(PFN_PHYS(pfn) | XPMEM_GIST_PRESENT | (flags))
#define xpmem_gist_pfn(gist)		PHYS_PFN(gist)
#define xpmem_gist_page(gist)		pfn_to_page(PHYS_PFN(gist))

static inline bool xpmem_gist_is_writable(unsigned long gist)
{
	return (gist & XPMEM_GIST_WRITE) == XPMEM_GIST_WRITE;
}

static inline bool xpmem_gist_allows(unsigned long gist, bool write)
{
	return gist & XPMEM_GIST_PRESENT && (!write || xpmem_gist_is_writable(gist));
}

/* For any entry that pte_present() accepts. */
static __always_inline unsigned long xpmem_gist(pte_t pte)
{
	return xpmem_make_gist(pte_pfn(pte), (pte_write(pte) ? XPMEM_GIST_WRITABLE : 0) |
					     (pte_dirty(pte) ? XPMEM_GIST_DIRTY : 0));
}

#ifdef CONFIG_X86_64
/* Not a constant where memory is encrypted, so a loop reads it once. */
#define XPMEM_GIST_MASK (PTE_PFN_MASK | _PAGE_PRESENT | _PAGE_RW | _PAGE_DIRTY)

/* Whether the entry is present, accessible and not special. */
static __always_inline bool xpmem_is_usual(pte_t pte)
{
	return (native_pte_val(pte) & (_PAGE_PRESENT | _PAGE_SPECIAL)) == _PAGE_PRESENT;
}

/* Whether it is usual, and the access would set none of its bits. */
static __always_inline bool xpmem_is_ready(pte_t pte, bool write)
{
	pteval_t wanted = _PAGE_PRESENT | _PAGE_ACCESSED | (write ? _PAGE_RW | _PAGE_DIRTY : 0);

	return (native_pte_val(pte) & (wanted | _PAGE_SPECIAL)) == wanted;
}

static __always_inline unsigned long xpmem_usual_gist(pte_t pte, unsigned long mask)
{
	BUILD_BUG_ON(_PAGE_PRESENT != XPMEM_GIST_PRESENT || _PAGE_RW != XPMEM_GIST_WRITABLE ||
		     _PAGE_DIRTY != XPMEM_GIST_DIRTY);
	return pte_val(pte) & mask;
}

/* As ptep_test_and_clear_young(), which x86 does not export. For a PTE or a huge PMD. */
static inline bool xpmem_clear_young(struct vm_area_struct *vma, unsigned long address, pte_t *pte)
{
	return test_and_clear_bit(_PAGE_BIT_ACCESSED, (unsigned long *)pte);
}
#else
#define XPMEM_GIST_MASK 0

static __always_inline bool xpmem_is_usual(pte_t pte)
{
	return pte_present(pte) && !pte_protnone(pte) && !pte_special(pte);
}

static __always_inline bool xpmem_is_ready(pte_t pte, bool write)
{
	return xpmem_is_usual(pte) && pte_young(pte) &&
	       (!write || (pte_write(pte) && pte_dirty(pte)));
}

static __always_inline unsigned long xpmem_usual_gist(pte_t pte, unsigned long mask)
{
	return xpmem_gist(pte);
}

static inline bool xpmem_clear_young(struct vm_area_struct *vma, unsigned long address, pte_t *pte)
{
	return ptep_test_and_clear_young(vma, address, pte);
}
#endif

/* Whether UFFDIO_RWPROTECT has made the entry PROT_NONE, so that its handler hears of any access. */
static inline bool xpmem_traps_reads(pte_t pte)
{
#ifdef CONFIG_USERFAULTFD_RWP
	return pte_present(pte) && pte_protnone(pte) && pte_uffd(pte);
#else
	return false;
#endif
}

/* No ZONE_DEVICE page lies below this physical address, so those need no look at their page. */
static inline unsigned long xpmem_device_floor(void)
{
	unsigned long floor = ULONG_MAX;
#ifdef CONFIG_ZONE_DEVICE
	int node;

	for (node = 0; node < nr_node_ids; node++) {
		struct zone *zone = NODE_DATA(node) ? NODE_DATA(node)->node_zones + ZONE_DEVICE :
						      NULL;

		if (zone && READ_ONCE(zone->spanned_pages))
			floor = min_t(unsigned long, floor,
				      PFN_PHYS(READ_ONCE(zone->zone_start_pfn)));
	}
#endif
	return floor;
}

/* A special, clean entry for a VMA with these @flags, that lacks only its frame. */
static inline pgprot_t xpmem_read_only_protection(vm_flags_t flags)
{
	/* Write-only less write would be PROT_NONE, under which x86 stores the frame inverted. */
	pgprot_t protection = vm_get_page_prot((flags | VM_READ) & ~VM_WRITE);

#ifdef CONFIG_X86_64
	/* As pfn_pte(): firmware may have turned NX off. */
	return __pgprot((pgprot_val(protection) & __supported_pte_mask) | _PAGE_SPECIAL);
#else
	return __pgprot(pte_val(pte_mkspecial(pfn_pte(0, protection))));
#endif
}

/* The same, dirty and writable, for a VMA that is. */
static inline pgprot_t xpmem_writable_protection(vm_flags_t flags, pgprot_t read_only)
{
#ifdef CONFIG_X86_64
	return __pgprot(pgprot_val(read_only) | _PAGE_RW | _PAGE_DIRTY | _PAGE_SOFT_DIRTY);
#else
	pte_t pte = pfn_pte(0, vm_get_page_prot(flags | VM_READ));

	return __pgprot(pte_val(pte_mkspecial(pte_mkdirty(pte))));
#endif
}

static __always_inline void xpmem_set_entry(struct mm_struct *mm, unsigned long address,
					    pte_t *pte, unsigned long physical, pgprot_t protection)
{
#ifdef CONFIG_X86_64
	/* pfn_pte() would check the protection again for every page. */
	set_pte_at(mm, address, pte, __pte(pgprot_val(protection) | physical));
#elif defined(CONFIG_ARM64)
	/* set_pte_at() refers to unexported code for memory tags, which a special entry skips. */
	set_pte(pte, pte_mkspecial(pfn_pte(PHYS_PFN(physical), protection)));
#else
	set_pte_at(mm, address, pte, pte_mkspecial(pfn_pte(PHYS_PFN(physical), protection)));
#endif
}

/* Whether a write fault drops the read-only TLB entry that caused it. */
#define XPMEM_FAULT_FLUSHES_ENTRY IS_ENABLED(CONFIG_X86_64)

#endif /* XPMEM_COMPAT_ENTRY_H */
