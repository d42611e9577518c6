// SPDX-License-Identifier: LGPL-2.1-or-later
// The parts of a qualification: which program each runs, and how much of the node and the time it gets.
#pragma once

#include "qualify/node.hpp"
#include "qualify/speed.hpp"

#include <span>

namespace xpmemctl::qualify {

struct part {
    const char* name;
    const char* program; // Installed from tests/suites; none for the measurement of speed.
    const char* filter;  // Catch2's, if the program takes one.
    // A part with a share runs for that share of the time. The others run once, and take what they take.
    unsigned share;
    unsigned cpus_each; // 0 unless it can run several times side by side.
    resources each;     // Of one program or reader, with 4 KiB pages: over twice the peak in a guest.

    // It runs one seed after another until its time is over.
    [[nodiscard]] bool is_seeded() const { return program != nullptr && share > 0; }
};

inline constexpr std::array<part, 5> all_parts{{
    {"conformance", "test-conformance", "~[slow]", 0, 0, {64U << 20U, 16}},
    {"preload", "test-preload", "[differential]", 0, 0, {64U << 20U, 8}},
    {"model", "test-stress", "[model]~[slow]", 2, 1, {64U << 20U, 8}},
    {"soak", "soak", nullptr, 2, 4, {256U << 20U, 80}},
    {"speed", nullptr, nullptr, 1, 1, {16U << 20U, 2}},
}};

// Throws, with the remedy, unless their programs are installed.
void require_programs(std::span<const part> parts);

// The first part's share of the time that is left for all of them.
duration time_for(std::span<const part> parts, duration left);

// How many programs or readers keep the CPUs busy, and fit. 0 if not even one fits.
std::size_t width_of(const part& what, std::size_t cpus);

struct order {
    std::uint64_t seed;
    duration time_left;
    const std::vector<unsigned>& cpus;
    std::size_t width;
    speed_table& speed;
};

// In a process of its own, which it may replace. Returns an exit status.
int run_program(const part& what, const order& asked);

} // namespace xpmemctl::qualify
