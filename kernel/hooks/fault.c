// SPDX-License-Identifier: GPL-2.0
/*
 * Page faults on attachments. A fault comes with the importer's lock, under which it only tries the
 * owner's. If it has to wait, it drops the importer's lock, and the kernel retries the access.
 */
#include <linux/hash.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "compat/page_table.h"
#include "core/trace.h"
#include "hooks/cause.h"
#include "hooks/fault.h"
#include "hooks/obtain.h"
#include "mirror/claim.h"
#include "mirror/map.h"
#include "mirror/zap.h"
#include "report/event.h"

/* After so many slow attempts at one page, a fault asks for less, and then for priority. */
#define ATTEMPTS_BEFORE_ONE_PAGE 2
#define ATTEMPTS_BEFORE_HOLD_OFF 3

static bool is_write(const struct xpmem_access *fault)
{
	return fault->flags & XPMEM_ACCESS_WRITE;
}

static struct xpmem_retry *retry_slot(const struct xpmem_access *fault)
{
	return &fault->attachment->importer->retries[hash_ptr(current, XPMEM_RETRY_BITS)];
}

/* Returns what the previous attempt at this access left, and forgets it. */
static struct xpmem_retry take_retry(const struct xpmem_access *fault)
{
	struct xpmem_space *importer = fault->attachment->importer;
	struct xpmem_retry *slot = retry_slot(fault);
	struct xpmem_retry retry = {};

	spin_lock(&importer->lock);
	if (slot->task == current) {
		if (slot->address == fault->address && slot->write == is_write(fault))
			retry = *slot;
		WRITE_ONCE(slot->task, NULL);
	}
	spin_unlock(&importer->lock);
	return retry;
}

static void leave_retry(const struct xpmem_access *fault, unsigned int attempts,
			enum xpmem_outcome result)
{
	struct xpmem_space *importer = fault->attachment->importer;
	struct xpmem_retry *slot = retry_slot(fault);
	/* xpmem_obtain() refuses a revoked attachment anyway, and the retry may find a successor. */
	bool is_verdict = xpmem_is_refusal(result) && !READ_ONCE(fault->attachment->revoked);

	spin_lock(&importer->lock);
	WRITE_ONCE(slot->task, current);
	slot->address = fault->address;
	slot->write = is_write(fault);
	slot->attempts = min_t(unsigned int, attempts, ATTEMPTS_BEFORE_HOLD_OFF);
	slot->verdict = is_verdict ? result : XPMEM_DONE;
	slot->was_mapped = result == XPMEM_DONE;
	spin_unlock(&importer->lock);
}

/* Waits, killably, until another attempt could have a different result. */
static void await_change(const struct xpmem_access *fault, enum xpmem_outcome result)
{
	struct xpmem_space *owner = fault->attachment->owner;

	if (result == XPMEM_AGAIN_INVALIDATED)
		xpmem_wait_for_invalidations(owner,
					     xpmem_source_of(fault->attachment, fault->address));
	else if (result == XPMEM_AGAIN_EXITING)
		wait_event_killable(owner->progress, xpmem_space_is_gone(owner));
	else if (xpmem_may_do_better(result))
		/* Nothing announces a new mapping in a hole, or free memory. */
		schedule_timeout_killable(1);
}

static void count_fault(const struct xpmem_access *fault)
{
	xpmem_count(&fault->attachment->importer->process, XPMEM_IOC_COUNT_FAULTS, 1);
	trace_xpmem_fault(fault->attachment, fault->address, is_write(fault) ? "write" : "read");
}

static vm_fault_t finish(const struct xpmem_access *fault, vm_fault_t result)
{
	if (unlikely(READ_ONCE(retry_slot(fault)->task) == current))
		take_retry(fault);
	count_fault(fault);
	return result;
}

/* The retry finds the page mapped, unless that failed or it may yet get a huge entry. */
static vm_fault_t wait_and_retry(struct xpmem_access *fault, unsigned int attempts)
{
	struct xpmem_attachment *attachment = xpmem_attachment_get(fault->attachment);
	enum xpmem_outcome result;

	xpmem_map_prepare(fault);
	release_fault_lock(fault->vmf);
	fault->vmf = NULL;
	fault->flags = (fault->flags & XPMEM_ACCESS_WRITE) | XPMEM_ACCESS_WAIT;
	if (!attempts)
		xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_SLOW_FAULTS, 1);
	if (attempts >= ATTEMPTS_BEFORE_ONE_PAGE)
		fault->flags |= XPMEM_ACCESS_ONE_PAGE;
	if (attempts >= ATTEMPTS_BEFORE_HOLD_OFF)
		fault->flags |= XPMEM_ACCESS_STARVED;

	result = xpmem_obtain(fault);
	await_change(fault, result);
	/* The page may go again before the retry has its lock, so the attempt counts. */
	leave_retry(fault, attempts + 1, result);
	if (result == XPMEM_DONE)
		count_fault(fault);
	xpmem_attachment_put(attachment);
	return VM_FAULT_RETRY;
}

static vm_fault_t refuse(const struct xpmem_access *fault, enum xpmem_outcome refusal)
{
	enum xpmem_ioc_reason reason = (enum xpmem_ioc_reason)refusal;
	struct xpmem_attachment *attachment = fault->attachment;
	unsigned long source = xpmem_source_of(attachment, fault->address);

	/* A system call gets EFAULT instead, and no signal. */
	if (fault->vmf->flags & FAULT_FLAG_USER) {
		trace_xpmem_sigbus(attachment, fault->address, xpmem_signal_reasons[reason]);
		xpmem_report_signal(&attachment->importer->process, fault->address,
				    &attachment->owner->process, source, reason,
				    xpmem_cause_of_signal(attachment, source, reason),
				    is_write(fault));
	}
	return finish(fault, VM_FAULT_SIGBUS);
}

