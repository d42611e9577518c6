// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "environment.hpp"
#include "support/skip.hpp"

namespace stress {

// A case's own seeds, unless XPMEM_SEED names the first, and XPMEM_SEEDS how many.
inline std::vector<std::uint64_t> seeds(std::uint64_t first, std::uint64_t count) {
    const bool chosen = std::getenv("XPMEM_SEED") != nullptr;
    std::vector<std::uint64_t> all(from_environment("XPMEM_SEEDS", chosen ? 1 : count));
    std::iota(all.begin(), all.end(), from_environment("XPMEM_SEED", first));
    return all;
}

inline std::string replay_command(std::uint64_t seed, const std::string& tag) {
    const std::string boot = xpmem::test::in_guest() ? "tests/rig/vm/run " : "";
    return "replay: " + boot + "env XPMEM_SEED=" + std::to_string(seed) + ' ' +
           std::filesystem::read_symlink("/proc/self/exe").string() + " '" + tag + "~[slow]'";
}

} // namespace stress
