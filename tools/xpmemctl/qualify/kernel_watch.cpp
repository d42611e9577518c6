// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/kernel_watch.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

// TAINT_BAD_PAGE, TAINT_DIE, TAINT_WARN and TAINT_SOFTLOCKUP.
constexpr std::uint64_t taints_of_faults = 1U << 5U | 1U << 7U | 1U << 9U | 1U << 14U;

// As in tests/rig/vm/lib/verdict.sh, which judges our own guests.
constexpr std::array openings{"WARNING:",
                              "BUG:",
                              "BUG ",
                              "kernel BUG",
                              "Oops",
                              "Internal error",
                              "UBSAN:",
                              "watchdog: BUG",
                              "general protection fault",
                              "INFO: task",
                              "INFO: trying",
                              "INFO: possible",
                              "rcu: INFO:",
                              "list_add ",
                              "list_del ",
                              "Unable to handle kernel"};

bool is_complaint(std::string_view message) {
    return std::ranges::any_of(openings, [&](const char* opening) { return message.starts_with(opening); });
}

} // namespace

std::uint64_t kernel_taint() {
    return std::stoull(read_file("/proc/sys/kernel/tainted").value_or("0"));
}

kernel_watch::kernel_watch()
    : log_{open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)}, taint_{kernel_taint()} {
    lseek(log_.get(), 0, SEEK_END);
}

// devkmsg_read() gives one record, "LEVEL,SEQUENCE,TIME,FLAGS;MESSAGE\n", or EPIPE once for lost ones.
std::string kernel_watch::complaint() {
    std::string lines;
    std::array<char, 8192> record{};
    for (ssize_t length = 0;
         (length = read(log_.get(), record.data(), record.size())) > 0 || (length < 0 && errno == EPIPE);) {
        std::string_view message{record.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
        message.remove_prefix(message.find(';') + 1);
        if (!lines.empty() || is_complaint(message))
            lines.append(message.substr(0, message.find('\n'))).append("\n");
    }
    const std::uint64_t before = std::exchange(taint_, kernel_taint());
    if (lines.empty() && (taint_ & ~before & taints_of_faults) != 0)
        return "/proc/sys/kernel/tainted has become " + std::to_string(taint_) + "; dmesg says why";
    return lines;
}

} // namespace xpmemctl::qualify
