// SPDX-License-Identifier: LGPL-2.1-or-later
// Pages are faulted in ahead of a sweep, within bounds, and on request.

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <cstring>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

/// Writes one byte in each of so many pages, from one end of the window.
void sweep(pairing& shared, std::size_t count, bool backward = false) {
    for (std::size_t index = 0; index < count; ++index)
        REQUIRE(write_byte(shared.view + (backward ? shared.size - pages(index + 1) : pages(index)), 1) == 0);
}

} // namespace

TEST_CASE("a sweep that stops has created at most twice what it touched, and at most 2 MiB more", "[bulk]") {
    const std::size_t touched = GENERATE(1, 4, 5, 6, 11, 100, 700, 1100);
    const bool backward = GENERATE(false, true);
    CAPTURE(touched, backward);
    pairing shared{pages(2048), GENERATE(&untouched_source, &map_shared)};
    sweep(shared, touched, backward);
    const std::size_t beyond = shared.in_owner(&present_pages) - touched;
    CHECK(beyond <= (touched <= 4 ? 0 : touched));
    CHECK(pages(beyond) <= 2_MiB);
}

TEST_CASE("a sweep of untouched memory takes few faults, in either direction and in threads") {
    pairing shared{pages(2048), untouched_source};
    const std::size_t few = 20 + shared.size / 2_MiB * 2;
    SECTION("writing") {
        CHECK(faults_during([&] { sweep(shared, 2048, GENERATE(false, true)); }) < few);
    }
    SECTION("reading") {
        CHECK(faults_during([&] { REQUIRE(is_zero(shared.view, shared.size)); }) < few);
    }
    SECTION("in threads") {
        const std::size_t part = shared.size / 2;
        CHECK(faults_during([&] {
                  in_threads(2, [&](unsigned index) { fill(shared.view + index * part, part, 2); });
              }) < 4 * few);
    }
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("scattered writes create only the pages that they touch") {
    const std::size_t stride = GENERATE(2, 5, 17);
    const std::size_t run = std::min<std::size_t>(stride - 1, 4);
    pairing shared{pages(stride * 40), GENERATE(&untouched_source, &map_shared)};
    for (std::size_t index = 0; index < 40; ++index)
        fill(shared.view + pages(stride * index), pages(run), 2);
    CHECK(shared.in_owner(&present_pages) == 40 * run);
}

TEST_CASE("scattered writes to private memory seldom wait, unless the owner's cgroup is nearly full") {
    const cgroup job;
    pairing shared{pages(128), untouched_source};
    job.add(shared.owner.pid());
    const bool full = GENERATE(false, true);
    if (full)
        job.set("memory.max", job.number("memory.current") + 2 * shared.size + 4_MiB);
    const auto waits = counted_during(XPMEM_IOC_COUNT_SLOW_FAULTS, [&] {
        for (std::size_t at = 0; at < shared.size; at += pages(2))
            REQUIRE(write_byte(shared.view + at, 1) == 0);
    });
    CHECK((full ? waits == 64 : waits <= 4));
    CHECK(job.number("memory.current") >= pages(64));
}

TEST_CASE("in shared memory a writer takes few faults, and a reader creates only what it reads") {
    pairing shared{pages(2048), map_shared};
    CHECK(is_zero(shared.view, pages(100)));
    CHECK(shared.in_owner(&present_pages) == 100);
    CHECK(faults_during([&] { REQUIRE(shared.view_fills(2)); }) < 20 + shared.size / 2_MiB * 2);
    CHECK(shared.owner_holds(2));
}

TEST_CASE("a sweep takes none of the last space of a tmpfs") {
    const char* const directory = "/tmp/ahead";
    mkdir(directory, 0700);
    must(mount("none", directory, "tmpfs", 0, "size=15M"), "mount");
    const descriptor file = open_file(std::string{directory} + "/file", O_RDWR | O_CREAT);
    must(umount2(directory, MNT_DETACH), "umount");
    must(ftruncate(file.get(), static_cast<off_t>(pages(200))), "ftruncate");
    pairing shared{pages(200), file_source(file)};
    sweep(shared, 100);
    CHECK(shared.in_owner(&present_pages) == 100);
}

TEST_CASE("shared memory that is populated but clean takes few faults, and reclaim drops no write") {
    const swap_space swap;
    pairing shared{pages(512), [](std::size_t size) {
                       std::byte* const memory = map_shared(size);
                       is_zero(memory, size);
                       return memory;
                   }};
    if (GENERATE(false, true))
        REQUIRE(is_zero(shared.view, shared.size));
    CHECK(faults_during([&] { REQUIRE(shared.view_fills(2)); }) <= 4);
    REQUIRE(shared.in_owner(&page_out));
    CHECK(shared.owner_holds(2));
}

TEST_CASE("a read creates no page") {
    pairing shared{pages(2048), untouched_source};
    const auto resident = [&] {
        return read_field(proc_path(shared.owner.pid(), "smaps_rollup"), "Anonymous:");
    };
    const auto before = resident();
    CHECK(is_zero(shared.view, shared.size));
    CHECK(resident() == before);
    CHECK(shared.shares_both_ways(2));
}

TEST_CASE("a sweep creates nothing beyond its window or its source's mapping") {
    pairing shared{pages(256), untouched_source};
    const bool backward = GENERATE(false, true);
    const std::size_t start = backward ? pages(156) : 0;
    std::byte* view = shared.view + start;
    if (GENERATE(false, true))
        view = attach(shared.apid, start, pages(100));
    else
        shared.in_owner(
            [=](std::byte* memory, std::size_t) { advise(memory + start, pages(100), MADV_DONTFORK); });
    for (std::size_t index = 0; index < 100; ++index)
        REQUIRE(write_byte(view + pages(backward ? 99 - index : index), 1) == 0);
    CHECK(shared.in_owner(&present_pages) == 100);
}

TEST_CASE("a sweep does not wait for a userfaultfd page that lies ahead") {
    pairing shared{pages(256), untouched_source};
    const missing_page missing{shared.owner, shared.source.memory + pages(100)};
    sweep(shared, 100);
    CHECK_FALSE(missing.is_awaited(0ms));
}

TEST_CASE("a sweep that just fits its owner's cgroup gets nobody killed") {
    const cgroup job;
    pairing shared{64_MiB, untouched_source};
    job.add(shared.owner.pid());
    // The last page starts a page table, which a sweep would otherwise fill.
    const std::size_t size = 24_MiB - address_of(shared.source.memory) % 2_MiB + pages(1);
    job.set("memory.max", job.number("memory.current") + size + 1_MiB);
    fill(shared.view, size, 2);
    CHECK(job.field("memory.events", "oom") == 0);
    CHECK(pages(shared.in_owner(&present_pages)) == size);
}

TEST_CASE("one fault lifts a fork's protection from a run, and spares the child's pages") {
    auto* const verdict = &shared_number();
    *verdict = 0;
    pairing shared{pages(1024)};
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([=](std::byte* memory, std::size_t size) {
        if (must(fork(), "fork") != 0)
            return;
        eventually([=] { return *verdict == 1; }, 5 * patience());
        *verdict = holds(memory, size, pairing::first) ? 2 : 3;
        _exit(0);
    });
    if (GENERATE(false, true))
        REQUIRE(shared.view_holds(pairing::first));
    CHECK(faults_during([&] { REQUIRE(shared.view_fills(2)); }) < 20 + shared.size / 2_MiB * 2);
    CHECK(shared.owner_holds(2));
    *verdict = 1;
    REQUIRE(eventually([=] { return *verdict != 1; }));
    CHECK(*verdict == 2);
}

TEST_CASE("a prefaulted range takes no fault, and nothing beyond it is created") {
    pairing shared{pages(1024), GENERATE(&untouched_source, &map_shared)};
    const int write = GENERATE(0, 1);
    std::byte* const start = shared.view + pages(3);
    REQUIRE(xpmem_prefault(start + 7, pages(700) - 8, write) == 0);
    CHECK(shared.in_owner(&present_pages) == 700);
    CHECK(faults_during([&] {
              REQUIRE(is_zero(start, pages(700)));
              if (write != 0)
                  fill(start, pages(700), 2);
          }) == 0);
}

TEST_CASE("a prefault changes no byte, and gives an error where an access would give a signal") {
    const auto linger = module_parameter("linger_ms", 0);
    pairing shared;
    const auto prefault = [&](int write) {
        return error_of(xpmem_prefault(shared.view, shared.size, write));
    };
    const auto signals = own_counter(XPMEM_IOC_COUNT_SIGNALS);
    REQUIRE(prefault(1) == 0);
    CHECK(shared.owner_holds(pairing::first));
    shared.owner_protects(PROT_READ);
    CHECK(prefault(1) == EFAULT);
    CHECK(prefault(0) == 0);
    shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory + pages(40), pages(1)); });
    CHECK(prefault(0) == EFAULT);
    shared.owner_removes();
    CHECK(error_of(xpmem_prefault(shared.view, 1, 0)) == EFAULT);
    CHECK(own_counter(XPMEM_IOC_COUNT_SIGNALS) == signals);
}

