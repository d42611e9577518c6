// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job.hpp"

#include <algorithm>
#include <csignal>
#include <new>
#include <numeric>
#include <stdexcept>

#include "support/placement.hpp"
#include "worker.hpp"

namespace stress::soak {

using namespace xpmem::test;

job::job(board& shared, std::uint64_t seed) : board_{shared}, dice_{seed} {
    board_.current.victims.fill(true);
    restart_victims();
}

void job::connect_all() {
    std::array<std::size_t, worker_count> everyone{};
    std::iota(everyone.begin(), everyone.end(), 0);
    // A few at a time, so that the deadline is that of one worker's task.
    for (std::size_t first = 0; first < worker_count; first += 4) {
        wake(std::span{everyone}.subspan(first, 4));
        await_survivors(std::span{everyone}.subspan(first, 4));
    }
}

void job::play_round(std::uint64_t overdue_kills) {
    const int actions = overdue_kills > 0 ? 100 : 200;
    round& current = board_.current;
    choose_cast();
    if (!dice_.one_in(4)) { // else the kill may find some still attaching
        wake(current.cast);
        await_survivors(current.cast);
    }
    choose_victims(overdue_kills);
    current.cue = actions / 4 + static_cast<int>(dice_.below(static_cast<std::size_t>(actions / 2)));
    current.actions_left = actions;
    wake(current.cast);
    await(current.struck, current.cast.front());
    reap_victims();
    await_survivors(current.cast);
    current.actions_left = 0;
    restart_victims();
}

void job::choose_cast() {
    auto& cast = board_.current.cast;
    cast.back() = record_.rounds++ % worker_count; // nobody sleeps for long
    for (auto* member = cast.begin(); member != &cast.back();) {
        *member = dice_.below(worker_count);
        if (*member != cast.back() && std::find(cast.begin(), member, *member) == member)
            ++member;
    }
}

void job::choose_victims(std::uint64_t overdue_kills) {
    round& current = board_.current;
    current.victims.fill(dice_.one_in(overdue_kills > worker_count ? 25 : 400));
    const std::size_t count = dice_.one_in(overdue_kills > 0 ? 2 : 16) ? dice_.between(2, cast_size - 1) : 1;
    for (const std::size_t place : std::span{current.cast}.first(count))
        current.victims.at(place) = true;
}

void job::start(std::size_t place) {
    life& born = board_.lives.at(++births_ % board_.lives.size());
    new (&born) life{};
    born.number = births_;
    born.place = place;
    processes_.at(place).emplace([&, seed = dice_.bits()] {
        spread(place);
        return run_worker(board_, born, seed);
    });
    born.pid = processes_.at(place)->pid();
    board_.living.at(place) = &born;
    await(born.done, place);
}

void job::wake(std::span<const std::size_t> places) {
    for (const std::size_t place : places)
        board_.living.at(place)->wake.post();
}

void job::await_survivors(std::span<const std::size_t> places) {
    for (const std::size_t place : places) {
        if (!board_.current.victims.at(place))
            await(board_.living.at(place)->done, place);
    }
}

void job::await(shared_semaphore& event, std::size_t place) {
    const bool came = eventually([&] { return event.wait_for(1s) || board_.failed; }, 3 * patience());
    if (board_.failed)
        throw std::runtime_error{"a worker failed"};
    if (came)
        return;
    child_process& process = processes_.at(place).value();
    const std::string name = "life " + std::to_string(board_.living.at(place)->number);
    if (process.ends_within(0ms))
        throw std::runtime_error{name + " ended unasked, with status " + std::to_string(process.wait())};
    throw std::runtime_error{name + " is stuck in state " + process_state(process.pid())};
}

void job::reap_victims() {
    std::size_t count = 0;
    for (std::size_t place = 0; place < worker_count; ++place) {
        if (!board_.current.victims.at(place))
            continue;
        if (const int status = processes_.at(place).value().wait(3 * patience()); status != -SIGKILL)
            throw std::runtime_error{"a victim ended with status " + std::to_string(status)};
        ++count;
    }
    auto& slowest = count == 1 ? record_.slowest_single : record_.slowest_group;
    slowest = std::max(slowest, clock::now() - board_.current.struck_at);
    record_.kills += count;
    record_.whole_jobs += count / worker_count;
}

void job::restart_victims() {
    auto& victims = board_.current.victims;
    const bool whole_job = std::ranges::count(victims, false) == 0;
    for (std::size_t place = 0; place < worker_count; ++place) {
        if (std::exchange(victims.at(place), false))
            start(place);
    }
    if (whole_job)
        connect_all();
}

} // namespace stress::soak
