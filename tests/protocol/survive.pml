/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* kernel/survive/. What happens under the table's lock alone is one atomic step. */

#define xpmem_is_exiting() (!owner.mm_users && !owner.gone)

/* end_all_rights() and unlink(). This and the next three run inside an atomic step. */
inline unlink()
{
	importers[0].kept = false; importers[1].kept = false;
	table.page = 0; table.state = 0; table.peers = 0;
	table.servable = false; table.served = false; table.lingers = false
}

inline xpmem_kept_drop()
{
	put_page(table.page);
	unlink()
}

inline xpmem_release_uncovered(who)
{
	who.may_keep = true;		/* xpmem_find_covered() */
	if
	:: who.kept && !who.covered ->
		who.kept = false;
		table.peers--;
		if
		:: (!table.peers || !guard(release_counts_peers)) &&
		   !(xpmem_is_exiting() && guard(release_spares_exit)) -> xpmem_kept_drop()
		:: else
		fi
	:: else
	fi
}

/* xpmem_kept_add(), of a page on which the caller has a reference. */
inline xpmem_kept_add(frame)
{
	table.page = frame; table.state = UNSETTLED; table.serial++;
	table.lingers = owner.mm_users > 0
}

/* Sets @wanted if peer @j may keep the page. */
inline xpmem_run_begin()
{
	d_step {
		wanted = peer.touched && !(owner.removed && guard(take_checks_removed));
		peer.may_keep = peer.may_keep || wanted;	/* xpmem_find_covered() */
		wanted = wanted && (peer.covered || !guard(take_needs_coverage))
	}
}

/* For peer @j. The owner's entry is taken only if the mapping is one that can be @described. */
inline xpmem_take(described)
{
	if
	:: has(HUGETLB) && described && !table.page && owner.page ->	/* take_hugetlb() */
		unlock(table.locked);
		d_step { copy_page(owner.page); page = fresh };
		d_step { !table.locked -> table.locked = true; xpmem_kept_add(page); page = 0 }
	:: else
	fi;
	d_step {
		if			/* take_private(), take_shmem(), borrow() */
		:: described && !table.page && owner.page ->
			references[owner.page]++;
			xpmem_kept_add(owner.page)
		:: described && !table.page && !owner.page -> peer.promise = 0	/* it is in swap */
		:: else
		fi;
		if			/* xpmem_grant() */
		:: table.page -> peer.kept = true; table.peers++
		:: else
		fi
	}
}

/* describe_unmapped() gives nothing to take if a mapping is replacing the one that goes. */
inline xpmem_linger()
{
	d_step {			/* drop_replaced() */
		!table.locked -> table.locked = true;
		if
		:: guard(unmap_drops_replaced) -> xpmem_kept_drop()
		:: else
		fi
	};
	for (each_importer) {
		xpmem_run_begin();
		if
		:: wanted && owner.vma == HOLE -> xpmem_take(true)	/* take_runs() */
		:: else
		fi;
		d_step { wanted = false; peer.touched = !guard(unmap_clears_touched) && peer.touched }
	};
	unlock(table.locked)
}

inline xpmem_keep()
{
	zap_exports(guard(exit_zaps));
	read_lock(owner.mmap);
	d_step {			/* end_lingering(), drop_mapped_over() */
		!table.locked -> table.locked = true;
		table.lingers = false; table.peers = 0;
		if
		:: !table.servable && owner.vma != HOLE && guard(exit_drops_mapped_over) ->
			xpmem_kept_drop()
		:: else
		fi;
		for (each_importer) { peer.touched = peer.touched || peer.kept; peer.kept = false };
		j = 0
	};
	for (each_importer) {		/* keep_touched(), keep_run() */
		xpmem_run_begin();
		if
		:: wanted -> xpmem_take(owner.vma == MAPPED)
		:: wanted && has(LIMITS) -> peer.promise = 0
		:: else
		fi;
		d_step {
			wanted = false;
			if
			:: guard(exit_releases_uncovered) -> xpmem_release_uncovered(peer)
			:: else
			fi
		}
	};
	atomic {
		table.servable = table.page > 0;
		if			/* xpmem_kept_drop_unwanted() */
		:: !table.peers && guard(exit_drops_unwanted) -> xpmem_kept_drop()
		:: else
		fi;
		owner.gone = true;
		unlock(table.locked);
		read_unlock(owner.mmap)
	}
}

/* settle_at() or settle(), with xpmem_settle_page(). Sets @failed if there was no memory. */
inline xpmem_settle_page(stalls, fails)
{
	atomic {
		!table.locked;
		if
		:: table.state != UNSETTLED
		:: table.state == UNSETTLED &&		/* can_be_ours() */
		   (references[table.page] == 1 || !guard(own_only_if_unshared)) ->
			table.state = OWN; own = own | mask(table.page)
		:: table.state == UNSETTLED ->		/* charged_copy() */
			page = table.page; references[page]++; serial = table.serial;
			table.locked = !guard(copy_unlocked)
		fi
	};
	if
	:: page ->
		if
		:: stalls -> goto stall
		:: d_step { fails -> put_page(page) }
		:: d_step { copy_page(page); put_page(page); page = fresh }
		fi;
		d_step {
			!table.locked || !guard(copy_unlocked);
			if		/* is_unsettled() */
			:: table.page && (table.serial == serial || !guard(settle_checks_entry)) &&
			   (table.state == UNSETTLED || !guard(settle_checks_again)) ->
				if
				:: page ->
					put_page(table.page);
					table.page = page; table.state = OWN;
					own = own | mask(page); page = 0
				:: else -> failed = true
				fi
			:: else -> put_page(page)
			fi;
			serial = 0;
			table.locked = failed
		}
	:: else
	fi
}

