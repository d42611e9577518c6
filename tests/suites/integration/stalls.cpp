// SPDX-License-Identifier: LGPL-2.1-or-later
// Nothing waits for a grace period or for a stalled fault, and every wait is killable.

#include <fcntl.h>

#include <algorithm>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

/// An owner and an importer that has mapped the first page.
struct two_peers {
    two_peers() : two_peers{&private_source} {}

    template <std::invocable<std::size_t> Map>
    explicit two_peers(Map map)
        : source{owner.run([map] { return export_memory(map(pages(64)), pages(64)); })} {
        REQUIRE(importer.run([at = view] { return read_byte(at); }) == pattern_byte(1));
    }

    peer owner;
    peer importer;
    exported source;
    xpmem_apid_t apid = importer.run([id = source.segid] { return get_permit(id); });
    std::byte* view = importer.run([id = apid, size = source.size] { return attach(id, 0, size); });
};

constexpr int not_read_yet = 1000;

/// What a read by a second thread of the importer gave.
std::atomic<int> late_read = not_read_yet;

int await_late_read(peer& importer) {
    return importer.run([] {
        eventually([] { return late_read != not_read_yet; });
        return late_read.load();
    });
}

/// A thread of the importer waits for a page that the owner's userfaultfd withholds.
struct stalled_peers : two_peers {
    stalled_peers() {
        importer.run([at = view + pages(40)] { std::thread{[at] { late_read = read_byte(at); }}.detach(); });
        REQUIRE(page.is_awaited());
    }

    /// What the stalled read gave, once the page has come.
    int finish() {
        page.supply(2);
        return await_late_read(importer);
    }

    missing_page page{owner, source.memory + pages(40)};
};

enum class teardown_step { remove, release, detach, end_owner, end_importer };
using teardown_order = std::array<teardown_step, 5>;

void end_peer(peer& process, unsigned way) {
    if (way % 3 == 0)
        CHECK(process.kill() == -SIGKILL);
    else if (way % 3 == 1)
        CHECK(process.exit() == 0);
    else
        CHECK_NOTHROW(process.exec());
}

/// `ways` chooses between detach and munmap, and between SIGKILL, exit and exec.
void tear_down(two_peers& both, const teardown_order& order, unsigned ways) {
    CAPTURE(order, ways);
    bool has_owner = true;
    bool has_importer = true;
    for (const teardown_step step : order) {
        if (step == teardown_step::remove && has_owner)
            CHECK(both.owner.run([id = both.source.segid] { return xpmem_remove(id); }) == 0);
        if (step == teardown_step::release && has_importer)
            CHECK(both.importer.run([id = both.apid] { return xpmem_release(id); }) == 0);
        if (step == teardown_step::detach && has_importer)
            CHECK(both.importer.run([=, at = both.view, size = both.source.size] {
                return ways % 2 == 0 ? xpmem_detach(at) : munmap(at, size);
            }) == 0);
        if (step == teardown_step::end_owner && std::exchange(has_owner, false))
            end_peer(both.owner, ways / 2);
        if (step == teardown_step::end_importer && std::exchange(has_importer, false))
            end_peer(both.importer, ways / 6);
    }
}

/// Takes every `stride`-th of the 120 orders.
template <class Peers>
void tear_down_in_orders(unsigned stride) {
    teardown_order order{teardown_step::remove, teardown_step::release, teardown_step::detach,
                         teardown_step::end_owner, teardown_step::end_importer};
    unsigned index = 0;
    do {
        if (index++ % stride != 0)
            continue;
        Peers both;
        tear_down(both, order, index);
    } while (std::next_permutation(order.begin(), order.end()));
}

std::atomic<unsigned> finished_discards;

/// Has a thread of the owner discard each of those pages.
void discard_in_threads(peer& owner, std::byte* first, std::size_t step, unsigned count) {
    owner.run([=] {
        // All threads exist before any is held, because making one needs the mmap lock.
        static std::atomic<bool> go;
        for (unsigned index = 0; index < count; ++index)
            std::thread{[at = first + index * step] {
                go.wait(false);
                madvise(at, pages(1), MADV_DONTNEED);
                ++finished_discards;
            }}.detach();
        go = true;
        go.notify_all();
    });
}

} // namespace

