// SPDX-License-Identifier: LGPL-2.1-or-later
// Could a job that still runs have made this file? Its name and its age do not tell.
#pragma once

#include "base/posix.hpp"

#include <functional>
#include <map>
#include <set>
#include <sys/stat.h>

namespace xpmemctl {

// Whether the process has loaded any library that leaves files in /dev/shm.
bool has_communication_library(pid_t pid);

class running_jobs {
public:
    // Notes the live processes that pass the test, but for this one's ancestors. List the files first.
    explicit running_jobs(const std::function<bool(pid_t)>& counts = {});

    // Whether some process of the file's owner is in the job that the file's memory is charged to. Where
    // the charge is unknown or shared between jobs: whether such a process is older than the file.
    [[nodiscard]] bool may_own(const descriptor& file, const struct stat& status) const;

private:
    struct memory_cgroups {
        std::set<ino_t> of_job; // With all below it.
        ino_t charged = 0;      // The nearest that has the memory controller; 0 if that is unknown.
    };

    struct process {
        double start; // Seconds since the epoch.
        const memory_cgroups* cgroups;
    };

    const memory_cgroups& cgroups_of(pid_t pid);

    double scan_time_;
    std::map<std::string, memory_cgroups> cgroups_;
    std::multimap<uid_t, process> processes_;
};

} // namespace xpmemctl
