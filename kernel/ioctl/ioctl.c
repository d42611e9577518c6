// SPDX-License-Identifier: GPL-2.0
/* The table of commands, and the copying of requests in and out. */
#include <linux/capability.h>
#include <linux/nospec.h>

#include "compat/page_table.h"
#include "core/drain.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"

struct command {
	long (*run)(struct xpmem_call *call);
	u16 size;
	u16 first_size;	/* of an extensible request when it was introduced, else 0 */
	u32 flags;	/* those that it knows */
};

static long report_version(struct xpmem_call *call)
{
	return XPMEM_VERSION_CODE;
}

/* Old libraries announce forks. Invalidations tell us all that we need. */
static long ignore_fork(struct xpmem_call *call)
{
	return 0;
}

static long report_features(struct xpmem_call *call)
{
	call->features.features = XPMEM_IOC_FEATURE_COPY | XPMEM_IOC_FEATURE_LIVENESS |
				  XPMEM_IOC_FEATURE_REGIONS | XPMEM_IOC_FEATURE_REPORTS |
				  XPMEM_IOC_FEATURE_COPY_BLOCKS | XPMEM_IOC_FEATURE_PREFAULT |
				  XPMEM_IOC_FEATURE_JOBS;
	if (xpmem_has_huge_mappings())
		call->features.features |= XPMEM_IOC_FEATURE_HUGE_MAPPINGS;
	return xpmem_respond(call);
}

static long begin_drain(struct xpmem_call *call)
{
	return capable(CAP_SYS_MODULE) ? xpmem_drain_begin() : -EPERM;
}

