// SPDX-License-Identifier: LGPL-2.1-or-later
// The preload against the system call itself.
#include "fixtures.hpp"

#include <linux/sched.h>

#include <climits>
#include <random>
#include <thread>

namespace xpmem::test {
namespace {

constexpr std::size_t arena_pages = 12;

// An arena lies across the border of two page tables.
std::byte* place_arena() {
    return map_aligned(2 * pmd_size(), pmd_size(), PROT_NONE) + pmd_size() - pages(arena_pages / 2);
}

// Mostly plain pages, so that long copies succeed too.
void lay_out(std::byte* arena, unsigned seed) {
    std::mt19937 random{seed};
    map_at(arena, pages(arena_pages));
    for (std::byte* page = arena; page < arena + pages(arena_pages); page += pages(1)) {
        const auto kind = random() % 40;
        if (kind == 0)
            must(mmap(page, pages(1), read_write, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0), "mmap");
        if (kind != 1 && kind != 2)
            fill(page, pages(1), random());
        if (kind == 3 || kind == 4)
            protect(page, pages(1), kind == 3 ? PROT_READ : PROT_NONE);
        if (kind == 5)
            unmap(page, pages(1));
    }
}

struct arena {
    pid_t pid;
    std::byte* start;

    // A page that cannot be read is empty.
    [[nodiscard]] std::vector<std::string> contents() const {
        std::vector<std::string> all(arena_pages, std::string(pages(1), '\0'));
        for (std::size_t index = 0; index < arena_pages; ++index)
            if (copy_by(by_kernel, false, pid, all[index].data(), start + pages(index), pages(1)) < 0)
                all[index].clear();
        return all;
    }

    // Returns what it held.
    std::vector<std::string> restore(std::vector<std::string> wanted) const { // NOLINT(*-use-nodiscard)
        auto found = contents();
        for (std::size_t index = 0; index < arena_pages; ++index)
            if (found[index] != wanted[index])
                must(copy_by(by_kernel, true, pid, wanted[index].data(), start + pages(index), pages(1)),
                     "put");
        return found;
    }

