// SPDX-License-Identifier: LGPL-2.1-or-later
// What the kernel complains of from now on.
#pragma once

#include "base/posix.hpp"

#include <cstdint>

namespace xpmemctl::qualify {

std::uint64_t kernel_taint();

// Anybody can see a warning's taint. The log also has hung tasks and stalls, and mostly needs root.
class kernel_watch {
public:
    kernel_watch();

    [[nodiscard]] bool reads_log() const { return static_cast<bool>(log_); }

    // The lines from a new complaint on, or nothing.
    std::string complaint();

private:
    descriptor log_;
    std::uint64_t taint_;
};

} // namespace xpmemctl::qualify
