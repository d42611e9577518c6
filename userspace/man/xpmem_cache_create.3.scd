xpmem_cache_create(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_cache_create, xpmem_cache_destroy, xpmem_cache_drop,
xpmem_cache_statistics - keep windows of segments attached

# SYNOPSIS

```
#include <xpmem.h>

struct xpmem_cache_counts {
    __u64 hits;
    __u64 misses;
    __u64 merges;
    __u64 evictions;
    __u64 peers;
    __u64 windows;
    __u64 bytes;
    /* later releases may add fields */
};

struct xpmem_cache *xpmem_cache_create(int flags, size_t max_windows,
                                       size_t max_bytes);
void xpmem_cache_destroy(struct xpmem_cache *cache);
int xpmem_cache_drop(struct xpmem_cache *cache, xpmem_segid_t segid);
int xpmem_cache_statistics(struct xpmem_cache *cache,
                           struct xpmem_cache_counts *counts, size_t size);
```

# DESCRIPTION

A cache gives views of peers' memory through *xpmem_cache_attach*(3), and keeps
its attachments, called windows, for the next request. It works on any XPMEM
module, and any number of threads may use it at once.

*xpmem_cache_create*() makes one that gets its permits with _flags_, which is
*XPMEM_RDONLY* or *XPMEM_RDWR*. It keeps at most _max_windows_ windows, of
_max_bytes_ together, and evicts first those that were not used lately.
*XPMEM_CACHE_WINDOWS* and *SIZE_MAX* suit most programs.

*xpmem_cache_drop*() gives up the windows and the permit of one segment, if the
cache has any. Call it when that peer is gone. *xpmem_cache_destroy*() does so
for all segments and ends the cache; it ignores a null pointer.

Views stay valid through all of this. A window that the cache has given up no
longer counts against the limits, and is detached with its last view.

*xpmem_cache_statistics*() fills in _size_ bytes of _counts_, with zeros where
the caller knows more fields than the library. The totals are _hits_, _misses_,
_merges_ (windows replaced by one that overlaps them) and _evictions_. What the
cache holds now is in _peers_, _windows_ and _bytes_.

A forked child cannot use an inherited cache. It may destroy the cache and
release its views, which frees nothing and has no effect on the parent.

# RETURN VALUE

*xpmem_cache_create*() returns the cache, and the others 0. On failure they
return a null pointer or -1, with _errno_ set.

# ERRORS

*EACCES*
	The cache was inherited from another process.

*EBADF*
	_cache_ is null.

*EINVAL*
	_flags_ is neither value, or _counts_ is null.

*ENOMEM*
	The process is out of memory.

# SEE ALSO

*xpmem*(7), *xpmem_cache_attach*(3), *xpmem_segment_watch*(3)
