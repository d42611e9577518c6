// SPDX-License-Identifier: LGPL-2.1-or-later
// libxpmem-preload.so: takes the place of libc's process_vm_readv, process_vm_writev and syscall.
#include "counting.hpp"
#include "peers.hpp"
#include "transfer.hpp"
#include "valgrind.hpp"

#include <linux/kcmp.h>
#include <pthread.h>

#include <utility>

// The runtimes of the sanitizers check a call's buffers in these, which our two functions would hide.
extern "C" [[gnu::weak]] decltype(process_vm_readv) __interceptor_process_vm_readv,
    __interceptor_process_vm_writev;

// GCC's runtime for AddressSanitizer refuses to start after another library, for fear of just that.
extern "C" const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}

namespace xpmem::preload {
namespace {

// A checker knows what the system calls do to memory, but not what the module does.
bool runs_under_checker() {
    return __interceptor_process_vm_readv != nullptr || valgrind::is_running();
}

// A process may be the target of calls and never make one, so the offer cannot wait. Nor can the tally's
// mapping, which later could fill a gap that the program counts on.
[[gnu::constructor]] void start() {
    if (!runs_under_checker() && offer_memory()) {
        has_module = true;
        pthread_atfork(nullptr, nullptr, [] { offer_memory(); });
    }
    if (const char* const name = std::getenv(tally_variable)) {
        join_tally(name);
    }
}

// Returns a count, -EFAULT, or why the peer is out of reach. What is known of a pid may be outdated, so a
// failure gets one more attempt.
long carry(const request& asked) {
    for (bool checked = false;; checked = true) {
        const long permit = permit_for(asked.pid, checked);
        const long result = permit < 0 ? permit : transfer(asked, permit);
        if (result >= 0 || result == -EFAULT || permit < 0 || checked) [[likely]] {
            return result;
        }
    }
}

long number_of(bool to_peer) {
    return to_peer ? SYS_process_vm_writev : SYS_process_vm_readv;
}

[[gnu::noinline]] long as_libc_reports(long result) {
    if (is_error(result)) {
        errno = static_cast<int>(-result);
        return -1;
    }
    return result;
}

[[gnu::noinline]] long answer(pid_t pid, const iovec* local, unsigned long local_count, const iovec* remote,
                              unsigned long remote_count, unsigned long flags, bool to_peer) {
    outcome why = outcome::odd_arguments;
    if (const request asked{to_peer, pid, {local, local_count}, {remote, remote_count}, flags}; !has_module) {
        why = runs_under_checker() ? outcome::checker : outcome::no_module;
    } else if (is_ordinary(asked)) [[likely]] {
        const long result = carry(asked);
        if (result >= 0 || result == -EFAULT) [[likely]] {
            count_call(outcome::carried, result, 0);
            return as_libc_reports(result);
        }
        why = result == -ENODEV ? outcome::no_module : outcome::no_offer;
    }
    return as_libc_reports(count_timed(why, [&] {
        return system_call(number_of(to_peer), pid, local, local_count, remote, remote_count, flags);
    }));
}

// A sanitizer's runtime goes on to libc if it was loaded after us, and else comes back here.
long answer_for_libc(decltype(&process_vm_readv) sanitizer, bool to_peer, auto... arguments) {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local bool inside_sanitizer = false;
    if (sanitizer == nullptr) [[likely]] {
        return answer(arguments..., to_peer);
    }
    if (std::exchange(inside_sanitizer, true)) {
        return as_libc_reports(system_call(number_of(to_peer), arguments...));
    }
    const long result = count_timed(outcome::checker, [&] { return sanitizer(arguments...); });
    inside_sanitizer = false;
    return result;
}

// Open MPI 5 takes a refusal of kcmp for one of the copies. An address space is offered under one pid, so
// two pids that both lead to an offer do not share one.
[[gnu::noinline]] long compare_address_spaces(pid_t first, pid_t second) {
    constexpr long unequal_and_unordered = 3;
    const long result = system_call(SYS_kcmp, first, second, KCMP_VM, 0, 0);
    const bool refused = result == -EPERM || result == -EACCES || result == -ENOSYS;
    if (refused && first > 0 && second > 0 && permit_for(first, true) > 0 && permit_for(second, true) > 0) {
        return first == second ? 0 : unequal_and_unordered;
    }
    return as_libc_reports(result);
}

} // namespace

// libc's is variadic, and passes on six arguments whatever the caller gave. Like that one, this must reach
// the kernel without a stack frame: the child of a clone returns from it on another stack.
long any_system_call(long number, long a, long b, long c, long d, long e, long f) asm("syscall");

long any_system_call(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_process_vm_readv || number == SYS_process_vm_writev) {
        return answer(static_cast<pid_t>(a), reinterpret_cast<iovec*>(b), c, reinterpret_cast<iovec*>(d), e,
                      f, number == SYS_process_vm_writev);
    }
    if (number == SYS_kcmp && static_cast<int>(c) == KCMP_VM) {
        return compare_address_spaces(static_cast<pid_t>(a), static_cast<pid_t>(b));
    }
    return as_libc_reports(enter_kernel(number, a, b, c, d, e, f));
}

} // namespace xpmem::preload

ssize_t process_vm_readv(pid_t pid, const iovec* local, unsigned long local_count, const iovec* remote,
                         unsigned long remote_count, unsigned long flags) noexcept {
    return xpmem::preload::answer_for_libc(__interceptor_process_vm_readv, false, pid, local, local_count,
                                           remote, remote_count, flags);
}

ssize_t process_vm_writev(pid_t pid, const iovec* local, unsigned long local_count, const iovec* remote,
                          unsigned long remote_count, unsigned long flags) noexcept {
    return xpmem::preload::answer_for_libc(__interceptor_process_vm_writev, true, pid, local, local_count,
                                           remote, remote_count, flags);
}
