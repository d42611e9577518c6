// SPDX-License-Identifier: GPL-2.0
/* The meter command, and the descriptor that it returns. */
#include <linux/anon_inodes.h>
#include <linux/module.h>

#include "core/drain.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "report/meter.h"

static long read_meter(struct file *file, unsigned int command, unsigned long argument)
{
	struct xpmem_meter *meter = file->private_data;
	u64 values[XPMEM_IOC_NR_COUNTERS];
	struct xpmem_call call;
	int error;

	if (command != XPMEM_IOC_COUNTERS)
		return -ENOTTY;
	error = xpmem_receive(&call, command, argument);
	if (error)
		return error;
	if (call.counters.flags & XPMEM_IOC_COUNTERS_BY_CAUSE)
		return xpmem_causes_respond(&call, meter);
	if (call.counters.pid)
		return -EINVAL;

	xpmem_meter_read(meter, values);
	return xpmem_counters_respond(&call, values, ARRAY_SIZE(values));
}

static int release_meter(struct inode *inode, struct file *file)
{
	xpmem_meter_close(file->private_data);
	return 0;
}

static const struct file_operations meter_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = read_meter,
	.release = release_meter,
};

long xpmem_ioctl_meter(struct xpmem_call *call)
{
	struct xpmem_meter *meter = xpmem_is_draining() ? ERR_PTR(-ENODEV) : xpmem_meter_open();
	int result;

	if (IS_ERR(meter))
		return PTR_ERR(meter);
	result = anon_inode_getfd("[xpmem-meter]", &meter_operations, meter, O_RDONLY | O_CLOEXEC);
	if (result < 0)
		xpmem_meter_close(meter);
	return result;
}
