// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/counters.hpp"

namespace xpmemctl {
namespace {

constexpr counter define(xpmem_ioc_counter index, const char* name, const char* help,
                         counter_unit unit = counter_unit::events) {
    return {index, unit, {name, align::right, help}};
}

constexpr std::array counter_table{
    define(XPMEM_IOC_LEVEL_PROCESSES, "processes", "processes that use XPMEM now"),
    define(XPMEM_IOC_LEVEL_SEGMENTS, "segments", "segments now"),
    define(XPMEM_IOC_LEVEL_PERMITS, "permits", "permits now"),
    define(XPMEM_IOC_LEVEL_ATTACHMENTS, "attachments", "attachments now"),
    define(XPMEM_IOC_LEVEL_REGION_MEMBERS, "region_members", "memberships of regions now"),
    define(XPMEM_IOC_LEVEL_MAPPED_PAGES, "mapped", "memory mapped in attachments now", counter_unit::pages),
    define(XPMEM_IOC_LEVEL_KEPT_PAGES, "kept", "memory kept now for peers of owners that are gone",
           counter_unit::pages),
    define(XPMEM_IOC_LEVEL_LINGERING_PAGES, "lingering", "memory held now after its owner's munmap",
           counter_unit::pages),
    define(XPMEM_IOC_LEVEL_REGION_PAGES, "regions", "size of the regions now", counter_unit::pages),
    define(XPMEM_IOC_COUNT_PROCESSES, "starts", "processes that began to use XPMEM"),
    define(XPMEM_IOC_COUNT_MAKES, "makes", "segments made"),
    define(XPMEM_IOC_COUNT_GETS, "gets", "permits granted"),
    define(XPMEM_IOC_COUNT_ATTACHES, "attaches", "attachments made"),
    define(XPMEM_IOC_COUNT_JOINS, "joins", "regions created or joined"),
    define(XPMEM_IOC_COUNT_FAULTS, "faults", "page faults on attachments"),
    define(XPMEM_IOC_COUNT_SLOW_FAULTS, "slow_faults", "faults that waited for the owner's memory"),
    define(XPMEM_IOC_COUNT_BASE_PAGES, "base_pages", "base pages mapped"),
    define(XPMEM_IOC_COUNT_HUGE_PAGES, "huge_pages", "huge pages mapped"),
    define(XPMEM_IOC_COUNT_INVALIDATIONS, "invalidations", "times that an owner's change unmapped pages"),
    define(XPMEM_IOC_COUNT_DENIALS, "denials", "calls refused by a mode or a limit"),
    define(XPMEM_IOC_COUNT_SIGNALS, "signals", "SIGBUSes raised"),
    define(XPMEM_IOC_COUNT_COPIED_BYTES, "copied", "data moved by checked copies", counter_unit::bytes),
    define(XPMEM_IOC_COUNT_HOLD_OFFS, "hold_offs", "invalidations that let a starved fault pass"),
    define(XPMEM_IOC_COUNT_GUARD_EXPIRIES, "guard_expiries", "invalidations that gave up waiting for a peer"),
};
static_assert(counter_table.size() == XPMEM_IOC_NR_COUNTERS);

} // namespace

std::span<const counter> all_counters() {
    return counter_table;
}

bool is_level(const counter& which) {
    return which.index >= XPMEM_IOC_LEVEL_PROCESSES && which.index <= XPMEM_IOC_LEVEL_REGION_PAGES;
}

cell counter_cell(const counter& which, const counter_values& values) {
    const std::uint64_t amount = values.at(which.index);
    if (which.unit == counter_unit::events)
        return cell::number(amount);
    return which.unit == counter_unit::pages ? cell::pages(amount) : cell::size(amount);
}

std::uint64_t bytes_ever_mapped(const counter_values& values) {
    // A huge mapping stands for one page of 64-bit page table entries.
    const std::uint64_t base_pages_in_huge = page_size() / sizeof(std::uint64_t);
    return (values[XPMEM_IOC_COUNT_BASE_PAGES] + values[XPMEM_IOC_COUNT_HUGE_PAGES] * base_pages_in_huge) *
           page_size();
}

} // namespace xpmemctl
