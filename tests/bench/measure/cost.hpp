// SPDX-License-Identifier: LGPL-2.1-or-later
// What a piece of work costs, by the meter that XPMEM_METER names.
#pragma once

#include <functional>

namespace xpmem::bench {

// Nanoseconds, or for the meters "lines", "stores", "flushes" and "ipis" a count of those.
double cost_of(const std::function<void()>& work);

void stay_on(unsigned cpu);

// For the last two, keeps this process on that CPU and running, as a rank that polls is. The kernel sends no
// interrupt to flush for a process that sleeps.
void stay_busy_on(unsigned cpu);

} // namespace xpmem::bench
