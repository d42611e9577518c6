// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/parts.hpp"

#include "base/posix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sys/resource.h>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

// Further time goes to further seeds. Speed gains nothing from more.
constexpr duration longest_program = std::chrono::minutes{1};

std::string path_of_program(const part& what) {
    const char* const chosen = std::getenv("XPMEM_SUITES");
    const std::filesystem::path tool = link_target("/proc/self/exe");
    const auto directory = chosen != nullptr ? chosen : tool.parent_path() / SUITES_FROM_BINDIR;
    return (directory / what.program).lexically_normal();
}

// The caller's variables could preload a library, or tell a suite that it may reconfigure the machine.
void set_environment(const part& what, const order& asked) {
    const char* const inherited = std::getenv("LD_LIBRARY_PATH");
    const std::string libraries = inherited != nullptr ? inherited : "";
    clearenv();
    setenv("PATH", "/usr/bin:/bin", 1);
    if (!libraries.empty())
        setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
    setenv("XPMEM_TEST_SPREAD", "1", 1);
    if (!what.is_seeded())
        return;
    const auto seconds = std::clamp(asked.time_left, duration{1}, longest_program).count();
    setenv("XPMEM_TEST_PARALLEL", "1", 1);
    setenv("XPMEM_SEED", std::to_string(asked.seed).c_str(), 1);
    setenv("SOAK_SEED", std::to_string(asked.seed).c_str(), 1);
    setenv("SOAK_SECONDS", fmt::format("{:.0f}", seconds).c_str(), 1);
}

// Sites often lift the limit, and mmap_base() then lays out memory otherwise than the suites expect.
void limit_stack() {
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = std::min<rlim_t>(stack.rlim_max, 8U << 20U);
    setrlimit(RLIMIT_STACK, &stack);
}

int run_speed(const order& asked) try {
    std::vector<unsigned> cpus;
    for (std::size_t reader = 0; reader < asked.width; ++reader)
        cpus.push_back(asked.cpus.at(reader * asked.cpus.size() / asked.width));
    measure_speed(cpus, asked.time_left, asked.speed);
    return exit_ok;
} catch (const std::exception& error) {
    put(stdout, fmt::format("FAIL a transfer\n    {}\n", error.what()));
    return exit_failure;
}

} // namespace

void require_programs(std::span<const part> parts) {
    for (const part& each : parts)
        if (each.program != nullptr && access(path_of_program(each).c_str(), X_OK) != 0)
            throw std::runtime_error{fmt::format("cannot run {}: {}\nThe suites are in the package "
                                                 "xpmem-tests; from source, 'make install TESTS=1'.",
                                                 in_quotes(path_of_program(each)), std::strerror(errno))};
}

duration time_for(std::span<const part> parts, duration left) {
    if (parts.front().share == 0)
        return {};
    unsigned shares = 0;
    for (const part& each : parts)
        shares += each.share;
    if (const part& last = parts.back(); last.program == nullptr) {
        const duration for_speed = std::min(left * last.share / shares, longest_program);
        if (parts.size() == 1)
            return for_speed;
        left -= for_speed;
        shares -= last.share;
    }
    return left * parts.front().share / shares;
}

std::size_t width_of(const part& what, std::size_t cpus) {
    const std::uint64_t for_larger_pages = std::max<std::size_t>(page_size() / 16384, 1);
    const std::uint64_t wanted = what.cpus_each == 0 ? 1 : (cpus + what.cpus_each - 1) / what.cpus_each;
    return std::min(wanted, how_many_fit({what.each.memory * for_larger_pages, what.each.processes}));
}

int run_program(const part& what, const order& asked) {
    if (what.program == nullptr)
        return run_speed(asked);
    std::vector<std::string> words{path_of_program(what)};
    if (what.filter != nullptr)
        words.insert(words.end(), {"--abort", what.filter});
    set_environment(what, asked);
    limit_stack();
    execute(words);
    fail_with_errno("cannot run " + in_quotes(words.front()));
}

} // namespace xpmemctl::qualify
