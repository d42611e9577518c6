// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/preload_report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xpmemctl {
namespace {

using xpmem::preload::outcome;

struct kernel_cause {
    outcome code;
    const char* name;
    const char* explanation;
};

constexpr std::array<kernel_cause, xpmem::preload::outcome_count - 1> kernel_causes{{
    {outcome::no_module, "no-module", "the caller could not use /dev/xpmem"},
    {outcome::no_offer, "no-offer", "the peer is not under the preload, is another user's or has ended"},
    {outcome::odd_arguments, "arguments", "the arguments were invalid or unusual"},
    {outcome::checker, "checker", "the caller ran under Valgrind or a sanitizer"},
}};

cma_calls through_kernel(const preload_usage& usage) {
    cma_calls total;
    for (const kernel_cause& cause : kernel_causes)
        total += usage.with(cause.code);
    return total;
}

// Unknown if the calls took longer than the job: then a daemon has started the callers, as for srun.
std::optional<double> percent_of_job(const cma_calls& calls, const preload_usage& usage) {
    if (calls.time >= usage.job_time)
        return std::nullopt;
    return 100.0 * static_cast<double>(calls.time.count()) / static_cast<double>(usage.job_time.count());
}

std::string amount_of(const cma_calls& calls) {
    return fmt::format("{} in {}", human_size(calls.bytes), counted(calls.count, "call"));
}

} // namespace

std::string describe_preload(const preload_usage& usage) {
    const cma_calls& carried = usage.carried();
    std::string text;
    if (carried.count > 0)
        text += fmt::format("xpmemctl: the preload carried {}{}\n", amount_of(carried),
                            carried.bytes == carried.probe_bytes ? ", none larger than a probe" : "");
    for (const kernel_cause& cause : kernel_causes)
        if (const cma_calls& calls = usage.with(cause.code); calls.count > 0)
            text += fmt::format("xpmemctl: {} went through the kernel: {}\n", amount_of(calls),
                                cause.explanation);
    const cma_calls left = through_kernel(usage);
    if (const auto percent = percent_of_job(left, usage); percent && left.count > 0)
        text +=
            fmt::format("xpmemctl: the kernel's copies took {:.1f}% of the job's processor time\n", *percent);
    if (carried.bytes + left.bytes == carried.probe_bytes + left.probe_bytes)
        text +=
            "xpmemctl: the preload counted no message: some MPIs need a switch, and it cannot count ranks "
            "on other nodes or in other IPC namespaces; see xpmem-preload(7)\n";
    return text;
}

void add_preload_fields(record& fields, const std::optional<preload_usage>& usage, bool has_module) {
    const bool known = usage.has_value();
    const preload_usage all = usage.value_or(preload_usage{});
    const cma_calls left = through_kernel(all);
    const auto percent = percent_of_job(left, all);
    const kernel_cause main_cause = std::ranges::max(kernel_causes, {}, [&](const kernel_cause& cause) {
        return std::pair{all.with(cause.code).bytes, all.with(cause.code).count};
    });
    fields.push_back({"preload_calls", cell::number(all.carried().count).only_if(known && has_module)});
    fields.push_back({"preload_bytes", cell::size(all.carried().bytes).only_if(known && has_module)});
    fields.push_back({"kernel_calls", cell::number(left.count).only_if(known)});
    fields.push_back({"kernel_bytes", cell::size(left.bytes).only_if(known)});
    fields.push_back({"kernel_percent", percent ? cell::decimal(*percent) : cell::none()});
    fields.push_back({"kernel_cause", cell::words(main_cause.name).only_if(left.count > 0)});
}

} // namespace xpmemctl
