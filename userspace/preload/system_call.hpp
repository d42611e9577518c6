// SPDX-License-Identifier: LGPL-2.1-or-later
// The library's own way into the kernel. libc's syscall() is the one that it replaces, and libc's open()
// and close() set errno, are cancellation points, and may be hooked by the program.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace xpmem::preload {

// Returns the kernel's result, which for a failure is minus an errno value.
[[gnu::always_inline]] inline long enter_kernel(long number, long a = 0, long b = 0, long c = 0, long d = 0,
                                                long e = 0, long f = 0) {
#if defined(__x86_64__)
    register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 asm("x8") = number, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c;
    register long x3 asm("x3") = d, x4 asm("x4") = e, x5 asm("x5") = f;
    asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#else
#error "XPMEM supports x86-64 and arm64"
#endif
}

// Takes integers and pointers.
inline long system_call(long number, auto... arguments) {
    return enter_kernel(number, (long)arguments...);
}

// As the kernel's IS_ERR_VALUE().
constexpr bool is_error(long result) {
    return static_cast<unsigned long>(result) >= -4095UL;
}

inline std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

} // namespace xpmem::preload
