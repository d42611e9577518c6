// SPDX-License-Identifier: LGPL-2.1-or-later
// A checked copy holds no reference on resident pages, and must still never use one that has gone.

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

int read_all(const pairing& shared, std::byte* buffer) {
    return error_of(xpmem_copy_from_segment(buffer, {shared.apid, 0}, shared.size, nullptr));
}

int write_all(const pairing& shared, const std::byte* buffer) {
    return error_of(xpmem_copy_to_segment({shared.apid, 0}, buffer, shared.size, nullptr));
}

std::uint64_t pages_ever_pinned() {
    write_file("/proc/sys/vm/stat_refresh", "1");
    return vmstat("nr_foll_pin_acquired");
}

/// The owner repeats the step, and the check runs until that has happened often.
void during(pairing& shared, std::atomic<long>* steps, void (*step)(std::byte*, std::size_t),
            const std::function<void()>& check) {
    *steps = 0;
    shared.in_owner([=](std::byte* memory, std::size_t size) {
        keep_doing([=] {
            step(memory, size);
            ++*steps;
        });
    });
    const int often = on_debug_kernel() ? 6 : 30;
    for (int round = 0; round < often || *steps < often; ++round)
        check();
}

} // namespace

TEST_CASE("a checked copy works on every kind of source") {
    const hugetlb_pool pool{2};
    pairing shared{2_MiB, GENERATE(&private_source, &shmem_source, &hugetlb_source, &huge_source)};
    std::byte* const buffer = map_filled(shared.size, 9);
    CHECK(read_all(shared, buffer) == 0);
    CHECK(holds(buffer, shared.size, pairing::first));
    CHECK(write_all(shared, map_filled(shared.size, 2)) == 0);
    CHECK(shared.owner_holds(2));
}

TEST_CASE("a checked copy never reads a page that its owner has freed") {
    auto* const steps = &shared_number();
    pairing shared{pages(128), untouched_source};
    std::byte* const buffer = map_filled(shared.size, 9);
    during(
        shared, steps,
        [](std::byte* memory, std::size_t size) {
            static std::byte* const other = map_anonymous(size);
            std::memset(memory, 1, size);
            advise(memory, size, MADV_DONTNEED);
            std::memset(other, 2, size); // gets the same pages
            advise(other, size, MADV_DONTNEED);
        },
        [&] {
            REQUIRE(read_all(shared, buffer) == 0);
            REQUIRE(std::memchr(buffer, 2, shared.size) == nullptr);
        });
}

TEST_CASE("no write of a checked copy is lost to a fork, to reclaim or to migration") {
    require_two_nodes();
    const swap_space swap;
    auto* const steps = &shared_number();
    pairing shared{pages(32), GENERATE(&private_source, &shmem_source)};
    using step = void (*)(std::byte*, std::size_t);
    const step disturb =
        GENERATE(step{[](std::byte*, std::size_t) { child_process{[] { return 0; }}.wait(); }},
                 step{[](std::byte* memory, std::size_t size) { advise(memory, size, MADV_PAGEOUT); }},
                 step{[](std::byte* memory, std::size_t size) { move_to_other_node(memory, size); }});
    std::byte* const buffer = map_anonymous(shared.size);
    unsigned seed = 2;
    during(shared, steps, disturb, [&] {
        fill(buffer, shared.size, ++seed);
        REQUIRE(write_all(shared, buffer) == 0);
        REQUIRE(shared.view_holds(seed));
    });
}

TEST_CASE("a checked copy does not write a page that a forked child shares") {
    const bool huge = GENERATE(false, true);
    const std::size_t size = huge ? pmd_size() : pages(64);
    std::byte* const inherited = huge ? map_huge_filled(size, 2) : map_filled(size, 2);
    pairing shared{pages(64), [=](std::size_t) { return touch(inherited, size) == 0 ? inherited : nullptr; }};
    CHECK(write_all(shared, map_filled(shared.size, 3)) == 0);
    CHECK(shared.owner_holds(3));
    CHECK(holds(inherited, shared.size, 2));
}

