// SPDX-License-Identifier: LGPL-2.1-or-later
// Collectives of eight ranks through cached attachments. The ranks take each step in turn, so a figure is the
// work of all of them, without the waiting.
#include "support/collectives.hpp"

#include "cost.hpp"
#include "scenarios.hpp"

namespace xpmem::bench {
namespace {

using test::collectives::attachment_alignment;
using test::collectives::collective;
using test::collectives::ranks;
using test::collectives::view;
using test::collectives::word;

class collective_job {
public:
    collective_job() {
        std::array<xpmem_segid_t, ranks> segids{};
        std::array<remote_span, ranks> own;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            segids.at(rank) = export_all(processes_.at(rank));
            own.at(rank) = allocate_in(processes_.at(rank), attachment_alignment, backing::untouched);
        }
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            arenas_.at(rank) = processes_.at(rank).run([=] {
                std::array<std::byte*, ranks> seen{};
                for (std::size_t peer = 0; peer < ranks; ++peer) {
                    const remote_span arena = own.at(peer);
                    seen.at(peer) =
                        (peer == rank ? arena : remote_space::get(segids.at(peer)).attach(arena)).data();
                }
                return seen;
            });
        }
    }

    // The collective with an untouched receive buffer, and the munmap of both buffers.
    double cost_on_new_buffers(const collective& kind, std::size_t size) {
        map_buffers(size);
        const double cost = run(kind, size);
        return cost + unmap_buffers(size);
    }

    double cost_on_used_buffers(const collective& kind, std::size_t size) {
        map_buffers(size);
        run(kind, size);
        const double cost = median_of(3, [&] { return run(kind, size); });
        unmap_buffers(size);
        return cost;
    }

private:
    // The receive buffer follows the send buffer.
    static std::span<std::byte> own_buffers(const view& job) {
        return std::as_writable_bytes(std::span{job.send.at(job.rank), 2 * job.count});
    }

    template <typename Task>
    void in_turn(std::size_t size, Task task) const {
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            view job{rank, size / sizeof(word), {}, {}};
            for (std::size_t peer = 0; peer < ranks; ++peer) {
                job.send.at(peer) = reinterpret_cast<word*>(arenas_.at(rank).at(peer));
                job.receive.at(peer) = job.send.at(peer) + job.count;
            }
            task(processes_.at(rank), job);
        }
    }

    void map_buffers(std::size_t size) const {
        in_turn(size, [](const worker& process, const view& job) {
            process.run([place = own_buffers(job)] {
                check_call(mmap(place.data(), place.size(), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == place.data(),
                           "mmap");
                madvise(place.data(), place.size(), MADV_NOHUGEPAGE);
            });
        });
    }

    double unmap_buffers(std::size_t size) const {
        double cost = 0;
        in_turn(size, [&](const worker& process, const view& job) {
            cost += process.run([place = own_buffers(job)] { return cost_of([&] { unmap(place); }); });
        });
        return cost;
    }

    double run(const collective& kind, std::size_t size) {
        const word round = ++round_;
        in_turn(size, [&](const worker& process, const view& job) {
            process.run([=] { fill_send_buffer(job, round); });
        });
        double cost = 0;
        for (const test::collectives::step each : kind.steps) {
            in_turn(size, [&](const worker& process, const view& job) {
                cost += process.run([=] { return cost_of([&] { each(job); }); });
            });
        }
        in_turn(size, [&](const worker& process, const view& job) {
            if (!process.run([=] { return kind.delivered(job, round); })) {
                throw std::runtime_error(std::string{kind.name} + " delivered a wrong word");
            }
        });
        return cost;
    }

    std::array<worker, ranks> processes_;
    std::array<std::array<std::byte*, ranks>, ranks> arenas_{}; // [rank][peer], at the rank's addresses
    word round_ = 0;
};

} // namespace

void measure_collectives() {
    for (const collective& kind : test::collectives::all) {
        for (const std::size_t size : collective_sizes) {
            collective_job job;
            const std::string name = std::string{kind.name} + "_" + size_label(size);
            figure(name + "_new.xpmem", median_of(3, [&] { return job.cost_on_new_buffers(kind, size); }));
            figure(name + "_reused.xpmem", job.cost_on_used_buffers(kind, size));
        }
    }
}

} // namespace xpmem::bench
