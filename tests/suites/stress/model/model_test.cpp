// SPDX-License-Identifier: LGPL-2.1-or-later
#include <iostream>
#include <optional>

#include "../seeds.hpp"
#include "director.hpp"
#include "support/test.hpp"

namespace stress::model {

using namespace xpmem::test;

namespace {

constexpr std::size_t steps_per_seed = 2500;

std::string first_disagreement(director& play) {
    try {
        for (std::size_t step = 0; step < steps_per_seed; ++step)
            play.step();
        return {};
    } catch (const std::exception& error) {
        std::cout << play.latest_steps();
        return error.what();
    }
}

void compare_with_model(const std::vector<std::uint64_t>& chosen) {
    // `xpmemctl qualify` runs this on real nodes, which it takes as they are.
    std::optional<swap_space> swap;
    std::optional<scoped_setting> linger;
    if (in_guest()) {
        swap.emplace();
        // A read of a page that was just unmapped waits this long.
        linger.emplace(parameter_path("linger_ms"), "20");
    }
    const std::uint64_t swapped_before = vmstat("pswpout");

    for (const std::uint64_t seed : chosen) {
        std::cout << replay_command(seed, "[model]") << std::endl;
        director play{seed};
        REQUIRE(first_disagreement(play) == "");
        // Among thousands of seeds, one may well miss an operation.
        if (in_guest())
            CHECK(play.never_seen() == "");
        std::cout << play.summary() << std::endl;
    }
    if (swap)
        CHECK(vmstat("pswpout") > swapped_before);
    CHECK(counter(XPMEM_IOC_COUNT_INVALIDATIONS) > 0);
}

} // namespace

TEST_CASE("random operations by four processes agree with the model", "[model][keeping]") {
    compare_with_model(seeds(1, 1));
}

TEST_CASE("random operations agree with the model under more seeds", "[model][slow]") {
    compare_with_model(seeds(2, 6));
}

} // namespace stress::model
