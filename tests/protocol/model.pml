/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The module's protocol: its properties and scenarios. docs/reliability.md says what they prove.
 * An inline or a proctype has the name of the function that it stands for, or a comment gives that.
 */
#include "state.pml"
#include "mirror.pml"
#include "survive.pml"
#include "tasks.pml"

#define both(holds) (holds(importers[0]) && holds(importers[1]))

#define entry_is_backed(who) (!who.entry || who.entry == owner.page || own & mask(who.entry))
#define own_is_unshared (!(own & mask(owner.page)))
#define span_has_tables(who) (!who.spans || who.tables)
#define write_is_noticed(who) \
	(!who.entry_writable || own & mask(who.entry) || (owner.writable && owner.dirty))
#define entry_is_current(who) (!who.entry || current & mask(who.entry))
#define revoking_is_final(who) (!who.entry || !(who.revoked || owner.remove_returned))
#define is_kept_for(who) (who.kept && who.covered)
#define all_references \
	(references[1] + references[2] + references[3] + references[4] + references[5])

/* It can move only where a property is broken, or where nothing else can, so it adds few states. */
proctype monitor()
{
	if
	:: atomic { !(both(entry_is_backed) && own_is_unshared) -> assert(invariant_1) }
	:: atomic { !both(span_has_tables) -> assert(invariant_2) }
	:: atomic { !both(write_is_noticed) -> assert(invariant_3) }
	:: atomic { !both(entry_is_current) -> assert(no_wrong_byte) }
	:: atomic { !both(revoking_is_final) -> assert(no_access_if_revoked) }
	:: atomic {
		timeout;
		require(exit_ends, !owner.exited || stalled_in_owner || !owner.tables && owner.gone);
		/* If the table's lock is still held, the deadlock is what gets reported. */
		require(no_leak, stalled || table.locked ||
			all_references == (owner.page > 0) + (table.page > 0) &&
			(!table.page || is_kept_for(importers[0]) || is_kept_for(importers[1])))
	   }
	fi
}

/* Runs a task to its end, before the next one starts. */
#define first(task) tasks = _nr_pr; run task; _nr_pr == tasks
#define touch(importer) first(user(importer, 1))

