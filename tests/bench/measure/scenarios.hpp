// SPDX-License-Identifier: LGPL-2.1-or-later
// Each scenario runs in a process of its own, and prints its figures.
#pragma once

#include "../sizes.hpp"
#include "bench/exporter.hpp"

#include <stdexcept>
#include <string>

namespace xpmem::bench {

// Prints "name value". A value is in nanoseconds unless its name ends in another unit.
void figure(const std::string& name, double value);

// Thrown by a scenario that this node cannot run.
class unavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Attach, one read in every stride, and detach.
double cycle_time(const remote_space& space, remote_span source, std::size_t stride = page_size());

void measure_bookkeeping();
void measure_broadcast();
void measure_bystander();
void measure_collectives();
void measure_copies();
void measure_crowd();
void measure_cycles();
void measure_exits();
void measure_growth();
void measure_patterns();
void measure_sharing();
void measure_scale(const std::string& prefix, std::size_t attachments);

} // namespace xpmem::bench
