// SPDX-License-Identifier: LGPL-2.1-or-later
// The ways to read another process's buffer, by wall clock.
#pragma once

#include "base/arguments.hpp"

#include <array>

namespace xpmemctl::qualify {

enum class way { cma, attached, first_use, checked, preload };

// In the order of the enumeration.
inline constexpr std::array way_names{"cma", "attached", "first_use", "checked", "preload"};

// Bytes a second, of all readers together. Without samples, the way was not measured.
struct rate {
    std::size_t samples;
    double lower_quartile;
    double median;
    double upper_quartile;
};

struct speed_row {
    bool huge_pages;
    std::size_t readers;
    std::size_t size;
    std::array<rate, way_names.size()> rates;

    [[nodiscard]] const rate& operator[](way how) const { return rates.at(static_cast<std::size_t>(how)); }
};

// Plain bytes, so that it can be filled in memory that is shared with a child.
struct speed_table {
    std::size_t count;
    std::array<speed_row, 8> rows;
};

// Puts a reader on each of the CPUs. Prints PASS and SKIP lines as a suite does, and throws at a wrong
// byte. It loads the preload and moves between CPUs, so give it a process of its own.
void measure_speed(const std::vector<unsigned>& cpus, duration length, speed_table& table);

} // namespace xpmemctl::qualify