TEST_CASE("teardown completes while another driver sleeps in a notifier", "[teardown]") {
    const srcu_blocker blocker;
    tear_down_in_orders<two_peers>(13);
    CHECK(blocker.is_asleep());
}

TEST_CASE("teardown completes while a fault is stalled", "[teardown]") {
    tear_down_in_orders<stalled_peers>(13);
}

TEST_CASE("teardown completes in every order, with both a sleeping notifier and a stalled fault",
          "[teardown][slow]") {
    const srcu_blocker blocker;
    tear_down_in_orders<stalled_peers>(1);
    CHECK(blocker.is_asleep());
}

TEST_CASE("the sleeping mock does block the exit of a process with a classic notifier", "[teardown]") {
    const other_driver driver;
    peer victim;
    driver.watch(victim, nullptr, 0);
    {
        const srcu_blocker blocker;
        victim.process().signal(SIGKILL);
        CHECK_FALSE(victim.process().ends_within(200ms));
    }
    CHECK(victim.wait() == -SIGKILL);
}

TEST_CASE("a mailbox outlives its owner while another driver sleeps in a notifier", "[teardown]") {
    const srcu_blocker blocker;
    two_peers both;
    CHECK(both.owner.kill() == -SIGKILL);
    CHECK(both.importer.run([at = both.view] { return holds(at, pages(1), 1); }));
    CHECK(both.importer.kill() == -SIGKILL);
    CHECK(blocker.is_asleep());
}

TEST_CASE("a stalled fault holds up nothing else, and ends as things then stand", "[teardown]") {
    stalled_peers both;
    const auto read_other_page = [at = both.view + pages(60)] { return read_byte(at); };
    SECTION("the page comes") {
        CHECK(both.importer.run(read_other_page) == pattern_byte(1, pages(60)));
        both.owner.run([] { unmap(map_filled(pages(1), 0), pages(1)); });
        both.importer.run([all = both.source] { detach(attach_all(all)); });
        CHECK_FALSE(entries().empty());
        CHECK(both.finish() == pattern_byte(2));
    }
    SECTION("the segment was removed") {
        REQUIRE(both.owner.run([id = both.source.segid] { return xpmem_remove(id); }) == 0);
        CHECK(both.finish() == -SIGBUS);
    }
    SECTION("the attachment was detached") {
        both.importer.run([at = both.view] { detach(at); });
        CHECK(both.finish() == -SIGSEGV);
    }
    SECTION("other memory has replaced the attachment") {
        both.importer.run([at = both.view] { fill(map_at(at, pages(64)), pages(64), 3); });
        CHECK(both.finish() == pattern_byte(3, pages(40)));
    }
    SECTION("the importer has made the attachment inaccessible") {
        both.importer.run([at = both.view] { protect(at, pages(64), PROT_NONE); });
        CHECK(both.finish() == -SIGSEGV);
    }
    SECTION("the importer has tried to move the attachment") {
        CHECK(both.importer.run([at = both.view] {
            return mremap(at, pages(64), pages(64), MREMAP_MAYMOVE | MREMAP_FIXED, map_anonymous(pages(64)));
        }) == MAP_FAILED);
        CHECK(both.finish() == pattern_byte(2));
    }
}

