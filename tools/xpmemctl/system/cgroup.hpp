// SPDX-License-Identifier: LGPL-2.1-or-later
// Cgroups as the names of jobs.
#pragma once

#include "base/command.hpp"

#include <string_view>

namespace xpmemctl {

// Slurm divides a job into steps and tasks; this cuts those off. Any other cgroup is a job as it is.
std::string_view job_of(std::string_view cgroup);

struct cgroup_mount {
    std::string directory;
    std::vector<std::string> v1_options; // Empty for cgroup v2.
};

std::vector<cgroup_mount> cgroup_mounts();

// The values of --cgroup. With none given, everything passes.
class cgroup_filter {
public:
    option paths(const char* help);

    // Whether the cgroup is one of those given, or below one.
    [[nodiscard]] bool passes(std::string_view cgroup) const;
    [[nodiscard]] bool empty() const { return wanted_.empty(); }
    [[nodiscard]] std::string text() const;

    // Says, once, which of those given match neither a cgroup that has passed nor one that exists. That is
    // no error, because the cgroup of a job that has ended is gone.
    void tell_unmatched() const;

private:
    struct wanted {
        std::string typed;
        std::string path; // Starts and ends with '/'.
        bool is_anchored;
        mutable bool is_accounted_for = false;

        [[nodiscard]] bool matches(std::string_view cgroup) const;
        [[nodiscard]] bool exists_below(const std::string& directory) const;
    };

    void add(const std::string& path);

    std::vector<wanted> wanted_;
};

} // namespace xpmemctl
