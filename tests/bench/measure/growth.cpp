// SPDX-License-Identifier: LGPL-2.1-or-later
// Costs of survival that must not grow with what else goes on.
#include <deque>
#include <thread>
#include <vector>

#include "cost.hpp"
#include "exits.hpp"
#include "scenarios.hpp"

namespace xpmem::bench {
namespace {

double cost_of_unmapping(const worker& owner, remote_span source) {
    return owner.run(
        [=] { return cost_of([=] { check_call(munmap(source.data(), source.size()) == 0, "munmap"); }); });
}

// Each rank has read every other's buffer, and they exit in turn.
double finalize_for_each_pair(std::size_t count) {
    std::deque<worker> ranks(count);
    for (const worker& owner : ranks) {
        const auto attach = [source = allocate_in(owner, 2 * mib), segid = export_all(owner)] {
            remote_space::get(segid).attach_mapped(source);
        };
        for (const worker& importer : ranks) {
            if (&importer != &owner) {
                importer.run(attach);
            }
        }
    }
    const double before = node_processor_time();
    for (worker& rank : ranks) {
        rank.stop();
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    std::this_thread::sleep_for(std::chrono::seconds{1});
    return (node_processor_time() - before) / static_cast<double>(count * (count - 1));
}

// The idle peers have touched each page of an earlier mapping there, through an attachment of its own.
double munmap_beside(std::size_t idle_peers) {
    const exporter owner;
    const remote_span source = allocate_in(owner.process(), 8 * mib);
    const std::deque<worker> peers(idle_peers);
    for (const worker& peer : peers) {
        peer.run([=, segid = export_all(owner.process())] {
            const auto space = remote_space::get(segid);
            space.attach(source);
            for (std::size_t at = 0; at < source.size(); at += page_size()) {
                detach(space.attach_mapped(source.subspan(at, page_size())));
            }
        });
    }
    owner.process().run([=] {
        check_call(mmap(source.data(), source.size(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) != MAP_FAILED,
                   "mmap");
    });
    owner.space().attach(source.first(page_size())); // so small that the attach maps it
    return cost_of_unmapping(owner.process(), source);
}

// One attachment has read each of the mappings. As many others cover them all, and were never used.
double munmap_for_each_mapping(std::size_t count) {
    const exporter owner;
    const remote_span source = allocate_in(owner.process(), count * page_size());
    owner.process().run([=] {
        for (std::size_t at = 0; at < source.size(); at += 2 * page_size()) {
            check_call(mprotect(source.data() + at, page_size(), PROT_READ) == 0, "mprotect");
        }
    });
    owner.space().attach_mapped(source);
    for (std::size_t index = 0; index < count; ++index) {
        owner.space().attach(source);
    }
    return cost_of_unmapping(owner.process(), source) / static_cast<double>(count);
}

} // namespace

void measure_growth() {
    require_exit_meters();
    figure("growth_finalize.few", finalize_for_each_pair(24));
    figure("growth_finalize.many", finalize_for_each_pair(96));
    figure("growth_idle_peers.few", munmap_beside(0));
    figure("growth_idle_peers.many", munmap_beside(16));
    figure("growth_mappings.few", munmap_for_each_mapping(200));
    figure("growth_mappings.many", munmap_for_each_mapping(2000));
}

} // namespace xpmem::bench
