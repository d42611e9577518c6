// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/stack.hpp"

#include "base/arguments.hpp"
#include "base/posix.hpp"
#include "base/text.hpp"
#include "system/library.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xpmemctl {
namespace {

using word_list = std::initializer_list<std::string_view>;

std::string directory_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

bool has_file_name(std::string_view path, std::string_view prefix) {
    return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

std::optional<std::string> library_named(const client& examined, std::string_view prefix,
                                         std::string_view marker = "") {
    for (const std::string& path : examined.libraries)
        if (has_file_name(path, prefix) && (marker.empty() || file_mentions(examined.root + path, marker)))
            return path;
    return std::nullopt;
}

// The bare word xpmem is also in builds without it.
std::string if_calls_xpmem(const client& examined, const std::string& path) {
    return file_mentions(examined.root + path, "xpmem_make") ? path : "";
}

std::optional<std::string> variable_of(const client& examined, const std::string& name) {
    const auto found = examined.environment.find(name);
    return found != examined.environment.end() ? std::optional{found->second} : std::nullopt;
}

bool is_one_of(std::string_view word, word_list words) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view each) { return same_name(word, each); });
}

// Open MPI and UCX both take a list of what to use or, after '^', of what not to.
bool rules_out(const std::optional<std::string>& list, word_list names) {
    if (!list || list->empty())
        return false;
    const bool excludes = list->starts_with('^');
    const std::vector<std::string> items = split_list(list->substr(excludes ? 1 : 0));
    return excludes == std::any_of(items.begin(), items.end(),
                                   [&](const std::string& item) { return is_one_of(item, names); });
}

std::string obstacle_in(const std::string& name, const std::optional<std::string>& list, word_list wanted) {
    return rules_out(list, wanted) ? fmt::format("{} is {}", name, in_quotes(*list)) : "";
}

class open_mpi {
public:
    open_mpi(const client& examined, std::string library) : client_{examined}, library_{std::move(library)} {}

    [[nodiscard]] stack describe() const {
        const std::optional<std::string> vader = plug_in("mca_btl_vader.so");
        const bool is_before_5 = vader || file_mentions(client_.root + library_, "mca_btl_vader_component");
        const std::string mechanism = is_before_5 ? "btl_vader_single_copy_mechanism" : "smsc";
        std::string carrier =
            if_calls_xpmem(client_, vader.value_or(plug_in("mca_smsc_xpmem.so").value_or("")));
        if (carrier.empty())
            carrier = if_calls_xpmem(client_, library_);
        std::string obstacle = excluding(mechanism, {"xpmem", "0"}); // 0 is MCA_BTL_VADER_XPMEM.
        if (obstacle.empty())
            obstacle = excluding("btl", {"vader", "sm"});
        if (obstacle.empty())
            obstacle = excluding("pml", {"ob1"});
        return {"Open MPI",
                library_,
                carrier,
                obstacle,
                fmt::format(
                    "run with '--mca pml ob1 --mca btl self,{} --mca {} xpmem', and add your network's btl",
                    is_before_5 ? "vader" : "sm", mechanism),
                "--with-xpmem"};
    }

    [[nodiscard]] std::string excluding(const std::string& parameter, word_list wanted) const {
        return obstacle_in("the MCA parameter " + parameter, setting(parameter), wanted);
    }

    [[nodiscard]] std::optional<std::string> plug_in(const char* name) const {
        for (const std::string& path : client_.libraries)
            if (has_file_name(path, name))
                return path;
        // The second is Debian's.
        const std::string directories =
            setting("mca_base_component_path")
                .value_or(fmt::format("{0}/openmpi:{0}/openmpi/lib/openmpi3:{1}/.openmpi/components",
                                      directory_of(library_), home()));
        for (const std::string_view directory : split(directories, ':'))
            if (std::string path = fmt::format("{}/{}", directory, name); path_exists(client_.root + path))
                return path;
        return std::nullopt;
    }

private:
    [[nodiscard]] std::string home() const { return variable_of(client_, "HOME").value_or(""); }