TEST_CASE("a copy that waits for its own buffer holds up neither the owner nor its exit", "[teardown]") {
    pairing shared;
    peer reader;
    std::byte* const buffer = reader.run([] { return map_filled(pages(64), 9); });
    const missing_page missing{reader, buffer + pages(40)};
    reader.start([=, segid = shared.source.segid] {
        return xpmem_copy_from_segment(buffer, {get_permit(segid), 0}, pages(64), nullptr);
    });
    REQUIRE(missing.is_awaited());
    shared.owner_replaces(2);
    kill_owner(shared);
    CHECK(reader.kill() == -SIGKILL);
}

TEST_CASE("a copy of blocks does what a copy of each would do", "[bulk]") {
    std::mt19937 random{GENERATE(1U, 2U, 3U)};
    const bool write = GENERATE(false, true);
    pairing shared{6_MiB, [](std::size_t size) {
                       std::byte* const memory = private_source(size);
                       advise(memory + 1_MiB, 1_MiB, MADV_DONTNEED);
                       return memory;
                   }};
    std::byte* const buffer = map_filled(shared.size, 2);
    std::vector<std::byte> expected_remote(shared.view, shared.view + shared.size);
    std::vector<std::byte> expected_local(buffer, buffer + shared.size);
    std::vector<xpmem_block> blocks;
    std::size_t total = 0;
    for (int index = 0; index < 100; ++index) {
        const std::size_t size = random() % (index % 10 == 0 ? 100_KiB : 100);
        const std::size_t here = random() % (shared.size - size);
        const std::size_t there = random() % (shared.size - size);
        blocks.push_back({buffer + here, static_cast<off_t>(there), size});
        if (write)
            std::memcpy(&expected_remote[there], &expected_local[here], size);
        else
            std::memcpy(&expected_local[here], &expected_remote[there], size);
        total += size;
    }
    std::size_t done = 0;
    const auto copy = write ? xpmem_copy_blocks_to_segment : xpmem_copy_blocks_from_segment;
    CHECK(copy(shared.apid, blocks.data(), blocks.size(), &done) == 0);
    CHECK(done == total);
    CHECK(std::memcmp(buffer, expected_local.data(), shared.size) == 0);
    CHECK(std::memcmp(shared.view, expected_remote.data(), shared.size) == 0);
}

TEST_CASE("a copy of blocks stops at the first that fails, and counts the bytes before") {
    pairing shared{pages(8), XPMEM_RDONLY};
    shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory + pages(4), pages(1)); });
    std::byte* const buffer = map_anonymous(pages(4));
    const auto hole = static_cast<off_t>(pages(4));
    const auto [second, error, bytes] =
        GENERATE_COPY(table<xpmem_block, int, std::size_t>({{{buffer, hole - 5, 10}, EFAULT, 105},
                                                            {{nullptr, 0, 10}, EFAULT, 100},
                                                            {{buffer, 2 * hole, 1}, EINVAL, 100}}));
    const std::array<xpmem_block, 3> blocks{
        {{buffer + pages(1), 0, 100}, second, {buffer + pages(2), 0, 100}}};
    std::size_t done = 0;
    CHECK(error_of(xpmem_copy_blocks_from_segment(shared.apid, blocks.data(), blocks.size(), &done)) ==
          error);
    CHECK(done == bytes);
    CHECK(holds(buffer + pages(1), 100, pairing::first));
    CHECK(is_zero(buffer + pages(2), 100));
    CHECK(error_of(xpmem_copy_blocks_to_segment(shared.apid, blocks.data(), 1, &done)) == EACCES);
    CHECK(error_of(xpmem_copy_blocks_from_segment(shared.apid, nullptr, 1, &done)) == EFAULT);
    CHECK(xpmem_copy_blocks_from_segment(shared.apid, nullptr, 0, &done) == 0);
}

TEST_CASE("a checked copy sees every change that its owner has made since the last") {
    pairing shared{4_MiB, GENERATE(&private_source, &shmem_source, &huge_source)};
    shared.size = 64_KiB; // so that one claim serves both copies
    std::byte* const buffer = map_filled(shared.size, 9);
    REQUIRE(read_all(shared, buffer) == 0);

    SECTION("a new mapping, with new page tables") {
        shared.owner_unmaps();
        CHECK(read_all(shared, buffer) == EFAULT);
        shared.owner_replaces(2);
        CHECK(read_all(shared, buffer) == 0);
        CHECK(holds(buffer, shared.size, 2));
    }
    SECTION("less access") {
        const int protection = GENERATE(PROT_NONE, PROT_WRITE, PROT_EXEC, PROT_READ);
        shared.owner_protects(protection);
        CHECK(read_all(shared, buffer) == (protection == PROT_READ ? 0 : EFAULT));
        CHECK(write_all(shared, buffer) == (protection == PROT_WRITE ? 0 : EFAULT));
    }
    SECTION("its exit") {
        kill_owner(shared);
        CHECK(read_all(shared, buffer) == ESRCH);
    }
}

