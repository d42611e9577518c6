// SPDX-License-Identifier: GPL-2.0
/*
 * Page faults on attachments. A fault resolves under the owner's lock and maps under the
 * importer's. It tries both at once; if that would mean waiting, it drops the importer's
 * lock, resolves alone, and has the kernel retry.
 */
#include <linux/hash.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "compat/page_table.h"
#include "core/record.h"
#include "core/trace.h"
#include "hooks/cause.h"
#include "hooks/fault.h"
#include "hooks/obtain.h"
#include "mirror/claim.h"
#include "mirror/map.h"
#include "report/counters.h"
#include "report/event.h"

/* After so many slow attempts at one page, a fault asks for less, and then for priority. */
#define ATTEMPTS_BEFORE_ONE_PAGE 2
#define ATTEMPTS_BEFORE_HOLD_OFF 3

/* A retry that a signal handler delayed for longer asks again. */
#define VERDICT_LIFETIME HZ

struct fault {
	struct xpmem_attachment *attachment;
	unsigned long address;
	bool write;
};

static unsigned int resolve_flags(const struct fault *fault)
{
	return fault->write ? XPMEM_RESOLVE_WRITE : 0;
}

static struct xpmem_retry *retry_slot(const struct fault *fault)
{
	return &fault->attachment->importer->retries[hash_ptr(current, XPMEM_RETRY_BITS)];
}

/* Returns what the previous attempt at this access left, and forgets it. */
static struct xpmem_retry take_retry(const struct fault *fault)
{
	struct xpmem_space *importer = fault->attachment->importer;
	struct xpmem_retry *slot = retry_slot(fault);
	struct xpmem_retry retry = {};

	spin_lock(&importer->lock);
	if (slot->task == current) {
		if (slot->address == fault->address && slot->write == fault->write)
			retry = *slot;
		WRITE_ONCE(slot->task, NULL);
	}
	spin_unlock(&importer->lock);
	if (time_after(jiffies, retry.decided + VERDICT_LIFETIME))
		retry.verdict = XPMEM_DONE;
	return retry;
}

static void leave_retry(const struct fault *fault, unsigned int attempts,
			enum xpmem_outcome verdict)
{
	struct xpmem_space *importer = fault->attachment->importer;
	struct xpmem_retry *slot = retry_slot(fault);

	spin_lock(&importer->lock);
	WRITE_ONCE(slot->task, current);
	slot->address = fault->address;
	slot->write = fault->write;
	slot->attempts = min_t(unsigned int, attempts, ATTEMPTS_BEFORE_HOLD_OFF);
	slot->verdict = verdict;
	slot->decided = jiffies;
	spin_unlock(&importer->lock);
}

/* Waits, killably, until another attempt could have a different result. */
static void await_change(const struct fault *fault, enum xpmem_outcome result)
{
	struct xpmem_space *owner = fault->attachment->owner;

	if (result == XPMEM_AGAIN_INVALIDATED)
		xpmem_wait_for_invalidations(owner,
					     xpmem_source_of(fault->attachment, fault->address));
	else if (result == XPMEM_AGAIN_EXITING)
		wait_event_killable(owner->progress, xpmem_space_is_gone(owner));
	else if (result != XPMEM_DONE && !xpmem_is_refusal(result))
		/* Nothing announces a new mapping in a hole, or free memory. */
		schedule_timeout_killable(1);
}

static vm_fault_t resolve_and_retry(const struct fault *fault, struct vm_fault *vmf,
				    unsigned int attempts)
{
	struct xpmem_attachment *attachment = xpmem_attachment_get(fault->attachment);
	unsigned int flags = resolve_flags(fault) | XPMEM_RESOLVE_WAIT;
	enum xpmem_outcome result;

	release_fault_lock(vmf);
	if (!attempts)
		xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_SLOW_FAULTS, 1);
	if (attempts >= ATTEMPTS_BEFORE_ONE_PAGE)
		flags |= XPMEM_RESOLVE_ONE_PAGE;
	if (attempts >= ATTEMPTS_BEFORE_HOLD_OFF)
		flags |= XPMEM_RESOLVE_STARVED;

	result = xpmem_obtain(attachment, fault->address, flags);
	await_change(fault, result);
	leave_retry(fault, attempts + 1, xpmem_is_refusal(result) ? result : XPMEM_DONE);
	xpmem_attachment_put(attachment);
	return VM_FAULT_RETRY;
}

static vm_fault_t finish(const struct fault *fault, vm_fault_t result)
{
	struct xpmem_attachment *attachment = fault->attachment;

	if (result == VM_FAULT_FALLBACK)
		return result;
	if (unlikely(READ_ONCE(retry_slot(fault)->task) == current))
		take_retry(fault);
	xpmem_hold_off_end(attachment->owner);
	xpmem_count(&attachment->importer->process, XPMEM_IOC_COUNT_FAULTS, 1);
	trace_xpmem_fault(attachment, fault->address, fault->write ? "write" : "read");
	return result;
}

