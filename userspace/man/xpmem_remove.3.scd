xpmem_remove(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_remove - end a segment, and revoke access to it

# SYNOPSIS

```
#include <xpmem.h>

int xpmem_remove(xpmem_segid_t segid);
```

# DESCRIPTION

Ends a segment of the calling process. It does not wait for peers to let go.
From then on their accesses raise *SIGBUS*, and their new attaches and copies
fail; they can still detach and release.

A process that is about to exit need not call it. If it does not, peers keep the
pages that they had touched, within the module's *keep_limit*.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EACCES*
	The segment is another process's.

*EINVAL*
	_segid_ is not positive.

*ENOENT*
	There is no such segment.

# SEE ALSO

*xpmem*(7), *xpmem_make*(3), *xpmem_segment_watch*(3)
