// SPDX-License-Identifier: LGPL-2.1-or-later
// How MPICH and its kin choose the way of a message within a node.
#include "base/text.hpp"
#include "doctor/stack.hpp"

#include <fmt/format.h>

namespace xpmemctl {
namespace {

struct control_variable {
    std::string name;
    std::string value;

    [[nodiscard]] std::string text() const { return fmt::format("{} is {}", name, in_quotes(value)); }
};

class mpich {
public:
    mpich(const client& examined, std::string library) : client_{examined}, library_{std::move(library)} {}

    [[nodiscard]] mpi_stack describe() const {
        if (mentions("Intel(R) MPI Library"))
            return {intel(), {false}, {false}};
        if (mentions("SMP_SINGLE_COPY_MODE"))
            return {cray(), {false}, {false}};
        mpi_stack found{{"MPICH or its kin", library_, "--with-xpmem", client_.xpmem_in({library_}),
                         client_.cma_in({library_})}};
        found.own.xpmem.add(if_switched_off("CH4_XPMEM_ENABLE"));
        add_cma_rules(found.own);
        add_network(found);
        return found;
    }

private:
    [[nodiscard]] bool mentions(std::string_view text) const { return client_.mentions(library_, text); }

    // The last prefix counts: maint/extractcvars.
    [[nodiscard]] std::optional<control_variable> setting(const std::string& name) const {
        std::optional<control_variable> found;
        for (const char* prefix : {"MPICH_", "MPIR_PARAM_", "MPIR_CVAR_"})
            if (const auto value = client_.variable(prefix + name))
                found = {prefix + name, *value};
        return found;
    }

    [[nodiscard]] std::optional<obstacle> if_switched_off(const std::string& name) const {
        const auto found = setting(name);
        if (!found || is_true(found->value))
            return std::nullopt;
        return obstacle{found->text(), fmt::format("set MPIR_CVAR_{}=1", name)};
    }

    void add_cma_rules(stack& own) const {
        if (mentions("/yama/ptrace_scope")) {
            // MPIDI_CMA_init_local(), from 5.0.
            own.cma.add(if_switched_off("CH4_CMA_ENABLE"));
            own.cma.add(yama_obstacle("MPICH", 0));
        } else if (mentions("CH4_CMA_ENABLE")) {
            // MPIDI_CMA_get_ipc_attr() of 4.3 holds one element against its threshold, not the message.
            own.cma.add(obstacle{"this MPICH uses no CMA for ordinary messages", ""});
        } else if (own.cma.is_built() && !own.xpmem.is_built()) {
            own.doubt = "it has rules of its own for when it uses CMA";
        }
    }

    // The rules of src/mpid/ch4/subconfigure.m4. The library holds its device and its configure line.
    [[nodiscard]] bool lacks_shared_memory() const {
        using namespace std::string_view_literals;
        const bool is_automatic = !mentions("-ch4-shmmods=") || mentions("-ch4-shmmods=auto");
        return is_automatic ? mentions("\0ch4:ucx\0"sv) : mentions("-ch4-shmmods=no");
    }

    void add_network(mpi_stack& found) const {
        const auto chosen = setting("CH4_NETMOD");
        const bool has_ucx =
            chosen && !chosen->value.empty() ? is_one_of(chosen->value, {"ucx"}) : mentions("ch4:ucx");
        found.to_ucx.is_possible = has_ucx;
        found.to_libfabric.is_possible = !has_ucx;

        const auto no_local = setting("NOLOCAL") ? setting("NOLOCAL") : setting("NO_LOCAL");
        if (lacks_shared_memory()) {
            const char* const cause = "it leaves every message to its network library";
            found.own.xpmem.add(obstacle{cause, ""});
            found.own.leave_messages(cause);
        } else if (no_local && is_true(no_local->value)) {
            found.own.xpmem.add(obstacle{no_local->text(), "set MPIR_CVAR_NOLOCAL=0"});
            found.own.leave_messages(no_local->text());
        } else {
            found.to_ucx.unless = {"MPICH keeps the messages within a node to itself",
                                   "set MPIR_CVAR_NOLOCAL=1"};
            found.to_libfabric.is_possible = false;
        }
    }

    // As 2021.17 behaves; its source is closed. It makes the calls through syscall().
    [[nodiscard]] stack intel() const {
        stack found{"Intel MPI", library_, nullptr, client_.xpmem_in({library_})};
        if (!mentions("I_MPI_SHM_CMA_THRESHOLD")) {
            found.is_opaque = true;
            found.doubt = "its rules are known only for releases that have I_MPI_SHM_CMA_THRESHOLD";
            return found;
        }
        found.cma.file = library_;
        if (!is_one_of(client_.variable("I_MPI_SHM_CMA").value_or(""), {"1", "2"}) ||
            !client_.variable("I_MPI_SHM_CMA_THRESHOLD"))
            found.cma.add(obstacle{"Intel MPI uses no CMA unless it is told to",
                                   "set I_MPI_SHM_CMA=1 I_MPI_SHM_CMA_THRESHOLD=16384"});
        return found;
    }

    // Its source is closed. The mode is XPMEM, CMA or NONE.
    [[nodiscard]] stack cray() const {
        stack found{"Cray MPICH", library_, nullptr, {library_}};
        const auto mode = setting("SMP_SINGLE_COPY_MODE");
        if (!mode)
            found.doubt = "MPICH_SMP_SINGLE_COPY_MODE is not set, and its default is the vendor's";
        else if (!is_one_of(mode->value, {"xpmem"}))
            found.xpmem.add(obstacle{mode->text(), fmt::format("set {}=XPMEM", mode->name)});
        else if (!client_.library_named("libxpmem.so"))
            found.doubt = "it is set to use XPMEM, but no libxpmem is loaded with it";
        return found;
    }

    const client& client_;
    std::string library_;
};

} // namespace

mpi_stack describe_mpich(const client& examined, const std::string& library) {
    return mpich{examined, library}.describe();
}

} // namespace xpmemctl
