/* SPDX-License-Identifier: GPL-2.0 */
/* Back-fills, so that the rest of the module is written for one kernel. */
#ifndef XPMEM_COMPAT_H
#define XPMEM_COMPAT_H

#include <linux/fcntl.h>
#include <linux/hugetlb.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/nospec.h>
#include <linux/oom.h>
#include <linux/pagemap.h>
#include <linux/sched/coredump.h>
#include <linux/sched/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>
#include <asm/syscall.h>

/* After mm.h, which it needs and does not include without CONFIG_USERFAULTFD. */
#include <linux/userfaultfd_k.h>

#include "compat/probed.h"

#ifndef VM_SHADOW_STACK
#define VM_SHADOW_STACK 0
#endif

/* 5.1 added this seal. No file of an older kernel has the bit. */
#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x0010
#endif

/* RHEL 8 does not have even the stub. */
#ifndef CONFIG_FAULT_INJECTION_USERCOPY
#define should_fail_usercopy() false
#endif

/* Exempts a variable from CONFIG_INIT_STACK_ALL_ZERO. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* Where the architecture needs none, older kernels do not define it. */
#ifndef barrier_nospec
#define barrier_nospec() do { } while (0)
#endif

/* With CONFIG_DEBUG_VM the kernel's own call dump_mm(), which older ones do not export. */
#define mmap_assert_locked(mm) lockdep_assert_held(&(mm)->mmap_lock)
#define mmap_assert_write_locked(mm) lockdep_assert_held_write(&(mm)->mmap_lock)

#ifndef HAVE_MAY_SPLIT
#define may_split split
#endif

/* int, and bool in newer kernels. */
#define xpmem_young_t typeof(((struct mmu_notifier_ops *)NULL)->clear_young(NULL, NULL, 0, 0))

#ifndef HAVE_FOLIOS
/* Macros, so that they also replace whatever part of the interface was backported. */
#undef page_folio
#define page_folio(page) compound_head(page)
#define folio_clear_referenced ClearPageReferenced
#define folio_test_ksm PageKsm
#endif

#ifndef HAVE_MM_FLAGS_TEST
#define mm_flags_test(flag, mm) test_bit(flag, &(mm)->flags)
#endif

#ifdef HAVE_ZAP_SPECIAL_VMA_RANGE
#define zap_vma_ptes zap_special_vma_range
#endif

#ifndef HAVE_PTEP_GET_LOCKLESS
#define ptep_get(pte) READ_ONCE(*(pte))
#define ptep_get_lockless ptep_get
#endif

#ifndef HAVE_COPY_MC_TO_KERNEL
#undef copy_mc_to_kernel
#define copy_mc_to_kernel(to, from, length) (!memcpy(to, from, length))
#endif

#ifdef HAVE_ANON_EXCLUSIVE
#define XPMEM_REFERENCE_FORCES_COW true
#else
#define XPMEM_REFERENCE_FORCES_COW false
#endif

/* 5.14 added it, and this does the same everywhere. */
#define vma_lookup(mm, address) find_vma_intersection(mm, address, (address) + 1)

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifdef HAVE_RELEASE_FAULT_LOCK
static inline vm_fault_t xpmem_map_no_pages(struct vm_fault *vmf, pgoff_t first, pgoff_t last)
{
	return 0;
}

/* Faults run under the lock of the VMA alone only if it has a ->map_pages. */
#define XPMEM_OPT_IN_TO_VMA_LOCKS xpmem_map_no_pages
#else
#define XPMEM_OPT_IN_TO_VMA_LOCKS NULL

static inline void release_fault_lock(struct vm_fault *vmf)
{
	mmap_read_unlock(vmf->vma->vm_mm);
}
#endif

#if defined(HAVE_GUP_WITH_TASK)
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(NULL, mm, start, count, flags, pages, NULL, locked)
#define pin_user_pages_remote(mm, start, count, flags, pages, locked) \
	pin_user_pages_remote(NULL, mm, start, count, flags, pages, NULL, locked)
#define fixup_user_fault(mm, address, flags, unlocked) \
	fixup_user_fault(NULL, mm, address, flags, unlocked)
