// SPDX-License-Identifier: LGPL-2.1-or-later
#include "device.hpp"

#include <xpmem.h>
#include <xpmem_ioctl.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace xpmem::device {

constinit std::atomic<int> descriptor{-1};

namespace {

// A classic module's answer to a forked child that uses its parent's descriptor.
constexpr int foreign_process_error = 2004;

// Bounds the retries if the application keeps closing descriptors under us.
constexpr int max_attempts = 4;

constinit std::atomic<dev_t> device_number{0};

// The character device behind `fd`, or 0. fstat() would need glibc 2.33 wherever the library runs.
dev_t device_behind(int fd) {
    struct stat status {};
    return syscall(SYS_fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

bool is_the_device(int fd) {
    const dev_t found = device_behind(fd);
    return found != 0 && found == device_number.load(std::memory_order_relaxed);
}

int open_device() {
    const int fd = open(XPMEM_DEV_PATH, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        // ENOENT is kept for ids that name nothing.
        return errno == ENOENT || errno == ENXIO ? fail(ENODEV) : -1;
    }
    const dev_t found = device_behind(fd);
    if (found == 0) {
        close(fd);
        return fail(ENODEV);
    }
    device_number.store(found, std::memory_order_relaxed);
    return fd;
}

// A classic module destroys a process's segments at any close, so there a spare stays open.
void discard_spare(int fd) {
    xpmem_ioc_features request{.size = sizeof(request), .flags = 0, .features = 0};
    if (ioctl(fd, XPMEM_IOC_FEATURES, &request) == 0) {
        close(fd);
    }
}

// `stale` is never closed: the number may be the application's by now.
int replace(int stale) {
    int current = descriptor.load(std::memory_order_acquire);
    if (current != stale) {
        return current;
    }
    const int fresh = open_device();
    if (fresh < 0 || descriptor.compare_exchange_strong(current, fresh)) {
        return fresh;
    }
    // Another thread may have adopted `fresh`, if it has the number that was closed.
    if (fresh != current && fresh != stale) {
        discard_spare(fresh);
    }
    return current;
}

} // namespace

int recover(int tried, unsigned long command, void* request) {
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
        const int error = errno;
        if (tried < 0 || error == foreign_process_error || !is_the_device(tried)) {
            tried = replace(tried);
        } else if (error != EBADF) { // EBADF: another thread has just reopened the same number.
            return fail(error);
        }
        if (tried < 0) {
            return -1;
        }
        if (const int result = ioctl(tried, command, request); result >= 0) {
            return result;
        }
    }
    return -1;
}

} // namespace xpmem::device
