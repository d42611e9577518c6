// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/running_jobs.hpp"

#include "base/arguments.hpp"
#include "base/text.hpp"
#include "system/cgroup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fcntl.h>
#include <iterator>
#include <linux/magic.h>
#include <sstream>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace xpmemctl {
namespace {

// Files take their times from a clock that lags by up to a tick.
constexpr double clock_slack = 0.02;

double seconds_of(const timespec& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double now_on(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return seconds_of(now);
}

struct process_facts {
    bool runs = false;
    pid_t parent = 0;
    double start = 0; // Seconds since the boot.
};

// The fields are those of proc_pid_stat(5), from the third on.
process_facts facts_about(pid_t pid) {
    constexpr unsigned long kernel_thread = 0x200000; // PF_KTHREAD
    const std::string line = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    std::istringstream rest{line.substr(line.rfind(')') + 1)};
    const std::vector<std::string> fields{std::istream_iterator<std::string>{rest}, {}};
    if (fields.size() < 20)
        return {};
    const bool ended = fields[0] == "Z" && fields[17] == "1"; // Other threads may outlive the first.
    return {!ended && (std::stoul(fields[6]) & kernel_thread) == 0, std::stoi(fields[1]),
            static_cast<double>(std::stoull(fields[19])) / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

// Real, effective, saved and for files.
std::set<uid_t> uids_of(pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const std::string_view label = "\nUid:";
    const std::size_t line = status.find(label);
    std::istringstream numbers{line == std::string::npos ? "" : status.substr(line + label.size())};
    return {std::istream_iterator<uid_t>{numbers}, {}};
}

ino_t inode_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

void add_cgroup_tree(std::set<ino_t>& inodes, const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    inodes.insert(status.st_ino);
    for (const std::string& name : names_in(path))
        add_cgroup_tree(inodes, fmt::format("{}/{}", path, name));
}

bool names_memory(const std::vector<std::string>& controllers) {
    return std::find(controllers.begin(), controllers.end(), "memory") != controllers.end();
}

cgroup_mount memory_hierarchy() {
    cgroup_mount found;
    for (const cgroup_mount& mount : cgroup_mounts()) {
        if (names_memory(mount.v1_options))
            return mount;
        if (mount.v1_options.empty())
            found = mount;
    }
    return found;
}

// A line is "ID:CONTROLLERS:PATH", and that of cgroup v2 has no controllers.
std::string memory_cgroup_of(pid_t pid, bool is_v1) {
    const std::string lines = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
    for (const std::string_view line : split(lines, '\n'))
        if (const auto fields = split(line, ':');
            fields.size() > 2 && (is_v1 ? names_memory(split_list(fields[1])) : fields[1].empty()))
            return std::string{line.substr(fields[0].size() + fields[1].size() + 2)};
    return "";
}

std::uint64_t word_at(const char* path, std::uint64_t index) {
    const descriptor file{open(path, O_RDONLY | O_CLOEXEC)};
    std::uint64_t word = 0;
    return pread(file.get(), &word, sizeof word, static_cast<off_t>(index * sizeof word)) > 0 ? word : 0;
}

// The inode of the memory cgroup that pays for the file's first page or, once that cgroup is removed, of
// its nearest ancestor. 0 for a file without a page, and for anyone but root.
ino_t cgroup_charged_for(const descriptor& file, const struct stat& status) {
    constexpr std::uint64_t present = 1ULL << 63U;
    constexpr std::uint64_t frame_mask = (1ULL << 55U) - 1;
    struct statfs file_system {};
    if (fstatfs(file.get(), &file_system) != 0 || file_system.f_type != TMPFS_MAGIC)
        return 0;
    // Mapping a hole would fill it, at our own cost. SEEK_DATA takes a page from fallocate() for a hole.
    const bool has_no_hole = status.st_size > 0 && status.st_blocks * S_BLKSIZE >= status.st_size;
    const off_t offset = has_no_hole ? 0 : lseek(file.get(), 0, SEEK_DATA);
    void* const page =
        offset < 0 ? MAP_FAILED
                   : mmap(nullptr, page_size(), PROT_READ, MAP_SHARED | MAP_POPULATE, file.get(), offset);
    if (page == MAP_FAILED)
        return 0;
    const std::uint64_t entry =
        word_at("/proc/self/pagemap", reinterpret_cast<std::uintptr_t>(page) / page_size());
    const std::uint64_t frame = (entry & present) != 0 ? entry & frame_mask : 0;
    const ino_t cgroup = frame != 0 ? word_at("/proc/kpagecgroup", frame) : 0;
    munmap(page, page_size());
    return cgroup;
}

} // namespace

bool has_communication_library(pid_t pid) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    const auto libraries = {"/libmpi", "/libopen-pal", "/libuct.so", "/libfabric.so",
                            "/libpsm", "/libnccl",     "/libtorch"};
    return std::any_of(libraries.begin(), libraries.end(),
                       [&](const char* name) { return contains(maps, name); });
}

running_jobs::running_jobs(const std::function<bool(pid_t)>& counts) : scan_time_{now_on(CLOCK_REALTIME)} {
    const double boot_time = scan_time_ - now_on(CLOCK_BOOTTIME);
    std::set<pid_t> callers;
    for (pid_t pid = getpid(); pid != 0 && callers.insert(pid).second;)
        pid = facts_about(pid).parent;
    for (const std::string& name : names_in("/proc")) {
        const pid_t pid = is_decimal(name) ? parse_pid(name) : getpid();
        const process_facts facts = callers.contains(pid) ? process_facts{} : facts_about(pid);
        if (facts.runs && (!counts || counts(pid)))
            for (const uid_t uid : uids_of(pid))
                processes_.emplace(uid, process{boot_time + facts.start, &cgroups_of(pid)});
    }
}

const running_jobs::memory_cgroups& running_jobs::cgroups_of(pid_t pid) {
    static const cgroup_mount mount = memory_hierarchy();
    std::string cgroup = mount.directory.empty() ? "" : memory_cgroup_of(pid, !mount.v1_options.empty());
    const auto [place, is_new] = cgroups_.try_emplace(cgroup);
    if (!is_new || !cgroup.starts_with('/') || inode_of(mount.directory + cgroup) == 0)
        return place->second;
    if (cgroup != "/")
        add_cgroup_tree(place->second.of_job, mount.directory + std::string{job_of(cgroup)});
    while (!cgroup.empty() && !path_exists(mount.directory + cgroup + "/memory.stat"))
        cgroup.erase(cgroup.rfind('/'));
    place->second.charged = inode_of(mount.directory + cgroup);
    return place->second;
}

bool running_jobs::may_own(const descriptor& file, const struct stat& status) const {
    const double changed = seconds_of(status.st_ctim) + clock_slack;
    if (changed >= scan_time_)
        return true; // Its job may have started since.
    const ino_t charged = cgroup_charged_for(file, status);
    const auto [first, end] = processes_.equal_range(status.st_uid);
    return std::any_of(first, end, [&](const auto& entry) {
        const memory_cgroups& cgroups = *entry.second.cgroups;
        const bool may_share_charge = charged == 0 || cgroups.charged == 0 || cgroups.charged == charged;
        return cgroups.of_job.contains(charged) || (may_share_charge && entry.second.start <= changed);
    });
}

} // namespace xpmemctl
