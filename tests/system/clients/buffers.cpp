// SPDX-License-Identifier: LGPL-2.1-or-later
// Sends messages round a ring from each kind of memory. The receiver checks every byte, and asks
// the module whether it mapped the sender's pages, because MPI would fall back silently.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <vector>

#include "support/memory.hpp"
#include "support/reports.hpp"
#include "world.hpp"

namespace xpmem::test {
namespace {

using bytes = std::span<const std::byte>;

// Far above the size from which MPI copies directly, and not a whole number of pages.
constexpr std::size_t message_size = 256_KiB + 17;

constexpr auto constants = [] {
    std::array<std::uint64_t, message_size / sizeof(std::uint64_t)> table{};
    std::uint64_t value = 1;
    for (std::uint64_t& entry : table)
        entry = value = value * 6364136223846793005U + 1;
    return table;
}();

// The preload maps nothing, so the pages of checked copies count too.
std::uint64_t pages_mapped() {
    const counter_values own = counters(getpid());
    return own[XPMEM_IOC_COUNT_BASE_PAGES] + own[XPMEM_IOC_COUNT_HUGE_PAGES] * (pmd_size() / page_size()) +
           own[XPMEM_IOC_COUNT_COPIED_BYTES] / page_size();
}

bool is_xpmem_user() {
    return std::ranges::any_of(entries(XPMEM_IOC_KIND_PROCESS),
                               [](const xpmem_ioc_entry& entry) { return entry.holder.pid == getpid(); });
}

class ring {
public:
    /// Sends `message` on, and expects `expected` from the previous rank.
    void exchange(bytes message, bytes expected) {
        std::vector<std::byte> received(expected.size());
        std::ranges::transform(expected, received.begin(), [](std::byte value) { return ~value; });
        const int size = static_cast<int>(message.size());
        const std::uint64_t before = uses_xpmem_ ? pages_mapped() : 0;
        MPI_Sendrecv(message.data(), size, MPI_BYTE, world_.next(), 0, received.data(), size, MPI_BYTE,
                     world_.previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        const std::uint64_t mapped = uses_xpmem_ ? pages_mapped() - before : 0;

        const auto wrong = std::ranges::mismatch(received, expected).in1;
        if (wrong != received.end())
            fail("the first wrong byte is at offset", wrong - received.begin());
        // The pages at either end may have been mapped along with a neighbour.
        if (mapped < message.size() / page_size() / 2)
            fail("the message bypassed XPMEM; pages mapped:", mapped);
        pages_ += mapped;
    }

    /// Sends a pattern that no other rank or round uses.
    void exchange_pattern(std::span<std::byte> buffer) {
        ++round_;
        std::vector<std::byte> expected(buffer.size());
        fill(buffer.data(), buffer.size(), seed_of(world_.rank));
        fill(expected.data(), expected.size(), seed_of(world_.previous()));
        exchange(buffer, expected);
    }

    /// Prints the verdict of all ranks on the exchanges since the last call.
    bool report(const char* kind) {
        MPI_Allreduce(MPI_IN_PLACE, &failures_, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (world_.rank == 0)
            std::printf("%s MPI delivers %s through XPMEM\n    %zu pages mapped by rank 0\n",
                        failures_ == 0 ? "PASS" : "FAIL", kind, std::exchange(pages_, 0));
        std::fflush(stdout);
        return std::exchange(failures_, 0) == 0;
    }

private:
    [[nodiscard]] unsigned seed_of(int rank) const { return round_ * world_.size + rank; }

    void fail(const char* what, std::size_t number) {
        std::fprintf(stderr, "    rank %d: %s %zu\n", world_.rank, what, number);
        ++failures_;
    }

    world world_;
    bool uses_xpmem_ = is_xpmem_user();
    unsigned round_ = 0;
    std::size_t pages_ = 0;
    int failures_ = 0;
};

void send_heap(ring& ranks) {
    // Otherwise malloc would take a buffer of this size from mmap.
    mallopt(M_MMAP_THRESHOLD, 16_MiB);
    std::vector<std::byte> buffer(3_MiB + 1);
    ranks.exchange_pattern(buffer);
}

void send_stack(ring& ranks) {
    std::array<std::byte, message_size> buffer{};
    ranks.exchange_pattern(buffer);
}

void send_constants(ring& ranks) {
    const bytes table = std::as_bytes(std::span{constants});
    ranks.exchange(table, table);
}

// The receiver first sees zeros, and then must see what the owner writes over them.
void send_untouched(ring& ranks) {
    const std::span buffer{map_anonymous(message_size), message_size};
    ranks.exchange(buffer, std::vector<std::byte>(message_size));
    ranks.exchange_pattern(buffer);
}

// MPI keeps its attachment of the address, which must follow the owner to the new pages.
void send_remapped(ring& ranks) {
    const std::span buffer{map_anonymous(message_size), message_size};
    for (int generation = 0; generation < 4; ++generation) {
        ranks.exchange_pattern(buffer);
        if (generation % 2 == 0)
            unmap(buffer.data(), buffer.size());
        map_at(buffer.data(), buffer.size());
    }
}

struct buffer_kind {
    const char* name;
    void (*send)(ring&);
};

constexpr std::array kinds{
    buffer_kind{"a heap buffer", send_heap},         buffer_kind{"a stack buffer", send_stack},
    buffer_kind{"a const buffer", send_constants},   buffer_kind{"an untouched buffer", send_untouched},
    buffer_kind{"a remapped buffer", send_remapped},
};

} // namespace
} // namespace xpmem::test

int main() {
    xpmem::test::ring ranks;
    bool passed = true;
    for (const auto& kind : xpmem::test::kinds) {
        kind.send(ranks);
        passed &= ranks.report(kind.name);
    }
    return passed ? 0 : 1;
}