#define IN_WORDS(size) ((size) + BUILD_BUG_ON_ZERO((size) % sizeof(u64)))
#define CLASSIC(name) { xpmem_ioctl_##name, IN_WORDS(sizeof(struct xpmem_ioc_##name)) }
#define SIZES(name, last_field) .size = sizeof(struct xpmem_ioc_##name), \
	.first_size = IN_WORDS(offsetofend(struct xpmem_ioc_##name, last_field))

static const struct command commands[] = {
	[_IOC_NR(XPMEM_IOC_VERSION)] = { report_version },
	[_IOC_NR(XPMEM_IOC_MAKE)] = CLASSIC(make),
	[_IOC_NR(XPMEM_IOC_REMOVE)] = CLASSIC(remove),
	[_IOC_NR(XPMEM_IOC_GET)] = CLASSIC(get),
	[_IOC_NR(XPMEM_IOC_RELEASE)] = CLASSIC(release),
	[_IOC_NR(XPMEM_IOC_ATTACH)] = CLASSIC(attach),
	[_IOC_NR(XPMEM_IOC_DETACH)] = CLASSIC(detach),
	[_IOC_NR(XPMEM_IOC_FORK_BEGIN)] = { ignore_fork },
	[_IOC_NR(XPMEM_IOC_FORK_END)] = { ignore_fork },
	[_IOC_NR(XPMEM_IOC_FEATURES)] = { report_features, SIZES(features, features) },
	[_IOC_NR(XPMEM_IOC_COPY)] = { xpmem_ioctl_copy, SIZES(copy, done),
				      .flags = XPMEM_IOC_COPY_TO_SEGMENT },
	[_IOC_NR(XPMEM_IOC_COPY_BLOCKS)] = { xpmem_ioctl_copy_blocks, SIZES(copy_blocks, done),
					     .flags = XPMEM_IOC_COPY_TO_SEGMENT },
	[_IOC_NR(XPMEM_IOC_PREFAULT)] = { xpmem_ioctl_prefault, SIZES(prefault, length),
					  .flags = XPMEM_IOC_PREFAULT_WRITE },
	[_IOC_NR(XPMEM_IOC_STATE)] = { xpmem_ioctl_state, SIZES(state, reserved) },
	[_IOC_NR(XPMEM_IOC_WATCH)] = { xpmem_ioctl_watch, SIZES(watch, apid) },
	[_IOC_NR(XPMEM_IOC_BAILOUT)] = { xpmem_ioctl_bailout, SIZES(bailout, end) },
	[_IOC_NR(XPMEM_IOC_REGION_CREATE)] = { xpmem_ioctl_region_create,
					       SIZES(region_create, length) },
	[_IOC_NR(XPMEM_IOC_REGION_JOIN)] = { xpmem_ioctl_region_join, SIZES(region_join, length) },
	[_IOC_NR(XPMEM_IOC_REGION_LEAVE)] = { xpmem_ioctl_region_leave,
					      SIZES(region_leave, member) },
	[_IOC_NR(XPMEM_IOC_LIST)] = { xpmem_ioctl_list, SIZES(list, reserved),
				      .flags = XPMEM_IOC_LIST_CURRENT },
	[_IOC_NR(XPMEM_IOC_COUNTERS)] = { xpmem_ioctl_counters, SIZES(counters, pid),
					  .flags = XPMEM_IOC_COUNTERS_BY_CAUSE },
	[_IOC_NR(XPMEM_IOC_EVENTS)] = { xpmem_ioctl_events, SIZES(events, count),
					.flags = XPMEM_IOC_EVENTS_ALL },
	[_IOC_NR(XPMEM_IOC_METER)] = { xpmem_ioctl_meter, SIZES(meter, flags) },
	[_IOC_NR(XPMEM_IOC_DRAIN)] = { begin_drain, SIZES(drain, flags) },
};

static const struct command *find_command(unsigned int number)
{
	unsigned int index = number - XPMEM_IOC_VERSION;

	if (index >= ARRAY_SIZE(commands))
		return NULL;
	index = array_index_nospec(index, ARRAY_SIZE(commands));
	return commands[index].run ? &commands[index] : NULL;
}

static void *request_of(struct xpmem_call *call)
{
	return (void *)call + offsetof(struct xpmem_call, header);
}

/* Every request is a few words, which copy_from_user() takes three times as long to fetch. */
static __always_inline int copy_request(struct xpmem_call *call, size_t size)
{
	u64 __user *user = call->user;
	u64 *words = request_of(call);
	size_t i;

	if (should_fail_usercopy() || !user_access_begin(call->user, size))
		return -EFAULT;
#pragma GCC unroll 8
	for (i = 0; i < size / sizeof(u64); i++)
		unsafe_get_user(words[i], user + i, fault);
	user_access_end();
	return 0;
fault:
	user_access_end();
	return -EFAULT;
}

static __always_inline int receive_extensible(struct xpmem_call *call, const struct command *command)
{
	int error = copy_request(call, command->first_size);
	u32 size;

	if (error)
		return error;
	size = call->header.size;
	if (size < command->first_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	call->size = min_t(u32, size, command->size);
	if (size != command->first_size || size != command->size)
		error = copy_struct_from_user(request_of(call), command->size, call->user, size);
	if (error)
		return error;
	return call->header.flags & ~command->flags ? -EINVAL : 0;
}

static __always_inline int receive(struct xpmem_call *call, const struct command *command,
				   unsigned long argument)
{
	call->user = (void __user *)argument;
	if (command->first_size)
		return receive_extensible(call, command);
	call->size = command->size;
	return call->size ? copy_request(call, call->size) : 0;
}

/* For files other than the device that answer one of its commands. */
int xpmem_receive(struct xpmem_call *call, unsigned int number, unsigned long argument)
{
	const struct command *command = find_command(number);

	return command ? receive(call, command, argument) : -ENOTTY;
}

/* Copies the request back to the caller, which may fault. Returns 0 or -EFAULT. */
int xpmem_respond(struct xpmem_call *call)
{
	return copy_to_user(call->user, request_of(call), call->size) ? -EFAULT : 0;
}

/* Writes one element of a report's array, cut or padded to the size that the caller knows. */
int xpmem_copy_element(u64 array, u32 element_size, u32 index, const void *element, size_t size)
{
	void __user *user = u64_to_user_ptr(array + (u64)index * element_size);

	if (!element_size || element_size > PAGE_SIZE)
		return -EINVAL;
	size = min_t(size_t, size, element_size);
	if (copy_to_user(user, element, size) || clear_user(user + size, element_size - size))
		return -EFAULT;
	return 0;
}

static __always_inline long run(const struct command *command, unsigned long argument)
{
	/* xpmem_respond() copies out no more than was copied in. */
	struct xpmem_call call __uninitialized;

	return receive(&call, command, argument) ?: command->run(&call);
}

/* The device's entry point. Returns -ENOTTY for a command that it does not know. */
long xpmem_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	const struct command *command;

	/* This one carries every message, so let its size be a constant and its call direct. */
	if (number == XPMEM_IOC_COPY)
		return run(&commands[_IOC_NR(XPMEM_IOC_COPY)], argument);
	command = find_command(number);
	return command ? run(command, argument) : -ENOTTY;
}
