// SPDX-License-Identifier: LGPL-2.1-or-later
// Pages that their owner has unmapped wait a moment, in case it is about to exit.

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/mount.h>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

std::uint64_t lingering_bytes() {
    return pages(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES));
}

std::size_t linger_limit() {
    return std::max(8_MiB, pages(512));
}

/// So long that only the event under test can end a wait.
scoped_setting linger_for_ever() {
    return module_parameter("linger_ms", 3'600'000);
}

} // namespace

TEST_CASE("a fault on a lingering page waits to see what its owner does", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared;
    peer poller;
    std::byte* const view = poller.run([all = shared.source] { return attach_all(all); });
    REQUIRE(poller.run([=] { return read_byte(view); }) == pattern_byte(pairing::first));
    shared.owner_unmaps();
    REQUIRE(lingering_bytes() > 0);
    const auto polled = poller.start([=] { return read_byte(view); });
    REQUIRE_FALSE(polled.ready(50ms));

    SECTION("it exits") {
        shared.owner.exit();
        CHECK(polled.get() == pattern_byte(pairing::first));
    }
    SECTION("it maps something else") {
        shared.in_owner([](std::byte* memory, std::size_t size) { map_at(memory, size); });
        CHECK(polled.get() == 0);
    }
    SECTION("it removes the segment") {
        shared.owner_removes();
        CHECK(polled.get() == -SIGBUS);
    }
    SECTION("the poller is killed") {
        CHECK(poller.kill() == -SIGKILL);
    }
}

TEST_CASE("lingering pages expire, and their memory returns", "[teardown]") {
    const cgroup job;
    pairing shared{linger_limit() / 2, untouched_source};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(touch(shared.view, shared.size) == 0);
    CHECK(shared.in_owner([](std::byte* memory, std::size_t size) {
        unmap(memory, size);
        return lingering_bytes();
    }) == shared.size);

    CHECK(eventually([] { return lingering_bytes() == 0; }));
    CHECK(eventually([&] { return job.number("memory.current") < shared.size * 3 / 4; }));
    kill_owner(shared);
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("with linger_ms=0 nothing lingers", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 0);
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(eventually([] { return lingering_bytes() == 0; }));
}

TEST_CASE("no more than the limit lingers, and the newest pages win", "[teardown]") {
    const std::size_t part = linger_limit() / 2;
    const auto linger = linger_for_ever();
    // Aligned, or an end could be light enough for the mailboxes' queue.
    pairing shared{3 * part,
                   [](std::size_t size) { return with_first_pattern(map_aligned(size, pmd_size()), size); }};
    std::byte* newest = nullptr;
    for (std::size_t offset = 0; offset < shared.size; offset += part) {
        newest = attach(shared.apid, offset, part);
        REQUIRE(touch(newest, part) == 0);
        shared.in_owner([=](std::byte* memory, std::size_t) { unmap(memory + offset, part); });
    }
    CHECK(lingering_bytes() <= linger_limit());
    kill_owner(shared);
    CHECK(holds(newest, part, pairing::first, 2 * part));
}

TEST_CASE("buffers that are unmapped later do not push a mailbox out", "[teardown]") {
    const auto linger = linger_for_ever();
    const std::size_t part = linger_limit() / 2;
    pairing shared{pmd_size() + 3 * part, GENERATE(&private_source, &shmem_source)};
    const auto read_and_unmap = [&](std::size_t offset, std::size_t size) {
        std::byte* const view = attach(shared.apid, offset, size);
        REQUIRE(touch(view, size) == 0);
        shared.in_owner([=](std::byte* memory, std::size_t) { unmap(memory + offset, size); });
        return view;
    };
    const std::byte* const mailbox = read_and_unmap(0, pages(8));
    for (std::size_t offset = pmd_size(); offset < shared.size; offset += part)
        read_and_unmap(offset, part);
    CHECK(lingering_bytes() <= linger_limit() + pages(8 + 3 * 64));
    kill_owner(shared);
    CHECK(holds(mailbox, pages(8), pairing::first));
}

