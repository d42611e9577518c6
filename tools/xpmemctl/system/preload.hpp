// SPDX-License-Identifier: LGPL-2.1-or-later
// Running a job under libxpmem-preload.so.
#pragma once

#include <preload/tally.hpp>

#include <chrono>
#include <optional>

namespace xpmemctl {

// Some calls of process_vm_readv and process_vm_writev.
struct cma_calls {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t probe_bytes = 0;
    std::chrono::nanoseconds time{};

    void operator+=(const cma_calls& more) {
        *this = {count + more.count, bytes + more.bytes, probe_bytes + more.probe_bytes, time + more.time};
    }
};

struct preload_usage {
    std::array<cma_calls, xpmem::preload::outcome_count> by_outcome{};
    std::chrono::nanoseconds job_time{}; // On processors, as the calls' is.

    [[nodiscard]] const cma_calls& with(xpmem::preload::outcome outcome) const {
        return by_outcome.at(static_cast<std::size_t>(outcome));
    }
    [[nodiscard]] const cma_calls& carried() const { return with(xpmem::preload::outcome::carried); }
};

class job_preload {
public:
    // Puts the library into the environment of the jobs that start from now on. Throws if it is
    // not installed.
    void enable();

    // Nothing unless it was enabled, and could count.
    [[nodiscard]] std::optional<preload_usage> usage() const;

private:
    const xpmem::preload::tally* tally_ = nullptr;
    std::chrono::nanoseconds earlier_time_{};
};

} // namespace xpmemctl
