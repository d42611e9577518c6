xpmem_make(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_make - export memory as a segment

# SYNOPSIS

```
#include <xpmem.h>

xpmem_segid_t xpmem_make(void *vaddr, size_t size,
                         int permit_type, void *permit_value);
```

# DESCRIPTION

Lets other processes reach the _size_ bytes at _vaddr_. Both are multiples of
the page size. A null _vaddr_ with a _size_ of *XPMEM_MAXADDR_SIZE* exports the
whole address space.

A segment is a range of addresses, not a set of pages. It need not be mapped,
and peers see what is mapped there now. Only pages that they had touched can
outlast their mapping, as a snapshot; see *xpmem*(7). The segment ends at
*xpmem_remove*(3), or when the process exits or calls *execve*(2).

_permit_type_ is *XPMEM_PERMIT_MODE*, and _permit_value_ is a mode such as
(void \*)0600, which works like that of System V shared memory. A whole address
space is closed to other users whatever its mode, unless the module's parameter
*share_whole_space* is set.

# RETURN VALUE

The segment's id, to send to peers. On failure, -1 with _errno_ set.

# ERRORS

*EINVAL*
	The range is empty, is not page aligned, or leaves user space; or the permit
	type is unknown; or the mode is above 0777.

*ENOSPC*
	The process has *max_segments* segments.

# SEE ALSO

*xpmem*(7), *xpmem_get*(3), *xpmem_remove*(3)
