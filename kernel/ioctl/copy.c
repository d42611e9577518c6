// SPDX-License-Identifier: GPL-2.0
/* Checked copy: moves bytes through a permit, and attaches nothing. */
#include <linux/nospec.h>

#include "compat/compat.h"
#include "core/attachment.h"
#include "core/borrow.h"
#include "core/permit.h"
#include "ioctl/commands.h"
#include "ioctl/ioctl.h"
#include "mirror/claim.h"
#include "mirror/direct.h"

#define BATCH_PAGES 32UL
#define BATCH_BLOCKS 16UL

/* So many attachments may lie between a segment and the memory. Each takes a stack frame. */
#define MAX_DEPTH 4

struct transfer {
	struct xpmem_permit *permit;
	struct xpmem_claim *claim;
	struct xpmem_claim spare;
	bool write;
	unsigned long source;		/* these three advance together */
	void __user *buffer;
	unsigned long remaining;
	unsigned long done;		/* over all blocks */

	unsigned int depth;		/* unless 0, this is the part of @outer in @attachment */
	const struct transfer *outer;
	struct xpmem_attachment *attachment;
};

/* Whether every permit and attachment on the way to the memory still stands. */
static int check_access(const struct transfer *transfer)
{
	for (;; transfer = transfer->outer) {
		enum xpmem_ioc_segment_state state = xpmem_segment_state(transfer->permit->segment);

		if (state != XPMEM_IOC_LIVE)
			return state == XPMEM_IOC_REMOVED ? -ENOENT : -ESRCH;
		if (!transfer->depth)
			return 0;
		if (READ_ONCE(transfer->attachment->revoked))
			return -ENOENT;
	}
}

static void advance(struct transfer *transfer, unsigned long bytes)
{
	transfer->source += bytes;
	transfer->buffer += bytes;
	transfer->remaining -= bytes;
	transfer->done += bytes;
}

/* The VMA of an attachment allows no more than its permit; see xpmem_attachment_mmap(). */
static struct xpmem_attachment *get_source_attachment(struct transfer *transfer)
{
	struct xpmem_space *owner = transfer->permit->peer->owner;
	struct vm_area_struct *vma = vma_lookup(owner->mm, transfer->source);

	if (!vma || !(vma->vm_flags & (transfer->write ? VM_WRITE : VM_READ)) ||
	    transfer->depth == MAX_DEPTH)
		return NULL;
	return xpmem_import_get_first(owner, transfer->source, transfer->source);
}

/* The owner's mm is held only here, so our own buffer cannot delay its teardown. */
static long pin_batch(struct transfer *transfer, struct page **pages,
		      struct xpmem_attachment **attachment)
{
	unsigned long count = PFN_UP(offset_in_page(transfer->source) + transfer->remaining);
	struct xpmem_space *owner = transfer->permit->peer->owner;
	enum xpmem_borrow borrow = xpmem_borrow_mm(owner);
	struct mm_struct *mm = owner->mm;
	long pinned = -EINTR;
	int locked = 1;

	if (!borrow)
		return -ESRCH;
	if (!mmap_read_lock_killable(mm)) {
		pinned = pin_user_pages_remote(mm, transfer->source & PAGE_MASK,
					       min(count, BATCH_PAGES),
					       transfer->write ? FOLL_WRITE : 0, pages,
					       &locked);
		if (locked && pinned == -EFAULT)
			*attachment = get_source_attachment(transfer);
		if (locked)
			mmap_read_unlock(mm);
	}
	xpmem_return_mm(owner, borrow);
	if (pinned > 0 || pinned == -EINTR || pinned == -ENOMEM)
		return pinned;
	return -EFAULT;
}

static int copy_pinned_page(struct transfer *transfer, struct page *page)
{
	unsigned long offset = offset_in_page(transfer->source);
	unsigned long length = min(PAGE_SIZE - offset, transfer->remaining);
	void *bytes = page_address(page) + offset;
	unsigned long left;

	/* The checked forms are slow per page, and one fills with zeros what it cannot read. */
	if (transfer->write)
		left = raw_copy_from_user(bytes, transfer->buffer, length);
	else
		left = raw_copy_to_user(transfer->buffer, bytes, length);
	advance(transfer, length - left);
	return left ? -EFAULT : 0;
}

/*
 * For pages that need a fault on either side, and for other than plain memory. If it fails
 * because the source is an attachment, it leaves a reference in @attachment.
 */
static noinline int copy_pinned_batch(struct transfer *transfer,
				      struct xpmem_attachment **attachment)
{
	struct page *pages[BATCH_PAGES];
	long pinned, i;
	int error = 0;

	pinned = pin_batch(transfer, pages, attachment);
	if (pinned < 0)
		return pinned;
	for (i = 0; i < pinned && !error; i++)
		error = check_access(transfer) ?: copy_pinned_page(transfer, pages[i]);
	unpin_user_pages_dirty_lock(pages, pinned, transfer->write);
	return error;
}

static int copy_range(struct transfer *transfer);

