// SPDX-License-Identifier: LGPL-2.1-or-later
// Runs the parts of a qualification, and watches the kernel, the module and the user meanwhile.
#pragma once

#include "qualify/results.hpp"

namespace xpmemctl::qualify {

struct plan {
    duration length = std::chrono::minutes{5};
    std::uint64_t first_seed = 1;
    std::vector<std::string> only; // Empty for every part.
};

// Throws, with the remedy, if it cannot start. Signals that end a program stay blocked afterwards.
results run_trial(const plan& asked);

} // namespace xpmemctl::qualify
