// SPDX-License-Identifier: LGPL-2.1-or-later
#include "scenarios.hpp"

#include <cstdio>
#include <string_view>

namespace xpmem::bench {

void figure(const std::string& name, double value) {
    std::printf("%s %.10g\n", name.c_str(), value);
    check_call(std::fflush(stdout) == 0, "writing a figure");
}

namespace {

struct scenario {
    const char* name;
    void (*measure)();
    const char* description;
};

constexpr std::array<scenario, 13> scenarios{{
    {"bookkeeping", measure_bookkeeping, "kernel memory in an all-to-all of 256 ranks, and pages created"},
    {"cycle", measure_cycles, "attach, touch and detach, against mapping shared memory"},
    {"copy", measure_copies, "one copy, against CMA, shared memory and memcpy"},
    {"crowd", measure_crowd, "attach, and the exporter's munmap, beside 10,000 attachments"},
    {"bystander", measure_bystander, "the exporter's work on memory that nobody attached"},
    {"broadcast", measure_broadcast, "many importers faulting on one exporter"},
    {"sharing", measure_sharing, "stores to cache lines that the readers of a broadcast share"},
    {"patterns", measure_patterns, "untouched, forked, temporary and strided buffers, against CMA"},
    {"collectives", measure_collectives, "eight ranks that reduce and copy in each other's buffers"},
    {"exit", measure_exits, "an owner's exit under 10 to 5,000 windows, against keep_limit=0"},
    {"growth", measure_growth, "how a finalize and a munmap grow with ranks, peers and mappings"},
    {"scale", [] { measure_scale("scale", many_attachments); }, "costs at 1,000 and 30,000 attachments"},
    {"million", [] { measure_scale("million", most_attachments); }, "costs at 1,000 and 1,000,000"},
}};

void measure_or_skip(const scenario& chosen) {
    try {
        chosen.measure();
    } catch (const unavailable& reason) {
        std::fprintf(stderr, "SKIP %s: %s\n", chosen.name, reason.what());
    }
}

const scenario& find_scenario(std::string_view name) {
    const auto* found = std::ranges::find(scenarios, name, &scenario::name);
    if (found == scenarios.end()) {
        throw std::runtime_error("there is no scenario '" + std::string{name} + "'");
    }
    return *found;
}

void list_scenarios() {
    for (const scenario& each : scenarios) {
        std::printf("%-12s %s\n", each.name, each.description);
    }
}

void measure_all(std::span<char*> names) {
    for (const char* name : names) {
        const scenario* chosen = &find_scenario(name);
        std::fprintf(stderr, "Measuring %s: %s\n", chosen->name, chosen->description);
        worker{}.run([chosen] { measure_or_skip(*chosen); });
    }
}

} // namespace
} // namespace xpmem::bench

// Measures the scenarios named, or lists them all.
int main(int argc, char** argv) {
    try {
        if (argc == 1) {
            xpmem::bench::list_scenarios();
        }
        xpmem::bench::measure_all({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "xpmem-bench: %s\n", error.what());
        return 1;
    }
}
