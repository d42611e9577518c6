/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * The wire interface of /dev/xpmem, and its only definition.
 *
 * The classic commands encode no size, so their layouts are frozen.
 *
 * Every later request starts with its own size and a flags word. A request
 * may grow at its end: the module reads the added fields that a caller lacks as
 * zero, and fails with E2BIG if a field that it does not know is set. A size
 * below the request's first, or an unknown flag, is EINVAL, and an unknown
 * command ENOTTY. Enumerations only grow, so readers must expect values that
 * they do not know.
 */
#ifndef _UAPI_XPMEM_IOCTL_H
#define _UAPI_XPMEM_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The one version of the module, the library, the tool and the packages. */
#define XPMEM_VERSION_MAJOR 2
#define XPMEM_VERSION_MINOR 10
#define XPMEM_VERSION_PATCH 0
#define XPMEM_VERSION_CODE \
	(XPMEM_VERSION_MAJOR << 16 | XPMEM_VERSION_MINOR << 12 | XPMEM_VERSION_PATCH)

#define XPMEM_IOC_VERSION	_IO('x', 0)
#define XPMEM_IOC_MAKE		_IO('x', 1)
#define XPMEM_IOC_REMOVE	_IO('x', 2)
#define XPMEM_IOC_GET		_IO('x', 3)
#define XPMEM_IOC_RELEASE	_IO('x', 4)
#define XPMEM_IOC_ATTACH	_IO('x', 5)
#define XPMEM_IOC_DETACH	_IO('x', 6)
#define XPMEM_IOC_FORK_BEGIN	_IO('x', 7)
#define XPMEM_IOC_FORK_END	_IO('x', 8)

#define XPMEM_IOC_FEATURES	_IO('x', 0x40)
#define XPMEM_IOC_COPY		_IO('x', 0x41)
#define XPMEM_IOC_STATE		_IO('x', 0x42)
#define XPMEM_IOC_WATCH		_IO('x', 0x43)
#define XPMEM_IOC_REGION_CREATE	_IO('x', 0x44)
#define XPMEM_IOC_REGION_JOIN	_IO('x', 0x45)
#define XPMEM_IOC_REGION_LEAVE	_IO('x', 0x46)
#define XPMEM_IOC_LIST		_IO('x', 0x47)
#define XPMEM_IOC_COUNTERS	_IO('x', 0x48)
#define XPMEM_IOC_EVENTS	_IO('x', 0x49)
#define XPMEM_IOC_METER		_IO('x', 0x4a)
#define XPMEM_IOC_COPY_BLOCKS	_IO('x', 0x4b)
#define XPMEM_IOC_PREFAULT	_IO('x', 0x4c)
#define XPMEM_IOC_DRAIN		_IO('x', 0x4d)
#define XPMEM_IOC_BAILOUT	_IO('x', 0x4e)

/* The values behind XPMEM_RDONLY, XPMEM_RDWR and XPMEM_PERMIT_MODE. */
#define XPMEM_IOC_RDONLY	1
#define XPMEM_IOC_RDWR		2
#define XPMEM_IOC_PERMIT_MODE	1

/* Classic requests. Old libraries leave padding and results uninitialised. */

struct xpmem_ioc_make {
	__u64 vaddr;
	__u64 size;
	__s32 permit_type;
	__u32 padding;
	__u64 permit_value;
	__s64 segid;		/* out */
};

struct xpmem_ioc_remove {
	__s64 segid;
};

struct xpmem_ioc_get {
	__s64 segid;
	__s32 flags;
	__s32 permit_type;
	__u64 permit_value;
	__s64 apid;		/* out */
};

struct xpmem_ioc_release {
	__s64 apid;
};

struct xpmem_ioc_attach {
	__s64 apid;
	__s64 offset;
	__u64 size;
	__u64 vaddr;		/* in and out */
	__s32 fd;		/* ignored */
	__s32 flags;		/* ignored */
};

struct xpmem_ioc_detach {
	__u64 vaddr;
};

/* Extensible requests. */

