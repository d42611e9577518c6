// SPDX-License-Identifier: GPL-2.0
/* Regions: sealed memfds that are found by id, and last as long as they have members. */
#include <linux/fcntl.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/mman.h>
#include <linux/shmem_fs.h>

#include "compat/compat.h"
#include "core/object.h"
#include "core/parameters.h"
#include "core/permissions.h"
#include "core/space.h"
#include "hooks/creation.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "report/counters.h"
#include "report/event.h"

#define REQUIRED_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define FORBIDDEN_SEALS (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)

struct region {
	struct xpmem_object object;
	struct file *file;
	unsigned long length;
	struct xpmem_permissions permissions;
	struct xpmem_identity creator;
};

struct member {
	struct xpmem_object object;
	struct region *region;
	unsigned long address;
	bool writable;
};

static long pages_in(struct region *region)
{
	return DIV_ROUND_UP(region->length, PAGE_SIZE);
}

static void destroy_region(struct xpmem_object *object)
{
	struct region *region = container_of(object, struct region, object);

	xpmem_count_for_node(XPMEM_IOC_LEVEL_REGION_PAGES, -pages_in(region));
	fput(region->file);
}

static const struct xpmem_object_type region_type = {
	.destroy = destroy_region,
};

static void destroy_member(struct xpmem_object *object)
{
	struct region *region = container_of(object, struct member, object)->region;

	xpmem_count_for_process(&object->holder->process, XPMEM_IOC_LEVEL_REGION_PAGES,
				-pages_in(region));
	xpmem_object_put(&region->object);
}

static void describe_member(struct xpmem_object *object, struct xpmem_ioc_entry *entry)
{
	struct member *member = container_of(object, struct member, object);
	struct region *region = member->region;

	entry->kind = XPMEM_IOC_KIND_REGION;
	entry->flags = (member->writable ? XPMEM_IOC_ENTRY_WRITABLE : 0) |
		       (file_inode(region->file)->i_sb->s_magic == HUGETLBFS_MAGIC ?
			XPMEM_IOC_ENTRY_HUGETLB : 0);
	entry->mode = region->permissions.mode;
	xpmem_identity_describe(&region->creator, &entry->owner, entry->owner_cgroup);
	entry->id = region->object.id;
	entry->address = member->address;
	entry->length = region->length;
}

static const struct xpmem_object_type member_type = {
	.level = XPMEM_IOC_LEVEL_REGION_MEMBERS,
	.limit = &xpmem_parameters.max_regions,
	.limit_reason = XPMEM_IOC_REASON_REGION_LIMIT,
	.destroy = destroy_member,
	.describe = describe_member,
};

/* Mapped through a file that is not open for writing, it can never be made writable. */
static unsigned long map_region(struct region *region, bool writable)
{
	unsigned long address;
	struct file *file;

	if (writable)
		return vm_mmap(region->file, 0, region->length, PROT_READ | PROT_WRITE,
			       MAP_SHARED, 0);
	file = dentry_open(&region->file->f_path, O_RDONLY | O_LARGEFILE, region->file->f_cred);
	if (IS_ERR(file))
		return PTR_ERR(file);
	address = vm_mmap(file, 0, region->length, PROT_READ, MAP_SHARED, 0);
	fput(file);
	return address;
}

static struct member *create_member(struct xpmem_space *space, struct region *region,
				    bool writable)
{
	struct member *member = xpmem_object_create(&member_type, sizeof(*member), space);
	unsigned long address;

	if (IS_ERR(member))
		return member;
	xpmem_object_get(&region->object);
	member->region = region;
	xpmem_count_for_process(&space->process, XPMEM_IOC_LEVEL_REGION_PAGES, pages_in(region));
	member->writable = writable;
	address = map_region(region, writable);
	if (IS_ERR_VALUE(address)) {
		xpmem_report_failed_mmap(&space->process, address);
		xpmem_object_discard(&member->object);
		return ERR_PTR(address);
	}
	member->address = address;
	return member;
}

static int respond_and_publish(struct xpmem_call *call, struct member *member)
{
	if (xpmem_respond(call)) {
		vm_munmap(member->address, member->region->length);
		xpmem_object_discard(&member->object);
		return -EFAULT;
	}
	xpmem_count(&member->object.holder->process, XPMEM_IOC_COUNT_JOINS, 1);
	xpmem_object_publish(&member->object);
	return 0;
}

