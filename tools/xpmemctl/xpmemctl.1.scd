xpmemctl(1)

; SPDX-License-Identifier: LGPL-2.1-or-later

# NAME

xpmemctl - see, diagnose and clean up XPMEM on a node

# SYNOPSIS

*xpmemctl* [_command_] [_options_]++
*xpmemctl* [_command_] *--help*++
*xpmemctl --version*

# DESCRIPTION

Users see their own processes and root sees all. Pids are those of the reader's
namespace. Reading a report does not stall running jobs.

A _user_ is a name or a uid. A _duration_ is a number of seconds, or has a unit,
as in *500ms*, *5m*, *1.5h* or *2d*. Options that take a comma-separated list
may be repeated. Without a command, it runs *status*.

*--cgroup* _path_ includes the cgroups below that one, and may be repeated. The
_path_ may be a directory under _/sys/fs/cgroup_. Without a leading slash, as in
*job\_7*, it matches at any depth. From Slurm 26.05, name a job by its
*SLURM_JOB_SLUID*. A _path_ that matches no cgroup is named on standard error.

# COMMANDS

## status

Shows the versions of the module, the library and the tool, the device, the
module's parameters, and what is in use.

*--require-idle*
	Exit with 1, and name the processes, unless nothing uses XPMEM. A node
	without the module is idle.

*--wait* _duration_
	Give the node this long to become idle. The default is 2s.

*--cgroup* _path_
	Give that cgroup's totals. It is not idle while others hold memory that it
	left.

## list [_pid_...]

Lists segments, permits, attachments and memberships of regions, process by
process. PID holds the object, and OWNER has the memory. *ls* is the same.

*-p*, *--pid* _pid_,...
	Only what these processes hold.

*--owner* _pid_,...
	Only what refers to these processes' memory: who is attached to them.

*-u*, *--user* _user_,...
	Only what these users hold.

*-k*, *--kind* _kind_,...
	Only *segment*, *permit*, *attachment*, *region* or *process*. A process
	is listed from its first use of XPMEM until it exits or execs, and only on
	request.

*-s*, *--summary*
	Add up the objects of each process by kind, owner and state.

*--cgroup* _path_
	Only what is held in that cgroup, or is its memory.

## totals [_group_]

Adds up what each group holds, and what its dead processes left with others.

*--by* _group_
	*job*, the default, is a cgroup without Slurm's steps and tasks. The others
	are *cgroup* and *user*.

*-u*, *--user* _user_,..., *--cgroup* _path_
	Only these processes.

## stats [_interval_ [_count_]]

Shows the counters of the node since the module was loaded.

*-p*, *--pid* _pid_
	Count for this process alone.

*--cgroup* _path_
	Count for the processes that are in that cgroup now.

*-i*, *--interval* _duration_
	Print a line this often. As in *vmstat*(8), the first line has the totals
	so far, and each later one the change. With *--pid*, it ends with the
	process.

*-c*, *--count* _number_
	Stop after this many lines.

*--prometheus*
	Write the text format of Prometheus. A missing module is no failure then.

## run [--] _command_ [_argument_...]

Runs a job, and then reports on standard error whether it used XPMEM and how
much. It counts the job's descendants on this node, daemonised ones included,
but not processes that a daemon such as slurmd starts for it. It passes on
signals and the exit status. The job runs even if it cannot be measured.

*-r*, *--report* _file_
	Write the report to this file. Under *srun* or *mpirun*, rank N above 0
	writes _file_.N, unless the name has that number already.

*--sweep*
	Afterwards, delete the stale files that the job left in _/dev/shm_. Waits
	up to 5 seconds for processes that outlive the job.

*--preload*
	Run the job under *xpmem-preload*(7), which gives XPMEM to an MPI that was
	built without it, and report how much that carried and what went through the
	kernel instead. Without the module, report what the job spent on such calls.

## events [_pid_...]

Shows each user's latest 256 SIGBUSes, denials and notices, with their causes.
One process adds at most 10 in 5 seconds. Fixes, and the number of events that
were lost, go to standard error.

*-p*, *--pid* _pid_,...
	Only events with these processes on either side.

*-u*, *--user* _user_,...
	Only events with these users on either side.

*--cgroup* _path_
	Only events with that cgroup on either side.

*--since* _duration_
	Only events since this long ago.

*-f*, *--follow*
	Go on showing events as they come. This does not hold the module.

## doctor [_target_...]

