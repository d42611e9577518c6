xpmem-preload(7) "xpmem" "XPMEM Manual"

# NAME

xpmem-preload - carry process_vm_readv and process_vm_writev through XPMEM

# SYNOPSIS

```
xpmemctl run --preload -- mpirun -n 4 ./solver
mpirun -x LD_PRELOAD=LIBDIR/libxpmem-preload.so ./solver
srun --export=ALL,LD_PRELOAD=LIBDIR/libxpmem-preload.so ./solver
```

# DESCRIPTION

An MPI that was built without XPMEM usually moves large messages with
*process_vm_readv*(2) and *process_vm_writev*(2). This library, which is installed
beside libxpmem, replaces libc's two functions. Between processes that have it
loaded they go through XPMEM, also where seccomp or Yama refuse the system calls.

They give the system calls' counts, bytes and errors, and raise no signal.
Without the module, or for a process that XPMEM does not reach, they make the
system call. So they do under Valgrind or a sanitizer.

It also replaces *syscall*(2), through which libfabric and Intel MPI make these
calls, so list it last in *LD_PRELOAD*. Where the kernel refuses *kcmp*(2) with
*KCMP_VM* for two processes that XPMEM reaches, the library answers it.

Intel MPI makes these calls only with *I_MPI_SHM_CMA=1* and, for instance,
*I_MPI_SHM_CMA_THRESHOLD=16384*; MPICH 4.3 only with *MPIR_CVAR_NOLOCAL=1*. MPICH 5
makes none at a _kernel.yama.ptrace_scope_ of 1 or more, and UCX none at 2.

# SECURITY

Every process that starts with the library, and every child that it forks,
offers its whole address space as a segment of mode 0600. Any process of the same
user on the node, and any with *CAP_IPC_OWNER*, can then read and write all of its
memory. Yama, seccomp and a later *PR_SET_DUMPABLE* do not prevent that. Preload
it for a job, never for a login session or in /etc/ld.so.preload.

A process that is not dumpable when it starts offers nothing. A change of uid
leaves a process open to its old user, and leaves it the peers that it had.

# NOTES

Each process opens _/dev/xpmem_ for a moment when it starts or is forked. Its
first call opens that again, close-on-exec, as descriptor 1023 if it can. The
library uses *openat*, *close*, *fcntl*, *ioctl*, *prctl* and *rt_sigprocmask*,
and for the tally *shmctl*, *shmat*, *clock_gettime* and *getcpu*. A seccomp filter
may refuse those, but must not kill for them.

CRIU cannot dump that descriptor, so have each process close it first, or run the
job without the library. DMTCP hides the calls from the library.

# ENVIRONMENT

*XPMEM_PRELOAD_TALLY*
	Set by *xpmemctl run --preload*, to count what is carried. That reaches the
	processes on its own node and in its own IPC namespace.

# SEE ALSO

*xpmem*(7), *xpmemctl*(1), *ld.so*(8)
