// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <stdexcept>
#include <string>

namespace xpmem::test {

struct skipped : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Ends the test case as skipped, from a peer too. Outside a suite it throws `skipped`.
[[noreturn]] void skip(const std::string& why);

/// The runner's hook, which must throw.
void on_skip(void (*handler)(const std::string& why));

/// Whether the kernel has lockdep, as the debug kernel does.
bool on_debug_kernel();

/// Whether this is the throwaway guest of tests/rig/vm/run.
bool in_guest();

/// Skips outside the throwaway guest, so that no test reconfigures a real machine.
void require_guest();

} // namespace xpmem::test
