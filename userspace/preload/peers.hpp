// SPDX-License-Identifier: LGPL-2.1-or-later
// From a pid to a permit for that process's memory. Ids are never reused, so a permit that is outdated, or
// is a parent's, gives only errors. There is no lock: a signal handler may call, and a thread may fork.
#pragma once

#include "module.hpp"

#include <array>

namespace xpmem::preload {

// The pid changes only while the permit is `being_written`, so whoever reads the same permit before and
// after the pid has a pair.
struct peer_entry {
    std::atomic<long> permit;
    std::atomic<pid_t> pid;
};

inline constexpr long being_written = -1;
inline constexpr std::size_t entries_searched = 8;

inline constinit std::array<peer_entry, 4096> peers{};
inline constinit std::atomic<std::size_t> next_to_prune{0};

inline peer_entry& entry_near(pid_t pid, std::size_t step) {
    return peers[(static_cast<std::size_t>(pid) + step % entries_searched) % peers.size()];
}

inline void forget(peer_entry& entry, long permit) {
    if (xpmem_ioc_release request{permit}; permit > 0 && entry.permit.compare_exchange_strong(permit, 0)) {
        ask_module(XPMEM_IOC_RELEASE, &request);
    }
}

inline bool keep_if_live(peer_entry& entry, long permit) {
    xpmem_ioc_state request{sizeof(request), 0, permit, 0, 0};
    if (ask_module(XPMEM_IOC_STATE, &request) == 0 && request.state == XPMEM_IOC_LIVE) {
        return true;
    }
    forget(entry, permit);
    return false;
}

// A permit for a dead peer holds a few pages of kernel memory. Each new peer pays for a short stretch of
// the search for those, which passes living peers faster than they can come.
inline void prune() {
    constexpr std::size_t longest_stretch = 256;
    const std::size_t start = next_to_prune;
    std::size_t index = start;
    for (int living = 0; index != start + longest_stretch && living < 2; ++index) {
        peer_entry& entry = peers[index % peers.size()];
        if (const long permit = entry.permit; permit > 0 && keep_if_live(entry, permit)) {
            ++living;
        }
    }
    next_to_prune = index;
}

// Takes a free entry, or after one round another peer's.
inline void remember(pid_t pid, long permit) {
    for (std::size_t step = 0;; ++step) {
        peer_entry& entry = entry_near(pid, step);
        if (step >= entries_searched) {
            forget(entry, entry.permit);
        }
        if (long none = 0; entry.permit.compare_exchange_strong(none, being_written)) {
            entry.pid = pid;
            entry.permit = permit;
            return;
        }
    }
}

// The offer is made at the start, so it is among a process's first objects. The module lists only the
// caller's own user, so no other sees a refusal in the events.
inline long offered_segment(pid_t pid) {
    xpmem_ioc_entry entry{};
    xpmem_ioc_list list{
        sizeof(list), XPMEM_IOC_LIST_CURRENT, {}, address_of(&entry), sizeof(entry), 1, pid, 0};
    for (int first_objects = 8; first_objects > 0 && list.count != 0; --first_objects) {
        const long result = ask_module(XPMEM_IOC_LIST, &list);
        if (result == -EINVAL && list.flags != 0) { // A module before 2.10.
            list.flags = 0;
        } else if (result < 0) {
            return result;
        } else if (entry.kind == XPMEM_IOC_KIND_SEGMENT && entry.address == 0 &&
                   entry.length > INT64_MAX / 2 && entry.mode == offered_mode) {
            return entry.id;
        }
    }
    return -ESRCH;
}

// Returns a permit, or minus an errno value. One that is known may be outdated, unless it is `checked`.
inline long permit_for(pid_t pid, bool checked) {
    for (std::size_t step = 0; step < entries_searched; ++step) {
        peer_entry& entry = entry_near(pid, step);
        if (const long permit = entry.permit; permit > 0 && entry.pid == pid && entry.permit == permit &&
                                              (!checked || keep_if_live(entry, permit))) {
            return permit;
        }
    }
    xpmem_ioc_get request{offered_segment(pid), XPMEM_IOC_RDWR, XPMEM_IOC_PERMIT_MODE, 0, 0};
    if (const long error = request.segid < 0 ? request.segid : ask_module(XPMEM_IOC_GET, &request)) {
        return error;
    }
    prune();
    remember(pid, request.apid);
    return request.apid;
}

} // namespace xpmem::preload
