// SPDX-License-Identifier: LGPL-2.1-or-later
// The owner's pages stay reclaimable, and reclaim loses no write.

#include "integration/helpers.hpp"

#include <sys/syscall.h>
#include <unistd.h>

using namespace xpmem::test;

TEST_CASE("attached pages are swapped out, and come back with the importer's writes") {
    const swap_space swap;
    pairing shared = GENERATE(true, false) ? pairing{pages(64)} : pairing{pmd_size(), huge_source};
    REQUIRE(shared.view_fills(2));
    const auto written_out = vmstat("pswpout");

    REQUIRE(shared.in_owner(&page_out));
    CHECK(pages(shared.in_owner(&swapped_pages)) == shared.size);
    CHECK(eventually([&] { return vmstat("pswpout") > written_out; }));
    CHECK(own_counter(XPMEM_IOC_LEVEL_MAPPED_PAGES) == 0);
    scribble_on_free_pages();
    CHECK(shared.view_holds(2));
    CHECK(shared.shares_both_ways(3));
    detach(shared.view);
}

TEST_CASE("a write to a clean shmem page survives reclaim") {
    const swap_space swap;
    const descriptor file = memory_file(pages(64));
    pairing shared{pages(64), file_source(file)};
    REQUIRE(shared.in_owner(&touch) == 0);
    REQUIRE(is_zero(shared.view, shared.size));
    REQUIRE(shared.view_fills(2));
    REQUIRE(shared.in_owner(&page_out));
    CHECK(file_holds(file.get(), shared.size, 2));
}

TEST_CASE("a write after MADV_FREE survives the reclaim that takes its neighbours") {
    const swap_space swap;
    pairing shared;
    const std::size_t half = shared.size / 2;
    REQUIRE(shared.view_fills(2));
    shared.owner_advises(MADV_FREE);
    REQUIRE(touch(shared.view, shared.size) == 0);
    fill(shared.view, half, 3);

    REQUIRE(shared.in_owner(&page_out));
    CHECK(pages(shared.in_owner(&swapped_pages)) < shared.size);
    CHECK(holds(shared.view, half, 3));
}

TEST_CASE("atomics stay exact while their pages are being reclaimed") {
    const swap_space swap;
    pairing shared{pages(4), GENERATE(&private_source, &shmem_source)};
    check_counting_during(shared, 20, [](std::byte* memory, std::size_t size) {
        const auto before = counter(XPMEM_IOC_COUNT_INVALIDATIONS, getpid());
        drain_new_pages();
        advise(memory, size, MADV_PAGEOUT); // may only clear the accessed bits
        advise(memory, size, MADV_PAGEOUT);
        return counter(XPMEM_IOC_COUNT_INVALIDATIONS, getpid()) > before;
    });
}

TEST_CASE("an importer sweeps more memory than the owner's cgroup holds") {
    const swap_space swap;
    const cgroup job;
    pairing shared{12_MiB, untouched_source};
    job.add(shared.owner.pid());
    job.set("memory.max", 8_MiB);
    const auto read_back = vmstat("pswpin");
    CHECK(shared.view_fills(2));
    CHECK(shared.view_holds(2));
    CHECK(vmstat("pswpin") > read_back);
}

TEST_CASE("pages that only an importer uses stay in memory, while its owner's idle ones are swapped") {
    const swap_space swap;
    const cgroup job;
    // An emulated TLB keeps so few entries until a switch of processes, and sets no accessed bit meanwhile.
    pin_to_cpu(0);
    pairing shared{1_MiB, untouched_source};
    job.add(shared.owner.pid());
    job.set("memory.max", 8_MiB);
    REQUIRE(shared.view_fills(2));
    const auto written_out = vmstat("pswpout");
    const auto lost = counted_during(XPMEM_IOC_COUNT_BASE_PAGES, [&] {
        for (int round = 0; round < 512; ++round) {
            shared.owner.run([] { map_filled(64_KiB, 3); });
            REQUIRE(touch(shared.view, shared.size) == 0);
        }
    });
    CHECK(pages(vmstat("pswpout") - written_out) > 16_MiB);
    // Unseen use would lose them all for each 7 MiB that the owner fills. Linux 7.3 takes them twice or so.
    CHECK(pages(lost) < 7 * shared.size / 2);
    CHECK(shared.view_holds(2));
}

TEST_CASE("a page that is in swap when its owner dies is not invented", "[teardown]") {
    const swap_space swap;
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    REQUIRE(shared.in_owner(&page_out));
    kill_owner(shared);
    CHECK(never_wrong(shared.view, shared.size, pairing::first));
}

TEST_CASE("an importer's write marks its owner's page soft-dirty, for an incremental checkpoint") {
    pairing shared;
    const auto is_soft_dirty = [](std::byte* memory, std::size_t) {
        return page_states(memory, pages(1)).front().soft_dirty;
    };
    REQUIRE(shared.view_fills(2));
    if (!shared.in_owner(is_soft_dirty))
        skip("this kernel has no soft-dirty bits");
    write_file(proc_path(shared.owner.pid(), "clear_refs"), "4");
    REQUIRE_FALSE(shared.in_owner(is_soft_dirty));
    REQUIRE(write_byte(shared.view, 0) == 0);
    CHECK(shared.in_owner(is_soft_dirty));
}
