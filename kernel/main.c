// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. */
#define pr_fmt(format) "xpmem: " format

#include <linux/miscdevice.h>
#include <linux/module.h>

#include "compat/page_table.h"
#include "core/drain.h"
#include "core/object.h"
#include "core/parameters.h"
#include "hooks/creation.h"
#include "ioctl/ioctl.h"
#include "report/counters.h"
#include "report/event.h"
#include "report/journal.h"
#include "survive/survive.h"

/* Libraries open it for writing and never close it, which holds the module. Tools only read. */
static int open_device(struct inode *inode, struct file *file)
{
	if (file->f_mode & FMODE_WRITE && xpmem_is_draining() && !xpmem_space_find())
		return -ENODEV;
	return 0;
}

/* A descriptor carries no state: the caller's address space does. */
static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = open_device,
	.unlocked_ioctl = xpmem_ioctl,
	.llseek = noop_llseek,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xpmem",
	.fops = &device_operations,
	.mode = 0666,
};

static int __init xpmem_init(void)
{
	int error;

	/* Whether mm/page_table_check.c exempts them shows in no header, and only by a panic. */
	if (xpmem_page_tables_are_checked() && !xpmem_parameters.allow_page_table_check) {
		pr_err("page_table_check may panic at our entries: boot with page_table_check=off\n");
		return -EOPNOTSUPP;
	}
	xpmem_events_init();
	error = xpmem_objects_init();
	if (error)
		return error;
	error = xpmem_survival_init();
	if (error)
		goto exit_objects;
	error = xpmem_spaces_init();
	if (error)
		goto exit_survival;
	error = xpmem_counters_init();
	if (error)
		goto exit_spaces;
	error = misc_register(&device);
	if (error)
		goto exit_counters;
	return 0;

exit_counters:
	xpmem_counters_exit();
exit_spaces:
	xpmem_spaces_exit();
exit_survival:
	xpmem_survival_exit();
exit_objects:
	xpmem_objects_exit();
	return error;
}

static void __exit xpmem_exit(void)
{
	misc_deregister(&device);
	xpmem_counters_exit();
	xpmem_spaces_exit();
	xpmem_survival_exit();
	xpmem_objects_exit();
	xpmem_journals_exit();
	xpmem_drain_exit();
}

module_init(xpmem_init);
module_exit(xpmem_exit);

MODULE_DESCRIPTION("Maps one process's memory into another");
MODULE_LICENSE("GPL");
MODULE_VERSION(__stringify(XPMEM_VERSION_MAJOR) "." __stringify(XPMEM_VERSION_MINOR) "."
	       __stringify(XPMEM_VERSION_PATCH));