/* Goes on in the attachment's owner for a chunk; then its protection is looked at again. */
static noinline int copy_through(struct transfer *outer, struct xpmem_attachment *attachment)
{
	struct transfer inner = {
		.permit = attachment->permit,
		.source = xpmem_source_of(attachment, outer->source),
		.buffer = outer->buffer,
		.remaining = min3(outer->remaining, XPMEM_CHUNK_SIZE,
				  xpmem_attachment_end(attachment) - outer->source),
		.write = outer->write,
		.depth = outer->depth + 1,
		.outer = outer,
		.attachment = attachment,
	};
	int error;

	inner.claim = xpmem_claim_take(attachment->peer, &inner.spare);
	error = copy_range(&inner);
	xpmem_claim_leave(attachment->peer, inner.claim);
	xpmem_attachment_put(attachment);
	advance(outer, inner.done);
	/* The caller knows only its own segment, in which a dead attachment is a hole. */
	if (error == -ENOENT || error == -ESRCH)
		return check_access(outer) ?: -EFAULT;
	return error;
}

static noinline int copy_slowly(struct transfer *transfer)
{
	struct xpmem_attachment *attachment = NULL;
	int error;

	xpmem_claim_end(transfer->permit->peer->owner, transfer->claim);
	error = copy_pinned_batch(transfer, &attachment);
	return attachment ? copy_through(transfer, attachment) : error;
}

/* Copies a block of resident pages. Returns false if the first page needs more than that. */
static __always_inline bool copy_directly(struct transfer *transfer)
{
	struct xpmem_claim *claim = transfer->claim;
	unsigned long copied;

	if (!xpmem_claim_serves(claim, transfer->source) &&
	    !xpmem_claim_try(transfer->permit->peer->owner, claim, transfer->source, false))
		return false;
	copied = xpmem_direct_copy(claim, transfer->source, transfer->buffer, transfer->remaining,
				   transfer->write);
	advance(transfer, copied);
	return copied;
}

static int copy_range(struct transfer *transfer)
{
	int error = check_access(transfer);

	while (!error && transfer->remaining) {
		if (unlikely(!copy_directly(transfer)))
			error = copy_slowly(transfer);
		if (!error && transfer->remaining) {
			cond_resched();
			error = fatal_signal_pending(current) ? -EINTR : check_access(transfer);
		}
	}
	return error;
}

static __always_inline int copy_block(struct transfer *transfer, u64 offset, u64 buffer, u64 length)
{
	struct xpmem_segment *segment = transfer->permit->segment;
	int error = xpmem_segment_check_range(segment, offset, length);

	if (error)
		return error;
	transfer->source = segment->start + offset;
	transfer->buffer = u64_to_user_ptr(buffer);
	transfer->remaining = length;
	if (!access_ok(transfer->buffer, length))
		return -EFAULT;
	/* As copy_from_user() does after that check. */
	barrier_nospec();
	return copy_range(transfer);
}

static int copy_blocks(struct transfer *transfer, struct xpmem_ioc_block __user *user, u64 count)
{
	struct xpmem_ioc_block blocks[BATCH_BLOCKS], *block;
	unsigned long batch;
	int error = 0;

	for (; count && !error; count -= batch, user += batch) {
		batch = min_t(u64, count, BATCH_BLOCKS);
		cond_resched();
		if (fatal_signal_pending(current))
			return -EINTR;
		if (copy_from_user(blocks, user, batch * sizeof(*blocks)))
			return -EFAULT;
		for (block = blocks; block < blocks + batch && !error; block++)
			error = copy_block(transfer, block->offset, block->buffer, block->length);
	}
	return error;
}

static __always_inline int begin(struct transfer *transfer, s64 apid, u32 flags)
{
	struct xpmem_permit *permit = xpmem_permit_find(apid);

	transfer->done = 0;
	transfer->permit = permit;
	if (IS_ERR(permit))
		return PTR_ERR(permit);
	transfer->depth = 0;
	transfer->claim = xpmem_claim_take(permit->peer, &transfer->spare);
	transfer->write = flags & XPMEM_IOC_COPY_TO_SEGMENT;
	return transfer->write && !permit->writable ? -EACCES : 0;
}

static __always_inline void end(struct transfer *transfer)
{
	if (IS_ERR(transfer->permit))
		return;
	xpmem_claim_leave(transfer->permit->peer, transfer->claim);
	xpmem_count(&transfer->permit->object.holder->process, XPMEM_IOC_COUNT_COPIED_BYTES,
		    transfer->done);
	xpmem_permit_put(transfer->permit);
}

long xpmem_ioctl_copy(struct xpmem_call *call)
{
	struct xpmem_ioc_copy __user *user = call->user;
	struct xpmem_ioc_copy *request = &call->copy;
	struct transfer transfer __uninitialized;
	int error;

	error = begin(&transfer, request->apid, request->flags) ?:
		copy_block(&transfer, request->offset, request->buffer, request->length);
	end(&transfer);
	return put_user(transfer.done, &user->done) ?: error;
}

long xpmem_ioctl_copy_blocks(struct xpmem_call *call)
{
	struct xpmem_ioc_copy_blocks __user *user = call->user;
	struct xpmem_ioc_copy_blocks *request = &call->copy_blocks;
	struct transfer transfer;
	int error;

	error = begin(&transfer, request->apid, request->flags) ?:
		copy_blocks(&transfer, u64_to_user_ptr(request->blocks), request->count);
	end(&transfer);
	return put_user(transfer.done, &user->done) ?: error;
}