/* Needs the table's lock, and gives it back. */
inline xpmem_kept_evict()
{
	d_step {
		page = table.page;
		wanted = table.served;
		if
		:: guard(evict_unlinks_first) -> unlink()
		:: else
		fi;
		table.locked = !(wanted && guard(evict_unlocks))
	};
	if
	:: wanted ->
		zap_exports(guard(evict_zaps));
		d_step { !table.locked || !guard(evict_unlocks) -> table.locked = true }
	:: else
	fi;
	d_step {
		if
		:: !guard(evict_unlinks_first) -> unlink()
		:: else
		fi;
		put_page(page); wanted = false;
		unlock(table.locked)
	}
}

/* With find_page(). The page is found under both locks, and mapped under the attachment's alone. */
inline xpmem_serve()
{
	do
	:: lock(me.locked);
		d_step {
			!table.locked -> table.locked = true;
			if
			:: (me.revoked && guard(serve_checks_revoked)) ||
			   (owner.removed && guard(serve_checks_removed)) -> result = REFUSED_REMOVED
			:: else ->
				result = (xpmem_is_exiting() && guard(serve_waits_for_exit) ->
						AGAIN_EXITING :
					 (!owner.gone && me.touched && guard(serve_waits_for_unmap) ->
						AGAIN_UNMAPPING :
					 (!me.kept -> (owner.gone -> REFUSED_OWNER_GONE : REFUSED_HOLE) :
					 (!table.servable && guard(serve_needs_placeholder) ->
						(has(PRIVATE) -> REFUSED_HOLE : AGAIN_LINGERING) : DONE))))
			fi;
			table.placing = table.placing || result == AGAIN_LINGERING /* await_owner() */
		};
		d_step {
			if
			:: result == DONE ->
				result = (!xpmem_range_is_quiet() && guard(serve_refused_if_open) ->
						AGAIN_INVALIDATED :
					 (table.state != OWN && guard(serve_needs_own) ->
						LACKS_OWN_PAGE : DONE))
			:: else
			fi
		};
		d_step {
			if
			:: result == DONE ->	/* offer_page() */
				table.served = guard(serve_marks_served);
				found = table.page; found_writable = true; me.reserved = true
			:: else
			fi;
			unlock(table.locked);
			me.locked = guard(serve_keeps_lock)
		};
		d_step {			/* xpmem_map() */
			!me.locked || guard(serve_keeps_lock);
			find_table();
			if
			:: result == DONE -> install()
			:: else
			fi;
			found = 0; found_writable = false; me.reserved = false;
			unlock(me.locked)
		};
		if
		:: result == LACKS_OWN_PAGE -> xpmem_settle_page(may_stall(STALL_IN_RECLAIM), false)
		:: else -> break
		fi
	od
}

#define is_overdue (table.page && !table.servable)	/* find_overdue() */

proctype xpmem_place_placeholder()
{
	mtype borrow;
	byte page, serial;
	bool wanted, placed;

end:	do
	:: d_step { table.placing -> table.placing = false };
		xpmem_borrow_mm();
		if
		:: borrow ->
			d_step {	/* place() */
				!table.locked;
				wanted = is_overdue; serial = table.serial
			};
			if
			:: wanted ->
				write_lock(owner.mmap);
				if
				:: owner.vma == HOLE ->
					d_step {	/* xpmem_placeholder_mmap() */
						!table.locked;
						table.servable = table.page > 0
					};
					d_step { owner.vma = PLACEHOLDER; placed = true }
				:: d_step { owner.vma == HOLE && has(LIMITS) -> withdraw(THE_PAGE) }
				:: owner.vma != HOLE
				fi;
				write_unlock(owner.mmap);
				if
				:: placed
				:: !placed && !guard(place_evicts)
				:: else ->
					lock(table.locked);
					if	/* What was taken since is within linger_ms. */
					:: is_overdue && table.serial == serial -> xpmem_kept_evict()
					:: else -> unlock(table.locked)
					fi
				fi
			:: else
			fi;
			d_step { wanted = false; placed = false; serial = 0 };
			xpmem_return_mm()
		:: else
		fi
	od
}

/* The worker, once and at any time. A copy for which there is no memory ends the page. */
proctype xpmem_tend()
{
	byte page, serial;
	bool wanted, failed;

end:	table.page;
	xpmem_settle_page(false, true);
	if
	:: d_step { failed -> withdraw(THE_PAGE) };
		xpmem_kept_evict()
	:: !failed
	fi;
	d_step {			/* xpmem_expire() */
		!table.locked;
		if
		:: table.lingers && has(PRIVATE) -> xpmem_kept_drop()
		:: else
		fi
	};
stall:	skip				/* never jumped to */
}

/* The shrinker, with yield_to_reclaim(). xpmem_queue_trim() evicts in the same way. */
proctype evict_entries()
{
	byte page;
	bool wanted;

end:	d_step { !table.locked && table.lingers -> table.locked = true; withdraw(THE_PAGE) };
	xpmem_kept_evict()
}
