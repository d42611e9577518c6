// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/node.hpp"

#include "base/arguments.hpp"
#include "base/posix.hpp"
#include "qualify/kernel_watch.hpp"
#include "system/cgroup.hpp"
#include "system/loaded_module.hpp"

#include <xpmem_ioctl.h>

#include <algorithm>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

// As many bits as the kernel's largest NR_CPUS.
using cpu_mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

// The rest of the first line that starts with `key` and a separator.
std::optional<std::string> text_in(const std::string& path, std::string_view key) {
    constexpr std::string_view separators = " \t:=\"";
    const std::string text = read_file(path).value_or("");
    for (std::string_view line : split(text, '\n')) {
        if (!line.starts_with(key) || line.find_first_of(separators, key.size()) != key.size())
            continue;
        line.remove_prefix(std::min(line.find_first_not_of(separators, key.size()), line.size()));
        return std::string{line.substr(0, line.find('"'))};
    }
    return std::nullopt;
}

std::optional<std::uint64_t> number_of(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    return is_decimal(text) ? std::optional{std::stoull(text)} : std::nullopt;
}

// Ours and those above them, in every hierarchy. A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH".
std::vector<std::string> own_cgroup_directories() {
    std::vector<std::string> directories;
    const std::string memberships = read_file("/proc/self/cgroup").value_or("");
    for (const cgroup_mount& mount : cgroup_mounts()) {
        for (const std::string_view line : split(memberships, '\n')) {
            const auto fields = split(line, ':');
            if (fields.size() < 3)
                continue;
            const std::string_view controller = fields[1].substr(0, fields[1].find(','));
            if (controller.empty() ? !mount.v1_options.empty()
                                   : std::ranges::count(mount.v1_options, controller) == 0)
                continue;
            for (std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
                 path.starts_with('/'); path = path.substr(0, path.rfind('/')))
                directories.push_back(mount.directory + std::string{path} + '/');
            directories.push_back(mount.directory + '/');
        }
    }
    return directories;
}

resources what_is_left() {
    rlimit processes{};
    getrlimit(RLIMIT_NPROC, &processes);
    resources left{number_in("/proc/meminfo", "MemAvailable") * 1024, processes.rlim_cur};
    for (const std::string& cgroup : own_cgroup_directories()) {
        const auto lower = [&](std::uint64_t& least, const char* limit, const char* usage,
                               const char* cache) {
            const std::uint64_t used = number_of(cgroup + usage).value_or(0);
            const std::uint64_t reclaimable = cache != nullptr ? number_in(cgroup + "memory.stat", cache) : 0;
            if (const auto most = number_of(cgroup + limit))
                least = std::min(least, *most - std::min(*most, used - std::min(used, reclaimable)));
        };
        lower(left.memory, "memory.max", "memory.current", "inactive_file");
        lower(left.memory, "memory.high", "memory.current", "inactive_file");
        lower(left.memory, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file");
        lower(left.processes, "pids.max", "pids.current", nullptr);
    }
    return left;
}

cell text_cell(const std::optional<std::string>& text) {
    return text ? cell::name(*text) : cell::none();
}

cell number_cell(const std::string& path) {
    const auto number = number_of(path);
    return number ? cell::number(*number) : cell::none();
}

// These files list every choice, with the current one in brackets.
cell huge_page_choice(const std::string& name) {
    const auto choices = read_file("/sys/kernel/mm/transparent_hugepage/" + name);
    const std::size_t start = choices ? choices->find('[') + 1 : 0;
    return choices ? cell::name(choices->substr(start, choices->find(']') - start)) : cell::none();
}

record describe_kernel() {
    utsname system{};
    uname(&system);
    return {{"release", cell::name(system.release)},
            {"build", cell::name(system.version)},
            {"distribution", text_cell(text_in("/etc/os-release", "PRETTY_NAME"))},
            {"tainted", cell::number(kernel_taint())},
            {"ptrace_scope", number_cell("/proc/sys/kernel/yama/ptrace_scope")}};
}

record describe_processor() {
    utsname system{};
    uname(&system);
    const auto fact = [](const char* on_x86, const char* on_arm) {
        const auto text = text_in("/proc/cpuinfo", on_x86);
        return text_cell(text ? text : text_in("/proc/cpuinfo", on_arm));
    };
    const auto flags = text_in("/proc/cpuinfo", "flags");
    return {{"architecture", cell::name(system.machine)},
            {"vendor", fact("vendor_id", "CPU implementer")},
            {"model", fact("model name", "CPU part")},
            {"revision", fact("microcode", "CPU revision")},
            {"hypervisor", flags ? cell::boolean(contains(*flags, " hypervisor")) : cell::none()},
            {"cpus", cell::number(static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN)))},
            {"cpus_used", cell::number(usable_cpus().size())}};
}

record describe_memory() {
    const auto kibibytes = [](const char* key) { return cell::size(number_in("/proc/meminfo", key) * 1024); };
    return {{"total", kibibytes("MemTotal")},
            {"swap", kibibytes("SwapTotal")},
            {"page_size", cell::size(page_size())},
            {"numa_nodes", text_cell(read_file("/sys/devices/system/node/online"))},
            {"numa_balancing", number_cell("/proc/sys/kernel/numa_balancing")},
            {"thp_enabled", huge_page_choice("enabled")},
            {"thp_defrag", huge_page_choice("defrag")},
            {"thp_shmem_enabled", huge_page_choice("shmem_enabled")},
            {"hugetlb", kibibytes("Hugetlb")}};
}

record describe_parameters() {
    record parameters;
    for (const std::string& name : parameter_names())
        parameters.push_back({name, text_cell(parameter_value(name))});
    return parameters;
}

} // namespace

std::vector<unsigned> usable_cpus() {
    cpu_mask allowed{};
    if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0)
        fail_with_errno("cannot tell which CPUs to use");
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpu < 8 * sizeof allowed; ++cpu)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data()))
            cpus.push_back(cpu);
    return cpus;
}

void run_on(unsigned cpu) {
    cpu_mask only{};
    CPU_SET_S(cpu, sizeof only, only.data());
    if (sched_setaffinity(0, sizeof only, only.data()) != 0)
        fail_with_errno("cannot move to CPU " + std::to_string(cpu));
}

std::uint64_t number_in(const std::string& path, std::string_view key) {
    return std::strtoull(text_in(path, key).value_or("").c_str(), nullptr, 10);
}

std::uint64_t how_many_fit(const resources& each) {
    const resources left = what_is_left();
    return std::min(left.memory / 2 / each.memory, left.processes / 2 / each.processes);
}

std::vector<std::pair<const char*, record>> describe_node() {
    return {{"versions",
             {{"xpmemctl", cell::words(version_text(XPMEM_VERSION_CODE))},
              {"module", text_cell(loaded_version())},
              {"module_sources", text_cell(loaded_source_version())}}},
            {"parameters", describe_parameters()},
            {"kernel", describe_kernel()},
            {"processor", describe_processor()},
            {"memory", describe_memory()}};
}

} // namespace xpmemctl::qualify
