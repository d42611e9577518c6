// SPDX-License-Identifier: LGPL-2.1-or-later
// Where a test's processes and pages go on a machine with several NUMA nodes.
#pragma once

#include <cstddef>
#include <vector>

namespace xpmem::test {

/// The NUMA nodes on which the program could run when it started; {0} on a kernel without NUMA.
const std::vector<unsigned>& numa_nodes();

/// With XPMEM_TEST_SPREAD set, confines the caller to the CPUs of one node, counted round and round.
void spread(std::size_t turn);

} // namespace xpmem::test