TEST_CASE("the newest buffer lingers for every peer, though an older one had filled the limit",
          "[teardown]") {
    const auto linger = linger_for_ever();
    const std::size_t half = linger_limit();
    pairing shared{2 * half,
                   [](std::size_t size) { return with_first_pattern(map_aligned(size, pmd_size()), size); }};
    peer other;
    std::byte* const theirs = other.run([all = shared.source] { return attach_all(all); });
    REQUIRE(other.run([=] { return touch(theirs, 2 * half); }) == 0);
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.in_owner([=](std::byte* memory, std::size_t) {
        unmap(memory, half);
        unmap(memory + half, half);
    });
    kill_owner(shared);
    CHECK(holds(shared.view + half, half, pairing::first, half));
    CHECK(other.run([=] { return holds(theirs + half, half, pairing::first, half); }));
}

TEST_CASE("what the owner maps over does not linger", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_replaces(2);
    CHECK(lingering_bytes() == 0);
    CHECK(shared.view_holds(2));
}

TEST_CASE("a range lingers once, however many read it", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared{1_MiB};
    std::array<peer, 4> readers;
    for (peer& reader : readers)
        REQUIRE(reader.run([all = shared.source] { return touch(attach_all(all), all.size); }) == 0);
    shared.owner_unmaps();
    CHECK(lingering_bytes() == shared.size);
}

TEST_CASE("lingering pages yield to a full cgroup", "[teardown]") {
    require_small_pages();
    const auto linger = linger_for_ever();
    const cgroup job;
    job.set("memory.max", 12_MiB);
    pairing shared{8_MiB, untouched_source};
    job.add(shared.owner.pid());
    const int kind = GENERATE(0, 1, 2);
    const std::size_t step = GENERATE(8_MiB, 128_KiB);
    CAPTURE(kind, step);
    shared.in_owner([=](std::byte* memory, std::size_t size) {
        const descriptor file = memory_file(size, kind == 2 ? MFD_ALLOW_SEALING : 0);
        if (kind != 0)
            must(mmap(memory, size, read_write, MAP_SHARED | MAP_FIXED, file.get(), 0), "mmap");
        fill(memory, size, 2);
    });
    REQUIRE(touch(shared.view, shared.size) == 0);
    CHECK(shared.in_owner([=, &job](std::byte* memory, std::size_t size) {
        std::byte* const next = map_anonymous(size);
        for (std::size_t offset = 0; offset < size; offset += step)
            unmap(memory + offset, step);
        // Their copies may have filled the cgroup already, and then they have gone.
        const bool lingered = lingering_bytes() > 0 || job.field("memory.events", "max") > 0;
        fill(next, size, 3);
        return lingered;
    }));
    CHECK(job.field("memory.events", "oom_kill") == 0);
}

TEST_CASE("a small shared mailbox does not yield to a full cgroup", "[teardown]") {
    const auto linger = linger_for_ever();
    const cgroup job;
    job.set("memory.max", 12_MiB);
    peer owner;
    job.add(owner.pid());
    const auto apid = get_permit(owner.run([] { return make_whole_space(); }));
    std::byte* const mailbox = owner.run([] { return shmem_source(pages(4)); });
    std::byte* const buffer = owner.run([] { return private_source(8_MiB); });
    std::byte* const view = attach(apid, address_of(mailbox), pages(4));
    REQUIRE(touch(view, pages(4)) == 0);
    REQUIRE(touch(attach(apid, address_of(buffer), 8_MiB), 8_MiB) == 0);
    owner.run([=] {
        std::byte* const next = map_anonymous(8_MiB);
        unmap(mailbox, pages(4));
        unmap(buffer, 8_MiB);
        fill(next, 8_MiB, 3);
    });
    owner.exit();
    CHECK(holds(view, pages(4), pairing::first));
}

