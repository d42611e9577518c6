// SPDX-License-Identifier: LGPL-2.1-or-later
// The real accesses, which read or write one word in each of several pages.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model.hpp"

namespace stress::model {

constexpr std::size_t max_burst = 24;

struct burst {
    page_range range;
    rights wanted = rights::read;
    word first_stamp = 0; // a write stores this, plus the page's place in the range
    bool backwards = false;

    // The order matters where two pages of the range are one page of the file.
    [[nodiscard]] std::size_t index_at(std::size_t step) const {
        return backwards ? range.count - 1 - step : step;
    }
};

struct outcome {
    word contents = 0;
    int failure = 0;
};

using outcomes = std::array<outcome, max_burst>;

// `start` is where the range's first page is mapped.
outcomes touch_pages(std::byte* start, const burst& accesses);

// The same with one checked copy; `offset` is that of the range's first page in the segment.
outcomes copy_pages(std::int64_t apid, std::size_t offset, const burst& accesses);

} // namespace stress::model
