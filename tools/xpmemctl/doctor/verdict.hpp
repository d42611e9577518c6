// SPDX-License-Identifier: LGPL-2.1-or-later
// What doctor says of a client's stacks.
#pragma once

#include "doctor/finding.hpp"
#include "doctor/stack.hpp"

namespace xpmemctl {

struct client_facts {
    std::string who;
    bool has_preload = false;
    bool has_moved_data = false; // By the module's counters, which settle any doubt.
};

std::vector<finding> verdicts_on(const std::vector<stack>& stacks, const client_facts& facts);

} // namespace xpmemctl
