// SPDX-License-Identifier: LGPL-2.1-or-later
// Faults, invalidations and teardown at the same time.

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

/// Invalidates shmem for ever, which leaves its bytes as they are, and counts the rounds.
void start_storm(pairing& shared, std::atomic<long>* rounds) {
    shared.in_owner([rounds](std::byte* memory, std::size_t size) {
        keep_doing([=] {
            madvise(memory, size, MADV_DONTNEED);
            ++*rounds;
        });
    });
    REQUIRE(eventually([=] { return *rounds > 0; }));
}

void sweep_for_ever(const exported& source) {
    keep_doing([apid = get_permit(source.segid), size = source.size] {
        void* const view = try_attach(apid, 0, size);
        if (failed(view))
            return sleep_for(1ms);
        touch(view, size);
        xpmem_detach(view);
    });
}

bool has_faulted(const peer& importer, std::uint64_t times) {
    return eventually([&] { return counter(XPMEM_IOC_COUNT_FAULTS, importer.pid()) >= times; });
}

/// Returns how many invalidations the other driver saw end without having seen them start.
int register_notifiers(std::size_t mappings, int times) {
    std::byte* const room = map_anonymous(pages(2 * mappings));
    for (std::size_t index = 0; index < mappings; ++index) {
        protect(room + pages(2 * index), pages(1), PROT_NONE);
        room[pages(2 * index + 1)] = {};
    }
    int unpaired = 0;
    for (int round = 0; round < times; ++round) {
        const descriptor device = other_driver::open();
        other_driver::subscribe(device.get(), nullptr, 0);
        sleep_for(2ms);
        unpaired += ioctl(device.get(), MOCK_NOTIFIER_UNPAIRED);
    }
    return unpaired;
}

void check_registrations_in_importer(std::size_t mappings, int times) {
    const other_driver driver;
    auto* const rounds = &shared_number();
    pairing shared{pages(32), shmem_source};
    peer importer;
    importer.run([all = shared.source] { keep_doing([view = attach_all(all)] { read_byte(view); }); });
    start_storm(shared, rounds);
    const auto expiries = counter(XPMEM_IOC_COUNT_GUARD_EXPIRIES);

    const int unpaired =
        importer.start([=] { return register_notifiers(mappings, times); }).get(5 * patience());
    CHECK(counter(XPMEM_IOC_COUNT_INVALIDATIONS, shared.owner.pid()) > 0);
    CHECK(static_cast<std::uint64_t>(unpaired) <= counter(XPMEM_IOC_COUNT_GUARD_EXPIRIES) - expiries);
}

} // namespace

TEST_CASE("a fault gets through in a few tries while its page is invalidated in a tight loop") {
    constexpr std::uint64_t reads = 200;
    auto* const rounds = &shared_number();
    pairing shared{pages(32), shmem_source};
    start_storm(shared, rounds);
    const auto faults = counted_during(XPMEM_IOC_COUNT_FAULTS, [&] {
        for (std::uint64_t done = 0; done < reads; ++done) {
            REQUIRE(eventually([=, seen = rounds->load()] { return *rounds > seen + 1; }));
            REQUIRE(read_byte(shared.view) == pattern_byte(pairing::first));
        }
    });
    CHECK(faults >= reads);
    CHECK(faults <= 20 * reads);
}

TEST_CASE("faults get through while many threads invalidate slowly on both sides of their page") {
    const unsigned threads = GENERATE(8U, 48U);
    const other_driver driver;
    pairing shared{pages(2 * threads + 1), driver.watched_source(20'000)};
    shared.in_owner([threads](std::byte* memory, std::size_t) {
        static std::atomic<bool> go;
        for (unsigned index = 0; index < threads; ++index)
            keep_doing([at = memory + pages(2 * index)] {
                go.wait(false);
                madvise(at, pages(1), MADV_DONTNEED);
            });
        go = true;
        go.notify_all();
    });
    REQUIRE(driver.comes_to_hold(static_cast<int>(threads / 2)));
    CHECK(peer{}.run([all = shared.source, middle = pages(threads + 1)] {
        bool right = true;
        for (int round = 0; round < 10; ++round)
            right = right && holds(attach_all(all) + middle, pages(1), pairing::first, middle);
        return right;
    }));
}

TEST_CASE("a thread that polls a page does not starve another's first write to it") {
    constexpr std::size_t writes = 16;
    const pairing shared{pages(32 * writes), untouched_source};
    std::atomic<std::byte*> wanted = shared.view;
    std::atomic<std::byte*> polled = nullptr;
    const std::jthread poller{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            std::byte* const at = wanted;
            [[maybe_unused]] const std::byte value = *static_cast<volatile std::byte*>(at);
            polled = at;
        }
    }};
    const auto faults = counted_during(XPMEM_IOC_COUNT_FAULTS, [&] {
        for (std::size_t index = 0; index < writes; ++index) {
            wanted = shared.view + pages(32 * index);
            REQUIRE(eventually([&] { return polled == wanted; }));
            CHECK(write_byte(wanted, 1) == 0);
        }
    });
    CHECK(faults <= 20 * writes);
}

TEST_CASE("another driver cannot register a notifier in the middle of a zap") {
    const other_driver driver;
    const descriptor latecomer = other_driver::open();
    pairing shared{pages(32), shmem_source};
    peer importer;
    std::byte* const view = importer.run([all = shared.source] { return attach_all(all); });
    REQUIRE(importer.run([=] { return holds(view, pages(1), pairing::first); }));
    driver.watch(importer, view, shared.size);
    const auto zapping =
        shared.owner.start([all = shared.source] { advise(all.memory, all.size, MADV_DONTNEED); });
    REQUIRE(driver.comes_to_hold(1));

    const auto registering =
        importer.start([device = latecomer.get()] { other_driver::subscribe(device, nullptr, 0); });
    CHECK_FALSE(registering.ready(200ms));
    driver.let_go();
    zapping.get();
    registering.get();
    CHECK(ioctl(latecomer.get(), MOCK_NOTIFIER_UNPAIRED) == 0);
}

