// SPDX-License-Identifier: LGPL-2.1-or-later
#include "access.hpp"

#include <vector>

#include "support/guarded.hpp"
#include "support/memory.hpp"
#include "support/reports.hpp"

namespace stress::model {

using namespace xpmem::test;

namespace {

// Inside the page, so that checked copies are unaligned at both ends. All other words stay zero.
constexpr std::size_t word_offset = 37 * sizeof(word);

} // namespace

outcomes touch_pages(std::byte* start, const burst& accesses) {
    outcomes seen{};
    for (std::size_t step = 0; step < accesses.range.count; ++step) {
        const std::size_t index = accesses.index_at(step);
        auto* const target = reinterpret_cast<volatile word*>(start + pages(index) + word_offset);
        const auto access = [&] {
            if (accesses.wanted == rights::write)
                *target = accesses.first_stamp + index;
            seen.at(index).contents = *target;
        };
        seen.at(index).failure = fault_from(access).signal;
    }
    return seen;
}

outcomes copy_pages(std::int64_t apid, std::size_t offset, const burst& accesses) {
    const std::size_t stride = page_size() / sizeof(word);
    std::vector<word> buffer((accesses.range.count - 1) * stride + 1);
    for (std::size_t index = 0; index < accesses.range.count; ++index)
        buffer.at(index * stride) = accesses.first_stamp + index;

    auto request = sized<xpmem_ioc_copy>();
    request.flags = accesses.wanted == rights::write ? XPMEM_IOC_COPY_TO_SEGMENT : 0;
    request.apid = apid;
    request.offset = offset + word_offset;
    request.buffer = address_of(buffer.data());
    request.length = buffer.size() * sizeof(word);
    const int error = error_of(device_ioctl(XPMEM_IOC_COPY, &request));

    outcomes seen{};
    for (std::size_t index = 0; index < accesses.range.count; ++index)
        seen.at(index) = {buffer.at(index * stride), request.done > pages(index) ? 0 : error};
    return seen;
}

} // namespace stress::model
