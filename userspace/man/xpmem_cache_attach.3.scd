xpmem_cache_attach(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_cache_attach, xpmem_cache_release - reach bytes of a segment through a
cache

# SYNOPSIS

```
#include <xpmem.h>

struct xpmem_view {
    void *address;
    size_t size;
    /* and private fields */
};

int xpmem_cache_attach(struct xpmem_cache *cache, xpmem_segid_t segid,
                       __u64 offset, size_t size, struct xpmem_view *view);
int xpmem_cache_release(struct xpmem_view *view);
```

# DESCRIPTION

*xpmem_cache_attach*() sets _view->address_ and _view->size_ to exactly _size_
bytes of the segment, from _offset_. Neither needs any alignment. In a segment
of a whole address space, the offset is the owner's address. A size of 0, and
any failure, give an empty view, which is all zeros.

A request inside a window that the cache holds is a hit. It makes no system call
unless it has to wait for another thread, and no allocation unless the cache has
more views out than ever before. It does not check that the owner is alive.

Any other request attaches its pages together with the windows that they
overlap, and the new window replaces those. The cache gets a permit for a
segment when it first meets it. A window never needs invalidating, because it
shows whatever the owner has mapped there now. As in any attachment, touching a
hole is SIGBUS.

*xpmem_cache_release*() ends a view and empties it. Any thread may do that, also
after the cache is destroyed. A view may be copied, but only the first release
of any copy counts. Releasing an empty view does nothing.

# RETURN VALUE

Zero. On failure, -1 with _errno_ set.

# ERRORS

Those of *xpmem_get*(3) and *xpmem_attach*(3), and:

*EACCES*
	The cache was inherited from another process.

*EBADF*
	_cache_ is null.

*EINVAL*
	_view_ is null, or is a copy of a view that was released; or the range is
	not inside the segment.

# EXAMPLE

```
struct xpmem_view view;
if (xpmem_cache_attach(cache, peer, address, length, &view) != 0)
    errx(1, "%s", xpmem_error_cause(XPMEM_OP_CACHE_ATTACH, errno));
memcpy(buffer, view.address, view.size);
xpmem_cache_release(&view);
```

# SEE ALSO

*xpmem*(7), *xpmem_cache_create*(3), *xpmem_error_cause*(3)