TEST_CASE("another driver registers notifiers in an importer whose pages are being zapped") {
    check_registrations_in_importer(100, 15);
}

TEST_CASE("another driver registers notifiers slowly in an importer whose pages are being zapped", "[slow]") {
    // Registration holds a lock for each mapping, and lockdep counts only some two thousand.
    check_registrations_in_importer(on_debug_kernel() ? 500 : 15'000, 10);
}

TEST_CASE("importers unmap, exit and are killed while their pages are being zapped", "[teardown]") {
    auto* const rounds = &shared_number();
    pairing shared{pages(32), shmem_source};
    start_storm(shared, rounds);
    for (int round = 0; round < 10; ++round) {
        peer importer;
        CHECK(importer.run([all = shared.source] {
            bool right = true;
            for (int cycle = 0; cycle < 10; ++cycle) {
                // Alone in its page table, which munmap therefore frees.
                std::byte* const view =
                    attach(get_permit(all.segid), 0, all.size, map_aligned(all.size, pmd_size()));
                right = right && holds(view, pages(2), pairing::first) && munmap(view, all.size) == 0;
            }
            sweep_for_ever(all);
            return right;
        }));
        CHECK((round % 2 == 0 ? importer.kill() == -SIGKILL : importer.exit() == 0));
    }
}

TEST_CASE("the owner removes or dies while importers fault, detach and exit", "[teardown]") {
    for (int round = 0; round < 8; ++round) {
        pairing shared;
        peer staying;
        peer leaving;
        for (peer* importer : {&staying, &leaving}) {
            importer->run([all = shared.source] { sweep_for_ever(all); });
            REQUIRE(has_faulted(*importer, 2));
        }
        leaving.process().signal(SIGKILL);
        if (round % 2 == 0) {
            shared.owner_removes();
            CHECK(counter(XPMEM_IOC_LEVEL_MAPPED_PAGES, staying.pid()) == 0);
        }
        CHECK(shared.owner.kill() == -SIGKILL);
        CHECK(leaving.wait() == -SIGKILL);
        CHECK(staying.exit() == 0);
    }
}

TEST_CASE("six processes that attach each other, copy, remap and fork are all reaped", "[teardown]") {
    std::array<peer, 6> ranks;
    std::array<exported, ranks.size()> sources{};
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
        sources.at(rank) = ranks.at(rank).run([] { return export_filled(pages(32), 1); });
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        ranks.at(rank).run([sources, own = sources.at(rank)] {
            std::vector<std::byte*> views;
            for (const exported& source : sources)
                views.push_back(attach_all(source));
            keep_doing([=] {
                for (std::byte* const view : views)
                    fault_from([=] { fill(view, pages(2), 2); });
                map_at(own.memory, own.size);
                child_process{[] { return 0; }}.wait();
            });
        });
    }
    for (const peer& rank : ranks)
        REQUIRE(has_faulted(rank, 50));
    for (peer& rank : ranks)
        rank.process().signal(SIGKILL);
    for (peer& rank : ranks)
        CHECK(rank.wait() == -SIGKILL);
}

TEST_CASE("the zaps of an attachment that lies in its own source do not recurse", "[teardown]") {
    const std::size_t part = pages(32);
    peer process;
    CHECK(process.run([=] {
        std::byte* const room = map_aligned(6 * part, pmd_size());
        fill(room, part, 1);
        const auto apid = get_permit(make_segment(room, 2 * part));
        unmap(room + part, 4 * part);
        // Only the kernel may choose such an address, and it fills the other gaps first.
        std::byte* view = nullptr;
        for (int attempt = 0; attempt < 1000 && view != room + part; ++attempt)
            view = attach(apid, 0, 2 * part);
        const bool was_filled = view == room + part && holds(view, part, 1);
        advise(room, part, MADV_DONTNEED);
        return was_filled && is_zero(view, part);
    }));
    CHECK(process.kill() == -SIGKILL);
}

TEST_CASE("processes whose windows cover each other's attachments, or their own, do not recurse",
          "[teardown]") {
    // Each has data in the first third of this range, and an attachment of the other in the rest.
    const std::size_t third = pages(32);
    std::byte* const room = map_anonymous(3 * third);
    std::array<peer, 2> sides;
    std::array<xpmem_segid_t, 2> segids{};
    for (std::size_t side = 0; side < 2; ++side)
        segids.at(side) = sides.at(side).run([=] { return make_segment(room, 3 * third); });

    std::array<peer::pending<bool>, 2> working{peer::pending<bool>{sides[0]}, peer::pending<bool>{sides[1]}};
    for (std::size_t side = 0; side < 2; ++side) {
        sides.at(side).start([=, own = segids.at(side), other = segids.at(1 - side)] {
            std::byte* const mirror = attach(get_permit(own), 0, 3 * third);
            const auto apid = get_permit(other);
            bool right = true;
            for (unsigned round = 0; round < 100; ++round) {
                std::byte* const view = attach(apid, 0, 2 * third, room + third);
                right = right && touch(view, third) == 0 && read_byte(mirror + third) == -SIGBUS;
                fill(map_at(room, third), pages(1), round);
                right = right && holds(mirror, pages(1), round);
                map_at(view, 2 * third);
            }
            return right;
        });
    }
    for (const auto& side : working)
        CHECK(side.get());
    for (peer& side : sides)
        side.process().signal(SIGKILL);
}