static vm_fault_t refuse(const struct fault *fault, struct vm_fault *vmf,
			 enum xpmem_outcome refusal)
{
	enum xpmem_ioc_reason reason = xpmem_reason_of(refusal);
	struct xpmem_attachment *attachment = fault->attachment;
	unsigned long source = xpmem_source_of(attachment, fault->address);

	/* A system call gets EFAULT instead, and no signal. */
	if (vmf->flags & FAULT_FLAG_USER) {
		trace_xpmem_sigbus(attachment, fault->address, xpmem_signal_reasons[reason]);
		xpmem_report_signal(&attachment->importer->process, fault->address,
				    &attachment->owner->process, source, reason,
				    xpmem_cause_of_signal(attachment, source, reason),
				    fault->write);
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

static vm_fault_t map_or_bail_out(const struct fault *fault, struct vm_fault *vmf, bool huge,
				  unsigned long target)
{
	vm_fault_t mapped = 0;

	if (!xpmem_resolve(fault->attachment, fault->address, resolve_flags(fault)))
		mapped = xpmem_map(fault->attachment, vmf, huge);
	if (!mapped)
		instruction_pointer_set(current_pt_regs(), target);
	return finish(fault, mapped ?: VM_FAULT_NOPAGE);
}

static vm_fault_t handle_fault(struct vm_fault *vmf, bool huge)
{
	const struct fault fault = {
		.attachment = vmf->vma->vm_private_data,
		.address = vmf->address & PAGE_MASK,
		.write = vmf->flags & FAULT_FLAG_WRITE,
	};
	struct xpmem_attachment *attachment = fault.attachment;
	struct xpmem_retry retry;
	vm_fault_t mapped = 0;
	unsigned long target;
	enum xpmem_outcome result;

	if (!attachment)
		return VM_FAULT_SIGBUS;
	if (xpmem_may_have_record(attachment, fault.address))
		mapped = xpmem_map(attachment, vmf, huge);
	if (mapped)
		return finish(&fault, mapped);
	target = bailout_target(attachment->importer, vmf);
	if (target)
		return map_or_bail_out(&fault, vmf, huge, target);

	if (vmf->flags & FAULT_FLAG_ALLOW_RETRY)
		result = xpmem_obtain(attachment, fault.address,
				      resolve_flags(&fault) | XPMEM_RESOLVE_CREATE);
	else
		result = xpmem_obtain_polling(attachment, fault.address, resolve_flags(&fault));
	if (!result)
		mapped = xpmem_map(attachment, vmf, huge);
	if (mapped)
		return finish(&fault, mapped);
	if (xpmem_is_refusal(result))
		return refuse(&fault, vmf, result);

	/* Such callers repeat the access, and so the fault. */
	if (!(vmf->flags & FAULT_FLAG_ALLOW_RETRY))
		return VM_FAULT_NOPAGE;
	if (vmf->flags & FAULT_FLAG_RETRY_NOWAIT)
		return VM_FAULT_RETRY;
	retry = take_retry(&fault);
	/* A verdict on the VMA is outdated if there is one by now that allows the access. */
	if (result == XPMEM_AGAIN_ABSENT && retry.verdict != XPMEM_REFUSED_SOURCE_FAULT &&
	    retry.verdict != XPMEM_REFUSED_DEVICE_MEMORY)
		retry.verdict = XPMEM_DONE;
	if (retry.verdict)
		return refuse(&fault, vmf, retry.verdict);
	return resolve_and_retry(&fault, vmf, retry.attempts);
}

/* Under the importer's mmap or VMA lock, which it has dropped if it returns VM_FAULT_RETRY. */
vm_fault_t xpmem_fault(struct vm_fault *vmf)
{
	return handle_fault(vmf, false);
}

/*
 * A write to a read-only entry. Unless the result has NOPAGE or an error, wp_pfn_shared()
 * makes the entry writable itself, outside our lock. It passes RETRY on along with NOPAGE.
 */
vm_fault_t xpmem_write_fault(struct vm_fault *vmf)
{
	vm_fault_t result = handle_fault(vmf, false);

	return result & VM_FAULT_ERROR ? result : result | VM_FAULT_NOPAGE;
}

/* As xpmem_fault(), or VM_FAULT_FALLBACK if one entry cannot map the whole chunk. */
vm_fault_t xpmem_huge_fault(struct vm_fault *vmf, unsigned int order)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long start = vmf->address & PMD_MASK;
	vm_fault_t result;

	if (!xpmem_has_huge_mappings() || order != PMD_SHIFT - PAGE_SHIFT ||
	    !range_in_vma(vma, start, start + PMD_SIZE))
		return VM_FAULT_FALLBACK;
	result = handle_fault(vmf, true);
	/* After a fallback wp_huge_pmd() would clear a huge entry, outside our lock. */
	if (result == VM_FAULT_FALLBACK && xpmem_fault_found_huge_entry(vmf))
		return VM_FAULT_NOPAGE;
	return result;
}
