// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/site.hpp"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "support/files.hpp"
#include "support/memory.hpp"
#include "support/process.hpp"
#include "support/settings.hpp"

namespace xpmem::test {
namespace {

bool may_trace_child() {
    const child_process child{[] { return pause(); }};
    char byte = 0;
    const iovec same_address{&byte, 1};
    return process_vm_readv(child.pid(), &same_address, 1, &same_address, 1, 0) == 1;
}

} // namespace

std::string unmet_need(const std::string& tags) {
    const auto has = [&](const char* tag) { return tags.find(tag) != std::string::npos; };
    if (has("[ptrace]") && !may_trace_child())
        return "ptrace or process_vm_readv is refused here";
    if (has("[keeping]") && !module_keeps_pages())
        return "needs a keep_limit of at least 16M, and a linger_ms from 100 to 2000";
    if (const std::string path = parameter_path("share_whole_space");
        has("[whole-space]") && (!exists(path) || read_file(path).starts_with('Y')))
        return "needs share_whole_space to be off";
    return {};
}

bool module_keeps_pages() {
    if (!exists(parameter_path("linger_ms"))) // a container may have no sysfs
        return false;
    const std::uint64_t linger_ms = read_number(parameter_path("linger_ms"));
    return read_number(parameter_path("keep_limit")) >= 16_MiB && linger_ms >= 100 && linger_ms <= 2000;
}

std::string preload_file() {
    Dl_info library{};
    if (dladdr(dlsym(RTLD_DEFAULT, "xpmem_make"), &library) == 0)
        throw std::runtime_error{"libxpmem is not loaded"};
    return std::filesystem::absolute(library.dli_fname).replace_filename("libxpmem-preload.so");
}

} // namespace xpmem::test