#define XPMEM_IOC_FEATURE_COPY		(1U << 0)
#define XPMEM_IOC_FEATURE_LIVENESS	(1U << 1)	/* STATE, WATCH */
#define XPMEM_IOC_FEATURE_REGIONS	(1U << 2)
#define XPMEM_IOC_FEATURE_REPORTS	(1U << 3)	/* LIST, COUNTERS, EVENTS, METER */
#define XPMEM_IOC_FEATURE_HUGE_MAPPINGS	(1U << 4)	/* huge pages attach as such */
#define XPMEM_IOC_FEATURE_COPY_BLOCKS	(1U << 5)
#define XPMEM_IOC_FEATURE_PREFAULT	(1U << 6)
#define XPMEM_IOC_FEATURE_JOBS		(1U << 7)	/* DRAIN, and what reports have since 2.9 */

struct xpmem_ioc_features {
	__u32 size;
	__u32 flags;
	__u64 features;		/* out */
};

#define XPMEM_IOC_COPY_TO_SEGMENT (1U << 0)

/*
 * Copies between a segment and the caller's buffer, at any alignment. @done is
 * set on failure too. EFAULT: either side has a hole or forbids the access.
 * EACCES: a write through a read-only permit, or another's permit. ENOENT: no
 * such permit, or the segment was removed. ESRCH: its owner is gone. EINVAL:
 * the range leaves the segment.
 */
struct xpmem_ioc_copy {
	__u32 size;
	__u32 flags;
	__s64 apid;
	__u64 offset;
	__u64 buffer;
	__u64 length;
	__u64 done;		/* out */
};

struct xpmem_ioc_block {
	__u64 buffer;
	__u64 offset;
	__u64 length;
};

/* As one copy for each block, in order, until one fails. @done counts the bytes of all. */
struct xpmem_ioc_copy_blocks {
	__u32 size;
	__u32 flags;
	__s64 apid;
	__u64 blocks;		/* array of struct xpmem_ioc_block */
	__u64 count;
	__u64 done;		/* out */
};

#define XPMEM_IOC_PREFAULT_WRITE (1U << 0)

/*
 * Maps the pages of a range of one attachment (else EINVAL), at any alignment. EFAULT: an
 * access would raise a signal. EACCES: for writing, through a read-only permit.
 */
struct xpmem_ioc_prefault {
	__u32 size;
	__u32 flags;
	__u64 address;
	__u64 length;
};

enum xpmem_ioc_segment_state {
	XPMEM_IOC_LIVE = 0,
	XPMEM_IOC_REMOVED = 1,
	XPMEM_IOC_OWNER_GONE = 2,
};

/* The state of the segment behind one of the caller's permits. */
struct xpmem_ioc_state {
	__u32 size;
	__u32 flags;
	__s64 apid;
	__u32 state;		/* out */
	__u32 reserved;
};

/*
 * Returns a close-on-exec descriptor that polls POLLIN | POLLHUP from the time
 * that the permit's segment is no longer live. It outlives the permit.
 */
struct xpmem_ioc_watch {
	__u32 size;
	__u32 flags;
	__s64 apid;
};

/*
 * Names the caller's code, from @start up to @end, that would rather give up
 * than wait or get SIGBUS. If it faults on an attachment, and the owner's page
 * cannot be mapped at once, the thread goes on at @end with its other registers
 * as they were. Such a fault maps no kept or lingering page. An address space
 * has one such range, which is empty at first. Do not change it while another
 * thread may fault.
 */
struct xpmem_ioc_bailout {
	__u32 size;
	__u32 flags;
	__u64 start;
	__u64 end;
};

/*
 * A region is a memfd that processes find by id. Creating or joining one maps
 * all of it, and makes the address space a member until it leaves, execs or
 * exits. The id lasts while there is a member. No descriptor is handed out,
 * because a read-only one could be reopened for writing.
 *
 * @fd must be an open-for-writing memfd, of shmem or hugetlb, not empty, and
 * sealed with F_SEAL_SHRINK, F_SEAL_GROW and F_SEAL_SEAL but not against
 * writes (EINVAL). The caller may close it afterwards.
 */
