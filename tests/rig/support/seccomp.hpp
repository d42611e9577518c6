// SPDX-License-Identifier: LGPL-2.1-or-later
// Seccomp filters, which hold for the calling thread and for what it starts.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <stdexcept>
#include <vector>

#include "support/files.hpp"

namespace xpmem::test {

inline void refuse_calls(const std::vector<unsigned>& numbers, unsigned error = EPERM) {
    std::vector<sock_filter> steps{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const unsigned number : numbers)
        steps.insert(steps.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)});
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "PR_SET_NO_NEW_PRIVS");
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "PR_SET_SECCOMP");
    if (error_of(syscall(numbers.at(0), 0, 0, 0, 0, 0, 0)) != static_cast<int>(error))
        throw std::runtime_error{"the filter lets the call pass"};
}

inline void refuse_cma() {
    refuse_calls({SYS_process_vm_readv, SYS_process_vm_writev});
}

/// Follows profiles/seccomp/default.json of moby/moby at 00f3d189e420, for Docker's default capabilities.
/// That lists what it allows; these are the calls on processes, memory and namespaces that it leaves out.
/// It allows process_vm_readv and process_vm_writev from Linux 4.8 on.
inline void confine_as_docker() {
    refuse_calls({SYS_kcmp, SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind, SYS_move_pages,
                  SYS_migrate_pages, SYS_userfaultfd, SYS_perf_event_open, SYS_bpf, SYS_unshare, SYS_setns,
                  SYS_mount, SYS_umount2});
#ifdef SYS_process_madvise // The newest of these three.
    refuse_calls({SYS_pidfd_getfd, SYS_process_madvise});
    refuse_calls({SYS_clone3}, ENOSYS);
#endif
}

} // namespace xpmem::test
