// SPDX-License-Identifier: LGPL-2.1-or-later
// A shared mailbox outlasts its munmap while its owner lives on, and hides no new mapping.

#include <fcntl.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

constexpr std::size_t max_placeholders = 64;

/// A mailbox that its owner has unmapped, and that was served since.
struct served : pairing {
    served() : pairing{pages(32), shmem_source} {
        const auto linger = module_parameter("linger_ms", 20);
        REQUIRE(view_holds(first));
        owner_unmaps();
        REQUIRE(view_holds(first));
    }
};

} // namespace

TEST_CASE("a shared mailbox is served after its munmap, to those who had touched it", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(32), shmem_source};
    peer poller;
    peer stranger;
    const auto attach_there = [all = shared.source] { return attach_all(all); };
    std::byte* const polled = poller.run(attach_there);
    std::byte* const unused = stranger.run(attach_there);
    REQUIRE(poller.run([=] { return touch(polled, pages(32)); }) == 0);
    REQUIRE(shared.view_holds(pairing::first));
    const auto seen = latest_event();
    shared.owner_unmaps();

    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.view_fills(2));
    CHECK(poller.run([=] { return holds(polled, pages(32), 2); }));
    // One for each chunk that it lies in.
    REQUIRE((events(seen).size() == 1 || events(seen).size() == 2));
    CHECK(events(seen).front().reason == XPMEM_IOC_REASON_PLACEHOLDER);
    CHECK(events(seen).front().flags == XPMEM_IOC_EVENT_NOTICE);
    CHECK(events(seen).front().owner.pid == shared.owner.pid());
    CHECK(stranger.run([=] { return read_byte(unused); }) == -SIGBUS);

    kill_owner(shared);
    CHECK(shared.view_holds(2));
}

TEST_CASE("no placeholder is made for a page that nobody asks for, or for private memory", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const bool is_shared = GENERATE(false, true);
    pairing shared{pages(32), is_shared ? shmem_source : private_source};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    if (is_shared)
        sleep_for(100ms);
    else
        CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK_FALSE(shared.in_owner([](std::byte* memory, std::size_t) { return is_mapped(memory); }));
}

TEST_CASE("whatever the owner maps over a placeholder shows at once", "[teardown]") {
    served shared;
    SECTION("mmap") {
        shared.owner_replaces(2);
    }
    SECTION("munmap, and mmap into the hole") {
        shared.owner_unmaps();
        CHECK(read_byte(shared.view) == -SIGBUS);
        shared.owner_replaces(2);
    }
    SECTION("mremap") {
        shared.in_owner([](std::byte* memory, std::size_t size) {
            must(mremap(map_filled(size, 2), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, memory), "mremap");
        });
    }
    SECTION("shmat") {
        shared.in_owner([](std::byte* memory, std::size_t size) {
            const int id = must(shmget(IPC_PRIVATE, size, 0600), "shmget");
            fill(must(shmat(id, memory, SHM_REMAP), "shmat"), size, 2);
            shmctl(id, IPC_RMID, nullptr);
        });
    }
    CHECK(shared.view_holds(2));
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("a mapping over part of a placeholder leaves the rest served", "[teardown]") {
    served shared;
    shared.in_owner(
        [](std::byte* memory, std::size_t) { fill(map_at(memory + pages(8), pages(8)), pages(8), 2); });
    CHECK(holds(shared.view, pages(8), pairing::first));
    CHECK(holds(shared.view + pages(8), pages(8), 2));
    CHECK(holds(shared.view + pages(16), pages(16), pairing::first, pages(16)));
}

TEST_CASE("a mapping in part of the hole shows, and the rest is served around it", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(8), shmem_source};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    shared.in_owner(
        [](std::byte* memory, std::size_t) { fill(map_at(memory + pages(2), pages(4)), pages(4), 2); });
    CHECK(holds(shared.view, pages(2), pairing::first));
    CHECK(holds(shared.view + pages(2), pages(4), 2));
    CHECK(holds(shared.view + pages(6), pages(2), pairing::first, pages(6)));
}

TEST_CASE("a poller gets no signal while a mapping replaces the placeholder", "[teardown]") {
    for (int round = 0; round < 10; ++round) {
        served shared;
        shared.start_in_owner([](std::byte* memory, std::size_t size) { map_at(memory, size); });
        int seen = 0;
        while ((seen = read_byte(shared.view)) == pattern_byte(pairing::first)) {
        }
        CHECK(seen == 0);
    }
}

