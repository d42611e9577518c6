// SPDX-License-Identifier: LGPL-2.1-or-later
// The sizes that are measured and reported, and how figures name them.
#pragma once

#include "bench/memory.hpp"

#include <array>
#include <string>
#include <vector>

namespace xpmem::bench {

inline constexpr std::array cycle_sizes{4 * kib, 64 * kib, mib, 64 * mib};
inline constexpr std::array first_copy_sizes{4 * kib, 16 * kib, 64 * kib, 256 * kib};
inline constexpr std::array bystander_sizes{16 * kib, mib};
inline constexpr std::array collective_sizes{128 * kib, 2 * mib};
inline constexpr std::array<std::size_t, 3> broadcast_importers{1, 4, 32};
inline constexpr std::array<std::size_t, 3> exit_windows{10, 500, 5000};
inline constexpr std::size_t exit_source_size = 64 * mib;

// Live attachments. The middle count fits the default vm.max_map_count.
inline constexpr std::size_t few_attachments = 1'000;
inline constexpr std::size_t many_attachments = 30'000;
inline constexpr std::size_t most_attachments = 1'000'000;

inline std::vector<std::size_t> copy_sizes() {
    std::vector<std::size_t> sizes;
    for (std::size_t size = 4 * kib; size <= 16 * mib; size *= 2) {
        sizes.push_back(size);
    }
    return sizes;
}

inline std::string size_label(std::size_t size) {
    return size < mib ? std::to_string(size / kib) + "K" : std::to_string(size / mib) + "M";
}

} // namespace xpmem::bench
