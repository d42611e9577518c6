// SPDX-License-Identifier: LGPL-2.1-or-later
// How Open MPI 4 and 5 choose the way of a message within a node.
#include "base/posix.hpp"
#include "base/text.hpp"
#include "doctor/stack.hpp"
#include "system/library.hpp"

#include <fmt/format.h>

namespace xpmemctl {
namespace {

class open_mpi {
public:
    open_mpi(const client& examined, std::string library) : client_{examined}, library_{std::move(library)} {}

    [[nodiscard]] mpi_stack describe() const {
        const std::optional<std::string> vader = plug_in("mca_btl_vader.so");
        const bool is_before_5 = vader || client_.mentions(library_, "mca_btl_vader_component");
        const auto files_for = [&](const char* component) {
            return std::vector{vader.value_or(plug_in(component).value_or("")), library_};
        };
        mpi_stack found{{"Open MPI", library_, "--with-xpmem",
                         client_.xpmem_in(files_for("mca_smsc_xpmem.so")),
                         client_.cma_in(files_for("mca_smsc_cma.so"))}};
        // The numbers are MCA_BTL_VADER_XPMEM and MCA_BTL_VADER_CMA.
        found.own.xpmem.add(against({"xpmem", "0"}, is_before_5));
        found.own.cma.add(against({"cma", "1"}, is_before_5));
        choose_pml(found);
        return found;
    }

private:
    [[nodiscard]] std::optional<obstacle> against(word_list names, bool is_before_5) const {
        const std::string copy_parameter = is_before_5 ? "btl_vader_single_copy_mechanism" : "smsc";
        const std::string remedy =
            fmt::format("run with '--mca pml ob1 --mca btl self,{} --mca {} {}' and your network's btl",
                        is_before_5 ? "vader" : "sm", copy_parameter, *names.begin());
        const auto ruled_out_by = [&](const std::string& parameter,
                                      word_list wanted) -> std::optional<obstacle> {
            const std::optional<std::string> list = setting(parameter);
            if (!list || !rules_out(list, wanted))
                return std::nullopt;
            return obstacle{fmt::format("the MCA parameter {} is {}", parameter, in_quotes(*list)), remedy};
        };
        if (auto found = ruled_out_by(copy_parameter, names))
            return found;
        if (auto found = ruled_out_by("btl", {"vader", "sm"}))
            return found;
        return ruled_out_by("pml", {"ob1"});
    }

    // ucx and cm outrank ob1 only on a network that they are made for: opal_common_ucx_support_level().
    void choose_pml(mpi_stack& found) const {
        const std::optional<std::string> pml = setting("pml");
        found.to_ucx.is_possible = !rules_out(pml, {"ucx"});
        found.to_libfabric.is_possible = !rules_out(pml, {"cm"});
        if (found.to_ucx.is_possible)
            found.ucx_plug_in = plug_in("mca_pml_ucx.so");
        if (found.to_ucx.is_possible && rules_out(pml, {"ob1"}))
            found.own.leave_messages("it is set to leave every message to UCX");
        if (rules_out(pml, {"ob1"}) || (!found.to_ucx.is_possible && !found.to_libfabric.is_possible))
            return;
        if (names_in("/sys/class/infiniband").empty() && names_in("/sys/class/cxi").empty() &&
            !setting("pml_ucx_tls")) {
            found.to_libfabric.is_possible = false;
            found.to_ucx.unless = {
                "Open MPI leaves nothing to UCX on a node without a fast network",
                "run with '--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any'"};
        } else {
            found.own.doubt = found.to_ucx.doubt = found.to_libfabric.doubt =
                "Open MPI chooses by the network between its own shared memory, UCX and libfabric, unless "
                "'--mca pml' names ob1, ucx or cm";
        }
    }

    [[nodiscard]] std::optional<std::string> plug_in(const char* name) const {
        if (auto loaded = client_.library_named(name))
            return loaded;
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

    [[nodiscard]] std::string home() const { return client_.variable("HOME").value_or(""); }

    // mpirun hands its --mca options to the ranks as variables.
    [[nodiscard]] std::optional<std::string> setting(const std::string& name) const {
        std::vector<std::string> files{home() + "/.openmpi/mca-params.conf",
                                       directory_of(library_) + "/../etc/openmpi-mca-params.conf"};
        if (library_.starts_with("/usr/lib"))
            for (const char* directory : {"openmpi", "openmpi-x86_64", "openmpi-aarch64"})
                files.push_back(fmt::format("/etc/{}/openmpi-mca-params.conf", directory));
        std::optional<std::string> found = client_.variable("OMPI_MCA_" + name);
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

} // namespace

mpi_stack describe_open_mpi(const client& examined, const std::string& library) {
    return open_mpi{examined, library}.describe();
}

} // namespace xpmemctl
