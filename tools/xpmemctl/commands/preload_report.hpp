// SPDX-License-Identifier: LGPL-2.1-or-later
// What `run --preload` says of the calls that were carried, and of those that went through the kernel.
#pragma once

#include "output/cell.hpp"
#include "system/preload.hpp"

namespace xpmemctl {

// Whole lines.
std::string describe_preload(const preload_usage& usage);

// Nulls without a usage.
void add_preload_fields(record& fields, const std::optional<preload_usage>& usage, bool has_module);

} // namespace xpmemctl
