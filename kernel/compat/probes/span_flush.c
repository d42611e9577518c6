// SPDX-License-Identifier: GPL-2.0
/*
 * No header shows how mmu_gather flushes, and the kernel promises nothing. In each release up to
 * this one, __tlb_adjust_range() grows a single range, and tlb_flush() flushes all of it on x86-64
 * and arm64. Read both, and zap_pte_range(), before you raise the number.
 */
#include <linux/version.h>

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "this architecture gets the plain zap"
#elif defined(LINUX_VERSION_MAJOR) && 100 * LINUX_VERSION_MAJOR + LINUX_VERSION_PATCHLEVEL > 703
#error "this kernel gets the plain zap"
#endif
