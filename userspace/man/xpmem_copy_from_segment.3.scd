xpmem_copy_from_segment(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_copy_from_segment, xpmem_copy_to_segment, xpmem_copy_blocks_from_segment,
xpmem_copy_blocks_to_segment - copy without attaching

# SYNOPSIS

```
#include <xpmem.h>

int xpmem_copy_from_segment(void *buffer, struct xpmem_addr source,
                            size_t size, size_t *done);
int xpmem_copy_to_segment(struct xpmem_addr destination,
                          const void *buffer, size_t size, size_t *done);

struct xpmem_block {
    void *buffer;
    off_t offset;
    size_t size;
};

int xpmem_copy_blocks_from_segment(xpmem_apid_t apid,
        const struct xpmem_block *blocks, size_t count, size_t *done);
int xpmem_copy_blocks_to_segment(xpmem_apid_t apid,
        const struct xpmem_block *blocks, size_t count, size_t *done);
```

# DESCRIPTION

These copy _size_ bytes between _buffer_ and a segment, which is given as a
permit and an offset, as in *xpmem_attach*(3). Nothing needs to be aligned.
The last two make one such copy for each of _count_ blocks, in order, and stop
at the first that fails.

A hole or a dead owner is an error, never a signal, so they suit buffers that
are used once, and addresses from a peer that is not trusted. The permit is all
the authority that they need: they work where *process_vm_readv*(2) is refused
for lack of ptrace permission.

Where the segment contains an attachment, the copy goes on to the memory behind
it, through at most four attachments. Each must allow the access, and one whose
segment or owner has gone is a hole.

# RETURN VALUE

0 if every byte was copied, or else -1 with _errno_ set. Either way, unless
_done_ is null, it receives the number of bytes that were copied from the start,
over all blocks.

# ERRORS

*EACCES*
	The permit is another process's, or it is read-only and the copy is to the
	segment.

*EFAULT*
	The segment or the buffer has a hole, or forbids the access.

*EINVAL*
	The range leaves the segment, or the permit's id is not positive.

*ENOENT*
	There is no such permit, or the segment was removed.

*EOPNOTSUPP*
	The module lacks *XPMEM_FEATURE_COPY*, or *XPMEM_FEATURE_COPY_BLOCKS*.

*ESRCH*
	The segment's owner is gone.

# SEE ALSO

*xpmem*(7), *xpmem_get*(3), *xpmem_attach*(3), *xpmem_features*(3), *process_vm_readv*(2)
