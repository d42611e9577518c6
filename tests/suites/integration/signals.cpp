// SPDX-License-Identifier: LGPL-2.1-or-later
// A profiler's timer fails no call.

#include <sys/time.h>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// Registering a notifier takes a lock for each mapping, and gives up at any signal.
void map_many_mappings() {
    const std::size_t count = on_debug_kernel() ? 200 : 1000;
    std::byte* const room = map_anonymous(pages(2 * count));
    for (std::size_t index = 0; index < count; ++index)
        protect(room + pages(2 * index), pages(1), PROT_READ);
}

/// Runs the calls under a fast timer. Returns the errno of the first that failed.
template <class Calls>
int error_under_timer(int flags, const Calls& calls) {
    static std::atomic<int> ticks;
    struct sigaction action {};
    action.sa_handler = [](int) { ++ticks; };
    action.sa_flags = flags;
    sigaction(SIGALRM, &action, nullptr);
    const timeval period{0, on_debug_kernel() ? 20'000 : 2000};
    const itimerval every{period, period};
    setitimer(ITIMER_REAL, &every, nullptr);
    int error = 0;
    do {
        error = calls();
    } while (error == 0 && ticks < 3);
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    return error;
}

} // namespace

TEST_CASE("a process's first call succeeds under a timer, with or without SA_RESTART") {
    const int flags = GENERATE(SA_RESTART, 0);
    const auto segid = make_whole_space();
    map_many_mappings();
    for (int round = 0; round < 3; ++round) {
        CHECK(peer{}.run([=] {
            return error_under_timer(flags, [] {
                return error_of(xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, as_mode(0600)));
            });
        }) == 0);
        CHECK(peer{}.run([=] { return error_under_timer(flags, [=] { return get_error(segid); }); }) == 0);
    }
}

TEST_CASE("a first call ends though it takes longer than the timer's period") {
    CHECK(peer{}.run([] {
        for (int round = 0; round < 3; ++round)
            map_many_mappings();
        static std::atomic<int> ticks;
        struct sigaction action {};
        // A call that restarts at each tick would never end, so the timer gives up first.
        action.sa_handler = [](int) {
            const itimerval never{};
            if (++ticks == 1000)
                setitimer(ITIMER_REAL, &never, nullptr);
        };
        sigaction(SIGALRM, &action, nullptr);
        const timeval period{0, on_debug_kernel() ? 5000 : 1000};
        const itimerval every{period, period};
        setitimer(ITIMER_REAL, &every, nullptr);
        make_whole_space();
        return ticks.exchange(999);
    }) < 1000);
}

TEST_CASE("a first call leaves the signal mask as it was") {
    CHECK(peer{}.run([] {
        sigset_t mask;
        sigemptyset(&mask);
        sigaddset(&mask, SIGUSR1);
        pthread_sigmask(SIG_SETMASK, &mask, nullptr);
        make_whole_space();
        pthread_sigmask(SIG_SETMASK, nullptr, &mask);
        return sigismember(&mask, SIGUSR1) == 1 && sigismember(&mask, SIGUSR2) == 0;
    }));
}

TEST_CASE("attach, faults, copies, regions and detach succeed under a timer") {
    const pairing shared{4_MiB, untouched_source};
    CHECK(peer{}.run([source = shared.source] {
        std::byte* const buffer = map_anonymous(source.size);
        return error_under_timer(0, [=] {
            const auto apid = get_permit(source.segid);
            xpmem_region region{};
            if (touch(attach(apid, 0, source.size), source.size) != 0)
                return EFAULT;
            if (xpmem_copy_to_segment({apid, 0}, buffer, source.size, nullptr) != 0 ||
                xpmem_region_create(source.size, 0600, 0, &region) != 0 || xpmem_region_leave(&region) != 0)
                return errno;
            return error_of(xpmem_release(apid));
        });
    }) == 0);
}

TEST_CASE("a read past the end of the owner's file gets its SIGBUS under a timer") {
    const descriptor empty = memory_file(0);
    const pairing shared{pages(64), file_source(empty)};
    CHECK(peer{}.run([source = shared.source] {
        const std::byte* const view = attach_all(source);
        return error_under_timer(0, [=] { return read_byte(view) == -SIGBUS ? 0 : EIO; });
    }) == 0);
}