struct xpmem_ioc_region_create {
	__u32 size;
	__u32 flags;
	__s32 fd;
	__u32 mode;
	__s64 id;		/* out */
	__s64 member;		/* out */
	__u64 address;		/* out */
	__u64 length;		/* out: the size of the memfd */
};

struct xpmem_ioc_region_join {
	__u32 size;
	__u32 flags;
	__s64 id;
	__u32 access;		/* XPMEM_IOC_RDONLY or XPMEM_IOC_RDWR */
	__u32 reserved;
	__s64 member;		/* out */
	__u64 address;		/* out */
	__u64 length;		/* out */
};

/*
 * Ends a membership. The mapping is an ordinary one, which the caller unmaps.
 * A forked child inherits the mapping but not the membership (EACCES, or
 * ENOENT once the parent has left).
 */
struct xpmem_ioc_region_leave {
	__u32 size;
	__u32 flags;
	__s64 member;
};

/*
 * Reports. CAP_SYS_ADMIN sees every process; others see those of their own
 * effective uid in their pid namespace. Pids and uids are those of the reader's
 * namespaces, and a pid is 0 where it has none there. Names are raw bytes,
 * padded with NUL. Asking for a report does not make the reader an XPMEM user.
 *
 * A process's cgroup is that of the first v1 hierarchy, of freezer, cpuset,
 * memory and pids, in which it is not at the root, or else its v2 cgroup. The
 * path ends with NUL, is cut to fit, and is empty outside the reader's cgroup
 * namespace.
 */

#define XPMEM_IOC_NAME_SIZE 16
#define XPMEM_IOC_CGROUP_SIZE 256

struct xpmem_ioc_process {
	__s32 pid;
	__u32 uid;
	char name[XPMEM_IOC_NAME_SIZE];
};

enum xpmem_ioc_kind {
	XPMEM_IOC_KIND_PROCESS = 0,	/* has used XPMEM, and holds the module */
	XPMEM_IOC_KIND_SEGMENT = 1,
	XPMEM_IOC_KIND_PERMIT = 2,
	XPMEM_IOC_KIND_ATTACHMENT = 3,
	XPMEM_IOC_KIND_REGION = 4,	/* one entry for each membership */
};

#define XPMEM_IOC_ENTRY_WHOLE_SPACE	(1U << 0)	/* the segment is one */
#define XPMEM_IOC_ENTRY_WRITABLE	(1U << 1)	/* permit, attachment, region */
#define XPMEM_IOC_ENTRY_HUGETLB		(1U << 2)	/* region */

/* A field that does not apply to the kind is 0. */
struct xpmem_ioc_entry {
	__u32 kind;
	__u32 flags;
	__u32 state;		/* of the segment */
	__u32 mode;		/* of the segment or region */
	struct xpmem_ioc_process holder;
	struct xpmem_ioc_process owner;	/* the owner, or the region's creator */
	__s64 id;		/* of the segment or region */
	__s64 apid;		/* permit, attachment */
	__u64 address;		/* in the holder: segment, attachment, region */
	__u64 source;		/* in the owner: segment, permit, attachment */
	__u64 length;
	__u64 mapped_pages;	/* attachment: in base pages, kept ones included */
	__u64 kept_pages;	/* attachment; process: all that counts against it */
	/* Since 2.9 */
	char holder_cgroup[XPMEM_IOC_CGROUP_SIZE];
	char owner_cgroup[XPMEM_IOC_CGROUP_SIZE];
};

/* Only the address space that @pid uses now, which is found in constant time; since 2.10. */
#define XPMEM_IOC_LIST_CURRENT (1U << 0)

/*
 * Lists objects, process by process, each starting with its PROCESS entry.
 * Start with a zero cursor, and call again until @count comes back 0. An object
 * that exists throughout is listed exactly once.
 */
struct xpmem_ioc_list {
	__u32 size;
	__u32 flags;
	__u64 cursor[3];	/* in and out: opaque */
	__u64 entries;		/* array of struct xpmem_ioc_entry */
	__u32 entry_size;	/* the caller's; entries are cut or zero-padded to it */
	__u32 count;		/* in: room; out: entries written */
	__s32 pid;		/* only this holder, or 0 */
	__u32 reserved;
};

