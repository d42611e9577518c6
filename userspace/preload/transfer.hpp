// SPDX-License-Identifier: LGPL-2.1-or-later
// One call's bytes. The checked copy creates pages, waits and fails as process_vm_rw() does, so only the
// vectors are left to us. They are read in place: a copy could need 32 KiB of a signal handler's stack.
#pragma once

#include "module.hpp"

#include <sys/auxv.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <span>

namespace xpmem::preload {

using vector = std::span<const iovec>;

inline constexpr std::size_t blocks_at_once = 16;

// The arguments of process_vm_readv or process_vm_writev. Any pointer or count may be bad.
struct request {
    bool to_peer;
    pid_t pid;
    vector local;
    vector remote;
    unsigned long flags;
};

// A vector is mostly next to us on the stack. Elsewhere rt_sigprocmask() tells: it reads its set before
// it refuses a wrong `how`.
inline bool is_readable(vector elements, const void* on_stack) {
    constexpr std::uint64_t smallest_page = 4096;
    constexpr int wrong_how = -1;
    const std::uint64_t start = address_of(elements.data());
    for (auto page = start & -smallest_page; page < start + elements.size_bytes(); page += smallest_page) {
        if (page != (address_of(on_stack) & -smallest_page) &&
            system_call(SYS_rt_sigprocmask, wrong_how, page, 0, sizeof(std::uint64_t)) != -EINVAL) {
            return false;
        }
    }
    return true;
}

inline bool overlaps(const iovec& buffer, vector elements) {
    return address_of(buffer.iov_base) < address_of(elements.data()) + elements.size_bytes() &&
           address_of(elements.data()) < address_of(buffer.iov_base) + buffer.iov_len;
}

// False if the kernel has to judge the arguments.
inline bool is_ordinary(const request& asked) {
    // Kernels differ in what they say to addresses above those that a process gets unasked, which end at
    // the power of two above its first stack, or a page below that.
    const std::uint64_t limit = std::bit_ceil(getauxval(AT_RANDOM)) - static_cast<unsigned>(getpagesize());
    const auto is_low = [=](const void* start, std::uint64_t length) {
        return address_of(start) <= limit && length <= limit - address_of(start);
    };
    const auto is_valid = [&](vector elements) {
        return elements.size() <= IOV_MAX && is_low(elements.data(), elements.size_bytes()) &&
               is_readable(elements, &asked) &&
               std::ranges::all_of(elements, [=](iovec one) { return is_low(one.iov_base, one.iov_len); });
    };
    // The kernel copies the vectors first, so a read may overwrite its own, as UCX's probe does. Short
    // ones we too have read before the first byte moves.
    const auto has_vector = [&](iovec one) {
        return overlaps(one, asked.local) || overlaps(one, asked.remote);
    };
    return asked.flags == 0 && asked.pid > 0 && is_valid(asked.local) && is_valid(asked.remote) &&
           (asked.to_peer || asked.local.size() + asked.remote.size() <= blocks_at_once ||
            std::ranges::none_of(asked.local, has_vector));
}

// A position in a vector.
struct cursor {
    vector rest;
    std::size_t offset = 0;

    // The bytes from here that are contiguous; 0 at the end.
    std::size_t run() {
        for (; !rest.empty() && offset >= rest.front().iov_len; offset = 0) {
            rest = rest.subspan(1);
        }
        return rest.empty() ? 0 : rest.front().iov_len - offset;
    }

    std::uint64_t take(std::size_t length) {
        offset += length;
        return address_of(rest.front().iov_base) + offset - length;
    }
};

// For an ordinary request, returns the system call's count or -EFAULT. Any other error is the permit's,
// and may come after some bytes, which the next attempt copies again.
inline long transfer(const request& asked, long permit) {
    const std::uint32_t direction = asked.to_peer ? XPMEM_IOC_COPY_TO_SEGMENT : 0;
    auto allowed = static_cast<std::size_t>(INT_MAX & -getpagesize()); // The kernel's MAX_RW_COUNT.
    cursor ours{asked.local};
    cursor theirs{asked.remote};
    const auto next_length = [&] { return std::min({ours.run(), theirs.run(), allowed}); };
    std::array<xpmem_ioc_block, blocks_at_once> blocks;
    long done = 0;
    for (std::size_t length = next_length(); length != 0;) {
        xpmem_ioc_copy_blocks copy{sizeof(copy), direction, permit, address_of(blocks.data()), 0, 0};
        for (; length != 0 && copy.count < blocks.size(); length = next_length()) {
            blocks[copy.count++] = {ours.take(length), theirs.take(length), length};
            allowed -= length;
        }
        const long error = ask_module(XPMEM_IOC_COPY_BLOCKS, &copy);
        done += static_cast<long>(copy.done);
        if (error != 0) {
            return error == -EFAULT && done != 0 ? done : error;
        }
    }
    return done;
}

} // namespace xpmem::preload
