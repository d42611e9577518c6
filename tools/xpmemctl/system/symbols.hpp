// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <string_view>

namespace xpmemctl {

// Whether a 64-bit ELF file imports or exports that name. False for any other file.
bool has_dynamic_symbol(const std::string& path, std::string_view name);

} // namespace xpmemctl
