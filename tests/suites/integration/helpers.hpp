// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/pairing.hpp"
#include "support/test.hpp"

namespace xpmem::test {

/// What /proc/self/pagemap and /proc/kpageflags say of an address.
struct page_state {
    bool present;
    bool swapped;
    bool soft_dirty;
    std::uint64_t frame;
};

std::vector<page_state> page_states(const void* memory, std::size_t size);
std::size_t present_pages(std::byte* memory, std::size_t size);
std::size_t swapped_pages(std::byte* memory, std::size_t size);
std::uint64_t frame_of(const void* address);
bool has_page_flag(const void* address, unsigned flag);

void pin_to_cpu(unsigned cpu);

/// Skips unless there are two nodes. CPU n is then on node n.
void require_two_nodes();
int node_of(void* address);

/// Moves the memory to the node that its first page is not on. Returns whether it went.
bool move_to_other_node(std::byte* memory, std::size_t size);

/// Spins on the other node until NUMA balancing has scanned this process. Returns whether it did.
bool await_numa_scan(std::byte* memory, std::size_t size);

/// For a case whose sizes are in bytes, while those of mailboxes and faults are in pages.
void require_small_pages();

/// Empties each CPU's batch of new pages, which MADV_PAGEOUT would pass over.
void drain_new_pages();

/// Has the kernel reclaim the memory, and returns whether none of it is left mapped.
bool page_out(std::byte* memory, std::size_t size);

/// Overwrites recently freed pages, so that a stale mapping shows.
void scribble_on_free_pages();

/// Whether each page holds the pattern or raises SIGBUS.
bool never_wrong(const std::byte* view, std::size_t size, unsigned seed);

/// A counter of this process.
std::uint64_t own_counter(xpmem_ioc_counter which);

/// How much a counter of this process grows during the action.
std::uint64_t counted_during(xpmem_ioc_counter which, const std::function<void()>& action);

inline std::uint64_t faults_during(const std::function<void()>& action) {
    return counted_during(XPMEM_IOC_COUNT_FAULTS, action);
}

/// A memfd that XPMEM_IOC_REGION_CREATE accepts.
descriptor region_file();

/// Kills the owner, and waits until the module has seen it go.
void kill_owner(pairing& shared);

/// Repeats the step in a new thread for as long as the process lives.
void keep_doing(std::function<void()> step);

/// A number that peers forked afterwards share.
std::atomic<long>& shared_number();

/// The owner runs disturb(memory, size) until that has returned true `times` times, while this
/// process counts in every page. No access may raise a signal, and no count may be lost.
void check_counting_during(pairing& shared, int times, bool (*disturb)(std::byte*, std::size_t));

} // namespace xpmem::test