TEST_CASE("a mailbox does not hold on to the large file that it was part of", "[teardown]") {
    require_small_pages();
    const cgroup job;
    pairing shared{16_MiB, untouched_source};
    job.add(shared.owner.pid());
    shared.in_owner([flags = GENERATE(0U, MFD_ALLOW_SEALING)](std::byte* memory, std::size_t size) {
        const descriptor file = memory_file(size, flags);
        fill(must(mmap(memory, size, read_write, MAP_SHARED | MAP_FIXED, file.get(), 0), "mmap"), size, 2);
    });
    REQUIRE(touch(shared.view, pages(1)) == 0);
    shared.owner_unmaps();
    CHECK(eventually([&] { return job.number("memory.current") < 4_MiB; }));
    CHECK(holds(shared.view, pages(1), 2));
}

TEST_CASE("two owners' mailboxes in one large file do not hold on to it, and become two", "[teardown]") {
    require_small_pages();
    const cgroup job;
    descriptor file = memory_file(16_MiB, MFD_ALLOW_SEALING);
    pairing one{16_MiB, file_source(file)};
    pairing other{16_MiB, file_source(file)};
    file = {};
    job.add(one.owner.pid());
    one.owner_fills(2);
    for (pairing* const shared : {&one, &other}) {
        REQUIRE(touch(shared->view, pages(1)) == 0);
        kill_owner(*shared);
    }
    CHECK(eventually([&] { return job.number("memory.current") < 4_MiB; }));
    CHECK(holds(one.view, pages(1), 2));
    CHECK(write_byte(one.view, 77) == 0);
    CHECK(holds(other.view, pages(1), 2));
}

TEST_CASE("huge pages that two dead owners shared are kept without the rest", "[teardown]") {
    unmap(map_huge_filled(pmd_size(), 0), pmd_size()); // skips where there are none
    const scoped_setting huge_shmem{"/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always"};
    const auto limit = module_parameter("keep_limit", 2 * pmd_size());
    const std::size_t size = 8 * pmd_size();
    const cgroup job;
    descriptor file = memory_file(size);
    pairing one{size, file_source(file)};
    pairing other{size, file_source(file)};
    file = {};
    job.add(one.owner.pid());
    one.owner_fills(2);
    for (pairing* const shared : {&one, &other}) {
        for (std::size_t at = 0; at < size; at += pmd_size())
            REQUIRE(touch(attach(shared->apid, at, pages(1)), pages(1)) == 0);
        kill_owner(*shared);
    }
    CHECK(eventually([&] { return job.number("memory.current") < pmd_size(); }));
    CHECK(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES) == 16);
    CHECK(never_wrong(one.view, size, 2));
}

TEST_CASE("past the limit on noted mappings a page does not linger, but is still kept", "[slow][bulk]") {
    constexpr std::size_t past_limit = 66000;
    const auto no_scans = sysctl("kernel/numa_balancing", 0); // a scan would merge the notes
    const auto linger = linger_for_ever();
    pairing shared{pages(32), shmem_source};
    const auto noting = shared.owner.start([] {
        const exported own = export_memory(map_anonymous(pages(past_limit)), pages(past_limit));
        const std::byte* const view = attach_all(own);
        // Each page is a mapping of its own just while it is faulted in.
        for (std::size_t at = 0; at < own.size; at += page_size()) {
            advise(own.memory + at, pages(1), MADV_DONTFORK);
            read_byte(view + at);
            advise(own.memory + at, pages(1), MADV_DOFORK);
        }
    });
    noting.get(20 * patience());
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory + pages(16), pages(16)); });
    CHECK(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) == 0);
    kill_owner(shared);
    CHECK(holds(shared.view, pages(16), pairing::first));
}

