// SPDX-License-Identifier: LGPL-2.1-or-later
// What a process holds under the preload: a permit for each living peer, and nothing else.
#include "fixtures.hpp"

namespace xpmem::test {

TEST_CASE("calls map nothing, so a gap in the addresses stays the program's") {
    const carried_bytes carried;
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    std::byte* const local = map_filled(pages(2), 2);
    started_peer owner;
    std::byte* const gap = map_anonymous(1_GiB, PROT_NONE);
    unmap(gap, 1_GiB);
    const auto mapped = [] { return read_field("/proc/self/status", "VmSize"); };
    mapped(); // It may grow the heap.
    const std::uint64_t before = mapped();
    const long first = read_from(owner.pid(), local, memory, pages(2));
    const long into_gap = read_from(owner.pid(), gap + 1_GiB - pages(2), memory, pages(2));
    CHECK(mapped() == before);
    CHECK(first == static_cast<long>(pages(2)));
    CHECK(into_gap == -EFAULT);

    map_at(gap, 1_GiB, PROT_NONE);
    CHECK(reads_pattern(owner.pid(), memory, pages(2), 1));
    CHECK(carried.total() == pages(4));
    CHECK(counter(XPMEM_IOC_COUNT_ATTACHES, getpid()) == 0);
}

TEST_CASE("no page of a dead peer is kept, and its permit goes as new peers come") {
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer lasting;
    refuse_cma();
    REQUIRE(reads_pattern(lasting.pid(), memory, pages(2), 1));
    const counter_values before = counters();
    constexpr unsigned passing = 80;
    for (unsigned count = 0; count < passing; ++count) {
        const started_peer brief;
        REQUIRE(reads_pattern(brief.pid(), memory, pages(2), 1));
    }
    CHECK(counter(XPMEM_IOC_LEVEL_KEPT_PAGES, getpid()) == 0);
    CHECK(counter(XPMEM_IOC_LEVEL_PERMITS, getpid()) <= 25);
    CHECK(reads_pattern(lasting.pid(), memory, pages(2), 1));
    CHECK(counter(XPMEM_IOC_COUNT_GETS, getpid()) == 1 + passing);
    CHECK(counter(XPMEM_IOC_COUNT_ATTACHES) == before[XPMEM_IOC_COUNT_ATTACHES]);
}

TEST_CASE("more peers than fit into one place of the table each give their own bytes") {
    require_guest();
    if (!exists("/proc/sys/kernel/ns_last_pid"))
        skip("this kernel cannot choose the next pid");
    const auto many_pids = sysctl("kernel/pid_max", 65536);
    load_preload();
    refuse_cma();
    std::byte* const memory = map_anonymous(pages(1));
    std::vector<std::unique_ptr<started_peer>> owners;
    for (unsigned index = 1; index <= 12; ++index) {
        fill(memory, pages(1), index);
        write_file("/proc/sys/kernel/ns_last_pid", std::to_string(4096 * index));
        owners.push_back(std::make_unique<started_peer>());
    }
    for (int round = 0; round < 3; ++round)
        for (unsigned index = 1; index <= owners.size(); ++index)
            CHECK(reads_pattern(owners[index - 1]->pid(), memory, pages(1), index));
    CHECK(counter(XPMEM_IOC_LEVEL_PERMITS, getpid()) <= owners.size());
}

} // namespace xpmem::test
