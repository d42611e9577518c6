// SPDX-License-Identifier: LGPL-2.1-or-later
// Does a program or a process use XPMEM, through which libxpmem, and if not, why?
#include "base/text.hpp"
#include "doctor/verdict.hpp"
#include "system/device.hpp"
#include "system/library.hpp"

#include <fmt/format.h>

namespace xpmemctl {
namespace {

finding about_library(const std::string& uses, const library& found) {
    const std::string path = printable(found.path);
    if (found.is_ours)
        return {"library", severity::ok, "library", fmt::format("{} this XPMEM's library ({})", uses, path)};
    if (!found.readable)
        return {"library", severity::note, "unreadable-library",
                fmt::format("{} {}, which cannot be read", uses, path),
                "if the library was replaced, restart the program to use the new one"};
    return {"library", severity::note, "other-library",
            fmt::format("{} another XPMEM's library ({}), which works with this module", uses, path),
            "none is needed; LD_PRELOAD can put this libxpmem in place of a shared one"};
}

finding without_library(const std::string& message, const std::vector<stack>& stacks, const char* else_try) {
    return {"library", severity::warning, "no-library", message,
            stacks.empty() ? fmt::format("build its MPI or UCX with --with-xpmem{}", else_try)
                           : "see the finding on its stack"};
}

finding about_linkage(const std::string& who, const linkage& link, const std::vector<stack>& stacks) {
    switch (link.how) {
    case linkage::kind::linked:
        return about_library(who + " uses", link.found);
    case linkage::kind::built_in:
        return {"library", severity::ok, "built-in-library", who + " has XPMEM support built in"};
    case linkage::kind::not_found:
        return {"library", severity::failure, "missing-library",
                who + " needs libxpmem, which the dynamic linker does not find",
                "install libxpmem and run 'ldconfig', or add its directory to LD_LIBRARY_PATH"};
    case linkage::kind::script:
        return {"library", severity::warning, "not-a-binary", who + " is not a compiled program or library",
                "name the program that it starts, or the pid of a running rank"};
    default:
        return without_library(who + " is not linked with libxpmem", stacks,
                               "; if it loads that at run time, name a rank's pid");
    }
}

constexpr const char* preload_name = "libxpmem-preload.so";

finding about_preload(const std::string& who, const std::string& path) {
    return {"library", severity::ok, "built-in-library",
            fmt::format("{} has the preload ({})", who, printable(path))};
}

// Nothing if the module cannot be asked; the other checks say why.
std::optional<counter_values> counters_if_known(pid_t pid) try {
    return device{}.counters(pid);
} catch (const no_such_user_of_xpmem&) {
    return counter_values{};
} catch (const std::runtime_error&) {
    return std::nullopt;
}

} // namespace

std::vector<finding> check_process(pid_t pid) {
    // More than the few bytes for each peer with which stacks try CMA out.
    constexpr std::uint64_t least_data = 64 << 10;
    const std::string directory = fmt::format("/proc/{}", pid);
    const std::string who =
        fmt::format("pid {} ({})", pid, printable(read_file(directory + "/comm").value_or("")));
    const client process{files_mapped_by(pid), environment_of(directory), directory + "/root",
                         directory + "/cwd"};
    const std::optional<std::string> preload = process.library_named(preload_name);
    const std::optional<counter_values> counters = counters_if_known(pid);
    const counter_values values = counters.value_or(counter_values{});
    const bool is_user = values[XPMEM_IOC_LEVEL_PROCESSES] > 0;
    std::vector<stack> stacks = stacks_of(process);
    for (stack& each : stacks) {
        if (each.xpmem.is_selected() && counters && !is_user)
            each.xpmem.add(obstacle{"the process has not set it up, so far",
                                    "wait for MPI_Init, or look in the job's output for the reason"});
        if (preload && counters && !is_user)
            each.cma.add(obstacle{"the process did not offer its memory when it started",
                                  "start it with access to /dev/xpmem, and without Valgrind or a sanitizer"});
    }

    std::vector<finding> findings = verdicts_on(
        stacks, {who, preload.has_value(),
                 values[XPMEM_IOC_COUNT_ATTACHES] > 0 || values[XPMEM_IOC_COUNT_COPIED_BYTES] >= least_data});
    const auto about_its_library = [&]() -> finding {
        if (const auto found = libxpmem_among(process.libraries, process.root))
            return about_library(who + (is_user ? " uses" : " has loaded"), *found);
        if (preload)
            return about_preload(who, *preload);
        if (is_user)
            return {"library", severity::ok, "built-in-library",
                    who + " uses XPMEM without a shared libxpmem"};
        return without_library(who + " has not loaded libxpmem", stacks, ", and select XPMEM");
    };
    findings.insert(findings.begin(), about_its_library());
    return findings;
}

std::vector<finding> check_program(const std::string& program) {
    const std::string who = printable(program);
    const linkage link = linkage_of_program(program);
    const client started{link.libraries, environment_of("/proc/self"), "", ".",
                         [](const std::string& plug_in) { return linkage_of_program(plug_in).libraries; }};
    const std::optional<std::string> preload = started.library_named(preload_name);
    const std::vector<stack> stacks = stacks_of(started);

    std::vector<finding> findings = verdicts_on(stacks, {who, preload.has_value()});
    const auto about_its_library = [&] {
        if (link.how != linkage::kind::absent)
            return about_linkage(who, link, stacks);
        for (const stack& each : stacks)
            if (each.xpmem.is_built())
                return about_linkage("the plug-in of " + who, linkage_of_program(each.xpmem.file), stacks);
        return preload ? about_preload(who, *preload) : about_linkage(who, link, stacks);
    };
    findings.insert(findings.begin(), about_its_library());
    return findings;
}

} // namespace xpmemctl
