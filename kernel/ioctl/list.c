// SPDX-License-Identifier: GPL-2.0
/* The list of objects. It holds a lock only to find one entry, so it delays no job. */
#include <linux/sched/signal.h>

#include "core/attachment.h"
#include "core/permit.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"

enum stage { STAGE_PROCESS, STAGE_OBJECTS, STAGE_ATTACHMENTS };

struct cursor {
	unsigned long serial;	/* of a space */
	unsigned long stage;
	unsigned long position;	/* a slot, or an address */
};

static bool describe_next_object(struct xpmem_space *space, struct cursor *cursor,
				 struct xpmem_ioc_entry *entry)
{
	struct xpmem_object *object = xpmem_object_get_next(space, &cursor->position);

	if (!object)
		return false;
	object->type->describe(object, entry);
	xpmem_object_put(object);
	cursor->position++;
	return true;
}

static bool describe_next_attachment(struct xpmem_space *space, struct cursor *cursor,
				     struct xpmem_ioc_entry *entry)
{
	struct xpmem_attachment *attachment;

	attachment = xpmem_import_get_first(space, cursor->position, ULONG_MAX);
	if (!attachment)
		return false;
	xpmem_permit_describe(attachment->permit, entry);
	entry->kind = XPMEM_IOC_KIND_ATTACHMENT;
	entry->address = xpmem_attachment_start(attachment);
	entry->source = attachment->export.start;
	entry->length = xpmem_attachment_length(attachment);
	entry->mapped_pages = READ_ONCE(attachment->mapped_pages);
	if (xpmem_space_is_gone(attachment->owner) && !READ_ONCE(attachment->revoked)) {
		entry->kept_pages = xpmem_peer_count_kept(attachment->peer, entry->source,
							  attachment->export.last);
		entry->mapped_pages = entry->kept_pages;
	}
	cursor->position = xpmem_attachment_end(attachment);
	xpmem_attachment_put(attachment);
	return true;
}

static bool describe_next(struct xpmem_space *space, struct cursor *cursor,
			  struct xpmem_ioc_entry *entry)
{
	memset(entry, 0, sizeof(*entry));
	xpmem_identity_describe(&space->process.identity, &entry->holder, entry->holder_cgroup);
	if (cursor->stage == STAGE_PROCESS) {
		entry->kind = XPMEM_IOC_KIND_PROCESS;
		entry->kept_pages = xpmem_counter(&space->process, XPMEM_IOC_LEVEL_KEPT_PAGES);
		cursor->stage = STAGE_OBJECTS;
		cursor->position = 0;
		return true;
	}
	if (cursor->stage == STAGE_OBJECTS) {
		if (describe_next_object(space, cursor, entry))
			return true;
		cursor->stage = STAGE_ATTACHMENTS;
		cursor->position = 0;
	}
	return describe_next_attachment(space, cursor, entry);
}

/* Returns 1 if the caller's array filled up first. */
static int list_space(struct xpmem_space *space, struct xpmem_ioc_list *request,
		      struct cursor *cursor, u32 *written)
{
	struct xpmem_ioc_entry entry;
	int error;

	if ((request->pid && pid_vnr(space->process.pid) != request->pid) ||
	    !xpmem_identity_is_visible(&space->process.identity))
		return 0;
	xpmem_process_identify(&space->process);
	while (*written < request->count) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (!describe_next(space, cursor, &entry))
			return 0;
		error = xpmem_copy_element(request->entries, request->entry_size, (*written)++,
					   &entry, sizeof(entry));
		if (error)
			return error;
		cond_resched();
	}
	return 1;
}

static struct xpmem_space *get_next_space(struct xpmem_ioc_list *request, unsigned long *serial)
{
	if (request->flags & XPMEM_IOC_LIST_CURRENT)
		return xpmem_space_get_by_pid(request->pid, serial);
	return xpmem_space_get_next(serial);
}

long xpmem_ioctl_list(struct xpmem_call *call)
{
	struct xpmem_ioc_list *request = &call->list;
	struct cursor cursor = { request->cursor[0], request->cursor[1], request->cursor[2] };
	unsigned long serial = cursor.serial;
	struct xpmem_space *space;
	u32 written = 0;
	int result = 0;

	if (request->reserved || request->pid < 0 || cursor.stage > STAGE_ATTACHMENTS)
		return -EINVAL;
	while (!result && (space = get_next_space(request, &serial))) {
		if (serial != cursor.serial)
			cursor = (struct cursor){ .serial = serial };
		result = list_space(space, request, &cursor, &written);
		xpmem_space_put(space);
		if (!result)
			cursor = (struct cursor){ .serial = ++serial };
		cond_resched();
	}
	if (result < 0)
		return result;
	request->cursor[0] = cursor.serial;
	request->cursor[1] = cursor.stage;
	request->cursor[2] = cursor.position;
	request->count = written;
	return xpmem_respond(call);
}
