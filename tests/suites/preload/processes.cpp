// SPDX-License-Identifier: LGPL-2.1-or-later
// The preload in processes that fork, start threads, take signals and close descriptors.
#include "fixtures.hpp"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

namespace xpmem::test {
namespace {

std::vector<int> device_descriptors() {
    std::vector<int> found;
    for (const auto& link : std::filesystem::directory_iterator{"/proc/self/fd"})
        if (std::filesystem::read_symlink(link) == XPMEM_DEV_PATH)
            found.push_back(std::stoi(link.path().filename()));
    return found;
}

void limit_descriptors(rlim_t count) {
    rlimit limit{};
    must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = count;
    must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

} // namespace

TEST_CASE("a shell under the preload has the descriptors and signal handling that it has without") {
    const std::string script = "exec 3>&1; (ls /proc/self/fd /proc/$$/fd | grep -v proc); "
                               "grep ^Sig[BIC] /proc/self/status; echo $(echo a | tr a b) >&3";
    const auto result = run_command({"env", std::string{"LD_PRELOAD="} + PRELOAD_FILE, "sh", "-c", script});
    CHECK(result.status == 0);
    CHECK(result.err == "");
    CHECK(result.out == must_run({"sh", "-c", script}));
}

TEST_CASE("calls change no signal handler and no mask") {
    const auto signal_state = [] {
        const std::string status = read_file("/proc/self/status");
        const std::size_t start = status.find("SigBlk");
        return status.substr(start, status.find("Cap", start) - start);
    };
    std::byte* const memory = map_filled(pages(2), 1);
    const std::string before = signal_state();
    load_preload();
    started_peer owner;
    CHECK(read_from(owner.pid(), memory, memory, 8) == 8);
    CHECK(read_from(owner.pid(), nullptr, memory, 8) == -EFAULT);
    CHECK(signal_state() == before);
}

TEST_CASE("calls go on after the program has closed or reused the library's descriptor") {
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer owner;
    refuse_cma();
    REQUIRE(reads_pattern(owner.pid(), memory, pages(2), 1));
    must(close(device_descriptors().at(0)), "close");
    CHECK(reads_pattern(owner.pid(), memory, pages(2), 1));
    const descriptor file = memory_file(0);
    const int reused = must(dup2(file.get(), device_descriptors().at(0)), "dup2");
    CHECK(reads_pattern(owner.pid(), memory, pages(2), 1));
    CHECK(write(reused, "x", 1) == 1);
    CHECK(contents_of(file) == "x");
    CHECK(device_descriptors().size() == 1);
}

TEST_CASE("calls leave the lowest free descriptor free, under any limit") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    const rlim_t limit = GENERATE(64, 1024);
    peer reader;
    CHECK(reader.run([=, pid = getpid()] {
        refuse_cma();
        limit_descriptors(limit);
        const int lowest = descriptor{dup(STDERR_FILENO)}.get();
        close(STDIN_FILENO);
        return reads_pattern(pid, memory, pages(1), 1) && dup(STDERR_FILENO) == STDIN_FILENO &&
               dup(STDERR_FILENO) == lowest;
    }));
}

TEST_CASE("a child has no descriptor of the device after its parent has closed that") {
    load_preload();
    REQUIRE(reads_pattern(getpid(), map_filled(pages(1), 1), pages(1), 1));
    must(close(device_descriptors().at(0)), "close");
    started_peer child;
    CHECK(child.run([] { return device_descriptors().size(); }) == 0);
    CHECK(entries(XPMEM_IOC_KIND_SEGMENT, child.pid()).size() == 1);
}

TEST_CASE("a shortage of descriptors leaves calls to the system call only while it lasts") {
    const carried_bytes carried;
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    started_peer owner;
    limit_descriptors(0);
    const bool during = reads_pattern(owner.pid(), memory, pages(1), 1);
    limit_descriptors(1024);
    CHECK(during);
    CHECK(carried.total() == 0);
    CHECK(reads_pattern(owner.pid(), memory, pages(1), 1));
    CHECK(carried.total() == pages(1));
}

TEST_CASE("neither a first call nor a fork is a cancellation point") {
    load_preload();
    std::byte* const memory = map_filled(pages(1), 1);
    started_peer owner;
    refuse_cma();
    long copied = 0;
    pid_t child = -1;
    std::thread{[&] {
        pthread_cancel(pthread_self());
        copied = read_from(owner.pid(), memory, memory, 8);
        if ((child = fork()) == 0)
            _exit(42);
    }}.join();
    CHECK(copied == 8);
    int status = 0;
    REQUIRE(child > 0);
    must(waitpid(child, &status, 0), "waitpid");
    CHECK(status == 42 << 8);
}

TEST_CASE("threads call while another forks, and each child reads into its own memory") {
    load_preload();
    std::byte* const memory = map_filled(pages(8), 1);
    started_peer owner;
    refuse_cma();
    std::atomic<int> wrong = 0;
    std::atomic<bool> done = false;
    std::byte* const inherited = map_filled(pages(8), 2);
    in_threads(4, [&](unsigned index) {
        for (int round = 0; index == 0 && round < 10; ++round) {
            child_process child{[&] {
                return read_from(owner.pid(), inherited, memory, pages(8)) > 0 &&
                               holds(inherited, pages(8), 1)
                           ? 0
                           : 1;
            }};
            wrong += child.wait() != 0 ? 1 : 0;
        }
        done = done || index == 0;
        while (!done)
            wrong += reads_pattern(owner.pid(), memory, pages(8), 1) ? 0 : 1;
    });
    CHECK(wrong == 0);
    CHECK(holds(inherited, pages(8), 2));
}

TEST_CASE("a child that skips the fork handlers reads into its own memory") {
    load_preload();
    std::byte* const memory = map_filled(pages(2), 1);
    started_peer owner;
    std::byte* const local = map_filled(pages(2), 2);
    REQUIRE(reads_pattern(owner.pid(), memory, pages(2), 1));
    refuse_cma();
    const auto child = static_cast<pid_t>(must(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), "clone"));
    if (child == 0)
        _exit(read_from(owner.pid(), local, memory, pages(2)) > 0 && holds(local, pages(2), 1) ? 0 : 1);
    int status = -1;
    must(waitpid(child, &status, 0), "waitpid");
    CHECK(status == 0);
    CHECK(holds(local, pages(2), 2));
}

TEST_CASE("a signal handler may call in the middle of a call") {
    load_preload();
    static std::byte* const memory = map_filled(pages(2), 1);
    static std::byte* const local = map_filled(pages(2), 2);
    static std::atomic<int> right = 0;
    started_peer owner;
    static const pid_t pid = owner.pid();
    refuse_cma();
    signal(SIGPROF, [](int) { right += read_from(pid, local, memory, 8) == 8 ? 1 : -1000; });
    const itimerval often{{0, 1000}, {0, 1000}};
    must(setitimer(ITIMER_PROF, &often, nullptr), "setitimer");
    while (right >= 0 && right < 50 && read_from(pid, local, memory, 8) == 8) {
    }
    signal(SIGPROF, SIG_IGN);
    CHECK(right >= 50);
}

} // namespace xpmem::test
