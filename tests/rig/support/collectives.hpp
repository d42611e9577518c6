// SPDX-License-Identifier: LGPL-2.1-or-later
// Collectives whose ranks work directly in each other's buffers, as those of Open MPI's coll/xhc, coll/acoll
// and coll/han do. Only the accesses are here: the caller supplies the processes and the barriers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace xpmem::test::collectives {

inline constexpr std::size_t ranks = 8;

/// Open MPI rounds both ends of an attachment outwards to this, and keeps it after the buffer is freed.
inline constexpr std::size_t attachment_alignment = std::size_t{8} << 20U;

using word = std::uint64_t;

/// Every rank's buffers, at the addresses where one rank reaches them.
struct view {
    std::size_t rank;
    std::size_t count; ///< Words in each buffer, a multiple of `ranks`.
    std::array<word*, ranks> send;
    std::array<word*, ranks> receive;

    [[nodiscard]] std::size_t slice() const { return count / ranks; }
};

inline word sent_word(word round, word sender, word position) {
    return (round << 48U) + (sender << 32U) + position;
}

inline word sum_of_sent(word round, word position) {
    return sent_word(round * ranks, ranks * (ranks - 1) / 2, position * ranks);
}

inline void fill_send_buffer(const view& job, word round) {
    word* const own = job.send.at(job.rank);
    for (std::size_t position = 0; position < job.count; ++position)
        own[position] = sent_word(round, job.rank, position);
}

/// Sums a part of all send buffers into the same part of `target`.
inline void reduce(const view& job, word* target, std::size_t first, std::size_t count) {
    word* const part = target + first;
    std::copy_n(job.send.front() + first, count, part);
    for (const word* source : std::span{job.send}.subspan(1))
        std::transform(part, part + count, source + first, part, std::plus{});
}

/// The ranks take turns by chunks of 16 KiB, so each skips most of what lies ahead of it.
inline void reduce_chunks_into_root(const view& job) {
    constexpr std::size_t chunk = 16384 / sizeof(word);
    for (std::size_t first = job.rank * chunk; first < job.count; first += ranks * chunk)
        reduce(job, job.receive.front(), first, std::min(chunk, job.count - first));
}

inline void fetch_roots_result(const view& job) {
    if (job.rank != 0)
        std::copy_n(job.receive.front(), job.count, job.receive.at(job.rank));
}

inline void reduce_own_slice(const view& job) {
    reduce(job, job.receive.at(job.rank), job.rank * job.slice(), job.slice());
}

inline void fetch_other_slices(const view& job) {
    for (std::size_t peer = 0, first = 0; peer < ranks; ++peer, first += job.slice())
        if (peer != job.rank)
            std::copy_n(job.receive.at(peer) + first, job.slice(), job.receive.at(job.rank) + first);
}

inline void fetch_roots_message(const view& job) {
    std::copy_n(job.send.front(), job.count, job.receive.at(job.rank));
}

inline void fetch_own_blocks(const view& job) {
    for (std::size_t peer = 0; peer < ranks; ++peer)
        std::copy_n(job.send.at(peer) + job.rank * job.slice(), job.slice(),
                    job.receive.at(job.rank) + peer * job.slice());
}

using step = void (*)(const view& job);

struct collective {
    const char* name;
    std::span<const step> steps; ///< Every rank ends a step before any starts the next.
    word (*expected)(const view& job, word round, std::size_t position);

    /// Whether this rank has received every word.
    [[nodiscard]] bool delivered(const view& job, word round) const {
        const word* const own = job.receive.at(job.rank);
        for (std::size_t position = 0; position < job.count; ++position)
            if (own[position] != expected(job, round, position))
                return false;
        return true;
    }
};

template <step... Steps>
inline constexpr std::array<step, sizeof...(Steps)> in_order{Steps...};

inline constexpr std::array<collective, 4> all{{
    {"allreduce_chunks", in_order<reduce_chunks_into_root, fetch_roots_result>,
     [](const view&, word round, std::size_t position) { return sum_of_sent(round, position); }},
    {"allreduce_slices", in_order<reduce_own_slice, fetch_other_slices>,
     [](const view&, word round, std::size_t position) { return sum_of_sent(round, position); }},
    {"bcast", in_order<fetch_roots_message>,
     [](const view&, word round, std::size_t position) { return sent_word(round, 0, position); }},
    {"alltoall", in_order<fetch_own_blocks>,
     [](const view& job, word round, std::size_t position) {
         return sent_word(round, position / job.slice(), job.rank * job.slice() + position % job.slice());
     }},
}};

} // namespace xpmem::test::collectives
