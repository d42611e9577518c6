xpmem_version(3) "xpmem" "XPMEM Manual"

# NAME

xpmem_version, xpmem_library_version - get the version of the module or the library

# SYNOPSIS

```
#include <xpmem.h>

int xpmem_version(void);
int xpmem_library_version(void);
```

# DESCRIPTION

*xpmem_version*() asks the loaded module for its version. It is also the way to
find out whether XPMEM can be used: without the module it fails at the cost of
one system call, and prints nothing.

*xpmem_library_version*() gives the library's own version. It needs no module,
and cannot fail.

# RETURN VALUE

The version as 0xMMMMmppp: major, minor and patch. 2.8.0 is 0x00028000. On
failure, -1 with _errno_ set as in *xpmem*(7).

# NOTES

The library's symbols carry the release that added them, such as *XPMEM_2.9*, so
that rpm and the loader can tell which release a program needs. The classic
calls carry none: a program that makes only those also runs with the library of
another XPMEM.

# SEE ALSO

*xpmem*(7), *xpmem_features*(3)