#elif !defined(HAVE_GUP_WITHOUT_VMAS)
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#if !defined(HAVE_GUP_WITH_TASK) && !defined(HAVE_PIN_WITHOUT_VMAS)
#define pin_user_pages_remote(mm, start, count, flags, pages, locked) \
	pin_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef HAVE_FAULT_WITH_REGISTERS
#define handle_mm_fault(vma, address, flags, ...) handle_mm_fault(vma, address, flags)
#endif

/* Before 6.12, mmap_region() removes the VMAs that it maps over exactly as munmap() does. */
static inline bool xpmem_is_mapping_over(void)
{
	return syscall_get_nr(current, task_pt_regs(current)) == __NR_mmap;
}

/* For the task that tears @mm down, which need not be one of its own. */
static inline bool xpmem_mm_is_oom_victim(struct mm_struct *mm)
{
	return mm_flags_test(MMF_OOM_REAP_QUEUED, mm) || current->signal->oom_mm == mm;
}

/*
 * RHEL 8's mn_itree_release() names no event. Nothing else invalidates every address of an mm
 * that has no user, but for exit_mmap() itself, later.
 */
static inline bool xpmem_announces_exit(const struct mmu_notifier_range *range)
{
	return !range->start && range->end == ULONG_MAX && !atomic_read(&range->mm->mm_users);
}

/*
 * Where the mm tells, elf_core_dump() may walk the VMAs without a lock, and nobody outside may
 * add one. Stable under the mmap lock, which coredump_wait() takes.
 */
static inline bool xpmem_dump_forbids_mmap(struct mm_struct *mm)
{
#ifdef HAVE_MM_CORE_STATE
	return READ_ONCE(mm->core_state);
#else
	return false;
#endif
}

/* As set_active_memcg(), which RHEL 8 does not let a module link. Returns the payer before. */
static inline struct mem_cgroup *xpmem_charge_to(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	swap(current->active_memcg, memcg);
#endif
	return memcg;
}

/*
 * Returns a reference on the cgroup that @process is in, or on @before once it has been reaped.
 * get_mem_cgroup_from_mm() would give the root for an mm that has lost its last task.
 */
static inline struct mem_cgroup *xpmem_get_memcg(struct pid *process, struct mem_cgroup *before)
{
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg;

	if (!before)
		return NULL;
	rcu_read_lock();
	memcg = mem_cgroup_from_task(pid_task(process, PIDTYPE_PID));
	if (memcg && css_tryget(&memcg->css))
		before = memcg;
	else
		css_get(&before->css);
	rcu_read_unlock();
#endif
	return before;
}

#ifdef CONFIG_MEMCG
static inline bool xpmem_counter_has_room(struct page_counter *counter, unsigned long pages)
{
	while (counter && page_counter_read(counter) + pages <= READ_ONCE(counter->max))
		counter = counter->parent;
	return !counter;
}
#endif

/* Whether so many more pages of @mm would stay below every limit of its cgroup. */
static inline bool xpmem_cgroup_has_room(struct mm_struct *mm, unsigned long pages)
{
	bool room = true;
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(mm);

	if (memcg)
		room = xpmem_counter_has_room(&memcg->memory, pages) &&
		       (cgroup_subsys_on_dfl(memory_cgrp_subsys) ||
			xpmem_counter_has_room(&memcg->memsw, pages));
	mem_cgroup_put(memcg);
#endif
	return room;
}

/*
 * Whether a long-term reference leaves memory offlining and cma_alloc() working. A module cannot
 * ask for a page block's type, so this suspects every page of a zone that has such blocks.
 */
static inline bool xpmem_can_stay_put(struct page *page)
{
#ifdef HAVE_ZONE_CMA_PAGES
	unsigned long cma_pages = page_zone(page)->cma_pages;
#else
	unsigned long cma_pages = zone_page_state(page_zone(page), NR_FREE_CMA_PAGES);
#endif

	return page_zonenum(page) != ZONE_MOVABLE && !cma_pages;
}

/* memory_failure() marks the head of a hugetlb page, and the page itself of any other. */
static inline bool xpmem_is_poisoned(struct page *page)
{
	return PageHWPoison(page) ||
	       (PageCompound(page) && PageHuge(page) && PageHWPoison(compound_head(page)));
}

#endif /* XPMEM_COMPAT_H */
