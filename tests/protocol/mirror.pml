/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* kernel/mirror/ and core/borrow.c. */

inline xpmem_borrow_mm()
{
	d_step {
		if
		:: (owner.borrowers -> owner.mm_users > 1 : !owner.abandoned && owner.mm_users) ||
		   (owner.mm_users && !guard(newcomer_refused)) ->
			owner.mm_users = owner.mm_users + !owner.borrowers;
			borrow = TIMELY; owner.timely++; owner.borrowers++
		:: else ->
			if
			:: owner.timely && guard(late_borrower) -> borrow = LATE; owner.borrowers++
			:: else -> borrow = 0
			fi
		fi
	}
}

inline xpmem_return_mm()
{
	d_step {
		owner.timely = owner.timely - (borrow == TIMELY);
		owner.borrowers--;
		borrow = 0;
		if
		:: !owner.borrowers && owner.mm_users > 1 -> owner.mm_users--
		:: !owner.borrowers && owner.mm_users == 1 ->
			owner.abandoned = true; owner.last_put = true
		:: else
		fi
	}
}

/* Inside an atomic step. */
inline xpmem_zap(who)
{
	if
	:: who.spans ->
		require(invariant_2, who.tables);
		who.entry = 0; who.entry_writable = false; who.spans = false
	:: else
	fi
}

inline xpmem_zap_for_change(who)
{
	d_step {
		!who.locked || !guard(unmap_locks);
		who.vma_in_doubt = true;
		if
		:: guard(unmap_zaps) -> xpmem_zap(who)
		:: else
		fi
	}
}

inline xpmem_zap_for_good(who)
{
	d_step {
		!who.locked || !guard(revoke_locks);
		if
		:: guard(revoke_zaps) -> xpmem_zap(who)
		:: else
		fi;
		who.revoked = true
	}
}

inline xpmem_zap_sources(who)
{
	d_step { !who.locked || !guard(zap_locks); xpmem_zap(who) }
}

/* xpmem_for_each_export(). An attachment that is not linked yet has no entry and a free lock. */
inline zap_exports(wanted)
{
	if
	:: wanted -> xpmem_zap_sources(importers[0]); xpmem_zap_sources(importers[1])
	:: else
	fi
}

/* In xpmem_spoil_claims(), inside an atomic step, which others interrupt only while this waits. */
inline spoil_claim(who, wanted)
{
	if
	:: who.claim_listed && wanted ->
		who.stale = true;
		!who.claim_locked || !guard(spoil_waits_for_block);
		who.claim_listed = false
	:: else
	fi
}

inline xpmem_range_open()
{
	owner.open++;
	spoil_claim(importers[0], guard(open_spoils_claims));
	spoil_claim(importers[1], guard(open_spoils_claims))
}

/* The chunk may have no entry in the tree of touched pages. Any thread may add one at any time. */
#define is_stranger(who) (!who.entry && !who.touched && !who.kept && !who.reserved)

/* The part of xpmem_invalidate_start() that every event has. */
inline xpmem_invalidate_start()
{
	if
	:: atomic { !owner.unhooked; xpmem_range_open() };
		zap_exports(guard(open_zaps))	/* invalidate_exports() */
	:: atomic {
		!owner.unhooked && is_stranger(importers[0]) && is_stranger(importers[1]);
		xpmem_range_open()
	   }
	:: owner.unhooked
	fi
}

#define xpmem_invalidate_end() owner.open = owner.open - !owner.unhooked
#define xpmem_range_is_quiet() (!owner.open || (owner.gone && guard(gone_is_quiet)))

/* Where importer 0 may wait for ever. */
#define may_stall(feature) \
	(has(feature) && i == 0 && !(borrow == LATE && guard(late_borrower_returns)))

/* get_user_pages_remote() in fault_in() and pin_batch(). Copy-on-write is an invalidation. */
inline handle_mm_fault()
{
	if
	:: may_stall(STALL_IN_FAULT) -> stalled_in_owner = true; goto stall
	:: d_step { !owner.page -> copy_page(0); owner.page = fresh; owner.writable = true }
	:: owner.page && write && !owner.writable ->
		xpmem_invalidate_start();
		d_step {
			if
			:: owner.page && !owner.writable ->
				copy_page(owner.page);
				put_page(owner.page);
				owner.page = fresh; owner.writable = true; owner.dirty = true
			:: else
			fi
		};
		xpmem_invalidate_end()
	:: owner.page && (!write || owner.writable)
	fi
}

/* xpmem_get_resident_page(). Inside an atomic step. */
inline get_resident_page()
{
	if
	:: owner.page && (!write || owner.writable) ->
		page = owner.page;
		references[page]++;
		owner.dirty = owner.dirty || write
	:: else
	fi
}

#define owner_allows_writes (owner.writable && (owner.dirty || !guard(write_needs_dirty)))

/* Whether the access still has its vmf. */
#define has_importers_lock (!attaching && !waiting)

/* The start of xpmem_map(), inside an atomic step: it finds the importer's table. */
inline find_table()
{
	if
	:: result == DONE && !has_importers_lock && me.vma_in_doubt &&
	   (attaching -> guard(attach_checks_unmap) : guard(fault_checks_unmap)) ->
		result = LACKS_TABLE
	:: else -> require(invariant_2, result != DONE || me.tables)
	fi
}

/* With note_entries(), inside an atomic step. An entry that is there has to name the same page. */
inline install()
{
	require(invariant_2, me.tables);
	require(invariant_1, !me.entry || me.entry == found);
	me.entry_writable = (write || !me.entry -> found_writable : me.entry_writable);
	me.entry = found;
	me.spans = guard(map_notes_span)
}