TEST_CASE("a lingering page leaves its file system free to refill and to unmount", "[teardown]") {
    const auto linger = linger_for_ever();
    const std::string directory = scratch_directory();
    must(mount("none", directory.c_str(), "tmpfs", 0, "size=1M"), "mount");
    const std::string path = directory + "/mailbox";
    const auto create = [name = path.c_str()] {
        descriptor file = open_file(name, O_RDWR | O_CREAT);
        fill_file(file.get(), 1_MiB, pairing::first);
        must(unlink(name), "unlink");
        return file;
    };
    pairing shared{1_MiB, [=](std::size_t size) { return map_file(create().get(), size); }};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    CHECK_NOTHROW(create());
    CHECK(error_of(umount(directory.c_str())) == 0);
    kill_owner(shared);
    CHECK(shared.view_holds(pairing::first));
}

TEST_CASE("a large buffer does not linger", "[teardown]") {
    pairing shared{linger_limit() * 5 / 4};
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.owner_unmaps();
    // An end that reaches just past a chunk's border passes for a mailbox.
    CHECK(lingering_bytes() <= pages(2 * 16));
}

TEST_CASE("hugetlb pages return to the pool at munmap", "[teardown]") {
    const auto linger = linger_for_ever();
    const hugetlb_pool pool{1};
    pairing shared{hugetlb_size, hugetlb_source};
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.owner_unmaps();
    CHECK(hugetlb_pool::free_pages() == 1);
}

TEST_CASE("a mailbox in a transparent huge page is served after munmap and exit", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared{pmd_size(), huge_source};
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.owner_unmaps();
    kill_owner(shared);
    CHECK(shared.view_holds(pairing::first));
}

TEST_CASE("a mailbox that munmap cuts out of a larger mapping is served to a poller", "[teardown]") {
    const auto linger = linger_for_ever();
    const bool huge = GENERATE(false, true);
    const std::size_t offset = GENERATE(pages(3), pmd_size() - pages(2));
    CAPTURE(huge, offset);
    pairing shared{pages(4), [=](std::size_t size) {
                       std::byte* const around = huge ? map_huge_filled(2 * pmd_size(), 2)
                                                      : map_aligned(2 * pmd_size(), pmd_size());
                       fill(around + offset, size, pairing::first);
                       return around + offset;
                   }};
    REQUIRE(shared.view_holds(pairing::first));
    peer poller;
    std::byte* const view = poller.run([all = shared.source] { return attach_all(all); });
    const auto polled = poller.start([=] {
        int seen = 0;
        while ((seen = read_byte(view)) >= 0 && own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES) == 0) {
        }
        return seen;
    });
    shared.owner_unmaps();
    CHECK_FALSE(polled.ready(50ms));
    shared.owner.exit();
    CHECK(polled.get() == pattern_byte(pairing::first));
    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.view_fills(3));
}

TEST_CASE("a hole where a mapping was cut is a SIGBUS once nothing lingers", "[teardown]") {
    const auto linger = module_parameter("linger_ms", GENERATE(0, 20));
    pairing shared{pages(4), [](std::size_t size) {
                       std::byte* const memory = map_aligned(pmd_size(), pmd_size()) + pages(3);
                       fill(memory, size, pairing::first);
                       return memory;
                   }};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("an old hole in a huge page is still a SIGBUS after the kernel splits the rest", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pmd_size(), huge_source};
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory, pages(4)); });
    REQUIRE(eventually([] { return lingering_bytes() == 0; }));
    REQUIRE(touch(shared.view + pages(4), pages(4)) == 0);
    shared.in_owner([](std::byte* memory, std::size_t) { advise(memory + pages(4), pages(4), MADV_COLD); });
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("pieces of one mapping that are unmapped in turn linger, and nothing else", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared{pmd_size(), [](std::size_t size) { return map_aligned(size, pmd_size()); }};
    shared.in_owner([](std::byte* memory, std::size_t) { fill(memory, pages(16), 2); });
    REQUIRE(touch(shared.view, pages(16)) == 0);
    shared.in_owner([](std::byte* memory, std::size_t) {
        unmap(memory + pages(4), pages(4));
        unmap(memory + pages(8), pages(4));
    });
    CHECK(lingering_bytes() == pages(8));
    kill_owner(shared);
    CHECK(holds(shared.view, pages(16), 2));
}

