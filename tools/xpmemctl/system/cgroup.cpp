// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/cgroup.hpp"

#include "base/arguments.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"

#include <xpmem_ioctl.h>

#include <algorithm>
#include <filesystem>
#include <mntent.h>

namespace xpmemctl {
namespace {

// "/a/b/" for "a//b/." and the like.
std::string between_slashes(std::string_view path) {
    std::string normal = "/";
    for (const std::string_view name : split(path, '/'))
        if (!name.empty() && name != ".")
            normal.append(name).append("/");
    return normal;
}

// People also give a directory in /sys/fs/cgroup, or a line of /proc/PID/cgroup.
std::string_view within_hierarchy(std::string_view path) {
    if (const auto fields = split(path, ':'); fields.size() > 2 && is_decimal(fields.front()))
        return path.substr(fields[0].size() + fields[1].size() + 2);
    for (const cgroup_mount& mount : cgroup_mounts())
        if (path == mount.directory || path.starts_with(mount.directory + '/'))
            return path == mount.directory ? "/" : path.substr(mount.directory.size());
    return path;
}

} // namespace

std::string_view job_of(std::string_view cgroup) {
    const std::size_t job = cgroup.find("/job_");
    return cgroup.substr(0, job != std::string_view::npos ? cgroup.find('/', job + 1)
                                                          : cgroup.find("/step_", 1));
}

std::vector<cgroup_mount> cgroup_mounts() {
    std::vector<cgroup_mount> mounts;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> table{setmntent("/proc/self/mounts", "re"),
                                                                endmntent};
    while (const mntent* mount = table ? getmntent(table.get()) : nullptr) {
        const std::string_view type = mount->mnt_type;
        if (type == "cgroup")
            mounts.push_back({mount->mnt_dir, split_list(mount->mnt_opts)});
        else if (type == "cgroup2")
            mounts.push_back({mount->mnt_dir, {}});
    }
    return mounts;
}

option cgroup_filter::paths(const char* help) {
    return value("--cgroup", "PATH", help, [this](const std::string& path) { add(path); });
}

void cgroup_filter::add(const std::string& path) {
    // Under cgroup v1, /sys/fs/cgroup/cpu is a link to cpu,cpuacct.
    std::error_code ignored;
    const std::string resolved =
        path.starts_with("/sys/") ? std::filesystem::weakly_canonical(path, ignored).string() : "";
    const std::string_view cgroup = within_hierarchy(resolved.empty() ? path : resolved);
    if (cgroup.empty())
        throw usage_error{in_quotes(path) + " is not a cgroup such as /slurm/uid_1000/job_7 or job_7"};
    const std::string normal = between_slashes(cgroup);
    if (normal.size() >= XPMEM_IOC_CGROUP_SIZE)
        throw usage_error{"the module keeps only the first " + std::to_string(XPMEM_IOC_CGROUP_SIZE - 1) +
                          " bytes of a cgroup's path; name one above " + in_quotes(path)};
    wanted_.push_back({path, normal, cgroup.starts_with('/')});
}

bool cgroup_filter::wanted::matches(std::string_view cgroup) const {
    const std::string whole = std::string{cgroup} + '/';
    return is_anchored ? whole.starts_with(path) : contains(whole, path);
}

bool cgroup_filter::wanted::exists_below(const std::string& directory) const {
    if (path_exists(directory + path))
        return true;
    if (is_anchored)
        return false;
    std::error_code ignored; // Cgroups come and go during the search.
    for (std::filesystem::directory_iterator entry{directory, ignored}, end; entry != end;
         entry.increment(ignored))
        if (entry->is_directory(ignored) && exists_below(entry->path()))
            return true;
    return false;
}

bool cgroup_filter::passes(std::string_view cgroup) const {
    bool passed = empty();
    for (const wanted& each : wanted_)
        if (!cgroup.empty() && each.matches(cgroup))
            passed = each.is_accounted_for = true;
    return passed;
}

std::string cgroup_filter::text() const {
    std::vector<std::string> typed;
    for (const wanted& each : wanted_)
        typed.push_back(each.typed);
    return printable(joined(typed, ","));
}

void cgroup_filter::tell_unmatched() const {
    for (const wanted& each : wanted_) {
        if (std::exchange(each.is_accounted_for, true))
            continue;
        const std::vector<cgroup_mount> mounts = cgroup_mounts();
        if (std::none_of(mounts.begin(), mounts.end(),
                         [&](const cgroup_mount& mount) { return each.exists_below(mount.directory); }))
            tell("found no cgroup " + in_quotes(each.typed) + ": its job has ended, or it has another name");
    }
}

} // namespace xpmemctl
