// SPDX-License-Identifier: LGPL-2.1-or-later
// What the supervisor and the workers tell each other, in ordinary shared memory.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "../semaphore.hpp"
#include "layout.hpp"

namespace stress::soak {

using clock = std::chrono::steady_clock;

constexpr std::size_t worker_count = 64;
constexpr std::size_t cast_size = 6;

// Both are odd during a change. `changes` counts all, `holes` those that unmap the slot for a while.
struct slot_state {
    std::atomic<std::uint32_t> changes;
    std::atomic<std::uint32_t> holes;
};

// One process, from its start to its kill. The record outlasts it, for those still attached.
struct life {
    std::uint32_t number = 0;
    std::size_t place = 0;
    pid_t pid = 0;
    std::int64_t segid = 0;
    std::atomic<bool> doomed; // set before the kill
    std::array<slot_state, slot_count> slots;
    // By importer's place: how often it has added to its word of the inbox.
    std::array<std::atomic<std::uint64_t>, worker_count> deliveries;
    shared_semaphore wake;
    shared_semaphore done;

    [[nodiscard]] std::size_t used_slots() const { return place % 8 == 0 ? slot_count : huge_slot; }
};

// A few workers, the cast, share a number of actions. Whoever draws the cue kills the victims, so the
// kill lands amid the others' actions however slowly the guest runs.
struct round {
    std::array<std::size_t, cast_size> cast{};
    std::array<bool, worker_count> victims{};
    std::atomic<int> actions_left;
    int cue = 0;
    clock::time_point struck_at;
    shared_semaphore struck;
};

struct totals {
    std::atomic<std::uint64_t> bytes_checked;
    std::atomic<std::uint64_t> bytes_of_the_dead;
    std::atomic<std::uint64_t> deliveries;
    std::atomic<std::uint64_t> allowed_failures;
    std::atomic<std::uint64_t> changes;
    std::atomic<std::uint64_t> forks;
};

struct board {
    // Far more than are born while a worker sleeps, or while one survives.
    std::array<life, 8192> lives;
    std::array<life*, worker_count> living{};
    round current;
    totals total;
    std::atomic<bool> failed;
    bool mailboxes_stay = true; // whether a dead owner's mailbox must be readable
};

} // namespace stress::soak
