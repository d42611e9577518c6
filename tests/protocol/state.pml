/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The state: one source page of one owner, and two importers with one attachment each. A section
 * under a space's spinlock or a page table lock is one atomic step.
 */

/* A run's two arguments, so that one verifier serves all. ./check numbers the names in names.h. */
#include "names.h"
local byte chosen_scenario, removed_guard;	/* only init writes a local variable */
#define scenario(name) (chosen_scenario == SCENARIO_##name)
#define guard(name) (removed_guard != GUARD_##name)

/* The properties. They are always 0, and exist so that a failed assertion prints the name. */
hidden byte invariant_1, invariant_2, invariant_3;
hidden byte no_wrong_byte, no_use_after_free, no_false_sigbus, no_access_if_revoked;
hidden byte no_leak, exit_ends, enough_frames;
#define require(property, condition) if :: condition :: else -> assert(property) fi

/* What a scenario lets happen. */
#define WRITE		1	/* importers write, as well as read */
#define MIGRATE		2
#define PAGE_OUT	4
#define CLEAN		8	/* MADV_FREE or write-back: the entry stays writable */
#define FORK		16	/* the entry becomes read-only, and a write copies the page */
#define UNMAP		32
#define MAP		64	/* into a hole, or over what is there */
#define REMOVE		128
#define EXIT		256
#define SMALL		512	/* the attachment, so attach maps it */
#define PRIVATE		1024	/* the source's mapping; otherwise it is shared */
#define HUGETLB		2048
#define LIMITS		4096	/* keep_limit, or that on placeholders, may be reached */
#define STALL_IN_FAULT	8192	/* importer 0 may wait for ever for a page of either side */
#define STALL_IN_RECLAIM 16384	/* or for memory */
#define REATTACH	32768	/* a second attachment joins while the first is revoked */
local int features;
#define has(feature) (features & (feature))

mtype = {
	MAPPED, HOLE, PLACEHOLDER,				/* the owner's VMA */
	UNSETTLED, OWN,						/* enum xpmem_page_state */
	TIMELY, LATE,						/* enum xpmem_borrow */
	DONE, REFUSED_HOLE, REFUSED_REMOVED, REFUSED_OWNER_GONE, /* enum xpmem_outcome */
	AGAIN_ABSENT, AGAIN_INVALIDATED, AGAIN_LOCKED, AGAIN_EXITING,
	LACKS_TABLE, LACKS_OWN_PAGE,
	AGAIN_UNMAPPING, AGAIN_LINGERING,			/* both XPMEM_AGAIN_LINGERING */
	THE_PAGE, THE_MAPPING					/* what an importer is promised */
}

/* Memory. Frame 0 is no page; its bit in @current stands for swap. */
#define FRAMES 6
#define mask(frame) (1 << (frame))
byte references[FRAMES];
byte current;			/* the frames that hold the source's latest bytes */
byte own;			/* the frames that are XPMEM_PAGE_OWN */

/* An mmap lock. A writer that is still waiting keeps new readers out. */
typedef Rwsem {
	byte readers;
	bool writer;
}

typedef Owner {
	Rwsem mmap;
	mtype vma;
	byte page;		/* its entry */
	bool writable;
	bool dirty;
	bool tables;		/* are allocated */
	bool exited;		/* its last task has let go of the mm */
	byte mm_users;

	/* struct xpmem_space, and the segment */
	byte open;		/* invalidations */
	byte borrowers;
	byte timely;
	bool abandoned;
	bool last_put;		/* the work is queued */
	bool unhooked;		/* the classic notifier */
	bool gone;
	bool removed;
	bool remove_returned;
}
Owner owner;

typedef Importer {
	Rwsem mmap;
	byte entry;
	bool entry_writable;
	bool vma;
	bool tables;

	/* struct xpmem_attachment */
	bool locked;
	bool exported;
	bool spans;		/* mapped_end is not 0 */
	bool vma_in_doubt;
	bool revoked;

	/* struct xpmem_claim, xpmem_peer and xpmem_touched */
	bool stale;
	bool claim_listed;
	bool claim_locked;
	bool claim_serves;	/* pmd */
	bool reserved;		/* a fault has found the xpmem_touched, and mapped nothing yet */
	byte covered;		/* by so many attachments */
	bool may_keep;
	bool touched;
	bool kept;

	mtype promise;		/* by docs/semantics.md; the module cannot see it */
}
Importer importers[2];
#define me importers[i]		/* the caller's */
#define peer importers[j]	/* the one that a walk visits */
#define each_importer j : 0 .. 1

/* struct xpmem_survival, and the entry in it that holds the source. */
typedef Table {
	bool locked;
	bool servable;
	bool served;
	bool lingers;
	bool placing;		/* the work is queued */
	byte page;		/* or 0, if there is no entry */
	mtype state;
	byte peers;
	byte serial;		/* tells an entry from its successor */
}
Table table;

bool stalled;			/* some task waits for ever */
bool stalled_in_owner;		/* and does so inside the owner's mm */

#define lock(mutex) d_step { !mutex -> mutex = true }
#define unlock(mutex) mutex = false
#define read_lock(rwsem) d_step { !rwsem.writer -> rwsem.readers++ }
#define read_unlock(rwsem) rwsem.readers--
#define write_lock(rwsem) lock(rwsem.writer); rwsem.readers == 0
#define write_unlock(rwsem) rwsem.writer = false
#define downgrade(rwsem) d_step { rwsem.writer = false; rwsem.readers++ }

/* The rest of this file runs inside atomic steps. */

hidden byte fresh;

/* Leaves in @fresh the lowest free frame, with the bytes of @frame. */
inline copy_page(frame)
{
	fresh = 1;
	do
	:: fresh < FRAMES && references[fresh] -> fresh++
	:: else -> break
	od;
	require(enough_frames, fresh < FRAMES);
	references[fresh] = 1;
	current = current | (current >> frame & 1) << fresh
}

inline put_page(frame)
{
	if
	:: frame ->
		require(no_use_after_free, references[frame]);
		references[frame]--;
		if
		:: !references[frame] -> current = current & ~mask(frame); own = own & ~mask(frame)
		:: else
		fi;
		frame = 0
	:: else
	fi
}

inline withdraw(promised)
{
	importers[0].promise = (importers[0].promise == promised -> 0 : importers[0].promise);
	importers[1].promise = (importers[1].promise == promised -> 0 : importers[1].promise)
}
