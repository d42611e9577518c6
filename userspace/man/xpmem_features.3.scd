xpmem_features(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_features - find out what the loaded module can do

# SYNOPSIS

```
#include <xpmem.h>

__s64 xpmem_features(void);
```

# DESCRIPTION

Returns a set of these bits. Later modules may add others.

*XPMEM_FEATURE_COPY*
	*xpmem_copy_from_segment*(3) and *xpmem_copy_to_segment*(3) work.

*XPMEM_FEATURE_LIVENESS*
	*xpmem_segment_state*(3) and *xpmem_segment_watch*(3) work.

*XPMEM_FEATURE_REGIONS*
	*xpmem_region_create*(3) and *xpmem_region_join*(3) work.

*XPMEM_FEATURE_REPORTS*
	The module gives the reports that *xpmemctl* shows.

*XPMEM_FEATURE_HUGE_MAPPINGS*
	An owner's huge pages are mapped as huge pages in importers too.

*XPMEM_FEATURE_COPY_BLOCKS*
	*xpmem_copy_blocks_from_segment*(3) and *xpmem_copy_blocks_to_segment*(3) work.

*XPMEM_FEATURE_PREFAULT*
	*xpmem_prefault*(3) works.

The names are macros, so *#ifdef* tells whether the header declares the calls.

# RETURN VALUE

The bits, which are 0 for a module that has only the classic calls. On
failure, -1 with _errno_ set as in *xpmem*(7). Test for -1 before testing a bit.

# SEE ALSO

*xpmem*(7), *xpmem_version*(3)