Checks the module, the device and *vm.max_map_count*, and names the fix for each
finding. For each _target_, which is a program, a library or a pid, it tells
which libxpmem that uses, whether its MPI, UCX or libfabric was built with XPMEM
and selects it, and whether *xpmem-preload*(7) can carry its messages. Where it
cannot know, it says so. Programs are examined with *ldd*(1), which root runs as
the file's owner. Only a rank's pid shows the options of *mpirun*.

*-p*, *--pid* _pid_,...
	The same as giving these pids as targets.

## selftest

Shares memory between two processes, replaces it, reads a const buffer, and
kills the owner. It needs no privilege.

## bench

Times the ways to fetch a buffer from another process, in microseconds.
Progress goes to standard error.

*--size* _size_,...
	Try these sizes, such as *64K* or *16M*, up to *1G*.

## qualify

Answers whether the module is sound and worth it on this hardware and kernel.
It runs the suites of the package *xpmem-tests* on every CPU, and times XPMEM
beside *process_vm_readv*(2). Drain the node first. It needs no privilege and
changes no setting; as root it also watches the kernel's log. Progress goes to
standard error. It exits with 0 if the node passed, 1 if the run is incomplete,
and 2 if it failed. _qualify.md_ has the method and the report's fields.

*-m*, *--minutes* _number_
	Run for about so long. The default is 5. A _duration_ with a unit works too.

*-r*, *--report* _file_
	Also write JSON there. It names no host or user, so it can be posted.

*--only* _part_,...
	Run only these of *conformance*, *preload*, *model*, *soak* and *speed*.

*--seed* _number_
	The first seed of the model test and the soak. The default is 1.

## load [_file_] [_name_=_value_...]

Loads the installed module, or the given file. The given parameters override
those of *modprobe.d*(5). If the module is loaded already, it does nothing
without arguments, and fails with any.

## unload

Unloads the module, if any XPMEM module is loaded. If it is in use, names the
processes that hold it.

*--wait* _duration_
	Refuse new users, and give the present ones this long. If the command gives
	up or is killed, new users are admitted again.

## sweep [_directory_]

Finds the files that dead jobs left in _/dev/shm_. *--help* lists the exact
shapes of the names that it knows, and _/etc/xpmem/sweep-patterns_ adds a
*glob*(7) pattern on each line. It counts the other files, and never opens them.
It works without the module, and is needless where Slurm's *job_container/tmpfs*
gives each job its own _/dev/shm_.

It never removes a file that any process has open or mapped, in any namespace,
nor anything but a regular file. It follows no link among the files, and enters
no subdirectory.

Where the kernel grants no write lease on tmpfs, as up to RHEL 8.8, it needs
root on the host, and finds those who only read a file by searching _/proc_.
That misses a read-only descriptor that is in transit or held by the kernel.

*--delete*
	Delete the stale files. Without this, only report.

*--dry-run*
	Only report, even with *--delete*.

*-a*, *--all*
	Take every unused file, whatever its name. Even a report then holds a lease
	on each file for a moment, during which an attempt to open it waits.

*--ended*
	Take what ended jobs left, and spare what may be a running job's, at any
	age. It does not work within a PID namespace.

*--min-age* _duration_
	Spare files that were modified more recently. The default is 1m, or 0 with
	*--ended*.

*--pattern* _pattern_
	Also take the names that match this *glob*(7) pattern. May be repeated.

*-u*, *--user* _user_,...
	Only these users' files. The default is all for root, and else your own.

*--directory* _directory_
	Look there instead. It must be on tmpfs, ramfs, hugetlbfs, ext4, XFS or
	Btrfs.

*-s*, *--summary*
	Show the totals alone.

# OUTPUT OPTIONS

Every command but *load* and *unload* takes *--json*. Those that print a table
take the other options too, and their *--help* lists the columns.

*-J*, *--json*
	Write JSON, with every column unless *--output* chooses.

*-o*, *--output* [+]_column_,...
	Show these columns or, with *+*, add them to the usual ones.

*--output-all*
	Show every column.

*--sort* [-]_column_,...
	For *list*, *totals*, *events* and *sweep*: sort by these columns, with *-*
	largest first. This holds all rows in memory.

*-n*, *--noheadings*
	Leave out the headings, and any sentence after the table.

*-b*, *--bytes*
	Show sizes in bytes.

# ENVIRONMENT

*NO_COLOR*
	If not empty, turns off colour, which is only ever used on a terminal.

*XPMEM_SUITES*
	The directory of the suites for *qualify*, in place of _libexec/xpmem_.

# EXIT STATUS

0 means that all is well. The other values, and the JSON fields, are listed in
_xpmemctl.md_, which is installed in _share/doc/xpmemctl_ beside a Slurm epilog.

# SEE ALSO

*xpmem*(7), *modprobe*(8), *lsipc*(1)
