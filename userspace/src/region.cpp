// SPDX-License-Identifier: LGPL-2.1-or-later
// Regions: sealed memfds that the module finds by id and maps.
#include "device.hpp"
#include "valgrind.hpp"

#include <xpmem.h>
#include <xpmem_ioctl.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace device = xpmem::device;

namespace {

// Where xpmem_region::opaque holds the membership.
constexpr int member_slot = 0;

// Leaves room to round up to any huge page inside an off_t.
constexpr size_t max_region_size = size_t{1} << 62;

// MFD_NOEXEC_SEAL, from Linux 6.3. Under vm.memfd_noexec=2 some kernels refuse a memfd without it.
constexpr unsigned memfd_noexec_seal = 0x8;

void close_keeping_errno(int fd) {
    const int error = errno;
    close(fd);
    errno = error;
}

int open_memfd(bool huge) {
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING | (huge ? MFD_HUGETLB : 0);
    const int fd = memfd_create("xpmem-region", flags | memfd_noexec_seal);
    return fd < 0 && errno == EINVAL ? memfd_create("xpmem-region", flags) : fd;
}

// A hugetlb file holds whole pages, whose size it reports as its block size.
bool set_size(int memfd, size_t size, bool huge) {
    if (huge) {
        struct stat status {};
        if (syscall(SYS_fstat, memfd, &status) != 0) { // fstat() needs glibc 2.33.
            return false;
        }
        size += -size & (static_cast<size_t>(status.st_blksize) - 1);
    }
    return ftruncate(memfd, static_cast<off_t>(size)) == 0;
}

int make_sealed_memfd(size_t size, bool huge) {
    const int memfd = open_memfd(huge);
    if (memfd < 0) {
        // With ENODEV or ENOSYS the kernel says that it has no huge pages, not that XPMEM is absent.
        const bool no_pool = huge && (errno == ENODEV || errno == ENOENT || errno == ENOSYS);
        return no_pool ? device::fail(ENOMEM) : -1;
    }
    if (!set_size(memfd, size, huge) ||
        fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        close_keeping_errno(memfd);
        return -1;
    }
    return memfd;
}

template <typename Request>
int enter(unsigned long command, Request& request, xpmem_region& region) {
    if (device::call_extension(command, request) < 0) {
        return -1;
    }
    xpmem::valgrind::mark_mapped(request.address, request.length);
    region = {};
    region.id = request.id;
    region.address = device::from_wire(request.address);
    region.size = request.length;
    region.opaque[member_slot] = static_cast<__u64>(request.member);
    return 0;
}

} // namespace

int xpmem_region_create(size_t size, mode_t mode, int flags, xpmem_region* region) {
    if (region == nullptr || size == 0 || (flags & ~XPMEM_REGION_HUGE_PAGES) != 0) {
        return device::fail(EINVAL);
    }
    if (size > max_region_size) {
        return device::fail(ENOMEM);
    }
    xpmem_ioc_region_create request{};
    request.mode = mode;
    request.fd = make_sealed_memfd(size, (flags & XPMEM_REGION_HUGE_PAGES) != 0);
    if (request.fd < 0) {
        return -1;
    }
    const int result = enter(XPMEM_IOC_REGION_CREATE, request, *region);
    close_keeping_errno(request.fd);
    return result;
}

int xpmem_region_join(xpmem_region_id_t id, int flags, xpmem_region* region) {
    if (region == nullptr) {
        return device::fail(EINVAL);
    }
    xpmem_ioc_region_join request{};
    request.id = id;
    request.access = static_cast<__u32>(flags);
    return enter(XPMEM_IOC_REGION_JOIN, request, *region);
}

int xpmem_region_leave(xpmem_region* region) {
    if (region == nullptr || region->address == nullptr) {
        return device::fail(EINVAL);
    }
    if (munmap(region->address, region->size) != 0) {
        return -1;
    }
    xpmem_ioc_region_leave request{};
    request.member = static_cast<__s64>(region->opaque[member_slot]);
    *region = {};
    // A forked child had the mapping, but never the membership.
    const bool left = device::call_extension(XPMEM_IOC_REGION_LEAVE, request) == 0;
    return left || errno == EACCES || errno == ENOENT ? 0 : -1;
}
