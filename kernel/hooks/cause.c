// SPDX-License-Identifier: GPL-2.0
/* Looks into a failure after the fact, so that the paths that succeed pay nothing for reports. */
#include <linux/magic.h>
#include <linux/shmem_fs.h>

#include "compat/compat.h"
#include "core/borrow.h"
#include "hooks/cause.h"

/* Each of these returns 0 if it can tell no more than the reason does. */

static int why_not_kept(struct xpmem_peer *peer, unsigned long source)
{
	struct xpmem_touched *touched = xpmem_touched_find(peer, source);
	struct xpmem_space *owner = peer->owner;

	/* The OOM reaper or process_mrelease() is ahead of the exit. */
	if (!xpmem_space_is_gone(owner))
		return xpmem_mm_is_oom_victim(owner->mm) ? XPMEM_IOC_REASON_OOM_KILL : 0;
	if (owner->oom_killed)
		return XPMEM_IOC_REASON_OOM_KILL;
	if (touched && test_bit(xpmem_page_bit(source), touched->pages))
		return READ_ONCE(touched->loss) ?: XPMEM_IOC_REASON_NOT_KEEPABLE;
	if (touched && READ_ONCE(touched->was_unmapped))
		return XPMEM_IOC_REASON_NOT_KEEPABLE;
	return XPMEM_IOC_REASON_UNTOUCHED;
}

static int why_not_lingering(struct xpmem_peer *peer, unsigned long source)
{
	struct xpmem_touched *touched = xpmem_touched_find(peer, source);

	return touched && READ_ONCE(touched->loss) ? XPMEM_IOC_REASON_RECLAIMED : 0;
}

/* The test of shmem_inode_acct_blocks(). */
static bool is_full_tmpfs(struct super_block *super_block)
{
	struct shmem_sb_info *tmpfs = super_block->s_fs_info;

	return super_block->s_magic == TMPFS_MAGIC && tmpfs->max_blocks &&
	       percpu_counter_compare(&tmpfs->used_blocks, tmpfs->max_blocks) >= 0;
}

static int why_file_faults(struct vm_area_struct *vma, unsigned long source)
{
	struct inode *inode = vma && vma->vm_file ? file_inode(vma->vm_file) : NULL;

	if (!inode || !S_ISREG(inode->i_mode))
		return 0;
	if (vma->vm_pgoff + ((source - vma->vm_start) >> PAGE_SHIFT) >=
	    DIV_ROUND_UP(i_size_read(inode), PAGE_SIZE))
		return XPMEM_IOC_REASON_PAST_END;
	return is_full_tmpfs(inode->i_sb) ? XPMEM_IOC_REASON_TMPFS_FULL : 0;
}

static int why_source_faults(struct xpmem_space *owner, unsigned long source)
{
	enum xpmem_borrow borrow = xpmem_borrow_mm(owner);
	int cause = 0;

	if (!borrow)
		return 0;
	/* The caller holds a lock of the importer. */
	if (mmap_read_trylock(owner->mm)) {
		cause = why_file_faults(vma_lookup(owner->mm, source), source);
		mmap_read_unlock(owner->mm);
	}
	xpmem_return_mm(owner, borrow);
	return cause;
}

/* Returns @reason, or a value that refines it. Needs the locks of a fault, and no later one. */
enum xpmem_ioc_reason xpmem_cause_of_signal(struct xpmem_attachment *attachment,
					    unsigned long source, enum xpmem_ioc_reason reason)
{
	if (reason == XPMEM_IOC_REASON_OWNER_GONE)
		return why_not_kept(attachment->peer, source) ?: reason;
	if (reason == XPMEM_IOC_REASON_HOLE)
		return why_not_lingering(attachment->peer, source) ?: reason;
	if (reason == XPMEM_IOC_REASON_SOURCE_FAULT)
		return why_source_faults(attachment->owner, source) ?: reason;
	return reason;
}
