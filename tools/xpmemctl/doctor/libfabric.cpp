// SPDX-License-Identifier: LGPL-2.1-or-later
// How libfabric's provider shm chooses the way of a message.
#include "base/text.hpp"
#include "doctor/stack.hpp"

#include <fmt/format.h>

namespace xpmemctl {

stack describe_libfabric(const client& examined, const std::string& library) {
    const std::string provider = examined.library_named("libshm-fi.so").value_or(library);
    stack found{"libfabric", library, "--enable-xpmem", examined.xpmem_in({provider})};
    // It makes the calls through syscall(), so only its parameter shows them.
    if (examined.mentions(provider, "disable_cma"))
        found.cma.file = provider;

    const auto text_of = [&](const char* name) {
        const auto value = examined.variable(name);
        return fmt::format("{} is {}", name, value ? in_quotes(*value) : "not set");
    };
    if (!is_true(examined.variable("FI_SHM_USE_XPMEM").value_or("")))
        found.xpmem.add(obstacle{text_of("FI_SHM_USE_XPMEM"), "set FI_SHM_USE_XPMEM=1"});
    if (is_true(examined.variable("FI_SHM_DISABLE_CMA").value_or("")))
        found.cma.add(obstacle{text_of("FI_SHM_DISABLE_CMA"), "set FI_SHM_DISABLE_CMA=0"});

    // efa and lnx hand the messages within a node to shm.
    const std::optional<std::string> providers = examined.variable("FI_PROVIDER");
    if (providers != "shm")
        found.doubt = "the program chooses its provider, and only shm counts here";
    if (rules_out(providers, {"shm"}) && rules_out(providers, {"efa", "lnx"})) {
        const obstacle other_provider{text_of("FI_PROVIDER"), "set FI_PROVIDER=shm for a job on one node"};
        found.xpmem.add(other_provider);
        found.cma.add(other_provider);
    }
    return found;
}

} // namespace xpmemctl