TEST_CASE("a prefault refuses what is not within one attachment, or within its permit") {
    const pairing shared{pages(64), XPMEM_RDONLY};
    CHECK(error_of(xpmem_prefault(shared.view, shared.size, 1)) == EACCES);
    CHECK(error_of(xpmem_prefault(shared.view, shared.size + 1, 0)) == EINVAL);
    CHECK(error_of(xpmem_prefault(shared.view - 1, 2, 0)) == EINVAL);
    CHECK(error_of(xpmem_prefault(shared.view, SIZE_MAX, 0)) == EINVAL);
    CHECK(error_of(xpmem_prefault(map_anonymous(pages(1)), 1, 0)) == EINVAL);
    CHECK(xpmem_prefault(nullptr, 0, 0) == 0);
}

TEST_CASE("a prefault survives the detach of its window by another thread") {
    const pairing shared{pages(1024)};
    // Alone in its top-level table, which each detach frees.
    std::byte* const place = map_aligned(shared.size, 1_TiB, PROT_NONE);
    std::atomic<int> rounds = 0;
    std::atomic<int> wrong_errors = 0;
    in_threads(2, [&](unsigned index) {
        while (rounds < 200) {
            if (index == 0) {
                xpmem_detach(xpmem_attach({shared.apid, 0}, shared.size, place));
                ++rounds;
            } else if (const int error = error_of(xpmem_prefault(place, shared.size, 0))) {
                wrong_errors += error != EINVAL && error != EFAULT ? 1 : 0;
            }
        }
    });
    CHECK(wrong_errors == 0);
}

