// SPDX-License-Identifier: LGPL-2.1-or-later
// What became of a job's calls, in System V shared memory that `xpmemctl run --preload` creates. That needs
// neither the module nor a descriptor, and goes with its last user.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace xpmem::preload {

// Holds "ID:PID", of the memory and of its creator.
inline constexpr const char* tally_variable = "XPMEM_PRELOAD_TALLY";

// A call is carried, or is left to the kernel for one of the other reasons.
enum class outcome { carried, no_module, no_offer, odd_arguments, checker };
inline constexpr std::size_t outcome_count = 5;

// Stacks test at their start whether the calls work, with a word or two.
inline constexpr std::uint64_t largest_probe = 64;

struct alignas(64) tally_line {
    std::atomic<std::uint64_t> calls;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint64_t> probe_bytes; // Among those.
    std::atomic<std::uint64_t> nanoseconds; // Of processor time; carried calls are not timed.
};

// A call picks its line by processor, so that ranks seldom share a cache line.
using tally_lines = std::array<tally_line, 1021>;
using tally = std::array<tally_lines, outcome_count>;

} // namespace xpmem::preload
