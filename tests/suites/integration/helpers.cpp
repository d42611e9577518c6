// SPDX-License-Identifier: LGPL-2.1-or-later
#include "integration/helpers.hpp"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>

namespace xpmem::test {
namespace {

std::vector<std::uint64_t> read_words(const char* path, std::size_t first, std::size_t count) {
    std::vector<std::uint64_t> words(count);
    must(pread(open_file(path, O_RDONLY).get(), words.data(), count * sizeof words[0],
               static_cast<off_t>(first * sizeof words[0])),
         path);
    return words;
}

std::size_t count_states(std::byte* memory, std::size_t size, bool page_state::*flag) {
    const auto states = page_states(memory, size);
    return static_cast<std::size_t>(std::count_if(states.begin(), states.end(), std::mem_fn(flag)));
}

long& tally_in(std::byte* memory, std::size_t offset) {
    return *reinterpret_cast<long*>(memory + offset);
}

} // namespace

std::vector<page_state> page_states(const void* memory, std::size_t size) {
    constexpr std::uint64_t frame_mask = (std::uint64_t{1} << 55U) - 1;
    std::vector<page_state> states;
    for (const auto word :
         read_words("/proc/self/pagemap", address_of(memory) / page_size(), size / page_size()))
        states.push_back(
            {(word >> 63U) != 0, (word >> 62U & 1U) != 0, (word >> 55U & 1U) != 0, word & frame_mask});
    return states;
}

std::size_t present_pages(std::byte* memory, std::size_t size) {
    return count_states(memory, size, &page_state::present);
}

std::size_t swapped_pages(std::byte* memory, std::size_t size) {
    return count_states(memory, size, &page_state::swapped);
}

std::uint64_t frame_of(const void* address) {
    const page_state state = page_states(address, pages(1)).front();
    return state.present ? state.frame : 0;
}

bool has_page_flag(const void* address, unsigned flag) {
    const auto frame = frame_of(address);
    return frame != 0 && (read_words("/proc/kpageflags", frame, 1).front() >> flag & 1U) != 0;
}

void pin_to_cpu(unsigned cpu) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        skip("needs CPU " + std::to_string(cpu));
}

void require_two_nodes() {
    if (!exists("/sys/devices/system/node/node1/cpu1"))
        skip("needs two NUMA nodes with a CPU each (tests/rig/vm/run --numa)");
}

int node_of(void* address) {
    int node = -1;
    must(syscall(SYS_move_pages, 0, 1, &address, nullptr, &node, 0), "move_pages");
    return node;
}

bool move_to_other_node(std::byte* memory, std::size_t size) {
    const int target = node_of(memory) == 0 ? 1 : 0;
    std::vector<void*> addresses;
    for (std::size_t at = 0; at < size; at += page_size())
        addresses.push_back(memory + at);
    const std::vector<int> targets(addresses.size(), target);
    std::vector<int> results(addresses.size());
    must(syscall(SYS_move_pages, 0, addresses.size(), addresses.data(), targets.data(), results.data(),
                 MPOL_MF_MOVE_ALL),
         "move_pages");
    return node_of(memory) == target && node_of(addresses.back()) == target;
}

bool await_numa_scan(std::byte* memory, std::size_t /*size*/) {
    // The scan passes over pages that are near their only user, and goes by CPU time.
    pin_to_cpu(node_of(memory) == 0 ? 1 : 0);
    const auto deadline = std::chrono::steady_clock::now() + patience();
    const auto enough = vmstat("numa_pte_updates") + 32;
    while (vmstat("numa_pte_updates") < enough)
        if (std::chrono::steady_clock::now() > deadline)
            return false;
    return true;
}

void require_small_pages() {
    if (page_size() != 4_KiB)
        skip("its sizes are chosen for pages of 4 KiB");
}

void drain_new_pages() {
    // do_pages_move() drains them even if it is given no page.
    const int node = 0;
    syscall(SYS_move_pages, 0, 0, nullptr, &node, nullptr, 0);
}

bool page_out(std::byte* memory, std::size_t size) {
    return eventually([=] {
        drain_new_pages();
        advise(memory, size, MADV_PAGEOUT);
        return present_pages(memory, size) == 0;
    });
}

void scribble_on_free_pages() {
    const std::size_t size = pages(on_debug_kernel() ? 16 : 256);
    unmap(map_filled(size, 0xbad), size);
}

bool never_wrong(const std::byte* view, std::size_t size, unsigned seed) {
    for (std::size_t at = 0; at < size; at += page_size())
        if (read_byte(view + at) != -SIGBUS && !holds(view + at, page_size(), seed, at))
            return false;
    return true;
}

std::uint64_t own_counter(xpmem_ioc_counter which) {
    return counter(which, getpid());
}

std::uint64_t counted_during(xpmem_ioc_counter which, const std::function<void()>& action) {
    const auto before = own_counter(which);
    action();
    return own_counter(which) - before;
}

descriptor region_file() {
    descriptor file = memory_file(pages(1), MFD_ALLOW_SEALING);
    must(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "seal");
    return file;
}

void kill_owner(pairing& shared) {
    REQUIRE(shared.owner.kill() == -SIGKILL);
    REQUIRE(eventually([&] { return get_error(shared.source.segid) == ENOENT; }));
    scribble_on_free_pages();
}

void keep_doing(std::function<void()> step) {
    std::thread{[step = std::move(step)] {
        for (;;)
            step();
    }}.detach();
}

std::atomic<long>& shared_number() {
    return *new (map_shared(pages(1))) std::atomic<long>{0};
}

void check_counting_during(pairing& shared, int times, bool (*disturb)(std::byte*, std::size_t)) {
    const std::size_t stride = std::max(page_size(), shared.size / 16);
    for (std::size_t at = 0; at < shared.size; at += stride)
        tally_in(shared.view, at) = 0;
    const auto disturbed = shared.start_in_owner([=](std::byte* memory, std::size_t size) {
        for (int done = 0; done < times; ++done) {
            // Each disturbance meets an importer that is at work.
            const std::atomic_ref tally{tally_in(memory, 0)};
            if (!eventually([&, seen = tally.load()] { return tally != seen && disturb(memory, size); }))
                return done;
        }
        return times;
    });

    long rounds = 0;
    const fault raised = fault_from([&] {
        // Some kernels' MADV_PAGEOUT spares a page that is in use, so this rests at times.
        for (; !disturbed.ready(rounds % 100 == 99 ? 5ms : 0ms); ++rounds)
            for (std::size_t at = 0; at < shared.size; at += stride)
                ++std::atomic_ref{tally_in(shared.view, at)};
    });
    REQUIRE(raised.signal == 0);
    CHECK(disturbed.get() == times);
    for (std::size_t at = 0; at < shared.size; at += stride)
        CHECK(shared.in_owner([at](std::byte* memory, std::size_t) { return tally_in(memory, at); }) ==
              rounds);
}

} // namespace xpmem::test
