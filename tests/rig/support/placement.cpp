// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/placement.hpp"

#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include "support/files.hpp"

namespace xpmem::test {
namespace {

/// As many bits as the kernel's largest NR_CPUS.
struct cpu_mask {
    cpu_set_t sets[8192 / CPU_SETSIZE];
};

unsigned node_of(unsigned cpu) {
    std::error_code no_sysfs;
    const std::string directory = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
    for (const auto& entry : std::filesystem::directory_iterator{directory, no_sysfs})
        if (const std::string name = entry.path().filename(); name.starts_with("node"))
            return static_cast<unsigned>(std::stoul(name.substr(4)));
    return 0;
}

/// Read before a process first confines itself, and so inherited by its children.
const std::map<unsigned, cpu_mask>& cpus_by_node() {
    static const auto nodes = [] {
        cpu_mask allowed{};
        must(sched_getaffinity(0, sizeof allowed, allowed.sets), "sched_getaffinity");
        std::map<unsigned, cpu_mask> found;
        for (unsigned cpu = 0; cpu < 8 * sizeof allowed; ++cpu)
            if (CPU_ISSET_S(cpu, sizeof allowed, allowed.sets))
                CPU_SET_S(cpu, sizeof allowed, found[node_of(cpu)].sets);
        return found;
    }();
    return nodes;
}

} // namespace

const std::vector<unsigned>& numa_nodes() {
    static const auto numbers = [] {
        std::vector<unsigned> all;
        for (const auto& [node, cpus] : cpus_by_node())
            all.push_back(node);
        return all;
    }();
    return numbers;
}

void spread(std::size_t turn) {
    if (std::getenv("XPMEM_TEST_SPREAD") == nullptr)
        return;
    const cpu_mask& cpus = cpus_by_node().at(numa_nodes().at(turn % numa_nodes().size()));
    must(sched_setaffinity(0, sizeof cpus, cpus.sets), "sched_setaffinity");
}

} // namespace xpmem::test
