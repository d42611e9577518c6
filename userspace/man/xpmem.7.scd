xpmem(7) "xpmem" "XPMEM Manual"

# NAME

xpmem - map the memory of one process into another

# SYNOPSIS

```
#include <xpmem.h>          /* C99 or C++ */
#include <xpmem/xpmem.hpp>  /* C++20 */

cc program.c $(pkg-config --cflags --libs xpmem)
```

# DESCRIPTION

A process exports a range of its addresses as a _segment_ with *xpmem_make*(3),
and sends the id to its peers. A peer turns the id into a _permit_ with
*xpmem_get*(3), and maps parts of the segment with *xpmem_attach*(3). It can
then load and store as if the memory were its own. *xpmem_detach*(3),
*xpmem_release*(3) and *xpmem_remove*(3) undo the three steps, in any order, and
so does exit. These classic calls work on any XPMEM module.

*xpmem_features*(3) tells whether the module also has these:

Checked copy
	*xpmem_copy_from_segment*(3) and *xpmem_copy_to_segment*(3) give an error
	where an attachment would give a signal.

Prefault
	*xpmem_prefault*(3) maps part of an attachment before its first use.

Liveness
	*xpmem_segment_state*(3) and *xpmem_segment_watch*(3) tell when a segment or
	its owner is gone.

Regions
	*xpmem_region_create*(3), *xpmem_region_join*(3) and *xpmem_region_leave*(3)
	give shared memory that has no owner and leaves no file behind.

The library builds these on top:

Cache
	*xpmem_cache_create*(3) and *xpmem_cache_attach*(3) keep attachments for reuse, so
	that reaching a buffer again costs no system call.

Waiting
	*xpmem_word_wait*(3) waits on a word of a region until it changes or a peer
	dies.

*xpmem-preload*(7) gives XPMEM to programs that were built without it.

# ERRORS

*xpmem_error_cause*(3) names the likely cause of a failure.

Besides those on its own page, any call that needs the module can fail with:

*EACCES*
	The user may not open /dev/xpmem.

*ENODEV*
	The module is not loaded or is about to be unloaded, or /dev/xpmem is
	missing. *xpmemctl doctor* tells why.

*ENOMEM*
	The kernel is out of memory.

The limits behind *ENOSPC* are in /sys/module/xpmem/parameters.

# NOTES

Every call is thread-safe. The only locks in the process are those of caches, so
a child may use XPMEM after *fork*(2) in a threaded program. The child starts with
no segments, permits, attachments or caches.

The library needs only libc, as libxpmem.a too, and never prints. It opens /dev/xpmem, close-on-exec,
at the first call, and opens it again if the program closes that descriptor or
reuses its number. Nothing is lost by that, since objects belong to the address
space.

Valgrind's Memcheck needs no suppression on x86-64 and arm64, where the library
tells it what the module mapped or copied. Valgrind does note each kind of
ioctl once, unless it is given *--sim-hints=lax-ioctls*.

For existing programs the library also exports *xpmem_init*() and
*xpmem_ioctl*(), and answers to the pkg-config name *cray-xpmem*.
