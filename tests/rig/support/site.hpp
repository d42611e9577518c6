// SPDX-License-Identifier: LGPL-2.1-or-later
// What a site may have set otherwise than the guest, for the suites that `xpmemctl qualify` runs.
#pragma once

#include <string>

namespace xpmem::test {

/// Why a case with these tags cannot run on this machine, or nothing:
///
///     [ptrace]       it looks into a child, with ptrace's permission
///     [keeping]      it needs pages to outlive their owner
///     [whole-space]  it needs a whole address space to be closed to other users
std::string unmet_need(const std::string& tags);

/// Whether a dead owner's mailbox of a few MiB is kept.
bool module_keeps_pages();

/// The libxpmem-preload.so beside the libxpmem that is loaded, in the build or installed.
std::string preload_file();

} // namespace xpmem::test
