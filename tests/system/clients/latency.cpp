// SPDX-License-Identifier: LGPL-2.1-or-later
// Prints "BUFFERS KIB NANOSECONDS": the median one-way time of a message between two ranks. They reuse a
// buffer of `huge` or of `base` pages, or map a fresh one for each message.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "support/memory.hpp"
#include "world.hpp"

namespace xpmem::test {
namespace {

constexpr int rounds = 31;
constexpr std::size_t largest = 4_MiB;

struct buffer_kind {
    const char* name;
    bool is_huge;
    bool is_fresh;
};

constexpr std::array kinds{buffer_kind{"huge", true, false}, buffer_kind{"base", false, false},
                           buffer_kind{"fresh-huge", true, true}, buffer_kind{"fresh-base", false, true}};

std::size_t length_for(const buffer_kind& kind, std::size_t size) {
    return kind.is_huge ? std::max(size, pmd_size()) : size;
}

std::byte* map_buffer(const buffer_kind& kind, std::size_t size) {
    if (!kind.is_huge)
        return map_anonymous(size);
    std::byte* const buffer = map_aligned(length_for(kind, size), pmd_size());
    advise(buffer, length_for(kind, size), MADV_HUGEPAGE);
    return buffer;
}

void pass(const world& ranks, int sender, std::byte* buffer, std::size_t size) {
    if (ranks.rank == sender)
        MPI_Send(buffer, static_cast<int>(size), MPI_BYTE, ranks.next(), 0, MPI_COMM_WORLD);
    else
        MPI_Recv(buffer, static_cast<int>(size), MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The first round carries a pattern in which every byte is checked.
double measure(const world& ranks, const buffer_kind& kind, std::size_t size) {
    std::byte* const reused = kind.is_fresh ? nullptr : map_buffer(kind, size);
    std::array<double, rounds> times{};
    for (int round = 0; round < rounds; ++round) {
        const double start = MPI_Wtime();
        for (const int sender : {0, 1}) {
            std::byte* const buffer = kind.is_fresh ? map_buffer(kind, size) : reused;
            if (ranks.rank == sender && round == 0)
                fill(buffer, size, size + sender);
            else if (ranks.rank == sender && kind.is_fresh)
                std::memset(buffer, 1, size);
            pass(ranks, sender, buffer, size);
            if (round == 0 && !holds(buffer, size, size + sender))
                MPI_Abort(MPI_COMM_WORLD, 1);
            if (kind.is_fresh)
                unmap(buffer, length_for(kind, size));
        }
        times.at(round) = (MPI_Wtime() - start) * 1e9 / 2;
    }
    std::ranges::sort(times);
    return times[rounds / 2];
}

} // namespace
} // namespace xpmem::test

int main() {
    using namespace xpmem::test;
    const world ranks;
    map_huge_filled(pmd_size(), 0); // Fails if the kernel gives no huge pages.
    for (const buffer_kind& kind : kinds) {
        for (std::size_t size = 4_KiB; size <= largest; size *= 4) {
            const double time = measure(ranks, kind, size);
            if (ranks.rank == 0)
                std::printf("%s %zu %.0f\n", kind.name, size / 1_KiB, time);
        }
    }
}