static unsigned int seals_of(struct file *file)
{
	struct inode *inode = file_inode(file);

	if (!S_ISREG(inode->i_mode))
		return 0;
#ifdef CONFIG_HUGETLBFS
	if (inode->i_sb->s_magic == HUGETLBFS_MAGIC)
		return HUGETLBFS_I(inode)->seals;
#endif
	/* Without CONFIG_SHMEM the magic number is ramfs's. */
	return inode->i_sb->s_magic == TMPFS_MAGIC ? SHMEM_I(inode)->seals : 0;
}

static bool is_sealed_memfd(struct file *file)
{
	return (file->f_mode & (FMODE_READ | FMODE_WRITE)) == (FMODE_READ | FMODE_WRITE) &&
	       (seals_of(file) & (REQUIRED_SEALS | FORBIDDEN_SEALS)) == REQUIRED_SEALS &&
	       i_size_read(file_inode(file));
}

static struct region *create_region(int fd, u32 mode)
{
	struct xpmem_permissions permissions;
	struct region *region = ERR_PTR(-EINVAL);
	struct file *file = fget(fd);

	if (!file)
		return ERR_PTR(-EBADF);
	if (!xpmem_permissions_init(&permissions, mode) && is_sealed_memfd(file))
		region = xpmem_object_create(&region_type, sizeof(*region), NULL);
	if (IS_ERR(region)) {
		fput(file);
		return region;
	}
	region->file = file;
	region->length = i_size_read(file_inode(file));
	region->permissions = permissions;
	xpmem_identity_init(&region->creator);
	xpmem_count_for_node(XPMEM_IOC_LEVEL_REGION_PAGES, pages_in(region));
	return region;
}

long xpmem_ioctl_region_create(struct xpmem_call *call)
{
	struct xpmem_ioc_region_create *request = &call->region_create;
	struct region *region = create_region(request->fd, request->mode);
	struct xpmem_space *space;
	struct member *member;
	long error;

	if (IS_ERR(region))
		return PTR_ERR(region);
	space = xpmem_space_find_or_create();
	member = IS_ERR(space) ? ERR_CAST(space) : create_member(space, region, true);
	error = PTR_ERR_OR_ZERO(member);
	if (!error) {
		request->id = region->object.id;
		request->member = member->object.id;
		request->address = member->address;
		request->length = region->length;
		error = respond_and_publish(call, member);
	}
	if (!error)
		xpmem_object_publish(&region->object);
	xpmem_object_put(&region->object);
	return error;
}

static long join_region(struct xpmem_call *call, struct region *region, bool write)
{
	struct xpmem_space *space = xpmem_space_find_or_create();
	struct member *member;

	if (IS_ERR(space))
		return PTR_ERR(space);
	if (!xpmem_permissions_admit(&region->permissions, write)) {
		xpmem_report_denial(&space->process, &region->creator, XPMEM_IOC_REASON_MODE,
				    write);
		return -EACCES;
	}
	member = create_member(space, region, write);
	if (IS_ERR(member))
		return PTR_ERR(member);
	call->region_join.member = member->object.id;
	call->region_join.address = member->address;
	call->region_join.length = region->length;
	return respond_and_publish(call, member);
}

long xpmem_ioctl_region_join(struct xpmem_call *call)
{
	int write = xpmem_asks_to_write(call->region_join.access);
	struct region *region;
	long error;

	if (write < 0 || call->region_join.reserved)
		return -EINVAL;
	region = xpmem_object_find(&region_type, call->region_join.id);
	if (IS_ERR(region))
		return PTR_ERR(region);
	error = join_region(call, region, write);
	xpmem_object_put(&region->object);
	return error;
}

long xpmem_ioctl_region_leave(struct xpmem_call *call)
{
	struct xpmem_object *member = xpmem_object_find_own(&member_type,
							    call->region_leave.member);
	bool retired;

	if (IS_ERR(member))
		return PTR_ERR(member);
	retired = xpmem_object_retire(member);
	xpmem_object_put(member);
	return retired ? 0 : -ENOENT;
}
