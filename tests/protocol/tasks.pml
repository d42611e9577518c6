/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tasks of the three processes and the kernel's, with kernel/hooks/ and kernel/ioctl/. */

inline xpmem_attachment_revoke(who)
{
	xpmem_zap_for_good(who);
	d_step {			/* xpmem_peer_uncover() */
		wanted = who.covered && who.may_keep;
		who.covered = who.covered - (who.covered > 0); who.promise = 0
	};
	if
	:: wanted && guard(close_releases) ->	/* xpmem_release_kept() */
		d_step { !table.locked -> xpmem_release_uncovered(who); wanted = false }
	:: else
	fi
}

/* Attach calls xpmem_resolve() alone. */
inline xpmem_obtain()
{
	/* Both flags only ever get set, so one step can read them. */
	result = (attaching -> 0 :
		  (me.revoked && guard(obtain_checks_revoked) -> REFUSED_REMOVED :
		  (owner.gone -> REFUSED_HOLE : 0)));
	do
	:: !result -> xpmem_resolve()
	:: result == REFUSED_HOLE && !served && !attaching ->
		xpmem_serve();
		served = true;
		result = (result == REFUSED_HOLE && guard(obtain_resolves_again) -> 0 : result)
	:: else -> served = false; break
	od
}

/* Where the code polls, the model waits for a change, so that polling for ever is a deadlock. */
inline await_change()
{
	if
	:: result == AGAIN_INVALIDATED -> xpmem_range_is_quiet()
	:: result == AGAIN_EXITING -> owner.gone
	:: result == AGAIN_UNMAPPING -> !me.touched || owner.gone || owner.vma == MAPPED
	:: result == AGAIN_LINGERING -> !is_overdue || !me.kept || owner.vma == MAPPED
	:: else
	fi
}

#define is_refusal (result == REFUSED_HOLE || result == REFUSED_REMOVED || result == REFUSED_OWNER_GONE)

#define holds_fault_lock (!waiting || !guard(fault_drops_lock))

/* A thread of importer @i that attaches, unless that was done, and then uses the attachment. */
proctype user(byte i, accesses)
{
	mtype result, borrow;
	byte page, found, serial;
	bool write, waiting, faulted, served, found_writable, failed, attaching;

end:	d_step {			/* link_attachment() */
		!has(REATTACH) || me.revoked;
		attaching = !me.exported && has(SMALL);
		if
		:: !me.exported || has(REATTACH) ->
			me.vma = true; me.tables = true; me.exported = true; me.covered++;
			me.revoked = false
		:: else
		fi
	};
	if
	:: attaching -> goto obtain	/* map_resident_pages() */
	:: else
	fi;

next:	atomic {
		if
		:: !accesses -> goto done
		:: accesses -> accesses--; write = false
		:: accesses && has(WRITE) -> accesses--; write = true
		fi
	};
access:	atomic {
		if
		:: me.entry && (me.entry_writable || !write) ->
			current = (write -> mask(me.entry) : current);
			goto next
		:: else
		fi
	};
	atomic {			/* handle_fault() */
		read_lock(me.mmap);
		if
		:: !me.vma -> read_unlock(me.mmap); goto done
		:: else
		fi
	};
obtain:	xpmem_obtain();
	atomic {
		if
		:: attaching -> attaching = false; result = 0; goto next
		:: !attaching && is_refusal ->	/* refuse() */
			require(no_false_sigbus, result == REFUSED_REMOVED || !me.promise);
			me.mmap.readers = me.mmap.readers - holds_fault_lock;
			goto done
		:: !attaching && !is_refusal && (waiting || result == DONE) ->
			await_change();
			me.mmap.readers = me.mmap.readers - holds_fault_lock;
			waiting = false; result = 0;
			goto access
		:: else -> result = 0
		fi
	};
	if				/* wait_and_retry() */
	:: guard(prepare_comes_first) ->
		xpmem_map_prepare();
		d_step { waiting = true; me.mmap.readers = me.mmap.readers - !holds_fault_lock }
	:: else ->
		d_step { waiting = true; read_unlock(me.mmap) };
		xpmem_map_prepare()
	fi;
	goto obtain;

stall:	stalled = true;
done:	atomic { accesses = 0; result = 0; write = false; waiting = false }
}

/* A thread of importer @i in xpmem_ioctl_copy(), with copy_range(). */
proctype copier(byte i, copies)
{
	mtype borrow;
	byte page, found;
	bool write, copied;

	do
	:: atomic {
		copies && !owner.removed;	/* check_access() */
		copies--; copied = false;
		if
		:: write = false
		:: has(WRITE) -> write = true
		fi
	   };
		copy_directly();
		if
		:: !copied -> xpmem_borrow_mm()	/* pin_batch() */
		:: else
		fi;
		if
		:: borrow ->
			read_lock(owner.mmap);
			do
			:: owner.vma == MAPPED && !page ->
				handle_mm_fault();
				d_step { get_resident_page() }
			:: else -> break
			od;
			read_unlock(owner.mmap);
			if
			:: may_stall(STALL_IN_FAULT) && !guard(copy_returns_mm) -> goto stall
			:: xpmem_return_mm()
			fi;
			if		/* copy_pinned_page(), whose own buffer may fault */
			:: may_stall(STALL_IN_FAULT) -> goto stall
			:: d_step { put_page(page) }
			fi
		:: else
		fi
	:: !copies || owner.removed -> goto done
	od;
stall:	stalled = true;
done:	atomic { write = false; copied = false }
}