    [[nodiscard]] std::vector<iovec> any_vector(std::mt19937& random) const {
        std::vector<iovec> elements(random() % 8 == 0 ? random() % 30 : 1 + random() % 3);
        for (iovec& element : elements) {
            const std::size_t offset =
                random() % 4 == 0 ? pages(random() % arena_pages) : random() % pages(arena_pages);
            const std::array<std::size_t, 5> limits{1, 100, 2000, pages(2), pages(arena_pages)};
            element = {start + offset,
                       std::min(random() % limits.at(random() % limits.size()), pages(arena_pages) - offset)};
        }
        return elements;
    }
};

// Without the descriptors, so that its parent's exec shows.
int hold_address_space(void*) {
    for (int fd = 0; fd < 64; ++fd)
        close(fd);
    return pause();
}

// Returns the common answer.
long compare(long (*method)(const call&), const call& asked, const arena& ours, const arena& theirs) {
    const arena& target = asked.to_peer ? theirs : ours;
    const auto before = target.contents();
    const long answer = method(asked);
    const auto after = target.restore(before);
    REQUIRE(answer == by_kernel(asked));
    const bool same_bytes = target.contents() == after;
    REQUIRE(same_bytes);
    return answer;
}

} // namespace

TEST_CASE("random vectors over holes and protected pages get the system call's count, bytes and errno",
          "[differential][ptrace]") {
    const carried_bytes carried;
    load_preload();
    started_peer owner;
    const arena ours{getpid(), place_arena()};
    const arena theirs{owner.pid(), owner.run([] { return place_arena(); })};
    const std::uint64_t last_event = latest_event();
    std::uint64_t bytes = 0;
    int faults = 0;
    for (unsigned seed = 1; seed <= 40; ++seed) {
        std::mt19937 random{seed};
        lay_out(ours.start, 2 * seed);
        owner.run([=] { lay_out(theirs.start, 2 * seed + 1); });
        for (int step = 0; step < 30; ++step) {
            CAPTURE(seed, step);
            const auto local = ours.any_vector(random);
            const auto remote = theirs.any_vector(random);
            const long answer = compare(
                step % 2 == 0 ? by_preload : by_preload_syscall,
                {random() % 2 == 0, owner.pid(), local.data(), local.size(), remote.data(), remote.size()},
                ours, theirs);
            bytes += std::max(answer, 0L);
            faults += answer == -EFAULT ? 1 : 0;
        }
    }
    CHECK(faults > 20);
    CHECK(carried.total() == bytes);
    CHECK(counter(XPMEM_IOC_COUNT_COPIED_BYTES, getpid()) == bytes);
    CHECK(events(last_event).empty());
}

TEST_CASE("bad flags, counts, lengths, pointers and pids get the system call's answer",
          "[differential][ptrace]") {
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer owner;
    std::byte* const closed = map_anonymous(pages(2));
    protect(closed + pages(1), pages(1), PROT_NONE);
    auto* const last_readable = new (closed + pages(1) - sizeof(iovec)) iovec{memory, 8};
    const auto at = [](std::uintptr_t address) { return reinterpret_cast<std::byte*>(address); };

    const std::vector<iovec> many(IOV_MAX + 1, {memory, 3});
    const std::vector<iovec> elements{{memory, 100},       {memory, SIZE_MAX}, {memory, 0},
                                      {nullptr, 8},        {at(-pages(1)), 8}, {memory, 8},
                                      {at(1ULL << 47), 8}, {at(-8), 0},        {at(1ULL << 62), 8}};
    std::vector<std::pair<const iovec*, unsigned long>> vectors{{nullptr, 0},
                                                                {nullptr, 1},
                                                                {last_readable, 1},
                                                                {last_readable, 2},
                                                                {many.data(), IOV_MAX},
                                                                {many.data(), IOV_MAX + 1},
                                                                {many.data(), ULONG_MAX},
                                                                {reinterpret_cast<iovec*>(at(-16)), 1}};
    for (std::size_t index = 0; index < elements.size(); ++index)
        for (std::size_t count = 1; count <= 2 && index + count <= elements.size(); ++count)
            vectors.emplace_back(&elements[index], count);

    for (const pid_t pid : {owner.pid(), getpid(), 0, -1, INT_MAX}) {
        for (const auto& [local, local_count] : vectors) {
            for (const auto& [remote, remote_count] : vectors) {
                const call asked{local_count % 2 == 0, pid, local, local_count, remote, remote_count};
                if (const long answer = by_preload(asked);
                    answer != by_kernel(asked) || answer != by_preload_syscall(asked))
                    FAIL_CHECK(answer << " for " << pid << ", " << local << ", " << local_count << ", "
                                      << remote << ", " << remote_count);
            }
        }
    }
    CHECK(by_preload({false, owner.pid(), many.data(), 1, many.data(), 1, 1}) == -EINVAL);
    errno = EDOM;
    CHECK(by_preload({false, owner.pid(), many.data(), 1, last_readable, 1}) == 3);
    CHECK(errno == EDOM);
}

TEST_CASE("a call moves no more than the kernel's limit", "[differential][ptrace]") {
    load_preload();
    std::byte* const memory = map_filled(4_MiB, 1);
    started_peer owner;
    const std::vector<iovec> many(600, {memory, 4_MiB});
    CHECK(by_preload({false, owner.pid(), many.data(), many.size(), many.data(), many.size()}) ==
          static_cast<long>(2_GiB - pages(1)));
}

TEST_CASE("a read that overwrites its own vectors gets the system call's count and bytes") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    started_peer owner;
    const iovec remote{memory, pages(1)};
    std::vector<iovec> local(40);
    for (std::size_t index = 0; index < local.size(); ++index)
        local[index] = {&local[local.size() - 1 - index], sizeof(iovec)};
    CHECK(by_preload({false, owner.pid(), local.data(), local.size(), &remote, 1}) ==
          static_cast<long>(local.size() * sizeof(iovec)));
    CHECK(holds(local.data(), sizeof(iovec), 1, (local.size() - 1) * sizeof(iovec)));

    // UCX 1.20 tests so whether it may use the calls.
    refuse_cma();
    iovec itself{&itself, sizeof itself.iov_base};
    CHECK(by_preload({false, getpid(), &itself, 1, &itself, 1}) == sizeof itself.iov_base);
}

TEST_CASE("a page that its owner has unmapped is EFAULT at once, though it lingers") {
    const auto linger = module_parameter("linger_ms", 1'000'000);
    load_preload();
    started_peer owner;
    const bool shared = GENERATE(false, true);
    std::byte* const remote =
        owner.run([=] { return shared ? map_shared(pages(4)) : map_anonymous(pages(4)); });
    owner.run([=] { fill(remote, pages(4), 1); });
    REQUIRE(reads_pattern(owner.pid(), remote, pages(4), 1));
    owner.run([=] { unmap(remote + pages(2), pages(2)); });
    std::byte* const local = map_filled(pages(4), 2);
    CHECK(read_from(owner.pid(), local, remote, pages(4)) == static_cast<long>(pages(2)));
    CHECK(read_from(owner.pid(), local, remote + pages(3), 1) == -EFAULT);
    CHECK(holds(local + pages(2), pages(2), 2, pages(2)));
}

