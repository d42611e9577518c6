// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/supervised.hpp"

#include "base/arguments.hpp"
#include "base/text.hpp"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

int as_shell_status(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

[[noreturn]] void become_work(const std::function<int()>& work) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Should memory run short after all, the OOM killer takes us and no bystander.
    std::ofstream{"/proc/self/oom_score_adj"} << 1000;
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    int status = exit_failure;
    try {
        status = work();
        flush(stdout);
    } catch (const std::exception& error) {
        tell(error.what());
    }
    _exit(status);
}

// A child keeps its pid until we reap it, so no stranger can be hit.
void kill_children() {
    for (const std::string& name : names_in("/proc")) {
        siginfo_t ignored;
        if (is_decimal(name) && waitid(P_PID, std::stoi(name), &ignored, WEXITED | WNOHANG | WNOWAIT) == 0)
            kill(std::stoi(name), SIGKILL);
    }
}

// Each generation's orphans become our children in turn.
void end_descendants() {
    for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
        if (reaped == 0) {
            kill_children();
            usleep(10'000);
        }
    }
}

[[noreturn]] void supervise(const std::function<int()>& work, const descriptor& output, pid_t parent) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, nullptr);
    // Out of reach of what kills our parent by its group or by its name.
    setsid();
    prctl(PR_SET_NAME, "xpmem-qualify");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(descriptor{open("/dev/null", O_RDONLY | O_CLOEXEC)}.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);

    const pid_t first = getppid() == parent ? fork() : -1;
    if (first == 0)
        become_work(work);
    if (first < 0) {
        std::perror("cannot start a process");
        _exit(exit_failure);
    }
    int status = SIGKILL;
    while (sigwaitinfo(&awaited, nullptr) != SIGTERM && waitpid(first, &status, WNOHANG) == 0) {
    }
    end_descendants();
    _exit(as_shell_status(status));
}

descriptor new_output() {
    descriptor file{memfd_create("xpmem-qualify", MFD_CLOEXEC)};
    // Processes that share a memfd do not share its position atomically.
    if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0)
        fail_with_errno("cannot make a file in memory");
    return file;
}

} // namespace

supervised::supervised(const std::function<int()>& work) : output_{new_output()} {
    const pid_t parent = getpid();
    flush(stdout);
    supervisor_ = fork_or_fail();
    if (supervisor_ == 0)
        supervise(work, output_, parent);
}

supervised::~supervised() {
    stop();
}

std::optional<int> supervised::status() {
    if (int raw = 0; !status_ && waitpid(supervisor_, &raw, WNOHANG) > 0)
        status_ = as_shell_status(raw);
    return status_;
}

std::string supervised::output() const {
    return read_file(path_of(output_)).value_or("");
}

void supervised::stop() const {
    if (!status_)
        kill(supervisor_, SIGTERM);
}

} // namespace xpmemctl::qualify
