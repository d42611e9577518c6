// SPDX-License-Identifier: GPL-2.0
/*
 * Another driver that sleeps in its mmu_notifier callback. While it does, no
 * grace period of the notifiers' SRCU ends anywhere on the node.
 */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mmu_notifier.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "xpmem_mock.h"

struct mock {
	struct mmu_notifier notifier;
	struct mock_notifier_range range;
	struct mm_struct *mm;
	wait_queue_head_t gate;
	bool let_go;
	atomic_t held;
	atomic_t open;
	atomic_t unpaired;
};

static int mock_range_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct mock *mock = container_of(notifier, struct mock, notifier);

	atomic_inc(&mock->open);
	if (range->end <= mock->range.start || range->start >= mock->range.end ||
	    !mmu_notifier_range_blockable(range))
		return 0;

	atomic_inc(&mock->held);
	if (mock->range.nap_us)
		usleep_range(mock->range.nap_us, 2 * mock->range.nap_us);
	else /* Killable, so that a test that fails does not wedge the guest. */
		wait_event_killable(mock->gate, READ_ONCE(mock->let_go));
	atomic_dec(&mock->held);
	return 0;
}

static void mock_range_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct mock *mock = container_of(notifier, struct mock, notifier);

	if (atomic_dec_if_positive(&mock->open) < 0)
		atomic_inc(&mock->unpaired);
}

static const struct mmu_notifier_ops mock_notifier_ops = {
	.invalidate_range_start = mock_range_start,
	.invalidate_range_end = mock_range_end,
};

static int mock_refuse_reaper(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	return mmu_notifier_range_blockable(range) ? 0 : -EAGAIN;
}

/* mn_hlist_invalidate_range_start() warns if one that refuses also asks for the end. */
static const struct mmu_notifier_ops mock_refusing_ops = {
	.invalidate_range_start = mock_refuse_reaper,
};

static int mock_subscribe(struct mock *mock, const void __user *argument)
{
	struct mock_notifier_range range;
	int error;

	if (copy_from_user(&range, argument, sizeof(range)))
		return -EFAULT;
	if (cmpxchg(&mock->mm, NULL, current->mm))
		return -EBUSY;

	mock->range = range;
	error = mmu_notifier_register(&mock->notifier, current->mm);
	if (error)
		WRITE_ONCE(mock->mm, NULL);
	return error;
}

static void mock_let_go(struct mock *mock)
{
	WRITE_ONCE(mock->let_go, true);
	wake_up_all(&mock->gate);
}

static long mock_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct mock *mock = file->private_data;

	switch (command) {
	case MOCK_NOTIFIER_SUBSCRIBE:
		return mock_subscribe(mock, (const void __user *)argument);
	case MOCK_NOTIFIER_LET_GO:
		mock_let_go(mock);
		return 0;
	case MOCK_NOTIFIER_REFUSE_REAPER:
		mock->notifier.ops = &mock_refusing_ops;
		return 0;
	case MOCK_NOTIFIER_HELD:
		return atomic_read(&mock->held);
	case MOCK_NOTIFIER_UNPAIRED:
		return atomic_read(&mock->unpaired);
	default:
		return -ENOTTY;
	}
}

static int mock_open(struct inode *inode, struct file *file)
{
	struct mock *mock = kzalloc(sizeof(*mock), GFP_KERNEL);

	if (!mock)
		return -ENOMEM;
	mock->notifier.ops = &mock_notifier_ops;
	init_waitqueue_head(&mock->gate);
	file->private_data = mock;
	return 0;
}

static int mock_release(struct inode *inode, struct file *file)
{
	struct mock *mock = file->private_data;

	mock_let_go(mock);
	if (mock->mm)
		mmu_notifier_unregister(&mock->notifier, mock->mm);
	kfree(mock);
	return 0;
}

static const struct file_operations mock_operations = {
	.owner = THIS_MODULE,
	.open = mock_open,
	.release = mock_release,
	.unlocked_ioctl = mock_ioctl,
};

static struct miscdevice mock_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &mock_operations,
};
module_misc_device(mock_device);

MODULE_DESCRIPTION("Test mock of a driver that sleeps in its mmu_notifier");
MODULE_LICENSE("GPL");
