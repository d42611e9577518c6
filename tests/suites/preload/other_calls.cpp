// SPDX-License-Identifier: LGPL-2.1-or-later
// The preload's syscall(), for the numbers that are no copy.
#include "fixtures.hpp"

#include <linux/kcmp.h>
#include <sys/wait.h>

namespace xpmem::test {
namespace {

long compare_by_preload(pid_t first, pid_t second, int type = KCMP_VM) {
    const long result = preload_syscall(SYS_kcmp, first, second, type, 0, 0);
    return result < 0 ? -errno : result;
}

} // namespace

TEST_CASE("syscall() passes on six arguments, and gives libc's results and errno") {
    load_preload();
    const descriptor file = memory_file(pages(2));
    fill_file(file.get(), pages(2), 1);
    errno = EDOM;
    const long address =
        preload_syscall(SYS_mmap, nullptr, pages(1), PROT_READ, MAP_SHARED, file.get(), pages(1));
    CHECK(errno == EDOM);
    CHECK(holds(reinterpret_cast<void*>(address), pages(1), 1, pages(1)));
    CHECK(error_of(preload_syscall(SYS_close, -1)) == EBADF);
    CHECK(error_of(preload_syscall(100'000)) == ENOSYS);

    // A negative result that is no error: the offsets of this file are unsigned.
    const descriptor own_memory = open_file("/proc/self/mem", O_RDONLY);
    CHECK(preload_syscall(SYS_lseek, own_memory.get(), -4096L, SEEK_SET) == -4096);
}

TEST_CASE("syscall() works in a signal handler and after vfork") {
    load_preload();
    static volatile long in_handler = 0;
    signal(SIGUSR1, [](int) { in_handler = preload_syscall(SYS_getpid); });
    CHECK(preload_syscall(SYS_kill, getpid(), SIGUSR1) == 0);
    CHECK(in_handler == getpid());

    std::byte* const memory = map_filled(pages(1), 1);
    std::byte* const local = map_anonymous(pages(1));
    started_peer owner;
    refuse_cma();
    // The child's descriptor is not in our table, though its number is in our memory.
    const pid_t child = vfork(); // NOLINT(*-vfork)
    if (child == 0)
        preload_syscall(SYS_exit, copy_by(by_preload_syscall, false, owner.pid(), local, memory, 42));
    int status = 0;
    must(waitpid(child, &status, 0), "waitpid");
    CHECK(WEXITSTATUS(status) == 42);
    CHECK(holds(local, 42, 1));
    CHECK(reads_pattern(owner.pid(), memory, pages(1), 1));
}

#ifdef __x86_64__
TEST_CASE("the child of a clone through syscall() returns to the address on its new stack") {
    load_preload();
    auto* const top = reinterpret_cast<void (**)()>(map_anonymous(pages(16)) + pages(8));
    *top = [] { _exit(42); };
    for (const auto call : {syscall, preload_syscall}) {
        int status = 0;
        must(waitpid(static_cast<pid_t>(must(call(SYS_clone, SIGCHLD, top, 0, 0, 0), "clone")), &status, 0),
             "waitpid");
        CHECK(status == 42 << 8);
    }
}
#endif

TEST_CASE("kcmp of address spaces is answered where Docker's filter refuses it, between peers alone") {
    started_peer outsider;
    load_preload();
    started_peer owner;
    const long own_answer = syscall(SYS_kcmp, getpid(), owner.pid(), KCMP_VM, 0, 0);
    CHECK(compare_by_preload(getpid(), owner.pid()) == (error_of(own_answer) == ENOSYS ? 3 : own_answer));
    confine_as_docker();
    errno = EDOM;
    CHECK(compare_by_preload(getpid(), owner.pid()) == 3);
    CHECK(errno == EDOM);
    CHECK(compare_by_preload(owner.pid(), owner.pid()) == 0);
    CHECK(compare_by_preload(getpid(), owner.pid(), KCMP_FILES) == -EPERM);
    CHECK(compare_by_preload(getpid(), outsider.pid()) == -EPERM);
    CHECK(compare_by_preload(0, owner.pid()) == -EPERM);
    const pid_t dead = owner.pid();
    owner.kill();
    CHECK(compare_by_preload(getpid(), dead) == -EPERM);
}

TEST_CASE("kcmp stays refused for another user's process") {
    started_peer owner;
    peer stranger;
    owner.run([] { load_preload_as(alice); });
    stranger.run([] { load_preload_as(bob); });
    CHECK(stranger.run([pid = owner.pid()] {
        confine_as_docker();
        return compare_by_preload(getpid(), pid);
    }) == -EPERM);
}

} // namespace xpmem::test
