// SPDX-License-Identifier: LGPL-2.1-or-later
// How UCX chooses the way of a message within a node.
#include "base/text.hpp"
#include "doctor/stack.hpp"
#include "system/library.hpp"

#include <fmt/format.h>

namespace xpmemctl {
namespace {

struct ucx_transports {
    std::optional<std::string> list;
    std::string origin; // " in FILE", unless it is the environment.
    std::string doubt;
};

// In the order of ucs_config_parse_config_files(), where the last counts.
std::vector<std::string> ucx_configuration_files(const client& examined, const std::string& library) {
    const std::string directory = directory_of(library);
    std::vector<std::string> paths;
    if (library.starts_with("/usr/lib"))
        paths.emplace_back("/etc/ucx/ucx.conf");
    paths.push_back(directory + "/../etc/ucx/ucx.conf");
    if (examined.mentions(directory + "/libucs.so.0", "../etc/ucx.conf")) // As in 1.13.
        paths.push_back(directory + "/../etc/ucx.conf");
    for (const char* name : {"HOME", "UCX_CONFIG_DIR"})
        if (const auto value = examined.variable(name))
            paths.push_back(*value + "/ucx.conf");
    paths.emplace_back("ucx.conf");
    return paths;
}

void read_ucx_configuration(ucx_transports& found, const client& examined, const std::string& path) {
    const std::string lines =
        start_of_file(path.starts_with('/') ? examined.root + path : examined.working_directory + '/' + path);
    bool is_filtered = false; // ucs_config_parse_check_filter()
    for (const std::string_view whole : split(lines, '\n')) {
        const std::string_view line = trimmed(whole.substr(0, whole.find(" ;")));
        const std::size_t sign = line.find_first_of("=:");
        const std::string_view name = trimmed(line.substr(0, sign));
        if (line.starts_with('['))
            is_filtered = false;
        else if (is_one_of(name, {"CPU vendor", "CPU model", "Product name"}))
            is_filtered = true;
        else if (name == "UCX_TLS" && is_filtered)
            found = {std::nullopt, "", printable(path) + " sets UCX_TLS for some kinds of machine only"};
        else if (name == "UCX_TLS" && sign != std::string_view::npos)
            found = {std::string{trimmed(line.substr(sign + 1))}, " in " + printable(path), ""};
    }
}

ucx_transports transports_of(const client& examined, const std::string& library) {
    ucx_transports found{examined.variable("UCX_TLS"), "", ""};
    if (!found.list)
        for (const std::string& path : ucx_configuration_files(examined, library))
            read_ucx_configuration(found, examined, path);
    return found;
}

// The first name is the transport's, and the others are its groups in ucp_tl_aliases.
std::optional<obstacle> against_transport(const ucx_transports& found, word_list names) {
    if (!found.list || !rules_out(found.list, names))
        return std::nullopt;
    return obstacle{fmt::format("UCX_TLS is {}{}", in_quotes(*found.list), found.origin),
                    found.list->starts_with('^')
                        ? "set UCX_TLS=all"
                        : fmt::format("set UCX_TLS={},{}", printable(*found.list), *names.begin())};
}

} // namespace

stack describe_ucx(const client& examined, const std::string& library) {
    const std::string modules = directory_of(library) + "/ucx/";
    const ucx_transports transports = transports_of(examined, library);
    stack found{"UCX",
                library,
                "--with-xpmem",
                examined.xpmem_in({modules + "libuct_xpmem.so.0"}),
                examined.cma_in({modules + "libuct_cma.so.0"}),
                transports.doubt};
    found.xpmem.add(against_transport(transports, {"xpmem", "mm", "sm", "shm", "all"}));
    found.cma.add(against_transport(transports, {"cma", "sm", "shm", "all"}));
    found.cma.add(yama_obstacle("UCX, in an ordinary user's job,", 1)); // uct_cma_test_ptrace_scope()
    return found;
}

} // namespace xpmemctl