enum xpmem_ioc_counter {
	/* Totals, which only grow. */
	XPMEM_IOC_COUNT_PROCESSES = 0,
	XPMEM_IOC_COUNT_MAKES = 1,
	XPMEM_IOC_COUNT_GETS = 2,
	XPMEM_IOC_COUNT_ATTACHES = 3,
	XPMEM_IOC_COUNT_JOINS = 4,		/* regions created or joined */
	XPMEM_IOC_COUNT_FAULTS = 5,
	XPMEM_IOC_COUNT_SLOW_FAULTS = 6,	/* had to wait for the owner's memory */
	XPMEM_IOC_COUNT_BASE_PAGES = 7,		/* entries made in importers' page tables */
	XPMEM_IOC_COUNT_HUGE_PAGES = 8,
	XPMEM_IOC_COUNT_INVALIDATIONS = 9,	/* attachments that lost pages, by owner */
	XPMEM_IOC_COUNT_DENIALS = 10,		/* by mode or by limit */
	XPMEM_IOC_COUNT_SIGNALS = 11,
	XPMEM_IOC_COUNT_COPIED_BYTES = 12,
	XPMEM_IOC_COUNT_HOLD_OFFS = 13,		/* invalidations that let a starved fault pass */
	XPMEM_IOC_COUNT_GUARD_EXPIRIES = 14,	/* zaps that gave up waiting for the importer */
	/* Levels, which are all 0 on an idle node. */
	XPMEM_IOC_LEVEL_PROCESSES = 15,
	XPMEM_IOC_LEVEL_SEGMENTS = 16,
	XPMEM_IOC_LEVEL_PERMITS = 17,
	XPMEM_IOC_LEVEL_ATTACHMENTS = 18,
	XPMEM_IOC_LEVEL_REGION_MEMBERS = 19,
	XPMEM_IOC_LEVEL_MAPPED_PAGES = 20,	/* in base pages */
	XPMEM_IOC_LEVEL_KEPT_PAGES = 21,	/* of owners that are gone, by importer */
	XPMEM_IOC_LEVEL_LINGERING_PAGES = 22,	/* unmapped, by owner */
	XPMEM_IOC_LEVEL_REGION_PAGES = 23,	/* by member, but once for the node; since 2.9 */
	XPMEM_IOC_NR_COUNTERS
};

/*
 * The values are SIGBUSes and denials instead, indexed by their cause, which is
 * an enum xpmem_ioc_reason. For the node or a meter; since 2.9.
 */
#define XPMEM_IOC_COUNTERS_BY_CAUSE (1U << 0)

/*
 * Counters of the node, which anyone may read, or of one process (ESRCH if the
 * reader sees no XPMEM user with that pid). On a meter, @pid must be 0.
 */
struct xpmem_ioc_counters {
	__u32 size;
	__u32 flags;
	__u64 values;		/* array of __u64, indexed by enum xpmem_ioc_counter */
	__u32 count;		/* in: room; out: values written */
	__s32 pid;		/* 0 for the node */
};

/*
 * Returns a close-on-exec descriptor that answers XPMEM_IOC_COUNTERS for those
 * descendants of the caller that first use XPMEM from now on, exited ones
 * included. A process has one meter at a time (EBUSY); meters nest.
 */
struct xpmem_ioc_meter {
	__u32 size;
	__u32 flags;
};

/*
 * Until the calling thread exits, a process that is not yet an XPMEM user gets
 * ENODEV when it opens the device for writing, would become a user, or asks for
 * a meter. Needs CAP_SYS_MODULE (EPERM). EBUSY: a drain is under way.
 */
struct xpmem_ioc_drain {
	__u32 size;
	__u32 flags;
};

