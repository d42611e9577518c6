// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/skip.hpp"

#include <cstdlib>

#include "support/files.hpp"

namespace xpmem::test {
namespace {
void (*skip_handler)(const std::string&);
}

void skip(const std::string& why) {
    if (skip_handler != nullptr)
        skip_handler(why);
    throw skipped{why};
}

void on_skip(void (*handler)(const std::string&)) {
    skip_handler = handler;
}

bool on_debug_kernel() {
    static const bool has_lockdep = exists("/proc/lockdep");
    return has_lockdep;
}

bool in_guest() {
    return std::getenv("XPMEM_SCRATCH_DISK") != nullptr;
}

void require_guest() {
    if (!in_guest())
        skip("changes the machine, so it runs only in a throwaway guest");
}

} // namespace xpmem::test
