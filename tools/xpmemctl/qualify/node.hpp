// SPDX-License-Identifier: LGPL-2.1-or-later
// What this node is, and how much of it we may take.
#pragma once

#include "output/cell.hpp"

namespace xpmemctl::qualify {

// Those that we may run on.
std::vector<unsigned> usable_cpus();
void run_on(unsigned cpu);

// The number after `key` in a file such as /proc/meminfo, or 0.
std::uint64_t number_in(const std::string& path, std::string_view key);

struct resources {
    std::uint64_t memory;
    std::uint64_t processes;
};

// How many of something fit into half of what the node, our cgroups and our limits have left.
std::uint64_t how_many_fit(const resources& each);

// By topic. None names a host or a user.
std::vector<std::pair<const char*, record>> describe_node();

} // namespace xpmemctl::qualify
