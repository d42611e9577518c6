xpmem_attach(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_attach - map part of a segment

# SYNOPSIS

```
#include <xpmem.h>

struct xpmem_addr {
    xpmem_apid_t apid;
    off_t offset;
};

void *xpmem_attach(struct xpmem_addr addr, size_t size, void *vaddr);
```

# DESCRIPTION

Maps _size_ bytes, rounded up to whole pages, from _addr.offset_ in the segment
of the permit _addr.apid_. The offset is a multiple of the page size. In a whole
address space it is the owner's address. The kernel chooses where the mapping
goes if _vaddr_ is null; otherwise it goes at _vaddr_, in place of what is there.

The attachment follows the owner's addresses: if the owner maps something else
there, the attachment shows that. It may cover holes, as long as nothing touches
them.

An access raises *SIGBUS* at device memory, after *xpmem_remove*(3), on a write
to memory that the owner cannot write, and in a hole or after the owner's exit
unless the page was kept. A write through a read-only permit raises *SIGSEGV*.
*xpmemctl events* gives the reason for a *SIGBUS*.

A child does not inherit an attachment, and a core dump omits it. It cannot be
split, moved or grown. Calls that pin pages fail on it with *EFAULT*: among them
are *O_DIRECT*, *ibv_reg_mr*(3) and process-shared futexes. Use a region for
those.

# RETURN VALUE

The address of the attachment. On failure, (void \*)-1 with _errno_ set.

# ERRORS

*EACCES*
	The permit is another process's.

*EAGAIN*
	After *mlockall*(*MCL_FUTURE*), the attachment exceeds *RLIMIT_MEMLOCK*.

*EINVAL*
	The permit's id is not positive; or _size_ is 0; or the offset or _vaddr_ is
	not page aligned; or the attachment leaves the segment; or _vaddr_ would cover
	another attachment or the attachment's own source.

*ENOENT*
	There is no such permit, the segment was removed, or its owner is gone.

*ENOMEM*
	The process is out of memory, of addresses, or of mappings
	(*vm.max_map_count*).

*ENOSPC*
	The process has *max_attachments* attachments.

# SEE ALSO

*xpmem*(7), *xpmem_get*(3), *xpmem_detach*(3), *xpmem_copy_from_segment*(3), *xpmem_region_create*(3)
