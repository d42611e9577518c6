// SPDX-License-Identifier: LGPL-2.1-or-later
// States of the guest that doctor, load and unload have to tell apart.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/command.hpp"

namespace xpmem::test {

/// From now on, this process's mounts are its own, and end with it.
void mount_privately(const std::string& source, const std::string& target, const char* type,
                     unsigned long flags = 0);

constexpr const char* signature_switch = "/sys/module/module/parameters/sig_enforce";
bool enforces_signatures();

/// The module is out for the object's lifetime, and loaded afresh after it if the kernel allows.
class without_module {
public:
    without_module();
    without_module(const without_module&) = delete;
    without_module& operator=(const without_module&) = delete;
    ~without_module();

private:
    bool can_reload_ = !enforces_signatures();
};

std::string kernel_release();
std::string our_module();

/// The stand-in for another XPMEM, under the name xpmem.
std::string other_module();

/// With the same number of bytes.
std::string replaced(std::string bytes, const std::string& from, std::string to);

/// For this process alone, /lib/modules gets nothing but this module, for that release.
void install_module(const std::string& bytes, const std::string& release = kernel_release());

/// Writes a file that every user can read, and returns its path.
std::string public_file(const std::string& name, const std::string& bytes);

/// A cgroup of a given name, whose ancestors are made and removed with it. Declare it before its members.
class job_cgroup {
public:
    explicit job_cgroup(std::string name, std::string hierarchy = "/sys/fs/cgroup");
    job_cgroup(const job_cgroup&) = delete;
    job_cgroup& operator=(const job_cgroup&) = delete;
    ~job_cgroup();

    void add(const std::vector<pid_t>& members) const;
    [[nodiscard]] const std::string& name() const { return name_; }

private:
    std::string name_;
    std::string hierarchy_;
};

/// Job 7's SLUID, and its cgroup under Slurm 26.05.3 (cgroup_p_step_create() and cgroup.conf(5)).
constexpr const char* job_sluid = "sEKNKTV3WPV500";
inline const std::string job_cgroup_by_sluid = std::string{"/system.slice/slurmstepd.scope/"} + job_sluid;

/// Runs the shipped Slurm epilog for job 7.
command_result run_epilog(const char* one_job_per_node = "no");

} // namespace xpmem::test