init
{
	byte tasks;

	atomic {
		c_code { now.chosen_scenario = atoi(getenv("SCENARIO")); };
		c_code { now.removed_guard = atoi(getenv("GUARD")); };
		owner.vma = MAPPED; owner.tables = true; owner.mm_users = 1;
		owner.page = 1; owner.writable = true; owner.dirty = true;
		references[1] = 1; current = mask(1);
		run exit_mmap();
		run monitor();
		if
		:: scenario(invalidate) ->
			features = WRITE | MIGRATE | PAGE_OUT | CLEAN | FORK;
			touch(1);
			run user(0, 2); run kernel(2)
		:: scenario(two_faults) ->
			features = MIGRATE | PAGE_OUT;
			run user(0, 1); run user(1, 1); run kernel(1)
		:: scenario(copy_on_write) ->
			features = WRITE;
			owner.writable = false;
			run user(0, 1); run user(1, 1)
		:: scenario(detach) ->
			features = MIGRATE | SMALL;
			touch(1);
			run user(0, 1); run detacher(0); run kernel(1)
		:: scenario(slow_detach) ->
			put_page(owner.page); current = 1; owner.dirty = false;
			run user(0, 1); run detacher(0)
		:: scenario(refused_move) ->
			features = WRITE | PAGE_OUT;
			touch(0);
			run user(0, 2); run mover(0); run kernel(1)
		:: scenario(sealed) ->
			features = EXIT;
			touch(0); touch(1);
			run user(0, 1); run xpmem_detach_all(0); run owner_task(0); run xpmem_tend()
		:: scenario(slow_sealed) ->
			put_page(owner.page); current = 1; owner.dirty = false;
			run user(0, 1); run xpmem_detach_all(0)
		:: scenario(remove) ->
			features = UNMAP | REMOVE | SMALL;
			touch(1);
			run user(0, 2); run owner_task(2); run xpmem_place_placeholder()
		:: scenario(reattach) ->
			touch(0); touch(1);
			features = UNMAP | REMOVE | REATTACH;
			run user(0, 1); run owner_task(2); run xpmem_place_placeholder()
		:: scenario(copy) ->
			features = WRITE | MIGRATE | PAGE_OUT | CLEAN | FORK;
			touch(1);
			run copier(0, 2); run kernel(2)
		:: scenario(copy_exit) ->
			features = UNMAP | MAP | EXIT;
			run copier(0, 2); run copier(1, 1); run owner_task(1)
		:: scenario(exit) ->
			features = EXIT | MIGRATE;
			touch(1);
			run user(0, 2); run owner_task(0); run kernel(1)
		:: scenario(settle) ->
			features = WRITE | EXIT;
			touch(0); touch(1);
			run owner_task(0); run xpmem_tend();
			owner.gone;
			run user(0, 1); run user(1, 1)
		:: scenario(linger) ->
			features = UNMAP | MAP | EXIT | LIMITS;
			touch(0); touch(1);
			run user(0, 1); run owner_task(2); run xpmem_place_placeholder()
		:: scenario(evict) ->
			features = UNMAP;
			touch(0); touch(1);
			run xpmem_place_placeholder();
			first(owner_task(1));
			touch(1);
			run user(0, 2); run evict_entries(); run xpmem_tend()
		:: scenario(remap) ->
			features = UNMAP | MAP | EXIT;
			touch(0); touch(1);
			run user(0, 1); run owner_task(3); run xpmem_place_placeholder()
		:: scenario(resettle) ->
			features = UNMAP | MAP;
			touch(0); touch(1);
			run xpmem_tend(); run xpmem_place_placeholder();
			first(owner_task(2)); touch(0); first(owner_task(1)); touch(0)
		:: scenario(release) ->
			features = UNMAP | EXIT;
			touch(0); touch(1);
			run detacher(0); run user(1, 1); run owner_task(1); run xpmem_place_placeholder()
		:: scenario(abandon) ->
			features = UNMAP | EXIT;
			touch(0); touch(1);
			run detacher(0); run detacher(1); run owner_task(1); run xpmem_tend()
		:: scenario(private) ->
			features = PRIVATE | UNMAP | EXIT;
			touch(0); touch(1);
			run user(0, 1); run owner_task(1); run xpmem_tend()
		:: scenario(hugetlb) ->
			features = HUGETLB | EXIT;
			touch(0); touch(1);
			run user(0, 1); run detacher(0); run detacher(1); run owner_task(0)
		:: scenario(stalled_fault) ->
			features = STALL_IN_FAULT | EXIT;
			put_page(owner.page); current = 1; owner.dirty = false;
			run user(0, 1); run user(1, 1); run owner_task(0)
		:: scenario(stalled_detach) ->
			features = STALL_IN_FAULT | EXIT;
			put_page(owner.page); current = 1; owner.dirty = false;
			run user(0, 1); run detacher(0); run owner_task(0)
		:: scenario(stalled_unmap) ->
			features = STALL_IN_FAULT | UNMAP | PRIVATE;
			put_page(owner.page); current = 1; owner.dirty = false;
			touch(0);
			run user(1, 1); run detacher(1); run owner_task(1)
		:: scenario(stalled_copy) ->
			features = STALL_IN_FAULT | EXIT;
			put_page(owner.page); current = 1; owner.dirty = false;
			run copier(0, 1); run user(1, 1); run owner_task(0)
		:: scenario(stalled_allocation) ->
			features = STALL_IN_RECLAIM | MIGRATE | EXIT;
			touch(1);
			run user(0, 1); run owner_task(0); run kernel(1)
		:: scenario(stalled_settling) ->
			touch(0); touch(1);
			features = STALL_IN_RECLAIM | EXIT;
			run owner_task(0);
			owner.gone;
			run user(0, 1); run user(1, 1); run detacher(1)
		fi
	}
}
