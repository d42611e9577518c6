// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "support/seccomp.hpp"
#include "support/test.hpp"

#include <preload/tally.hpp>
#include <xpmem/xpmem.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/uio.h>

namespace xpmem::test {

struct call {
    bool to_peer;
    pid_t pid;
    const iovec* local;
    unsigned long local_count;
    const iovec* remote;
    unsigned long remote_count;
    unsigned long flags = 0;
};

/// A count, or minus the errno.
inline long by_kernel(const call& asked) {
    const long result =
        syscall(asked.to_peer ? SYS_process_vm_writev : SYS_process_vm_readv, asked.pid, asked.local,
                asked.local_count, asked.remote, asked.remote_count, asked.flags);
    return result < 0 ? -errno : result;
}

inline std::array<decltype(&process_vm_readv), 2> preload_calls{};
inline decltype(&syscall) preload_syscall = nullptr;

/// Starts the library as LD_PRELOAD would, for this process and the peers that it forks from now on.
inline void load_preload(const std::string& path = PRELOAD_FILE) {
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr)
        throw std::runtime_error{dlerror()};
    preload_calls = {reinterpret_cast<decltype(&process_vm_readv)>(dlsym(library, "process_vm_readv")),
                     reinterpret_cast<decltype(&process_vm_readv)>(dlsym(library, "process_vm_writev"))};
    preload_syscall = reinterpret_cast<decltype(&syscall)>(dlsym(library, "syscall"));
}

/// A peer that is past its fork handlers. A call that came sooner would be left to the system call.
struct started_peer : peer {
    started_peer() {
        run([] {});
    }
};

/// As if that user had started the process, wherever the build is.
inline void load_preload_as(uid_t user) {
    const descriptor file = open_file(PRELOAD_FILE, O_RDONLY);
    become(user);
    must(prctl(PR_SET_DUMPABLE, 1), "PR_SET_DUMPABLE");
    load_preload("/proc/self/fd/" + std::to_string(file.get()));
}

inline long by_preload(const call& asked) {
    const long result = preload_calls.at(asked.to_peer ? 1 : 0)(
        asked.pid, asked.local, asked.local_count, asked.remote, asked.remote_count, asked.flags);
    return result < 0 ? -errno : result;
}

inline long by_preload_syscall(const call& asked) {
    const long result =
        preload_syscall(asked.to_peer ? SYS_process_vm_writev : SYS_process_vm_readv, asked.pid, asked.local,
                        asked.local_count, asked.remote, asked.remote_count, asked.flags);
    return result < 0 ? -errno : result;
}

inline long copy_by(long (*method)(const call&), bool to_peer, pid_t pid, void* local, void* remote,
                    std::size_t size) {
    const iovec ours{local, size};
    const iovec theirs{remote, size};
    return method({to_peer, pid, &ours, 1, &theirs, 1});
}

inline long read_from(pid_t pid, void* local, void* remote, std::size_t size) {
    return copy_by(by_preload, false, pid, local, remote, size);
}

inline long write_to(pid_t pid, void* local, void* remote, std::size_t size) {
    return copy_by(by_preload, true, pid, local, remote, size);
}

/// Whether the preload reads that pattern there.
inline bool reads_pattern(pid_t pid, void* remote, std::size_t size, unsigned seed) {
    std::byte* const local = map_filled(size, ~seed);
    const bool right =
        read_from(pid, local, remote, size) == static_cast<long>(size) && holds(local, size, seed);
    unmap(local, size);
    return right;
}

/// What the preload says that it has carried, which is what tells it from its fallback. Declare it before
/// the library is loaded.
class carried_bytes {
public:
    carried_bytes() {
        const int id = must(shmget(IPC_PRIVATE, sizeof(preload::tally), 0600), "shmget");
        tally_ = static_cast<const preload::tally*>(must(shmat(id, nullptr, 0), "shmat"));
        must(shmctl(id, IPC_RMID, nullptr), "shmctl");
        setenv(preload::tally_variable, (std::to_string(id) + ':' + std::to_string(getpid())).c_str(), 1);
    }

    [[nodiscard]] std::uint64_t total() const {
        std::uint64_t sum = 0;
        for (const auto& line : tally_->at(static_cast<std::size_t>(preload::outcome::carried)))
            sum += line.bytes;
        return sum;
    }

private:
    const preload::tally* tally_;
};

} // namespace xpmem::test
