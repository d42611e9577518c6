// SPDX-License-Identifier: LGPL-2.1-or-later
// Adding to the job's tally, if it has one.
#pragma once

#include "module.hpp"
#include "tally.hpp"

#include <sched.h>
#include <sys/shm.h>

#include <charconv>
#include <cstdlib>
#include <ctime>
#include <span>
#include <string_view>

namespace xpmem::preload {

inline constinit std::span<tally_lines> joined;

inline void join_tally(std::string_view name) {
    long id = 0;
    pid_t creator = 0;
    if (const char* const colon = std::from_chars(name.begin(), name.end(), id).ptr; colon != name.end()) {
        std::from_chars(colon + 1, name.end(), creator);
        // On another node the id may name someone else's memory. A pid namespace hides the creator.
        if (shmid_ds status{}; system_call(SYS_shmctl, id, IPC_STAT, &status) == 0 &&
                               status.shm_segsz == sizeof(tally) &&
                               (status.shm_cpid == creator || status.shm_cpid == 0)) {
            const long address = system_call(SYS_shmat, id, 0, 0);
            joined = {reinterpret_cast<tally_lines*>(address), is_error(address) ? 0 : outcome_count};
        }
    } else if (xpmem_ioc_region_join region{sizeof(region), 0, id, XPMEM_IOC_RDWR, 0, 0, 0, 0};
               ask_module(XPMEM_IOC_REGION_JOIN, &region) == 0 && region.length == sizeof(tally_lines)) {
        // The xpmemctl of release 2.9 names a region, with lines for carried calls alone.
        joined = {reinterpret_cast<tally_lines*>(region.address), 1};
    }
}

inline std::uint64_t tally_clock() {
    timespec now{};
    if (!joined.empty()) {
        system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
    }
    return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

inline void count_call(outcome how, long result, std::uint64_t nanoseconds) {
    if (const auto index = static_cast<std::size_t>(how); index < joined.size()) {
        tally_line& line = joined[index][static_cast<std::size_t>(sched_getcpu()) % joined[index].size()];
        const auto bytes = static_cast<std::uint64_t>(result > 0 ? result : 0);
        line.calls += 1;
        line.bytes += bytes;
        line.probe_bytes += bytes <= largest_probe ? bytes : 0;
        line.nanoseconds += nanoseconds;
    }
}

inline long count_timed(outcome how, auto call) {
    const std::uint64_t start = tally_clock();
    const long result = call();
    count_call(how, result, tally_clock() - start);
    return result;
}

} // namespace xpmem::preload
