// SPDX-License-Identifier: LGPL-2.1-or-later
// A library that only refers to what an MPI may call. Tests rename it, and its symbols, for `xpmemctl
// doctor`.
#include <array>

extern "C" {
[[gnu::weak]] void xpmem_make();
[[gnu::weak]] void process_vm_readv();

extern const std::array<void (*)(), 2> stand_in_calls{xpmem_make, process_vm_readv};
}