TEST_CASE("a system call, a debugger or a copy that is stalled on the owner's page can be killed",
          "[teardown]") {
    two_peers both;
    const missing_page page{both.owner, both.source.memory + pages(40)};
    std::byte* const stalled = both.view + pages(40);
    peer debugger;
    peer* waiter = &both.importer;
    SECTION("system call") {
        waiter->start([=] { return write(memory_file(0).get(), stalled, 1); });
    }
    SECTION("debugger") {
        waiter = &debugger;
        waiter->start([=, pid = both.importer.pid()] {
            char byte = 0;
            return pread(open_file(proc_path(pid, "mem"), O_RDONLY).get(), &byte, 1,
                         static_cast<off_t>(address_of(stalled)));
        });
    }
    SECTION("copy") {
        waiter->start([apid = both.apid] {
            xpmem_ioc_copy request{
                sizeof request, 0, apid, pages(40), address_of(map_anonymous(pages(1))), 1, 0};
            return device_ioctl(XPMEM_IOC_COPY, &request);
        });
    }
    // A debugger holds the importer's lock, so it gives up with an error instead of waiting.
    const peer::pending<void> call{*waiter};
    CHECK(eventually([&] { return call.ready() || page.is_awaited(0ms); }));
    CHECK(both.owner.kill() == -SIGKILL);
    CHECK(waiter->kill() == -SIGKILL);
}

TEST_CASE("a fault waits, killably, for an invalidation of its own page", "[teardown]") {
    const other_driver driver;
    two_peers both{driver.watched_source()};
    const auto discarded =
        both.owner.start([at = both.source.memory] { advise(at, pages(1), MADV_DONTNEED); });
    REQUIRE(driver.comes_to_hold(1));
    const auto read = both.importer.start([at = both.view] { return read_byte(at); });
    CHECK_FALSE(read.ready(100ms));

    if (GENERATE(true, false)) {
        driver.let_go();
        CHECK(read.get() == 0);
    } else {
        CHECK(both.importer.kill() == -SIGKILL);
        driver.let_go();
    }
    discarded.get();
}

TEST_CASE("a fault waits, killably, for an owner that holds its mmap lock", "[teardown]") {
    const other_driver driver;
    two_peers both;
    std::byte* const other = both.owner.run([absent = both.source.memory + pages(40)] {
        must(madvise(absent, pages(1), MADV_DONTNEED), "madvise");
        return map_filled(pages(1), 0);
    });
    driver.watch(both.owner, other, pages(1));
    both.owner.start([=] { protect(other, pages(1), PROT_NONE); });
    REQUIRE(driver.comes_to_hold(1));
    // A small attachment, so that attach tries to map it too.
    const auto read =
        both.importer.start([apid = both.apid] { return read_byte(attach(apid, pages(40), pages(1))); });
    CHECK_FALSE(read.ready(100ms));
    CHECK(both.importer.kill() == -SIGKILL);
    driver.let_go();
}

TEST_CASE("the refusal of a fault on one attachment does not pass to the next at its address") {
    auto* const stage = &shared_number();
    const other_driver driver;
    two_peers both;
    const missing_page page{both.owner, both.source.memory + pages(40)};
    std::byte* const other = both.owner.run([] { return map_filled(pages(1), 0); });
    driver.watch(both.owner, other, pages(1));
    both.importer.run([stage, at = both.view + pages(40)] {
        std::thread{[=] {
            *stage = read_byte(at);
            while (*stage != 0)
                sleep_for(1ms);
            late_read = read_byte(at);
        }}.detach();
    });
    REQUIRE(page.is_awaited());
    // The first read is refused for the detach, and its retry finds no mapping.
    both.importer.run([at = both.view] { detach(at); });
    page.supply(2);
    REQUIRE(eventually([=] { return *stage == -SIGSEGV; }));

    // The second has lost its claim and finds the owner's lock taken, so it would go by an earlier verdict.
    both.owner.run([] { unmap(map_filled(pages(1), 0), pages(1)); });
    both.owner.start([=] { protect(other, pages(1), PROT_NONE); });
    REQUIRE(driver.comes_to_hold(1));
    both.importer.run([apid = both.apid, at = both.view] {
        must(xpmem_attach({apid, 0}, pages(64), at), "xpmem_attach");
    });
    *stage = 0;
    sleep_for(100ms);
    driver.let_go();
    CHECK(await_late_read(both.importer) == pattern_byte(2));
}

