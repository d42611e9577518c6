// SPDX-License-Identifier: LGPL-2.1-or-later
// The memory that sharing takes, in the kernel and in the exporter.
#include "scenarios.hpp"
#include "support/files.hpp"

#include <unistd.h>

#include <deque>
#include <fstream>
#include <set>
#include <thread>

namespace xpmem::bench {
namespace {

constexpr const char* refresh_statistics = "/proc/sys/vm/stat_refresh";

// Pages that are free, users' or page tables. What leaves this sum has become kernel objects, whichever
// allocator they came from.
double bytes_outside_the_kernel() {
    test::write_file(refresh_statistics, "1");
    // "count:" is a processor's own list of free pages.
    const std::set<std::string> keys{"nr_free_pages", "count:", "nr_anon_pages", "nr_file_pages",
                                     "nr_page_table_pages"};
    std::ifstream zones{"/proc/zoneinfo"};
    double pages = 0;
    for (std::string word; zones >> word;) {
        if (double value = 0; keys.contains(word) && zones >> value) {
            pages += value;
        }
    }
    return pages * static_cast<double>(page_size());
}

template <typename Work>
double kernel_growth_during(const Work& work) {
    const auto settled = [] {
        std::this_thread::sleep_for(std::chrono::milliseconds{500}); // for frees that wait for RCU
        return bytes_outside_the_kernel();
    };
    const double before = settled();
    work();
    return before - settled();
}

struct rank {
    xpmem_segid_t segid;
    remote_span source;
};

// As in Open MPI, each rank attaches a large aligned window of every other, and reads one page of it.
void measure_all_to_all() {
    constexpr std::size_t count = 256;
    constexpr std::size_t window_size = 8 * mib;
    void* const shared =
        mmap(nullptr, count * sizeof(rank), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check_call(shared != MAP_FAILED, "mmap");
    const std::span ranks{static_cast<rank*>(shared), count};
    const std::deque<worker> processes(count);
    std::ranges::transform(processes, ranks.begin(), [](const worker& each) {
        return rank{export_all(each), allocate_in(each, 512 * kib)};
    });

    const double bytes = kernel_growth_during([&] {
        for (std::size_t own = 0; own < count; ++own) {
            processes[own].run([ranks, own] {
                for (std::size_t step = 1; step < ranks.size(); ++step) {
                    const auto [segid, source] = ranks[(own + step) % ranks.size()];
                    const std::size_t offset = reinterpret_cast<std::uintptr_t>(source.data()) % window_size;
                    expect_pattern(
                        remote_space::get(segid).attach({source.data() - offset, window_size})[offset]);
                }
            });
        }
    });
    figure("pair.bytes", bytes / (count * (count - 1)));
}

std::size_t resident_pages(std::span<std::byte> bytes) {
    std::vector<unsigned char> resident(bytes.size() / page_size());
    check_call(mincore(bytes.data(), bytes.size(), resident.data()) == 0, "mincore");
    return static_cast<std::size_t>(std::ranges::count_if(resident, [](unsigned bits) { return bits & 1U; }));
}

// A sequential run invites mapping ahead, and scattered writes invite mapping around.
void measure_inflation() {
    const exporter peer;
    const remote_span source = allocate_in(peer.process(), 64 * mib, backing::untouched);
    const auto window = peer.space().attach(source);
    constexpr std::size_t run = 100;
    constexpr std::size_t scattered = 32;
    write_every(page_size(), window.first(run * page_size()));
    write_every(mib, window.last(scattered * mib));

    const std::size_t resident = peer.process().run([source] { return resident_pages(source); });
    figure("inflation_touched.pages", run + scattered);
    figure("inflation_created.pages", static_cast<double>(resident));
}

} // namespace

void measure_bookkeeping() {
    measure_inflation();
    if (access(refresh_statistics, W_OK) != 0) {
        throw unavailable("exact figures of kernel memory need root");
    }
    measure_all_to_all();
}

} // namespace xpmem::bench
