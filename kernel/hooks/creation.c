// SPDX-License-Identifier: GPL-2.0
/* Creating a space for an mm, and freeing it. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "compat/compat.h"
#include "compat/placement.h"
#include "core/borrow.h"
#include "core/drain.h"
#include "hooks/creation.h"
#include "hooks/invalidate.h"
#include "hooks/notifier.h"
#include "hooks/vma.h"
#include "report/counters.h"
#include "report/meter.h"
#include "survive/survive.h"

static atomic_t unfreed_spaces;

/* In a worker, because both waits could be long and neither is killable. */
static void free_space(struct work_struct *work)
{
	struct xpmem_space *space = container_of(work, struct xpmem_space, free_work);

	xpmem_survival_destroy(space);
	xpmem_notifiers_destroy(space);
	kfree(space->invalidations.open);
	xpmem_process_destroy(&space->process);
	xa_destroy(&space->objects);
	mmdrop(space->mm);
	kfree_rcu(space, rcu);
	/* The full barrier that wake_up_var() needs, against xpmem_spaces_exit(). */
	if (atomic_dec_and_test(&unfreed_spaces))
		wake_up_var(&unfreed_spaces);
}

static int release_file(struct inode *inode, struct file *file)
{
	file->f_mapping = inode->i_mapping;
	xpmem_space_put(file->private_data);
	return 0;
}

static int map_file(struct file *file, struct vm_area_struct *vma)
{
	struct xpmem_space *space = file->private_data;

	if (READ_ONCE(space->attacher) == current)
		return xpmem_attachment_mmap(space, vma);
	/* remap_file_pages() gets here too, and is refused. */
	return xpmem_placeholder_mmap(space, vma);
}

static const struct file_operations space_file_operations = {
	.owner = THIS_MODULE,
	.mmap = map_file,
	/* An attachment's file offset is its source address, so this aligns both alike. */
	.get_unmapped_area = xpmem_get_unmapped_area,
	.release = release_file,
};

static void init_space(struct xpmem_space *space)
{
	space->mm = current->mm;
	mmgrab(space->mm);
	refcount_set(&space->references, 1);
	xpmem_process_init(&space->process);
	xa_init_flags(&space->objects, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&space->lock);
	init_waitqueue_head(&space->progress);
	xpmem_borrow_init(space);
	mutex_init(&space->map_lock);
	space->unguarded_until = jiffies;
	INIT_WORK(&space->free_work, free_space);
	atomic_inc(&unfreed_spaces);
}

/*
 * The space's first reference belongs to its file. The mapping is private, so that no
 * lock is shared between importers, and none depends on which descriptor was used.
 */
static struct xpmem_space *allocate_space(void)
{
	struct xpmem_space *space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!space || xpmem_survival_create(space)) {
		kfree(space);
		return ERR_PTR(-ENOMEM);
	}
	init_space(space);
	file = ERR_PTR(xpmem_invalidations_init(&space->invalidations)) ?:
	       anon_inode_getfile("[xpmem]", &space_file_operations, space, O_RDWR);
	if (IS_ERR(file)) {
		xpmem_space_put(space);
		return ERR_CAST(file);
	}
	address_space_init_once(&space->mapping);
	space->mapping.host = file_inode(file);
	space->mapping.a_ops = file->f_mapping->a_ops;
	file->f_mapping = &space->mapping;
	space->file = file;
	return space;
}

static int register_space(struct xpmem_space *space)
{
	int error;

	mmap_assert_write_locked(space->mm);
	error = xpmem_space_reserve(space);
	if (error)
		return error;
	error = xpmem_notifiers_register(space);
	if (error) {
		xpmem_space_unlist(space);
		return error;
	}

	xpmem_meter_enter(&space->process);
	xpmem_count(&space->process, XPMEM_IOC_COUNT_PROCESSES, 1);
	xpmem_count(&space->process, XPMEM_IOC_LEVEL_PROCESSES, 1);
	xpmem_space_publish(space);
	return 0;
}

/* Returns the caller's space, which needs no reference, or an error. May take its mmap lock. */
struct xpmem_space *xpmem_space_find_or_create(void)
{
	struct xpmem_space *space = xpmem_space_find();
	struct xpmem_space *created;

	if (space) {
		xpmem_identity_refresh(&space->process.identity);
		return space;
	}
	if (xpmem_is_draining())
		return ERR_PTR(-ENODEV);
	created = allocate_space();
	if (IS_ERR(created))
		return created;

	/* Registration needs this lock anyway, and it settles a race between threads. */
	space = ERR_PTR(-EINTR);
	if (!mmap_write_lock_killable(current->mm)) {
		space = xpmem_space_find();
		if (!space)
			space = ERR_PTR(register_space(created)) ?: created;
		mmap_write_unlock(current->mm);
	}
	if (space != created)
		fput(created->file);
	/* As fork() does. Whatever interrupted us is still pending, so the call restarts. */
	return space == ERR_PTR(-EINTR) && signal_pending(current) ? ERR_PTR(-ERESTARTNOINTR) :
								     space;
}

static void destroy_workqueues(void)
{
	if (xpmem_placeholder_workqueue)
		destroy_workqueue(xpmem_placeholder_workqueue);
	if (xpmem_reclaim_workqueue)
		destroy_workqueue(xpmem_reclaim_workqueue);
	if (xpmem_workqueue)
		destroy_workqueue(xpmem_workqueue);
}

/* For the load. Returns 0 or -ENOMEM. */
int xpmem_spaces_init(void)
{
	xpmem_workqueue = alloc_workqueue("xpmem", WQ_UNBOUND, 0);
	xpmem_reclaim_workqueue = alloc_workqueue("xpmem_reclaim", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	xpmem_placeholder_workqueue = alloc_workqueue("xpmem_placeholder", WQ_UNBOUND, 0);
	if (xpmem_workqueue && xpmem_reclaim_workqueue && xpmem_placeholder_workqueue)
		return 0;
	destroy_workqueues();
	return -ENOMEM;
}

/*
 * A space holds the module only through its file, so that the module unloads as soon as
 * the last process is reaped. What is left then is on its way to being freed.
 */
void xpmem_spaces_exit(void)
{
	wait_var_event(&unfreed_spaces, !atomic_read(&unfreed_spaces));
	xpmem_notifiers_exit();
	destroy_workqueues();
}