TEST_CASE("a stalled access goes on in the attachment that has replaced its own") {
    // Only a system call's first retry counts as the same access on every kernel.
    const bool by_system_call = GENERATE(false, true);
    two_peers both;
    const missing_page old_page{both.owner, both.source.memory + pages(40)};
    const missing_page new_page{both.owner, both.source.memory + pages(41)};
    both.importer.run([by_system_call, at = both.view + pages(40)] {
        std::thread{[=] {
            const bool failed = by_system_call && write(memory_file(0).get(), at, 1) != 1;
            late_read = failed ? -errno : read_byte(at);
        }}.detach();
    });
    REQUIRE(old_page.is_awaited());
    both.importer.run([apid = both.apid, at = both.view] {
        must(mmap(at, pages(64), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), "mmap");
        must(xpmem_attach({apid, static_cast<off_t>(pages(1))}, pages(63), at), "xpmem_attach");
    });
    old_page.supply(2);
    REQUIRE(new_page.is_awaited());
    new_page.supply(3);
    CHECK(await_late_read(both.importer) == pattern_byte(3));
}

TEST_CASE("the refusal of a fault that a signal interrupted does not pass to a later access") {
    const other_driver driver;
    const descriptor file = memory_file(pages(1));
    pairing shared{pages(64), file_source(file)};
    std::byte* const other = shared.owner.run([] { return map_filled(pages(1), 0); });
    driver.watch(shared.owner, other, pages(1));
    static const int fd = file.get();
    static const std::byte* past_the_end = nullptr;
    peer importer;
    importer.run([source = shared.source] {
        past_the_end = attach_all(source) + pages(40);
        struct sigaction action {};
        action.sa_handler = [](int) {
            if (ftruncate(fd, static_cast<off_t>(pages(64))) == 0)
                late_read = read_byte(past_the_end);
        };
        sigaction(SIGUSR1, &action, nullptr);
    });
    // The owner's lock holds the fault up until the signal is pending.
    shared.owner.start([=] { protect(other, pages(1), PROT_NONE); });
    REQUIRE(driver.comes_to_hold(1));
    const auto interrupted_read = importer.start([] { return read_byte(past_the_end); });
    REQUIRE(eventually([&] { return counter(XPMEM_IOC_COUNT_SLOW_FAULTS, importer.pid()) == 1; }));
    importer.process().signal(SIGUSR1);
    driver.let_go();
    CHECK(interrupted_read.get() == 0);
    CHECK(await_late_read(importer) == 0);
}

// A fault that began afresh after each loss would never get to hold the owner's invalidations off.
TEST_CASE("a fault that loses its page before its retry is still the same fault") {
    const other_driver driver;
    two_peers both;
    const missing_page page{both.owner, both.source.memory + pages(40)};
    // Unlike a program's own fault, this one marks its very first retry as one on every kernel.
    static std::atomic<int> result = 1;
    both.importer.run([at = both.view + pages(40)] {
        std::thread{[at] { result = xpmem_prefault(at, pages(1), 0); }}.detach();
    });
    REQUIRE(page.is_awaited());
    const pid_t importer = both.importer.pid();
    const auto slow_faults = counter(XPMEM_IOC_COUNT_SLOW_FAULTS, importer);
    const auto mapped = counter(XPMEM_IOC_LEVEL_MAPPED_PAGES, importer);
    std::byte* const other = both.importer.run([] { return map_filled(pages(1), 0); });
    driver.watch(both.importer, other, pages(1));
    const auto locking = both.importer.start([=] { protect(other, pages(1), PROT_NONE); });
    REQUIRE(driver.comes_to_hold(1)); // with the mmap lock that the retry needs

    page.supply(3);
    REQUIRE(eventually([=] { return counter(XPMEM_IOC_LEVEL_MAPPED_PAGES, importer) > mapped; }));
    both.owner.run([at = both.source.memory + pages(40)] { advise(at, pages(1), MADV_DONTNEED); });
    driver.let_go();
    locking.get();
    REQUIRE(page.is_awaited());
    page.supply(2);
    CHECK(both.importer.run([] { return eventually([] { return result == 0; }); }));
    CHECK(counter(XPMEM_IOC_COUNT_SLOW_FAULTS, importer) == slow_faults);
}

