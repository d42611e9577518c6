// SPDX-License-Identifier: LGPL-2.1-or-later
// A job that knows nothing of XPMEM. For each argument a child reads from its parent by process_vm_readv:
//   message    1 MiB
//   probe      8 bytes
//   outsider   1 MiB, from a child that no fork handler has seen
//   invalid    with a flag that does not exist
//   overrun    1 KiB, into a block of the heap that is a byte too short
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <vector>

namespace {

std::array<char, 1 << 20> zeros;

bool reads_zeros(pid_t owner, char* into, std::size_t size, unsigned long flags = 0) {
    const iovec local{into, size};
    const iovec remote{zeros.data(), size};
    *into = 1;
    return process_vm_readv(owner, &local, 1, &remote, 1, flags) == static_cast<ssize_t>(size) && *into == 0;
}

bool reads_outsider() {
    const auto outsider = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    if (outsider == 0)
        pause();
    const bool right = outsider > 0 && reads_zeros(outsider, zeros.data(), zeros.size());
    return outsider > 0 && kill(outsider, SIGKILL) == 0 && wait(nullptr) == outsider && right;
}

bool succeeds(std::string_view step) {
    if (step == "outsider")
        return reads_outsider();
    if (step == "invalid")
        return !reads_zeros(getppid(), zeros.data(), 8, 1);
    if (step == "overrun")
        return reads_zeros(getppid(), std::vector<char>(1023).data(), 1024);
    return reads_zeros(getppid(), zeros.data(), step == "probe" ? 8 : zeros.size());
}

} // namespace

int main(int argc, char** argv) {
    if (fork() != 0) {
        int status = 1;
        wait(&status);
        return status == 0 ? 0 : 1;
    }
    for (int index = 1; index < argc; ++index)
        if (!succeeds(argv[index]))
            return 1;
}