/* Another thread of importer @i in munmap(), which is also what detach() calls. */
proctype detacher(byte i)
{
	bool wanted;

	me.vma;
	write_lock(me.mmap);
	d_step { me.vma = false; me.mmap.writer = false; me.mmap.readers++ };
	xpmem_zap_for_change(me);		/* xpmem_zap_imports() */
	d_step { me.entry = 0; me.entry_writable = false; me.tables = false }; /* free_pgtables() */
	xpmem_attachment_revoke(me);	/* close_vma() */
	read_unlock(me.mmap)
}

/* Another thread of importer @i in mremap(). The tables leave, and return after refuse_move(). */
proctype mover(byte i)
{
	write_lock(me.mmap);
	xpmem_zap_for_change(me);		/* xpmem_zap_imports() */
	me.tables = false;		/* move_page_tables() */
	d_step { me.tables = true; write_unlock(me.mmap) }
}

/* Another thread of importer @i releases the permit of a sealed VMA, which stays. */
proctype xpmem_detach_all(byte i)
{
	bool wanted;

	me.vma;
	xpmem_attachment_revoke(me)
}

/* Changes the owner's entry through the reverse map, with no mmap lock and no use of the mm. */
proctype kernel(byte changes)
{
	do
	:: changes ->
		changes--;
		xpmem_invalidate_start();
		if
		:: d_step {
			has(MIGRATE) && owner.page && references[owner.page] == 1;
			copy_page(owner.page); put_page(owner.page); owner.page = fresh
		   }
		:: d_step {
			has(PAGE_OUT) && owner.page && references[owner.page] == 1;
			current = current | (owner.dirty && current & mask(owner.page));
			put_page(owner.page); owner.writable = false; owner.dirty = false
		   }
		:: d_step {
			has(CLEAN) && owner.page;
			current = current | (current >> owner.page & 1); owner.dirty = false
		   }
		:: has(FORK) -> owner.writable = false
		:: !owner.page || references[owner.page] > 1
		fi;
		xpmem_invalidate_end()
	:: else -> break
	od
}

/* The owner's task makes up to @calls system calls, and then may exit. */
proctype owner_task(byte calls)
{
	byte j, page;
	bool wanted, mapping;

	do
	:: atomic {
		calls && has(UNMAP | MAP) && !owner.mmap.writer;
		calls--; owner.mmap.writer = true
	   };
		atomic {
			if
			:: owner.mmap.readers == 0
			:: stalled_in_owner -> goto stall	/* killably, as behind any fault */
			fi;
			if
			:: has(MAP) -> mapping = true; wanted = owner.vma != HOLE
			:: has(UNMAP) ->
				/* munmap() removes the VMA, and goes on under the read lock. */
				wanted = owner.vma != HOLE;
				d_step {
					withdraw(THE_MAPPING);
					if
					:: has(PRIVATE) || owner.vma == PLACEHOLDER -> withdraw(THE_PAGE)
					:: else
					fi
				};
				owner.vma = HOLE;
				downgrade(owner.mmap)
			fi
		};
		if
		:: wanted ->
			xpmem_invalidate_start();
			xpmem_linger();
			d_step { put_page(owner.page); owner.writable = false; owner.dirty = false };
			xpmem_invalidate_end();
			owner.tables = false
		:: else
		fi;
		d_step {
			if
			:: mapping ->
				current = 1; copy_page(0); current = mask(fresh);
				owner.page = fresh; owner.writable = true; owner.dirty = true;
				owner.vma = MAPPED; owner.tables = true;
				for (each_importer) { peer.promise = (peer.promise -> THE_MAPPING : 0) };
				write_unlock(owner.mmap)
			:: else -> read_unlock(owner.mmap)
			fi;
			mapping = false; wanted = false; j = 0
		}
	:: d_step {			/* revoke_segment() */
		calls && has(REMOVE) && !owner.removed;
		calls--; owner.removed = true
	   };
		for (each_importer) {
			if
			:: peer.exported -> xpmem_attachment_revoke(peer)
			:: else
			fi
		};
		owner.remove_returned = true
	:: break
	od;
	if
	:: d_step {			/* exit_mm() */
		has(EXIT) && !owner.mmap.writer;
		owner.mm_users--; owner.exited = true;
		withdraw(THE_MAPPING)
	   }
	:: !has(EXIT) || has(UNMAP)
	fi;
stall:	skip
}

/* exit_mmap(), in the owner's task or in put_abandoned_mm(). */
proctype exit_mmap()
{
	byte j, page;
	bool wanted;

end:	do
	:: d_step { owner.last_put -> owner.last_put = false; owner.mm_users-- }
	:: !owner.mm_users -> break
	od;
	atomic {			/* tear_down() */
		spoil_claim(importers[0], guard(exit_spoils_claims));
		spoil_claim(importers[1], guard(exit_spoils_claims))
	};
	xpmem_keep();
	owner.unhooked = true;
	/* Not every kernel takes the mmap lock for this. */
	d_step { put_page(owner.page); owner.tables = false }
}