TEST_CASE("a checked copy obeys an mprotect of memory that had no page table yet") {
    pairing shared{pages(1), [](std::size_t) { return map_aligned(1_GiB, 1_GiB); }};
    std::byte* const buffer = map_anonymous(shared.size);
    shared.in_owner([](std::byte* memory, std::size_t) { protect(memory, 1_GiB, PROT_READ); });
    REQUIRE(write_all(shared, buffer) == EFAULT); // looks at the mapping, and creates no table
    shared.in_owner([](std::byte* memory, std::size_t size) {
        protect(memory, 1_GiB, PROT_WRITE);
        fill(memory, size, 2);
    });
    CHECK(read_all(shared, buffer) == EFAULT);
}

TEST_CASE("a checked copy that races its owner's death reads no freed page", "[teardown]") {
    pairing shared{1_MiB};
    std::byte* const buffer = map_anonymous(shared.size);
    std::atomic<int> copies = 0;
    std::atomic<int> wrong = 0;
    in_threads(2, [&](unsigned index) {
        if (index == 0) {
            eventually([&] { return copies > 2; });
            shared.owner.kill();
            scribble_on_free_pages();
            return;
        }
        for (; read_all(shared, buffer) == 0; ++copies)
            wrong += holds(buffer, shared.size, pairing::first) ? 0 : 1;
    });
    CHECK(copies > 2);
    CHECK(wrong == 0);
}

TEST_CASE("threads copy different chunks through one permit at once") {
    pairing shared{8_MiB};
    std::atomic<int> wrong = 0;
    in_threads(4, [&](unsigned index) {
        std::byte* const buffer = map_anonymous(128_KiB);
        const std::size_t offset = index * 2_MiB + index;
        for (int round = 0; round < 20; ++round) {
            const long result =
                xpmem_copy_from_segment(buffer, {shared.apid, static_cast<off_t>(offset)}, 128_KiB, nullptr);
            wrong += result == 0 && holds(buffer, 128_KiB, pairing::first, offset) ? 0 : 1;
        }
    });
    CHECK(wrong == 0);
}

TEST_CASE("a checked copy follows runs of neighbouring frames, and the breaks between them") {
    pairing shared{2_MiB, [](std::size_t size) {
                       // What is left of a huge page is contiguous.
                       std::byte* const memory = huge_source(size);
                       advise(memory, size, MADV_NOHUGEPAGE);
                       for (const std::size_t page : {1, 2, 7, 16, 33})
                           advise(memory + pages(page), pages(1), MADV_DONTNEED);
                       return with_first_pattern(memory, size);
                   }};
    const std::size_t offset = GENERATE(0UL, 5UL, pages(3) - 1);
    const std::size_t size = pages(40) + 7;
    const xpmem_addr place{shared.apid, static_cast<off_t>(offset)};
    std::byte* const buffer = map_filled(pages(41), 9);
    REQUIRE(xpmem_copy_from_segment(buffer, place, size, nullptr) == 0);
    CHECK(holds(buffer, size, pairing::first, offset));
    CHECK(holds(buffer + size, 1, 9, size));
    REQUIRE(xpmem_copy_to_segment(place, map_filled(pages(41), 2), size, nullptr) == 0);
    CHECK(holds(shared.view + offset, size, 2));
    CHECK(holds(shared.view + offset + size, pages(1), pairing::first, offset + size));
}