TEST_CASE("a lingering page is not served once its address has held something newer", "[teardown]") {
    const auto linger = linger_for_ever();
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    shared.owner_replaces(2);
    if (GENERATE(false, true))
        shared.owner_unmaps();
    kill_owner(shared);
    CHECK(never_wrong(shared.view, shared.size, 2));
}

TEST_CASE("a lingering page does not return after a wider mapping of any kind that was touched",
          "[teardown]") {
    const auto linger = linger_for_ever();
    const hugetlb_pool pool{1};
    const std::string kind = GENERATE("tmpfs", "disk", "hugetlb");
    const bool truncates = GENERATE(false, true);
    CAPTURE(kind, truncates);
    const descriptor file = kind == "disk"
                                ? open_file(scratch_directory() + "/newer", O_RDWR | O_CREAT)
                                : memory_file(0, kind == "hugetlb" ? MFD_HUGETLB | MFD_HUGE_2MB : 0);
    must(ftruncate(file.get(), hugetlb_size), "ftruncate");
    pairing shared{hugetlb_size, [](std::size_t size) {
                       std::byte* const memory = map_aligned(size, size);
                       unmap(memory, size);
                       fill(map_at(memory, pages(1)), pages(1), pairing::first);
                       return memory;
                   }};
    REQUIRE(holds(shared.view, pages(1), pairing::first));
    shared.in_owner([fd = file.get()](std::byte* memory, std::size_t size) {
        unmap(memory, pages(1));
        must(mmap(memory, size, read_write, MAP_SHARED | MAP_FIXED_NOREPLACE, fd, 0), "mmap");
        fill(memory, pages(1), 2);
    });
    REQUIRE(holds(shared.view, pages(1), 2));
    // Either way, the owner's tables show no trace of the newer page at its munmap.
    if (truncates)
        must(ftruncate(file.get(), 0), "ftruncate");
    else
        shared.owner_protects(PROT_NONE);
    shared.owner_unmaps();
    kill_owner(shared);
    CHECK(never_wrong(shared.view, pages(1), 2));
}

TEST_CASE("a private page expires though its owner keeps unmapping others until it exits", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 200);
    pairing shared{pages(4)};
    REQUIRE(shared.view_holds(pairing::first));
    shared.start_in_owner([](std::byte* memory, std::size_t size) {
        const exported own = export_memory(map_filled(pages(1), 2), pages(1));
        const std::byte* const view = attach_all(own);
        const auto renew = [&] {
            read_byte(view);
            unmap(own.memory, own.size);
            fill(map_at(own.memory, own.size), own.size, 2);
        };
        // The emulator is slow at a first pass, and the worker would get its turn.
        renew();
        renew();
        unmap(memory, size);
        for (const auto end = std::chrono::steady_clock::now() + 300ms;
             std::chrono::steady_clock::now() < end;)
            renew();
        _exit(0);
    });
    REQUIRE(shared.owner.wait() == 0);
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("a page that mremap took out of the segment is not served", "[teardown]") {
    const auto linger = linger_for_ever();
    const bool unmapped_there = GENERATE(false, true);
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([=](std::byte* memory, std::size_t size) {
        void* const outside =
            must(mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_anonymous(size)), "mremap");
        fill(outside, size, 2);
        if (unmapped_there)
            unmap(outside, size);
    });
    kill_owner(shared);
    CAPTURE(unmapped_there);
    CHECK(never_wrong(shared.view, shared.size, pairing::first));
}
