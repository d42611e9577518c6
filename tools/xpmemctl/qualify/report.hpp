// SPDX-License-Identifier: LGPL-2.1-or-later
// The verdict, for people and as JSON.
#pragma once

#include "qualify/results.hpp"

namespace xpmemctl::qualify {

// Passed, incomplete or failed.
exit_status status_of(const results& found);

void print_summary(const results& found);

// It names no host, user or path, so that it can be posted in public.
void write_report(const results& found, std::FILE* stream);

} // namespace xpmemctl::qualify
