// SPDX-License-Identifier: LGPL-2.1-or-later
#include "doctor/stack.hpp"

#include "base/arguments.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"
#include "system/library.hpp"
#include "system/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xpmemctl {
namespace {

using namespace std::string_view_literals;

// A library below an MPI is worth a finding if it gets the messages, or would do better with them.
void add_below(std::vector<stack>& stacks, stack lower, const delegation& from_mpi) {
    const bool would_do_better =
        lower.xpmem.is_built() || stacks.empty() || !stacks.front().cma.is_selected();
    if (!from_mpi.is_possible || (from_mpi.unless && !would_do_better))
        return;
    lower.xpmem.add(from_mpi.unless);
    lower.cma.add(from_mpi.unless);
    if (lower.doubt.empty())
        lower.doubt = from_mpi.doubt;
    stacks.push_back(std::move(lower));
}

// MPICH and Open MPI link with libxpmem, but a vendor may load it with dlopen().
void note_if_opaque(stack& each, const client& examined) {
    if (each.xpmem.is_built())
        return;
    const std::string path = examined.root + each.library;
    if (start_of_file(path).empty()) {
        each.is_opaque = true;
        each.doubt = "that file cannot be read";
    } else if (file_mentions(path, "\0xpmem_make\0"sv)) {
        each.is_opaque = true;
        each.doubt = "it may look for libxpmem while it runs";
    }
}

} // namespace

void mechanism::add(const std::optional<obstacle>& found) {
    if (found)
        obstacles.push_back(*found);
}

void stack::leave_messages(const std::string& cause) {
    cma.obstacles = {{cause, ""}};
    configure_option = nullptr;
}

std::optional<std::string> client::variable(const std::string& name) const {
    const auto found = environment.find(name);
    return found != environment.end() ? std::optional{found->second} : std::nullopt;
}

std::optional<std::string> client::library_named(std::string_view prefix, std::string_view marker) const {
    for (const std::string& path : libraries)
        if (path.substr(path.rfind('/') + 1).starts_with(prefix) &&
            (marker.empty() || mentions(path, marker)))
            return path;
    return std::nullopt;
}

bool client::mentions(const std::string& path, std::string_view text) const {
    return file_mentions(root + path, text);
}

// The text xpmem_make is no evidence: every MPICH has it among its error messages. A file with libxpmem.a in
// it may have no such symbol, but has the device's path as a string of its own.
mechanism client::xpmem_in(const std::vector<std::string>& paths) const {
    for (const std::string& path : paths)
        if (has_dynamic_symbol(root + path, "xpmem_make") || mentions(path, "\0/dev/xpmem\0"sv))
            return {path};
    return {};
}

mechanism client::cma_in(const std::vector<std::string>& paths) const {
    for (const std::string& path : paths)
        if (has_dynamic_symbol(root + path, "process_vm_readv"))
            return {path};
    return {};
}

std::string directory_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

bool is_one_of(std::string_view word, word_list words) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view each) { return same_name(word, each); });
}

bool is_true(std::string_view setting) {
    return is_one_of(setting, {"1", "yes", "true", "on"});
}

bool rules_out(const std::optional<std::string>& list, word_list names) {
    if (!list || list->empty())
        return false;
    const bool excludes = list->starts_with('^');
    const std::vector<std::string> items = split_list(list->substr(excludes ? 1 : 0));
    return excludes == std::any_of(items.begin(), items.end(),
                                   [&](const std::string& item) { return is_one_of(item, names); });
}

std::optional<obstacle> yama_obstacle(const char* stack_name, int highest_scope) {
    const std::string scope = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
    if (!is_decimal(scope) || std::stoi(scope) <= highest_scope)
        return std::nullopt;
    // yama_dointvec_minmax() never lowers a scope of 3.
    return obstacle{
        fmt::format("{} gives CMA up because kernel.yama.ptrace_scope is {}", stack_name, scope),
        fmt::format("have root {}set kernel.yama.ptrace_scope={} with sysctl, if the site allows that",
                    scope == "3" ? "reboot and " : "", highest_scope)};
}

std::map<std::string, std::string> environment_of(const std::string& process_directory) {
    std::map<std::string, std::string> environment;
    const std::string block = read_file(process_directory + "/environ").value_or("");
    for (const std::string_view entry : split(block, '\0'))
        if (const std::size_t sign = entry.find('='); sign != std::string_view::npos)
            environment.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    return environment;
}

std::vector<stack> stacks_of(client examined) {
    std::optional<mpi_stack> mpi;
    if (const auto library = examined.library_named("libopen-pal"))
        mpi = describe_open_mpi(examined, *library);
    else if (const auto mpich = examined.library_named("libmpi", "MPIR_CVAR_"))
        mpi = describe_mpich(examined, *mpich);

    std::vector<stack> stacks;
    if (mpi)
        stacks.push_back(mpi->own);
    if (mpi && mpi->ucx_plug_in && examined.needs_of)
        for (std::string& needed : examined.needs_of(*mpi->ucx_plug_in))
            examined.libraries.push_back(std::move(needed));
    if (const auto library = examined.library_named("libuct.so"))
        add_below(stacks, describe_ucx(examined, *library), mpi ? mpi->to_ucx : delegation{});
    if (const auto library = examined.library_named("libfabric.so"))
        add_below(stacks, describe_libfabric(examined, *library), mpi ? mpi->to_libfabric : delegation{});
    for (stack& each : stacks)
        note_if_opaque(each, examined);
    return stacks;
}

} // namespace xpmemctl