enum xpmem_ioc_reason {
	/* SIGBUS */
	XPMEM_IOC_REASON_HOLE = 1,
	XPMEM_IOC_REASON_READ_ONLY = 2,
	XPMEM_IOC_REASON_REMOVED = 3,
	XPMEM_IOC_REASON_OWNER_GONE = 4,
	XPMEM_IOC_REASON_DEVICE_MEMORY = 5,	/* or uncached, or an attachment */
	XPMEM_IOC_REASON_NO_ACCESS = 6,		/* the source is PROT_NONE */
	XPMEM_IOC_REASON_SOURCE_FAULT = 7,	/* past a file's end, I/O error, secret memory */
	/* Denials */
	XPMEM_IOC_REASON_MODE = 8,
	XPMEM_IOC_REASON_WHOLE_SPACE = 9,	/* another user's whole address space */
	XPMEM_IOC_REASON_SEGMENT_LIMIT = 10,
	XPMEM_IOC_REASON_PERMIT_LIMIT = 11,
	XPMEM_IOC_REASON_ATTACHMENT_LIMIT = 12,
	XPMEM_IOC_REASON_REGION_LIMIT = 13,
	/* Notices */
	XPMEM_IOC_REASON_PLACEHOLDER = 14,	/* an unmapped page is served; since 2.9 */
	XPMEM_IOC_REASON_LOST = 15,		/* see XPMEM_IOC_EVENTS_ALL */
	/* A denial; since 2.9 */
	XPMEM_IOC_REASON_MAP_COUNT = 16,	/* vm.max_map_count */
	/* Only ever causes: of OWNER_GONE */
	XPMEM_IOC_REASON_UNTOUCHED = 17,
	XPMEM_IOC_REASON_OOM_KILL = 18,
	XPMEM_IOC_REASON_KEEP_LIMIT = 19,
	XPMEM_IOC_REASON_NOT_KEEPABLE = 20,
	/* and of SOURCE_FAULT */
	XPMEM_IOC_REASON_PAST_END = 21,
	XPMEM_IOC_REASON_TMPFS_FULL = 22,
	/* Causes since 2.10 */
	XPMEM_IOC_REASON_NO_MEMORY = 23,	/* of OWNER_GONE: none was left to keep the page */
	XPMEM_IOC_REASON_RECLAIMED = 24,	/* of HOLE: none was left to let it linger */
	XPMEM_IOC_NR_REASONS
};

#define XPMEM_IOC_EVENT_SIGNAL	(1U << 0)
#define XPMEM_IOC_EVENT_WRITE	(1U << 1)
#define XPMEM_IOC_EVENT_NOTICE	(1U << 2)	/* with neither this nor SIGNAL, a denial */

/* Seen by whoever may see either process. */
struct xpmem_ioc_event {
	__u64 sequence;		/* from 1 */
	__u64 time_ns;		/* CLOCK_REALTIME */
	__u32 reason;
	__u32 flags;
	struct xpmem_ioc_process process;
	struct xpmem_ioc_process owner;	/* zero for a limit */
	__u64 address;		/* SIGBUS, notice: in the process, if the reader may see it */
	__u64 source;		/* SIGBUS, notice: in the owner */
	/* Since 2.9 */
	__u64 count;		/* 1, but for LOST */
	__u32 cause;		/* @reason, or a value that refines it */
	__u32 reserved;
	char process_cgroup[XPMEM_IOC_CGROUP_SIZE];
	char owner_cgroup[XPMEM_IOC_CGROUP_SIZE];
};

/* The module keeps so many of each user's latest. A process adds at most 10 in 5 s. */
#define XPMEM_IOC_EVENTS_FOR_USER 256

/*
 * All that the module has, over as many calls as it takes; since 2.9. A user who
 * has lost events also has one LOST notice. That has their number so far, the
 * time and process of the newest, and a new sequence after each loss.
 */
#define XPMEM_IOC_EVENTS_ALL (1U << 0)

/* The latest 256 events that the reader may see, oldest first. */
struct xpmem_ioc_events {
	__u32 size;
	__u32 flags;
	__u64 after;		/* only events with a larger sequence */
	__u64 events;		/* array of struct xpmem_ioc_event */
	__u32 event_size;	/* the caller's; events are cut or zero-padded to it */
	__u32 count;		/* in: room; out: events written */
};

#endif /* _UAPI_XPMEM_IOCTL_H */