/* With map_locked() and xpmem_map(). The steps are separate, as the owner's table is not locked. */
inline map_claimed()
{
	if
	:: atomic {			/* xpmem_touched_reserve() */
		may_stall(STALL_IN_RECLAIM) && is_stranger(me) && !me.locked;
		me.locked = !guard(allocate_unlocked);
		stalled_in_owner = borrow > 0
	   };
		goto stall
	:: d_step {
		!me.locked -> me.locked = true;
		if
		:: (me.revoked && guard(map_checks_revoked)) ||
		   (owner.removed && guard(map_checks_removed)) -> result = REFUSED_REMOVED
		:: else -> result = (me.stale && guard(stale_claim) -> AGAIN_INVALIDATED : DONE);
			me.reserved = guard(touched_comes_first)	/* xpmem_touched_find() */
		fi
	   }
	fi;
	if
	:: result == DONE ->
		d_step {		/* xpmem_walk(), xpmem_scan_entry() */
			require(no_use_after_free, owner.tables);
			found = (page -> page : owner.page);
			found_writable = (page && write) || owner_allows_writes;
			result = (found && (found_writable || !write) -> DONE : AGAIN_ABSENT);
			find_table();
			me.locked = guard(map_keeps_lock)
		}
	:: d_step { result != DONE -> me.locked = guard(map_keeps_lock) }
	fi;
	d_step {
		!me.locked || guard(map_keeps_lock);
		if
		:: result == DONE ->
			install();
			me.touched = true;	/* mark_touched() */
			/* A claim outlasts the VMA by a moment, and munmap() ends a private promise. */
			me.promise = (owner.vma == MAPPED || !has(PRIVATE) -> THE_PAGE : 0)
		:: else
		fi;
		found = 0; found_writable = false; me.reserved = false;
		unlock(me.locked)
	}
}

/* Inside an atomic step. The claim is the peer's, and stands until it is spoilt. */
inline stake()
{
	if
	:: owner.open && guard(claim_refused_if_open) -> me.claim_serves = false
	:: else ->
		require(no_use_after_free, owner.tables);
		me.claim_listed = true; me.stale = false; me.claim_serves = true
	fi
}

#define xpmem_claim_serves() (me.claim_serves && !me.stale)

/* All of it is under the space's lock. */
inline xpmem_claim_try()
{
	d_step {
		if
		:: (owner.mm_users || !guard(claim_refused_at_exit)) && !owner.mmap.writer &&
		   owner.vma == MAPPED -> stake()
		:: else -> me.claim_serves = false
		fi
	}
}

inline resolve()
{
	d_step {			/* check_source(), xpmem_claim_stake() */
		if
		:: owner.vma != MAPPED -> result = REFUSED_HOLE
		:: else -> stake(); result = (me.claim_serves -> DONE : AGAIN_INVALIDATED)
		fi
	};
	if
	:: result == DONE ->
		do			/* resolve_claimed() */
		:: map_claimed();
			if
			:: result == AGAIN_ABSENT && !page -> d_step { get_resident_page() }
			:: else -> break
			fi;
			if
			:: !page -> break
			:: else
			fi
		od;
		atomic { put_page(page) }
	:: else
	fi
}

#define may_wait (waiting || !guard(fault_tries_lock))

/* With resolve_locking(), which may wait if @waiting. */
inline resolve_borrowing()
{
	xpmem_borrow_mm();
	if
	:: !borrow -> result = AGAIN_EXITING
	:: else ->
		if
		:: owner.mmap.writer && !may_wait -> result = AGAIN_LOCKED
		:: owner.mmap.writer && may_wait && stalled_in_owner -> goto stall
		:: read_lock(owner.mmap);
			do
			:: resolve();
				if
				:: waiting && result == AGAIN_ABSENT && !faulted ->
					handle_mm_fault();
					faulted = true
				:: else -> break
				fi
			od;
			atomic { faulted = false; read_unlock(owner.mmap) }
		fi;
		xpmem_return_mm()
	fi
}

inline xpmem_resolve()
{
	if				/* resolve_resident() */
	:: !waiting && !xpmem_claim_serves() -> xpmem_claim_try()
	:: else
	fi;
	if
	:: !waiting && me.claim_serves -> map_claimed()
	:: else -> result = AGAIN_ABSENT
	fi;
	if
	:: result == AGAIN_ABSENT || result == AGAIN_INVALIDATED -> resolve_borrowing()
	:: else
	fi
}

inline xpmem_map_prepare()
{
	d_step { !me.locked -> me.vma_in_doubt = me.vma_in_doubt && !guard(prepare_clears_unmap) }
}

/* With xpmem_direct_copy(). Sets @copied if it needed no fault. */
inline copy_directly()
{
	if
	:: !xpmem_claim_serves() -> xpmem_claim_try()
	:: else
	fi;
	if
	:: me.claim_serves ->
		lock(me.claim_locked);
		if
		:: !me.stale || !guard(block_checks_stale) ->
			d_step {	/* copy_claimed(), find_page() */
				require(no_use_after_free, owner.tables);
				found = (!write || owner_allows_writes -> owner.page : 0)
			};
			d_step {	/* copy_run() */
				if
				:: found ->
					require(no_use_after_free, found == owner.page);
					require(invariant_3, !write || (owner.writable && owner.dirty));
					require(no_wrong_byte, current & mask(found));
					current = (write -> mask(found) : current);
					found = 0; copied = true
				:: else
				fi
			}
		:: else
		fi;
		unlock(me.claim_locked)
	:: else
	fi
}
