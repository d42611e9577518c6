// SPDX-License-Identifier: LGPL-2.1-or-later
// The process's connection to the module.
#pragma once

#include "system_call.hpp"

#include <xpmem_ioctl.h>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/select.h>

#include <atomic>

namespace xpmem::preload {

// The mode of the segment that each process makes of its whole address space.
inline constexpr mode_t offered_mode = 0600;

inline constinit std::atomic<bool> has_module{false};

// Opened by the first call, which most processes never make. The program may close or reuse the number.
inline constinit std::atomic<long> descriptor{-1};

inline bool is_our_device(long fd) {
    xpmem_ioc_features request{.size = sizeof(request), .flags = 0, .features = 0};
    return system_call(SYS_ioctl, fd, XPMEM_IOC_FEATURES, &request) == 0;
}

inline long open_device() {
    return system_call(SYS_openat, AT_FDCWD, "/dev/xpmem", O_RDWR | O_CLOEXEC);
}

// False if our module is not there. A process that the kernel shields from its own user, as after a
// change of uid, offers nothing.
inline bool offer_memory() {
    const long fd = open_device();
    const bool is_ours = fd >= 0 && is_our_device(fd);
    if (is_ours && system_call(SYS_prctl, PR_GET_DUMPABLE) == 1) {
        xpmem_ioc_make request{0, UINT64_MAX, XPMEM_IOC_PERMIT_MODE, 0, offered_mode, 0};
        system_call(SYS_ioctl, fd, XPMEM_IOC_MAKE, &request);
    }
    // Another XPMEM destroys a process's segments at any close, so that is only to free a standard stream.
    if (is_ours || (fd >= 0 && fd <= STDERR_FILENO)) {
        system_call(SYS_close, fd);
    }
    return is_ours;
}

// Programs count on getting the lowest free number, so ours is a high one. `stale` is never closed: the
// number may be the program's by now.
inline long replace_descriptor(long stale) {
    const long low = open_device();
    if (low < 0) {
        return low;
    }
    long fresh = -1;
    for (long least = FD_SETSIZE - 1; fresh < 0 && least > STDERR_FILENO; least /= 2) {
        fresh = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, least);
    }
    system_call(SYS_close, low);
    if (fresh < 0 || descriptor.compare_exchange_strong(stale, fresh) || stale == fresh) {
        return fresh;
    }
    system_call(SYS_close, fresh);
    return stale;
}

// Returns the ioctl's result, or minus an errno value: ENODEV if there is no module to ask.
inline long ask_module(unsigned long command, void* request) {
    long fd = descriptor;
    if (fd >= 0) [[likely]] {
        // Only a failure pays for checking that the program left the descriptor alone.
        const long result = system_call(SYS_ioctl, fd, command, request);
        if (result >= 0 || (result != -EBADF && is_our_device(fd))) [[likely]] {
            return result;
        }
    }
    fd = has_module ? replace_descriptor(fd) : -1;
    return fd < 0 ? -ENODEV : system_call(SYS_ioctl, fd, command, request);
}

} // namespace xpmem::preload
