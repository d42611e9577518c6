// SPDX-License-Identifier: LGPL-2.1-or-later
// Eight ranks that reduce and copy in each other's buffers at once, through cached attachments.

#include "support/collectives.hpp"

#include <vector>

#include "support/classic.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

namespace {

using collectives::attachment_alignment;
using collectives::ranks;
using collectives::view;
using collectives::word;

class collective_job {
public:
    /// Each rank has an arena of two attachments' size, in which only its current buffers are accessible.
    collective_job() {
        for (member& each : members_) {
            each.segid = each.process.run([] { return make_whole_space(); });
            each.arena = each.process.run([] { return map_aligned(arena_size, attachment_alignment); });
        }
        for (member& each : members_)
            for (std::size_t other = 0; other < ranks; ++other)
                if (const member& owner = members_.at(other); &owner != &each)
                    each.permits.at(other) = each.process.run([id = owner.segid] { return get_permit(id); });
    }

    /// Replaces every rank's attachments by ones of the first `size` bytes of its peers' arenas.
    void attach_arenas(std::size_t size) {
        for (member& each : members_)
            for (std::size_t other = 0; other < ranks; ++other) {
                std::byte*& seen = each.arenas.at(other);
                const member& owner = members_.at(other);
                if (&owner == &each) {
                    seen = each.arena;
                    continue;
                }
                seen = each.process.run([size, old = seen, apid = each.permits.at(other), at = owner.arena] {
                    if (old != nullptr)
                        detach(old);
                    return attach(apid, address_of(at), size);
                });
            }
    }

    /// Frees the buffers, and maps untouched ones. Like malloc's, they start 16 bytes into a page, so the
    /// parts of two ranks share one.
    void allocate(std::size_t offset) {
        offset_ = offset + 16;
        on_all([offset](const view&, std::byte* arena) {
            unmap(arena, arena_size);
            map_at(arena, arena_size, PROT_NONE);
            map_at(arena + offset, 2 * buffer_room);
            return true;
        });
    }

    /// Returns how many ranks received the right result.
    std::size_t run(const collectives::collective* kind) {
        on_all([round = ++round_](const view& job, std::byte*) {
            fill_send_buffer(job, round);
            return true;
        });
        for (const collectives::step step : kind->steps)
            on_all([step](const view& job, std::byte*) {
                step(job);
                return true;
            });
        return on_all(
            [kind, round = round_](const view& job, std::byte*) { return kind->delivered(job, round); });
    }

    static constexpr std::size_t arena_size = 2 * attachment_alignment;
    static constexpr std::size_t buffer_room = 192_KiB;

private:
    struct member {
        peer process;
        xpmem_segid_t segid = 0;
        std::byte* arena = nullptr;
        std::array<xpmem_apid_t, ranks> permits{};
        std::array<std::byte*, ranks> arenas{}; ///< Every rank's, at this one's addresses.
    };

    [[nodiscard]] view view_of(std::size_t rank) const {
        view job{rank, 180_KiB / sizeof(word), {}, {}};
        for (std::size_t other = 0; other < ranks; ++other) {
            std::byte* const start = members_.at(rank).arenas.at(other) + offset_;
            job.send.at(other) = reinterpret_cast<word*>(start);
            job.receive.at(other) = reinterpret_cast<word*>(start + buffer_room);
        }
        return job;
    }

    /// Runs task(view, own arena) in all ranks at once, and counts those where it returned true.
    template <class Task>
    std::size_t on_all(Task task) {
        std::vector<peer::pending<bool>> answers;
        for (std::size_t rank = 0; rank < ranks; ++rank)
            answers.push_back(members_.at(rank).process.start(
                [task, job = view_of(rank), arena = members_.at(rank).arena] { return task(job, arena); }));
        return std::ranges::count_if(answers, [](const auto& answer) { return answer.get(); });
    }

    std::array<member, ranks> members_;
    std::size_t offset_ = 0;
    word round_ = 0;
};

} // namespace

TEST_CASE("collectives that work in their peers' buffers are right as those are reused, freed and moved") {
    collective_job job;
    for (const collectives::collective& kind : collectives::all) {
        CAPTURE(kind.name);
        job.attach_arenas(attachment_alignment);
        job.allocate(1_MiB);
        REQUIRE(job.run(&kind) == ranks);
        REQUIRE(job.run(&kind) == ranks);

        // The new send buffer lies where the peers have mapped the old receive buffer.
        job.allocate(1_MiB + collective_job::buffer_room);
        REQUIRE(job.run(&kind) == ranks);

        // A buffer that crosses an attachment's end makes a cache replace it by a larger one.
        job.allocate(attachment_alignment - 128_KiB);
        job.attach_arenas(collective_job::arena_size);
        REQUIRE(job.run(&kind) == ranks);
    }
}
