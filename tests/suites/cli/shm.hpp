// SPDX-License-Identifier: LGPL-2.1-or-later
// A /dev/shm for one case, and files in it.
#pragma once

#include <set>

#include "tool.hpp"

namespace xpmem::test {

using names = std::set<std::string>;

/// Gives this process an empty /dev/shm, and makes that the working directory.
void use_private_shm();

void set_age(const std::string& name, std::chrono::seconds age);
void leave_file(const std::string& name, uid_t user = root, std::chrono::seconds age = 1h,
                const std::string& content = "x");
names files_left();

} // namespace xpmem::test
