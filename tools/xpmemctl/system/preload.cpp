// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/preload.hpp"

#include "base/posix.hpp"
#include "base/text.hpp"
#include "system/library.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

namespace xpmemctl {
namespace {

// The loader would only warn about a path that it cannot use, and run the job without it.
std::string path_of_preload() {
    const std::string library = real_path(path_of_own_library());
    std::string path = library.substr(0, library.rfind('/') + 1) + "libxpmem-preload.so";
    if (!path_exists(path))
        throw std::runtime_error{"cannot preload " + in_quotes(path) + ": it is not installed"};
    if (path.find_first_of(" :") != std::string::npos)
        throw std::runtime_error{"cannot preload " + in_quotes(path) + ": LD_PRELOAD splits at ' ' and ':'"};
    return path;
}

void extend_variable(const char* name, const std::string& before, const std::string& after) {
    const char* const present = std::getenv(name);
    std::vector<std::string> parts{before, present != nullptr ? present : "", after};
    std::erase(parts, "");
    setenv(name, joined(parts, ":").c_str(), 1);
}

// Of all that we have waited for, and that those have waited for.
std::chrono::nanoseconds time_of_children() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    return std::chrono::seconds{used.ru_utime.tv_sec + used.ru_stime.tv_sec} +
           std::chrono::microseconds{used.ru_utime.tv_usec + used.ru_stime.tv_usec};
}

} // namespace

void job_preload::enable() {
    // Last, because its syscall() goes straight to the kernel, past any library that follows.
    extend_variable("LD_PRELOAD", "", path_of_preload());
    // The library has this as a default too, which a program's own defaults replace.
    extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0", "");

    // Linux lets others attach a segment that is marked for removal.
    const int id = shmget(IPC_PRIVATE, sizeof(xpmem::preload::tally), S_IRUSR | S_IWUSR);
    const void* const memory = shmat(id, nullptr, SHM_RDONLY);
    if (id < 0 || reinterpret_cast<std::intptr_t>(memory) == -1) {
        tell("cannot count the job's calls: no System V shared memory is to be had");
    } else {
        tally_ = static_cast<const xpmem::preload::tally*>(memory);
        setenv(xpmem::preload::tally_variable, fmt::format("{}:{}", id, getpid()).c_str(), 1);
    }
    shmctl(id, IPC_RMID, nullptr);
    earlier_time_ = time_of_children();
}

std::optional<preload_usage> job_preload::usage() const {
    if (tally_ == nullptr)
        return std::nullopt;
    preload_usage total{.job_time = time_of_children() - earlier_time_};
    for (std::size_t outcome = 0; outcome < tally_->size(); ++outcome)
        for (const xpmem::preload::tally_line& line : tally_->at(outcome))
            total.by_outcome.at(outcome) +=
                {line.calls, line.bytes, line.probe_bytes, std::chrono::nanoseconds{line.nanoseconds.load()}};
    return total;
}

} // namespace xpmemctl