/*
 * Where the faulting code goes on if it gives up, or 0. Only a user's fault has its registers;
 * iommu_sva_handle_mm() reports a device's as a user's too, but as remote.
 */
static unsigned long bailout_target(struct xpmem_space *importer, struct vm_fault *vmf)
{
	/* Pairs with xpmem_ioctl_bailout(). */
	unsigned long end = smp_load_acquire(&importer->bailout_end), ip;

	if (likely(!end) || (vmf->flags & (FAULT_FLAG_USER | FAULT_FLAG_REMOTE)) != FAULT_FLAG_USER)
		return 0;
	ip = instruction_pointer(current_pt_regs());
	return ip >= READ_ONCE(importer->bailout_start) && ip < end ? end : 0;
}

/* For a fault that has got nowhere under the importer's lock, and may drop it. */
static vm_fault_t handle_slowly(struct xpmem_access *fault, enum xpmem_outcome result)
{
	/*
	 * Without this flag the task may have been back in user mode, where do_user_addr_fault()
	 * sends it for a signal, so this may be a later access. The flag is also missing just after
	 * an attempt under the VMA lock, which costs a refusal one more attempt.
	 */
	bool is_same_access = fault->vmf->flags & FAULT_FLAG_TRIED;
	struct xpmem_retry retry = take_retry(fault);

	if (retry.verdict && is_same_access)
		return refuse(fault, retry.verdict);
	if (retry.was_mapped && !is_same_access)
		retry.attempts = 0;
	/* A huge entry can be made only under the importer's lock, where we could lose for ever. */
	if (fault->flags & XPMEM_ACCESS_HUGE && retry.attempts >= ATTEMPTS_BEFORE_ONE_PAGE) {
		leave_retry(fault, retry.attempts, result);
		return VM_FAULT_FALLBACK;
	}
	return wait_and_retry(fault, retry.attempts);
}

static vm_fault_t handle_fault(struct vm_fault *vmf, unsigned int flags)
{
	struct xpmem_access fault = {
		.attachment = vmf->vma->vm_private_data,
		.address = vmf->address & PAGE_MASK,
		.flags = flags | (vmf->flags & FAULT_FLAG_WRITE ? XPMEM_ACCESS_WRITE : 0),
		.vmf = vmf,
	};
	enum xpmem_outcome result;
	unsigned long target;

	if (!fault.attachment)
		return VM_FAULT_SIGBUS;
	target = bailout_target(fault.attachment->importer, vmf);
	if (target) {
		result = xpmem_resolve(&fault);
	} else if (vmf->flags & FAULT_FLAG_ALLOW_RETRY) {
		fault.flags |= XPMEM_ACCESS_CREATE;
		result = xpmem_obtain(&fault);
	} else {
		result = xpmem_obtain_polling(&fault);
	}

	/* Unless it offered a huge entry, another thread has made one: the access will tell. */
	if (result == XPMEM_LACKS_TABLE)
		return flags & XPMEM_ACCESS_HUGE ? VM_FAULT_FALLBACK : VM_FAULT_NOPAGE;
	if (result && target)
		instruction_pointer_set(current_pt_regs(), target);
	if (!result || target)
		return finish(&fault, VM_FAULT_NOPAGE);
	if (xpmem_is_refusal(result))
		return refuse(&fault, result);
	return vmf->flags & FAULT_FLAG_RETRY_NOWAIT ? VM_FAULT_RETRY : handle_slowly(&fault, result);
}

/* Under the importer's mmap or VMA lock, which it has dropped if it returns VM_FAULT_RETRY. */
vm_fault_t xpmem_fault(struct vm_fault *vmf)
{
	return handle_fault(vmf, 0);
}

/*
 * A write to a read-only entry. Unless the result has NOPAGE or an error, wp_pfn_shared()
 * makes the entry writable itself, outside our lock. It passes RETRY on along with NOPAGE.
 */
vm_fault_t xpmem_write_fault(struct vm_fault *vmf)
{
	vm_fault_t result = handle_fault(vmf, 0);

	return result & VM_FAULT_ERROR ? result : result | VM_FAULT_NOPAGE;
}

/* As xpmem_fault(), or VM_FAULT_FALLBACK if one entry cannot map the whole chunk. */
vm_fault_t xpmem_huge_fault(struct vm_fault *vmf, unsigned int order)
{
	struct xpmem_attachment *attachment = vmf->vma->vm_private_data;
	unsigned long start = vmf->address & PMD_MASK;
	vm_fault_t result;

	if (!xpmem_has_huge_mappings() || order != PMD_SHIFT - PAGE_SHIFT ||
	    !range_in_vma(vmf->vma, start, start + PMD_SIZE))
		return VM_FAULT_FALLBACK;
	result = handle_fault(vmf, XPMEM_ACCESS_HUGE);
	if (result != VM_FAULT_FALLBACK || !xpmem_fault_found_huge_entry(vmf))
		return result;
	/* After a fallback wp_huge_pmd() would clear the huge entry, outside our lock. */
	mutex_lock(&attachment->lock);
	xpmem_zap(attachment, start, start + PMD_SIZE);
	mutex_unlock(&attachment->lock);
	return VM_FAULT_NOPAGE;
}
