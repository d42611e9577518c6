// SPDX-License-Identifier: LGPL-2.1-or-later
// Whom the preload reaches, and whom it leaves to the system call.
#include "fixtures.hpp"

namespace xpmem::test {
namespace {

bool every_size_works(pid_t pid, std::byte* remote) {
    std::byte* const local = map_anonymous(1_MiB);
    bool right = read_from(pid, local, remote, 0) == 0;
    for (std::size_t size = 1; size < 1_MiB; size = 3 * size + 1) {
        fill(local, size, size);
        right = right && write_to(pid, local, remote + 1, size) == static_cast<long>(size) &&
                reads_pattern(pid, remote + 1, size, size);
    }
    return right;
}

} // namespace

TEST_CASE("every size works where seccomp refuses the system call") {
    load_preload();
    started_peer owner;
    std::byte* const remote = owner.run([] { return map_anonymous(1_MiB); });
    refuse_cma();
    CHECK(every_size_works(owner.pid(), remote));
    CHECK(every_size_works(getpid(), map_anonymous(1_MiB)));
    CHECK(read_from(owner.pid(), remote, nullptr, 1) == -EFAULT);
    CHECK(copy_by(by_preload_syscall, true, owner.pid(), map_filled(pages(1), 5), remote, 100) == 100);
    CHECK(reads_pattern(owner.pid(), remote, 100, 5));
}

TEST_CASE("every size works where Yama refuses the system call") {
    const auto only_administrators = sysctl("kernel/yama/ptrace_scope", 2);
    started_peer owner;
    peer reader;
    owner.run([] { load_preload_as(alice); });
    reader.run([] { load_preload_as(alice); });
    std::byte* const remote = owner.run([] { return map_anonymous(1_MiB); });
    const pid_t pid = owner.pid();
    CHECK(reader.run([=] { return copy_by(by_kernel, false, pid, map_anonymous(1), remote, 1); }) == -EPERM);
    CHECK(reader.run([=] { return every_size_works(pid, remote); }));
}

TEST_CASE("a peer without the preload is left to the system call") {
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer owner;
    const carried_bytes carried;
    load_preload();
    CHECK(reads_pattern(owner.pid(), memory, pages(2), 1));
    CHECK(carried.total() == 0);

    // A refusal is a reason to look again.
    refuse_cma();
    CHECK(read_from(owner.pid(), memory, memory, 1) == -EPERM);
    owner.run([] { load_preload(); });
    CHECK(reads_pattern(owner.pid(), memory, pages(2), 1));
}

TEST_CASE("a known peer stays in reach after its main thread, and a thread's id is left to the system call") {
    std::byte* const memory = map_filled(pages(1), 1);
    const carried_bytes carried;
    load_preload();
    started_peer known;
    started_peer unknown;
    REQUIRE(reads_pattern(known.pid(), memory, pages(1), 1));
    known.end_main_thread();
    unknown.end_main_thread();
    CHECK(reads_pattern(known.run([] { return gettid(); }), memory, pages(1), 1));
    CHECK(carried.total() == pages(1));
    CHECK(reads_pattern(known.pid(), memory, pages(1), 1));
    CHECK(read_from(unknown.pid(), memory, memory, 1) == -ESRCH);
}

TEST_CASE("a caller that drops root keeps the peers that it had, and gains none") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    started_peer known;
    started_peer unknown;
    peer caller;
    const auto reads = [&](pid_t pid) {
        return caller.run([=] { return read_from(pid, memory, memory, 1); });
    };
    REQUIRE(reads(known.pid()) == 1);
    caller.run([] { become(alice); });
    CHECK(reads(known.pid()) == 1);
    CHECK(reads(unknown.pid()) == -EPERM);
}

TEST_CASE("the preload opens a process to its own user alone") {
    std::byte* const memory = map_filled(pages(1), 1);
    started_peer owner;
    peer stranger;
    owner.run([] { load_preload_as(alice); });
    stranger.run([] { load_preload_as(bob); });
    const auto offered = entries(XPMEM_IOC_KIND_SEGMENT, owner.pid());
    REQUIRE(offered.size() == 1);
    CHECK(offered[0].mode == 0600);

    const std::uint64_t denials = counter(XPMEM_IOC_COUNT_DENIALS);
    CHECK(stranger.run([=, pid = owner.pid()] { return read_from(pid, memory, memory, 1); }) == -EPERM);
    CHECK(counter(XPMEM_IOC_COUNT_DENIALS) == denials);
    CHECK(stranger.run([id = offered[0].id] {
        return error_of(xpmem_get(id, XPMEM_RDONLY, XPMEM_PERMIT_MODE, nullptr));
    }) == EACCES);
}

TEST_CASE("a process that starts undumpable is not offered") {
    load_preload();
    must(prctl(PR_SET_DUMPABLE, 0), "PR_SET_DUMPABLE");
    started_peer child;
    CHECK(entries(child.pid()).empty());
}

TEST_CASE("a buffer on either side may itself be an attachment") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    const segment own{{memory, pages(1)}};
    const attachment alias = permit{own.id()}.attach(0, pages(1));
    started_peer owner;
    owner.run([=] { fill(memory, pages(1), 2); });
    CHECK(read_from(owner.pid(), alias.data(), memory, pages(1)) == static_cast<long>(pages(1)));
    CHECK(holds(memory, pages(1), 2));
    CHECK(owner.run([=, pid = getpid(), theirs = alias.data()] {
        fill(memory, pages(1), 3);
        return read_from(pid, memory, theirs, pages(1)) > 0 && holds(memory, pages(1), 2);
    }));
}

TEST_CASE("the tally of release 2.9's xpmemctl, a region, still gets the carried calls") {
    const region tally = region::create(sizeof(preload::tally_lines));
    setenv(preload::tally_variable, std::to_string(tally.id().value()).c_str(), 1);
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    CHECK(reads_pattern(getpid(), memory, pages(1), 1));
    CHECK(read_from(0, memory, memory, 1) == -ESRCH);
    std::uint64_t bytes = 0;
    for (const auto& line : *reinterpret_cast<const preload::tally_lines*>(tally.data()))
        bytes += line.bytes;
    CHECK(bytes == pages(1));
}

TEST_CASE("a tally whose id has another creator, as on another node, is left alone") {
    const carried_bytes carried;
    setenv(preload::tally_variable, (std::getenv(preload::tally_variable) + std::string{"0"}).c_str(), 1);
    load_preload();
    refuse_cma();
    CHECK(reads_pattern(getpid(), map_filled(pages(1), 1), pages(1), 1));
    CHECK(carried.total() == 0);
}

} // namespace xpmem::test