TEST_CASE("a fault passes between invalidations that are held open on both sides of its page") {
    const other_driver driver;
    two_peers both{driver.watched_source()};
    discard_in_threads(both.owner, both.source.memory + pages(1), pages(20), 4);
    REQUIRE(driver.comes_to_hold(4));
    CHECK(both.importer.run([at = both.view] { return read_byte(at + pages(40)); }) ==
          pattern_byte(1, pages(40)));
    driver.let_go();
    REQUIRE(both.owner.run([] { return eventually([] { return finished_discards == 4; }); }));
    CHECK(both.importer.run([at = both.view] { return read_byte(at + pages(41)); }) == 0);
}

TEST_CASE("no page of a hundred invalidations that are open at once is mapped stale") {
    constexpr unsigned count = 100;
    const other_driver driver;
    pairing shared{pages(2 * count), driver.watched_source()};
    peer importer;
    std::byte* const view = importer.run([all = shared.source] { return attach_all(all); });
    discard_in_threads(shared.owner, shared.source.memory, pages(2), count);
    REQUIRE(driver.comes_to_hold(count));

    const auto swept =
        importer.start([=] { in_threads(8, [=](unsigned index) { read_byte(view + pages(25 * index)); }); });
    sleep_for(100ms);
    driver.let_go();
    swept.get();
    REQUIRE(shared.owner.run([] { return eventually([] { return finished_discards == count; }); }));
    CHECK(importer.run([=] {
        unsigned right = 0;
        for (std::size_t at = 0; at < pages(2 * count); at += pages(2))
            right += is_zero(view + at, pages(1)) &&
                             holds(view + at + pages(1), pages(1), pairing::first, at + pages(1))
                         ? 1
                         : 0;
        return right;
    }) == count);
}

// The fault claims its page, and queues for the attachment's lock. So does an invalidation of that page,
// which gets the lock when the fault lets go of it to allocate, and finds no entry.
TEST_CASE("a fault gives up a page whose invalidation has overtaken it") {
    const other_driver in_owner;
    const other_driver in_importer;
    const std::size_t far = 2 * pmd_size();
    peer owner;
    peer importer;
    std::byte* const memory = owner.run([=] {
        std::byte* const all = map_anonymous(far + pages(1));
        fill(all, pages(1), 1);
        fill(all + far, pages(1), 1);
        return all;
    });
    in_owner.watch(owner, memory + far, pages(1));
    const exported source = owner.run([=] { return export_memory(memory, far + pages(1)); });
    std::byte* const view = importer.run([=] { return attach_all(source); });
    REQUIRE(importer.run([=] { return read_byte(view); }) == pattern_byte(1));
    in_importer.watch(importer, view, pages(1));

    static std::atomic<bool> overtake;
    const pid_t overtaker = owner.run([=] {
        static std::atomic<pid_t> thread;
        std::thread{[=] {
            pin_to_cpu(0);
            const sched_param first{1};
            must(sched_setscheduler(0, SCHED_FIFO, &first), "sched_setscheduler");
            thread = gettid();
            thread.notify_all();
            overtake.wait(false);
            advise(memory + far, pages(1), MADV_DONTNEED);
        }}.detach();
        thread.wait(0);
        return thread.load();
    });
    discard_in_threads(owner, memory, 0, 1);
    REQUIRE(in_importer.comes_to_hold(1)); // under the attachment's lock
    const auto read = importer.start([=] {
        pin_to_cpu(0);
        return read_byte(view + far);
    });
    REQUIRE(eventually([&] { return process_state(importer.pid()) == 'D'; }));
    owner.run([] {
        overtake = true;
        overtake.notify_all();
    });
    REQUIRE(eventually([=] { return process_state(overtaker) == 'D'; }));

    in_importer.let_go();
    REQUIRE(in_owner.comes_to_hold(1));
    static_cast<void>(read.ready(100ms));
    in_owner.let_go();
    read.get();
    REQUIRE(eventually([=] { return !exists(proc_path(overtaker, "stat")); }));
    CHECK(importer.run([=] { return read_byte(view + far); }) == 0);
}