TEST_CASE("a copy through an attachment stops when either segment is removed under it") {
    pairing real{pages(64)};
    peer middle;
    peer reader;
    const exported passed =
        middle.run([all = real.source] { return export_memory(attach_all(all), all.size); });
    const missing_page missing{real.owner, real.source.memory};
    const auto copy = reader.start([=] {
        std::size_t done = 0;
        const int error = error_of(xpmem_copy_from_segment(
            map_anonymous(passed.size), {get_permit(passed.segid), 0}, passed.size, &done));
        return done == 0 ? error : 0;
    });
    REQUIRE(missing.is_awaited());
    const bool outer = GENERATE(false, true);
    if (outer)
        middle.run([=] { must(xpmem_remove(passed.segid), "xpmem_remove"); });
    else
        real.owner_removes();
    missing.supply(2);
    CHECK(copy.get() == (outer ? ENOENT : EFAULT));
}

TEST_CASE("a checked copy pins its pages while an invalidation of them is under way") {
    const other_driver driver;
    pairing shared{pages(16), driver.watched_source()};
    std::byte* const buffer = map_filled(shared.size, 9);
    const auto pinned_by_a_copy = [&] {
        const auto before = pages_ever_pinned();
        REQUIRE(read_all(shared, buffer) == 0);
        return pages_ever_pinned() - before;
    };
    CHECK(pinned_by_a_copy() == 0);
    const auto discarded = shared.start_in_owner(
        [](std::byte* memory, std::size_t size) { advise(memory, size, MADV_DONTNEED); });
    REQUIRE(driver.comes_to_hold(1));
    CHECK(pinned_by_a_copy() >= 16);
    driver.let_go();
    discarded.get();
}

TEST_CASE("a checked copy stops using its owner's tables as soon as the exit begins", "[teardown]") {
    const other_driver driver;
    pairing shared{pages(16)};
    peer importer;
    std::byte* const view = importer.run([all = shared.source] { return attach_all(all); });
    REQUIRE(importer.run([=] { return read_byte(view); }) == pattern_byte(pairing::first));
    driver.watch(importer, view, shared.size);
    std::byte* const buffer = map_filled(shared.size, 9);
    REQUIRE(read_all(shared, buffer) == 0);

    // The exit is held where it zaps that importer, before it has ended the segment.
    shared.owner.process().signal(SIGKILL);
    REQUIRE(driver.comes_to_hold(1));
    const int error = read_all(shared, buffer);
    driver.let_go();
    CHECK(error == ESRCH);
}

TEST_CASE("no checked copy is still writing when its owner's mprotect returns") {
    const auto no_scans = sysctl("kernel/numa_balancing", 0); // after one, a copy would pin its pages
    auto* const copies = &shared_number();
    pairing shared{pages(16), [](std::size_t size) { return map_aligned(size, pmd_size()); }};
    const std::array<std::byte*, 2> buffers{map_filled(shared.size, 2), map_filled(shared.size, 3)};
    pin_to_cpu(1);
    const auto late_writes = shared.start_in_owner([=](std::byte* memory, std::size_t size) {
        pin_to_cpu(0);
        const auto* const last = reinterpret_cast<volatile long*>(memory + size) - 1;
        const auto let_copies_end = [=] {
            for (const long seen = *copies; *copies < seen + 3;)
                ;
        };
        int late = 0;
        for (int round = 0; round < 200; ++round) {
            // A copy pins clean pages, and nothing waits for that. RHEL 9.6's mprotect leaves them clean.
            fill(memory, size, 1);
            let_copies_end();
            protect(memory, size, PROT_READ);
            const long at_return = *last;
            let_copies_end();
            late += *last == at_return ? 0 : 1;
            protect(memory, size, read_write);
        }
        return late;
    });
    while (!late_writes.ready())
        for (int round = 0; round < 16; ++round, ++*copies)
            write_all(shared, buffers.at(round % 2));
    CHECK(late_writes.get() == 0);
}

TEST_CASE("a checked copy refuses a buffer in the kernel") {
    std::ifstream symbols{"/proc/kallsyms"};
    std::string line;
    while (std::getline(symbols, line) && !line.ends_with(" _stext"))
        ;
    const std::uint64_t text = symbols ? std::stoull(line, nullptr, 16) : 0;
    if (text == 0)
        skip("needs an address from /proc/kallsyms");
    pairing shared;
    xpmem_ioc_copy request{sizeof request, XPMEM_IOC_COPY_TO_SEGMENT, shared.apid, 0, text, 8, 0};
    CHECK(error_of(device_ioctl(XPMEM_IOC_COPY, &request)) == EFAULT);
    CHECK(shared.owner_holds(pairing::first));
}
