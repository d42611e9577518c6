/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* How the tests drive the mocks of other drivers. */
#ifndef XPMEM_MOCK_H
#define XPMEM_MOCK_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* /dev/xpmem_mock_notifier. Any process with the descriptor may drive it. */

/* Gives the caller's address space a notifier, until the file is closed. */
#define MOCK_NOTIFIER_SUBSCRIBE	_IOW('m', 0, struct mock_notifier_range)
/* Lets the callbacks that are held go, and holds no more. */
#define MOCK_NOTIFIER_LET_GO	_IO('m', 1)
/* Returns how many callbacks are held now. */
#define MOCK_NOTIFIER_HELD	_IO('m', 2)
/* Returns how many invalidations ended without having started. */
#define MOCK_NOTIFIER_UNPAIRED	_IO('m', 3)
/* Before subscribing: the notifier holds nothing, and refuses whatever may not sleep. */
#define MOCK_NOTIFIER_REFUSE_REAPER _IO('m', 4)

/* An invalidation that overlaps the range is held: for @nap_us, or if 0 until it is let go. */
struct mock_notifier_range {
	__u64 start;
	__u64 end;
	__u64 nap_us;
};

/* /dev/xpmem_mock_device. The page offset of mmap chooses the kind of memory. */
enum mock_device_memory {
	MOCK_DEVICE_FRAMES,		/* raw frames, as of a PCI BAR */
	MOCK_DEVICE_BUFFER,		/* a driver's ordinary pages */
	MOCK_DEVICE_ZONE_DEVICE,	/* as of a DAX device; ENODEV where there is none */
	MOCK_DEVICE_MIXED,		/* raw frames but for the last page, without VM_IO */
	MOCK_DEVICE_WRITE_COMBINING,	/* the buffer, with another memory type */
	MOCK_DEVICE_UNCACHED,
};

#define MOCK_DEVICE_PAGES	32
/* Every byte of the frames and of the buffer. */
#define MOCK_DEVICE_BYTE	0xd7

#endif
