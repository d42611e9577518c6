// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/process.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "support/files.hpp"
#include "support/skip.hpp"

namespace xpmem::test {
namespace {

[[noreturn]] void run_child(const std::function<int()>& body) {
    // Catch2's handlers would report the child's death as the test case's.
    for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM})
        (void)std::signal(number, SIG_DFL);
    int code = 125;
    try {
        code = body();
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "process %d: %s\n", getpid(), error.what());
    } catch (...) {
        (void)std::fprintf(stderr, "process %d: failed assertion or skip\n", getpid());
    }
    (void)std::fflush(nullptr);
    _exit(code);
}

pid_t fork_flushed() {
    (void)std::fflush(nullptr);
    return must(fork(), "fork");
}

/// On a real node root may be a container's, and that user may be somebody or be kept from the device.
void require_stranger(uid_t user) {
    const std::string map = "/proc/self/uid_map";
    if (prctl(PR_CAPBSET_READ, CAP_IPC_OWNER) != 1 ||
        (exists(map) && read_file(map).find("4294967295") == std::string::npos))
        skip("needs the node's own root, to change its user");
    if (getpwuid(user) != nullptr)
        skip("needs uid " + std::to_string(user) + ", which is in use");
    if (struct stat device{}; stat("/dev/xpmem", &device) == 0 && (device.st_mode & S_IWOTH) == 0)
        skip("needs other users, and the device is closed to them");
}

} // namespace

void become(uid_t user) {
    become(user, user);
}

void become(uid_t user, gid_t group, const std::vector<gid_t>& other_groups) {
    if (geteuid() != 0)
        skip("needs root, to change its user");
    if (!in_guest())
        require_stranger(user);
    must(setgroups(other_groups.size(), other_groups.data()), "setgroups");
    must(setresgid(group, group, group), "setresgid");
    must(setresuid(user, user, user), "setresuid");
    // As after an exec, so that the process owns its files in /proc.
    must(prctl(PR_SET_DUMPABLE, 1), "prctl");
}

void set_process_name(const std::string& name) {
    must(prctl(PR_SET_NAME, name.c_str()), "prctl");
}

std::string proc_path(pid_t pid, const std::string& file) {
    return "/proc/" + std::to_string(pid) + '/' + file;
}

char process_state(pid_t pid) {
    const std::string stat = read_file(proc_path(pid, "stat"));
    return stat.at(stat.rfind(')') + 2);
}

std::string describe_mapping(const void* start) {
    std::array<char, 24> label{};
    (void)std::snprintf(label.data(), label.size(), "\n%08lx-", reinterpret_cast<unsigned long>(start));
    const std::string all = '\n' + read_file("/proc/self/smaps");
    const auto from = all.find(label.data());
    if (from == std::string::npos)
        return {};
    return all.substr(from + 1, all.find('\n', all.find("VmFlags", from)) - from);
}

void in_threads(unsigned count, const std::function<void(unsigned)>& body) {
    std::vector<std::jthread> threads;
    for (unsigned index = 0; index < count; ++index)
        threads.emplace_back(body, index);
}

child_process::child_process(const std::function<int()>& body) : parent_{getpid()}, pid_{fork_flushed()} {
    if (pid_ == 0)
        run_child(body);
}

child_process::~child_process() {
    if (getpid() != parent_)
        return;
    signal(SIGKILL);
    ends_within(patience());
}

void child_process::signal(int number) const {
    if (!reaped_)
        ::kill(pid_, number);
}

bool child_process::ends_within(duration limit) {
    reaped_ = reaped_ || eventually([this] { return waitpid(pid_, &status_, WNOHANG) > 0; }, limit);
    return reaped_;
}

int child_process::wait(duration limit) {
    if (!ends_within(limit))
        throw std::runtime_error{"process " + std::to_string(pid_) + " does not end; its state is " +
                                 process_state(pid_)};
    return WIFSIGNALED(status_) ? -WTERMSIG(status_) : WEXITSTATUS(status_);
}

int child_process::kill() {
    signal(SIGKILL);
    return wait();
}

} // namespace xpmem::test
