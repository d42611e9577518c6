// SPDX-License-Identifier: LGPL-2.1-or-later
// Importers that fault on the same buffer at once. A lock that they shared would show as processor
// time if they spun on it, and as sleeps if they did not.
#include "cost.hpp"
#include "scenarios.hpp"

#include <sys/resource.h>
#include <sys/uio.h>

#include <ctime>
#include <deque>

namespace xpmem::bench {
namespace {

struct effort {
    double processor_time;
    double sleeps;
};

effort effort_so_far() {
    timespec time{};
    rusage usage{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    getrusage(RUSAGE_THREAD, &usage);
    return {static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec),
            static_cast<double>(usage.ru_nvcsw)};
}

effort effort_to_read(std::span<const std::span<std::byte>> windows) {
    const effort before = effort_so_far();
    for (const auto window : windows) {
        read_every(page_size(), window);
    }
    const effort after = effort_so_far();
    return {after.processor_time - before.processor_time, after.sleeps - before.sleeps};
}

// Several windows each, so that the importers run long enough to overlap.
using window_set = std::array<std::span<std::byte>, 8>;

window_set attach_windows(xpmem_segid_t segid, remote_span source) {
    const remote_space space = remote_space::get(segid);
    window_set windows;
    std::ranges::generate(windows, [&] { return space.attach(source); });
    return windows;
}

void broadcast(xpmem_segid_t segid, remote_span source, std::size_t count) {
    const std::deque<worker> importers(count);
    std::vector<window_set> windows(count);
    std::ranges::transform(importers, windows.begin(), [&](const worker& importer) {
        return importer.run([segid, source] { return attach_windows(segid, source); });
    });
    for (std::size_t index = 0; index < count; ++index) {
        importers[index].start([own = windows[index]] { return effort_to_read(own); });
    }

    effort total{};
    for (const worker& importer : importers) {
        const auto own = importer.finish<effort>();
        total.processor_time += own.processor_time;
        total.sleeps += own.sleeps;
    }
    const std::string name = "broadcast_" + std::to_string(count);
    figure(name + ".xpmem", total.processor_time / static_cast<double>(count * window_set{}.size()));
    figure(name + ".sleeps", total.sleeps);
}

// A process on a CPU of its own, with a long-lived window on the root's buffer.
struct reader {
    reader(unsigned cpu, xpmem_segid_t segid, remote_span source)
        : space{process.run([=] {
              stay_on(cpu);
              return remote_space::get(segid);
          })},
          window{process.run([permit = space, source] { return permit.attach(source); })} {}

    worker process;
    remote_space space;
    std::span<std::byte> window;
};

// Two readers fetch the same page in turn, and each round's is `stride` further on. The second one counts.
template <typename Fetch>
void fetch_in_turn(const char* name, std::span<const reader> readers, std::size_t stride, Fetch fetch) {
    std::size_t offset = 0;
    figure(name, median_of(15, [&] {
               offset += stride;
               double cost = 0;
               for (const reader& each : readers) {
                   cost = each.process.run([=, space = each.space, window = each.window] {
                       std::array<std::byte, 64> local{};
                       return cost_of([&] { fetch(space, window, offset, std::span{local}); });
                   });
               }
               return cost;
           }));
}

} // namespace

void measure_sharing() {
    const worker root;
    const remote_span source = allocate_in(root, 64 * mib);
    const xpmem_segid_t segid = export_all(root);
    const std::array readers{reader{0, segid, source}, reader{1, segid, source}};
    using bytes = std::span<std::byte>;

    const auto fault = [](remote_space, bytes window, std::size_t offset, bytes) {
        expect_pattern(window[offset]);
    };
    fetch_in_turn("sharing_first_fault.xpmem", readers, 2 * mib, fault);
    fetch_in_turn("sharing_fault.xpmem", readers, 128 * kib, fault);
    fetch_in_turn("sharing.cma", readers, 0,
                  [source, pid = root.pid()](remote_space, bytes, std::size_t, bytes local) {
                      const iovec here{local.data(), local.size()};
                      const iovec there{source.data(), local.size()};
                      check_call(process_vm_readv(pid, &here, 1, &there, 1, 0) == std::ssize(local), "CMA");
                  });
    if ((xpmem_features() & XPMEM_FEATURE_COPY) == 0) {
        return;
    }
    const auto copy = [source](remote_space space, bytes, std::size_t offset, bytes local) {
        const xpmem_addr place = space.address_of(source.subspan(offset));
        check_call(xpmem_copy_from_segment(local.data(), place, local.size(), nullptr) == 0,
                   "a checked copy");
    };
    fetch_in_turn("sharing_first_copy.xpmem", readers, 2 * mib, copy);
    fetch_in_turn("sharing_next_copy.xpmem", readers, page_size(), copy);
}

void measure_broadcast() {
    const worker root;
    const remote_span source = allocate_in(root, 16 * mib);
    const xpmem_segid_t segid = export_all(root);
    for (const std::size_t count : broadcast_importers) {
        broadcast(segid, source, count);
    }
}

} // namespace xpmem::bench