TEST_CASE("a prefault that waits for its owner's memory can be killed", "[teardown]") {
    pairing shared;
    const missing_page missing{shared.owner, shared.source.memory};
    peer importer;
    importer.start([all = shared.source] { return xpmem_prefault(attach_all(all), all.size, 0); });
    REQUIRE(missing.is_awaited());
    CHECK(importer.kill() == -SIGKILL);
}

TEST_CASE("a window with one page in each chunk holds less than 1 KiB for each") {
    const std::size_t chunk = pages(512);
    const cgroup job;
    pairing shared{200 * chunk, untouched_source};
    peer importer;
    job.add(importer.pid());
    std::byte* const view = importer.run([all = shared.source] { return attach_all(all); });
    const auto before = job.field("memory.stat", "slab");
    CHECK(importer.run([=, size = shared.size] {
        int failures = 0;
        for (std::size_t at = 0; at < size; at += chunk)
            failures += write_byte(view + at, 1);
        return failures;
    }) == 0);
    // Debugging pads every object.
    const std::size_t each = on_debug_kernel() ? 2_KiB : 1_KiB;
    CHECK(eventually([&] { return job.field("memory.stat", "slab") < before + 200 * each; }));
}

TEST_CASE("a window loses each page with its owner, whether its chunk has one block in use or more") {
    pairing shared{pages(2048)};
    const std::size_t first = pages(GENERATE(0, 700, 2047));
    const std::size_t second = pages(GENERATE(1, 20, 740, 1500, 2000));
    const auto shows = [&](unsigned seed) {
        return holds(shared.view + first, 1, seed, first) && holds(shared.view + second, 1, seed, second);
    };
    CHECK(shows(pairing::first));
    shared.in_owner([=](std::byte* memory, std::size_t) {
        for (const std::size_t at : {first, second})
            fill(map_at(memory + at, pages(1)), pages(1), 2, at);
    });
    CHECK(shows(2));
    shared.owner_replaces(3);
    CHECK(shows(3));
}