    // mpirun hands its --mca options to the ranks as variables.
    [[nodiscard]] std::optional<std::string> setting(const std::string& name) const {
        std::vector<std::string> files{home() + "/.openmpi/mca-params.conf",
                                       directory_of(library_) + "/../etc/openmpi-mca-params.conf"};
        if (library_.starts_with("/usr/lib"))
            for (const char* directory : {"openmpi", "openmpi-x86_64", "openmpi-aarch64"})
                files.push_back(fmt::format("/etc/{}/openmpi-mca-params.conf", directory));
        std::optional<std::string> found = variable_of(client_, "OMPI_MCA_" + name);
        for (auto file = files.begin(); !found && file != files.end(); ++file) {
            const std::string lines = start_of_file(client_.root + *file);
            for (const std::string_view line : split(lines, '\n'))
                if (const auto sides = split(line.substr(0, line.find('#')), '=');
                    sides.size() == 2 && trimmed(sides[0]) == name)
                    found = trimmed(sides[1]);
        }
        return found;
    }

    const client& client_;
    std::string library_;
};

stack describe_mpich(const client& examined, const std::string& library) {
    stack found{"MPICH or its kin",
                library,
                if_calls_xpmem(examined, library),
                "",
                "set MPIR_CVAR_CH4_XPMEM_ENABLE=1",
                "--with-xpmem"};
    // The last one that is set counts.
    for (const char* name :
         {"MPICH_CH4_XPMEM_ENABLE", "MPIR_PARAM_CH4_XPMEM_ENABLE", "MPIR_CVAR_CH4_XPMEM_ENABLE"})
        if (const auto setting = variable_of(examined, name))
            found.obstacle = obstacle_in(name, setting, {"1", "yes", "true", "on"});
    return found;
}

stack describe_ucx(const client& examined, const std::string& library) {
    return {"UCX",
            library,
            if_calls_xpmem(examined, directory_of(library) + "/ucx/libuct_xpmem.so.0"),
            obstacle_in("UCX_TLS", variable_of(examined, "UCX_TLS"), {"xpmem", "mm", "sm", "shm", "all"}),
            "unset UCX_TLS, or have it include xpmem",
            "--with-xpmem"};
}

stack describe_libfabric(const client& examined, const std::string& library) {
    const std::string setting = variable_of(examined, "FI_SHM_USE_XPMEM").value_or("");
    return {"libfabric",
            library,
            if_calls_xpmem(examined, library),
            setting.empty() ? "FI_SHM_USE_XPMEM is not set"
                            : obstacle_in("FI_SHM_USE_XPMEM", setting, {"1", "yes", "true", "on"}),
            "set FI_SHM_USE_XPMEM=1, and use the provider shm",
            "--enable-xpmem"};
}

} // namespace

std::map<std::string, std::string> environment_of(const std::string& process_directory) {
    std::map<std::string, std::string> environment;
    const std::string block = read_file(process_directory + "/environ").value_or("");
    for (const std::string_view entry : split(block, '\0'))
        if (const std::size_t sign = entry.find('='); sign != std::string_view::npos)
            environment.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    return environment;
}

std::vector<stack> stacks_of(client examined) {
    std::vector<stack> stacks;
    std::string against_ucx;
    if (const auto library = library_named(examined, "libopen-pal")) {
        const open_mpi installed{examined, *library};
        stacks.push_back(installed.describe());
        against_ucx = installed.excluding("pml", {"ucx"});
        if (const auto plug_in = installed.plug_in("mca_pml_ucx.so");
            plug_in && examined.needs_of && against_ucx.empty())
            for (std::string& needed : examined.needs_of(*plug_in))
                examined.libraries.push_back(std::move(needed));
    } else if (const auto mpich = library_named(examined, "libmpi", "MPIR_CVAR_")) {
        stacks.push_back(describe_mpich(examined, *mpich));
    }
    if (const auto library = library_named(examined, "libuct.so"); library && against_ucx.empty())
        stacks.push_back(describe_ucx(examined, *library));
    if (const auto library = library_named(examined, "libfabric.so"))
        stacks.push_back(describe_libfabric(examined, *library));
    return stacks;
}

bool has_communication_library(pid_t pid) {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    const word_list libraries{"/libmpi", "/libopen-pal", "/libuct.so", "/libfabric.so",
                              "/libpsm", "/libnccl",     "/libtorch"};
    return std::any_of(libraries.begin(), libraries.end(),
                       [&](std::string_view name) { return contains(maps, name); });
}

} // namespace xpmemctl