TEST_CASE("the owner cannot use, move or fork a placeholder", "[teardown]") {
    served shared;
    CHECK(shared.in_owner([](std::byte* memory, std::size_t) { return read_byte(memory); }) == -SIGSEGV);
    CHECK(shared.in_owner([](std::byte* memory, std::size_t size) {
        return error_of(mprotect(memory, size, read_write));
    }) == EACCES);
    CHECK(shared.in_owner([](std::byte* memory, std::size_t size) {
        return mmap(memory, size, read_write, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != memory;
    }));
    CHECK_FALSE(shared.in_owner(
        [](std::byte* memory, std::size_t) { return peer{}.run([=] { return is_mapped(memory); }); }));
    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.in_owner([](std::byte* memory, std::size_t size) {
        return failed(mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_anonymous(size)));
    }));
    CHECK(never_wrong(shared.view, shared.size, pairing::first));
}

TEST_CASE("xpmem_remove revokes a page that is served under a placeholder", "[teardown]") {
    served shared;
    shared.owner_removes();
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("a served page goes when its last window does", "[teardown]") {
    const served shared;
    CHECK(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) == 32);
    detach(shared.view);
    CHECK(eventually([] { return counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) == 0; }));
}

TEST_CASE("an owner gets no more than its share of placeholders", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 1);
    pairing shared{pages(2 * max_placeholders + 2), shmem_source};
    REQUIRE(shared.view_holds(pairing::first));
    for (std::size_t index = 0; index <= max_placeholders; ++index) {
        const std::size_t offset = pages(2 * index);
        shared.in_owner([=](std::byte* memory, std::size_t) { unmap(memory + offset, pages(1)); });
        REQUIRE(read_byte(shared.view + offset) ==
                (index < max_placeholders ? pattern_byte(pairing::first, offset) : -SIGBUS));
    }
}

TEST_CASE("a placeholder outlasts its pages", "[teardown]") {
    served shared;
    detach(shared.view);
    CHECK(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) == 0);
    CHECK(shared.in_owner([](std::byte* memory, std::size_t) { return is_mapped(memory); }));
    CHECK(read_byte(attach(shared.apid, 0, shared.size)) == -SIGBUS);
}

TEST_CASE("a mailbox is polled while its owner dumps core, and harms neither", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const std::string fifo = scratch_directory() + "/core";
    must(mkfifo(fifo.c_str(), 0600), "mkfifo");
    const scoped_setting pattern{"/proc/sys/kernel/core_pattern", "|/usr/bin/dd status=none of=/proc/" +
                                                                      std::to_string(getpid()) + "/root" +
                                                                      fifo};
    const descriptor core = open_file(fifo, O_RDWR | O_NONBLOCK);
    pairing shared{pages(32), shmem_source};
    peer poller;
    std::byte* const view = poller.run([all = shared.source] { return attach_all(all); });
    REQUIRE(poller.run([=] { return touch(view, pages(32)); }) == 0);
    shared.owner.run([] { map_filled(1_MiB, 5); }); // more than the pipes hold, so the dump waits for us
    shared.owner_unmaps();
    shared.owner.start([] {
        signal(SIGABRT, SIG_DFL);
        abort();
    });
    std::array<char, 64_KiB> bytes{};
    REQUIRE(eventually([&] { return read(core.get(), bytes.data(), 4) == 4; }));

    const auto polled = poller.start([=] { return holds(view, pages(32), pairing::first); });
    sleep_for(200ms);
    REQUIRE(eventually([&] {
        while (read(core.get(), bytes.data(), bytes.size()) > 0) {
        }
        return shared.owner.process().ends_within(1ms);
    }));
    CHECK(shared.owner.wait() == -SIGABRT);
    CHECK(polled.get());
}

TEST_CASE("a private page between shared ones is not served under their placeholder", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(32), shmem_source};
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.in_owner(
        [](std::byte* memory, std::size_t) { fill(map_at(memory + pages(5), pages(1)), pages(1), 2); });
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.owner_unmaps();
    CHECK(holds(shared.view, pages(5), pairing::first));
    CHECK(read_byte(shared.view + pages(5)) == -SIGBUS);
}
