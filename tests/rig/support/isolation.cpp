// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/isolation.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "support/command.hpp"
#include "support/memory.hpp"
#include "support/placement.hpp"
#include "support/reports.hpp"
#include "support/settings.hpp"

namespace xpmem::test {
namespace {

constexpr std::size_t skip_reason_size = 512;

char* shared_skip_reason() {
    static auto* const text = static_cast<char*>(static_cast<void*>(map_shared(skip_reason_size)));
    return text;
}

/// Where a process that hangs is waiting.
std::string kernel_stack(pid_t pid) {
    try {
        return read_file(proc_path(pid, "stack"));
    } catch (const std::exception&) {
        return {};
    }
}

std::string failure_of(child_process& test, duration deadline) {
    if (!test.ends_within(deadline))
        return "hung for " + std::to_string(deadline / 1s) + " s\n" + kernel_stack(test.pid());
    const int status = test.wait();
    if (status < 0)
        return std::string{"died of a signal: "} + strsignal(-status);
    return status == 0 ? "" : "a check failed";
}

bool end_group(child_process& leader) {
    kill(-leader.pid(), SIGKILL);
    return leader.ends_within(patience()) && eventually([&] {
               pid_t reaped = 0;
               do
                   reaped = waitpid(-leader.pid(), nullptr, WNOHANG);
               while (reaped > 0);
               return reaped < 0;
           });
}

void add_failure(verdict& result, const std::string& failure) {
    result.failure += (result.failure.empty() ? "" : "\n") + failure;
}

} // namespace

void record_skip(const std::string& why) {
    shared_skip_reason()[why.copy(shared_skip_reason(), skip_reason_size - 1)] = '\0';
}

verdict run_isolated(const std::function<bool()>& passes, duration deadline) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    restore_settings();
    record_skip("");
    // The levels are the node's. Whoever runs suites side by side looks at them afterwards.
    const bool checks_levels = std::getenv("XPMEM_TEST_PARALLEL") == nullptr && module_reports();
    const counter_values baseline = checks_levels ? counters() : counter_values{};
    const descriptor output = memory_file(0);

    child_process test{[&] {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        redirect_output(output, output);
        spread(0);
        return passes() ? 0 : 1;
    }};

    verdict result;
    result.failure = failure_of(test, deadline);
    if (!end_group(test))
        add_failure(result, "left a process that SIGKILL does not end");
    restore_settings();
    if (const auto left = checks_levels && module_reports() ? leftovers(baseline) : ""; !left.empty())
        add_failure(result, "left in the module: " + left);
    result.skip_reason = shared_skip_reason();
    result.output = contents_of(output);
    return result;
}

} // namespace xpmem::test