TEST_CASE("a peer that died or execed gets the system call's answer, not its kept pages") {
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer owner;
    REQUIRE(reads_pattern(owner.pid(), memory, pages(2), 1));
    long expected = -ESRCH;
    SECTION("reaped") {
        owner.kill();
    }
    SECTION("a zombie") {
        owner.process().signal(SIGKILL);
        REQUIRE(eventually([&] { return process_state(owner.pid()) == 'Z'; }));
    }
    SECTION("exec") {
        owner.exec();
        expected = -EFAULT;
    }
    CHECK(copy_by(by_kernel, false, owner.pid(), memory, memory, 8) == expected);
    CHECK(read_from(owner.pid(), memory, memory, 8) == expected);
    CHECK(write_to(owner.pid(), memory, memory, 8) == expected);
}

TEST_CASE("after an exec a pid names its new address space, though a child still has the old one") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    const bool offers_again = GENERATE(true, false);
    started_peer owner;
    const pid_t sharer = owner.run([=] {
        if (offers_again)
            setenv("LD_PRELOAD", std::string{PRELOAD_FILE}.c_str(), 1);
        return must(
            clone(hold_address_space, map_anonymous(pages(8)) + pages(8), CLONE_VM | SIGCHLD, nullptr),
            "clone");
    });
    owner.exec();
    REQUIRE(eventually(
        [&] { return entries(XPMEM_IOC_KIND_SEGMENT, owner.pid()).size() == (offers_again ? 2U : 1U); }));
    CHECK(read_from(owner.pid(), memory, memory, 8) ==
          copy_by(by_kernel, false, owner.pid(), memory, memory, 8));
    CHECK(read_from(owner.pid(), memory, memory, 8) == -EFAULT);
    kill(sharer, SIGKILL);
}

TEST_CASE("a pid that was reused names the new process") {
    if (error_of(syscall(SYS_clone3, nullptr, 0)) == ENOSYS)
        skip("this kernel has no clone3, to choose a pid");
    load_preload();
    refuse_cma();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer first;
    const pid_t pid = first.pid();
    REQUIRE(reads_pattern(pid, memory, pages(2), 1));
    first.kill();
    // Either the old route is still on record, or that there is none.
    if (GENERATE(false, true))
        CHECK(read_from(pid, memory, memory, 8) == -EPERM);
    fill(memory, pages(2), 2);
    clone_args same_pid{};
    same_pid.exit_signal = SIGCHLD;
    same_pid.set_tid = address_of(&pid);
    same_pid.set_tid_size = 1;
    if (must(syscall(SYS_clone3, &same_pid, sizeof same_pid), "clone3") == 0) {
        // What the fork handler would have done.
        const segment offered{whole_address_space};
        pause();
    }
    REQUIRE(eventually([&] { return !entries(XPMEM_IOC_KIND_SEGMENT, pid).empty(); }));
    CHECK(reads_pattern(pid, memory, pages(2), 2));
}

TEST_CASE("memory that goes away under a copy, on either side, raises no signal") {
    load_preload();
    constexpr std::size_t size = 256_KiB;
    std::byte* const memory = map_filled(size, 1);
    const auto disturb = [=] {
        sleep_for(1ms);
        map_at(memory, size, PROT_NONE);
        fill(map_at(memory, size), size, 1);
    };
    const std::uint64_t signals = counter(XPMEM_IOC_COUNT_SIGNALS);
    for (int round = 0; round < 8; ++round) {
        started_peer owner;
        owner.start([=] {
            for (int count = 0; count < 10; ++count)
                disturb();
            raise(SIGKILL);
        });
        const std::jthread neighbour{[&](const std::stop_token& stop) {
            while (round % 2 == 1 && !stop.stop_requested())
                disturb();
        }};
        long answer = 0;
        for (bool to_peer = false; answer >= 0 || answer == -EFAULT; to_peer = !to_peer)
            answer = copy_by(by_preload, to_peer, owner.pid(), memory, memory, size);
        CHECK(answer == -ESRCH);
    }
    CHECK(counter(XPMEM_IOC_COUNT_SIGNALS) == signals);
}

} // namespace xpmem::test
