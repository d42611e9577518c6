// SPDX-License-Identifier: LGPL-2.1-or-later
// What a qualification has found.
#pragma once

#include "base/arguments.hpp"
#include "qualify/speed.hpp"

namespace xpmemctl::qualify {

// Such as 4:07.
std::string minutes_and_seconds(duration time);

struct skipped_case {
    std::string name;
    std::string reason;

    bool operator==(const skipped_case&) const = default;
};

struct failed_case {
    std::string name;
    std::string details; // May hold paths and names, so it stays out of the report.
    std::string replay;
};

struct part_result {
    std::string name;
    std::size_t passed = 0;
    std::vector<skipped_case> skipped{};
    std::optional<failed_case> failure{}; // The first one ends the qualification.
    std::size_t side_by_side = 0;         // 0 if the part has not started.
    std::uint64_t seeds = 0;              // How many were started, from the first on.
    bool interrupted = false;
    duration taken{};
};

struct results {
    std::uint64_t first_seed = 1;
    bool only_some_parts = false;
    bool log_watched = false;
    bool kernel_complained = false;
    bool disturbed = false; // Some other process used XPMEM meanwhile.
    int interruption = 0;   // A signal.
    duration taken{};
    std::vector<part_result> parts;
    std::vector<speed_row> speed;
};

} // namespace xpmemctl::qualify
