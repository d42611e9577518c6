// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/trial.hpp"

#include "qualify/kernel_watch.hpp"
#include "qualify/node.hpp"
#include "qualify/parts.hpp"
#include "qualify/supervised.hpp"
#include "system/device.hpp"
#include "system/poll.hpp"

#include <fmt/format.h>

#include <csignal>
#include <list>
#include <sys/mman.h>
#include <sys/resource.h>

namespace xpmemctl::qualify {
namespace {

using namespace std::chrono_literals;
using trial_clock = std::chrono::steady_clock;
using moment = std::chrono::time_point<trial_clock, duration>;

constexpr auto progress_interval = 10s;
// A suite gives up on a case sooner. This is for a suite that is stuck itself.
constexpr auto longest_silence = 5min;
// As the suites wait for a process to die, or for the module to let go.
constexpr auto patience = 20s;
constexpr std::size_t most_side_by_side = 512; // Each takes a descriptor.

// One that is ignored, as under nohup, stays so.
sigset_t block_interruptions() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM})
        if (struct sigaction now{}; sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaddset(&signals, number);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL)); // If it is ignored, exit statuses are lost.
    return signals;
}

bool module_is_idle() {
    const counter_values now = device{}.counters();
    return std::all_of(&now[XPMEM_IOC_LEVEL_PROCESSES], &now[XPMEM_IOC_LEVEL_REGION_PAGES] + 1,
                       [](std::uint64_t level) { return level == 0; });
}

void require_fit_module() {
    require_device();
    if (const int loaded = device{}.version(); loaded != XPMEM_VERSION_CODE)
        throw std::runtime_error{fmt::format("the loaded module is {}, and the suites test {}: reload it",
                                             version_text(loaded), version_text(XPMEM_VERSION_CODE))};
    if (!becomes_true(teardown_grace, module_is_idle))
        throw std::runtime_error{"XPMEM is in use, and the suites need it to themselves: drain the node "
                                 "('xpmemctl list' shows the users)"};
}

// Batch systems set these. A suite that ran into one would fail, and the module would get the blame.
void require_room_for_mappings() {
    constexpr rlim_t needed = 8ULL << 30U;
    for (const auto& [resource, option] : {std::pair{RLIMIT_AS, "-v"}, {RLIMIT_DATA, "-d"}})
        if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < needed)
            throw std::runtime_error{
                fmt::format("the suites map more than they use, and need 'ulimit {}' to be at least {}",
                            option, needed / 1024)};
}

// Adds the "PASS NAME", "SKIP NAME: REASON" and "FAIL NAME" lines. Returns the first failure's name.
std::optional<std::string> tally(const std::string& output, part_result& result) {
    for (const std::string_view line : split(output, '\n')) {
        const std::string rest{line.substr(std::min<std::size_t>(line.size(), 5))};
        if (line.starts_with("FAIL "))
            return rest;
        if (line.starts_with("PASS "))
            ++result.passed;
        if (const std::size_t colon = rest.find(": "); line.starts_with("SKIP ") && colon != rest.npos) {
            const skipped_case skipped{rest.substr(0, colon), rest.substr(colon + 2)};
            if (std::ranges::count(result.skipped, skipped) == 0)
                result.skipped.push_back(skipped);
        }
    }
    return std::nullopt;
}

// All but the results.
std::string trouble_in(const std::string& output) {
    std::string trouble;
    for (const std::string_view line : split(output, '\n'))
        if (!line.starts_with("PASS ") && !line.starts_with("SKIP ") && !line.starts_with("FAIL "))
            trouble.append(line).append("\n");
    return trouble;
}

speed_table& shared_speed_table() {
    void* memory =
        mmap(nullptr, sizeof(speed_table), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail_with_errno("cannot map memory");
    return *new (memory) speed_table{};
}

class trial {
public:
    explicit trial(const plan& asked) : plan_{asked} {}

    results run(const std::vector<part>& chosen) {
        found_.first_seed = plan_.first_seed;
        found_.only_some_parts = chosen.size() < all_parts.size();
        found_.log_watched = kernel_.reads_log();
        for (const part& each : chosen)
            found_.parts.push_back({each.name});

        const meter ours = device{}.start_meter();
        const std::uint64_t users_before = device{}.counters()[XPMEM_IOC_COUNT_PROCESSES];
        for (std::size_t index = 0; index < chosen.size() && found_.interruption == 0; ++index) {
            const duration left = start_ + plan_.length - trial_clock::now();
            run_part(chosen[index], time_for(std::span{chosen}.subspan(index), left), found_.parts[index]);
            if (found_.parts[index].failure)
                break;
        }
        found_.disturbed = device{}.counters()[XPMEM_IOC_COUNT_PROCESSES] - users_before >
                           ours.counters()[XPMEM_IOC_COUNT_PROCESSES];
        found_.speed.assign(speed_.rows.begin(), speed_.rows.begin() + std::ptrdiff_t(speed_.count));
        found_.taken = trial_clock::now() - start_;
        return found_;
    }

private:
    struct program {
        program(const std::function<int()>& work, std::uint64_t its_seed) : processes{work}, seed{its_seed} {}

        supervised processes;
        std::uint64_t seed;
        std::size_t output_size = 0;
        moment last_heard = trial_clock::now();
    };

    void run_part(const part& what, duration length, part_result& result) {
        const moment start = trial_clock::now();
        const std::size_t width = width_of(what, cpus_.size());
        if (width == 0) {
            result.skipped.push_back(
                {"every case", "too little memory is free, or too few processes are allowed"});
            return;
        }
        result.side_by_side = what.is_seeded() ? std::min(width, most_side_by_side) : 1;
        show_progress(result, "started");
        for (bool first = true; !result.failure; first = false) {
            const duration left = start + length - trial_clock::now();
            const bool only_skips = result.passed == 0 && !result.skipped.empty();
            const bool more_seeds = what.is_seeded() && left > 1s && !only_skips;
            while (running_.size() < result.side_by_side && (first || more_seeds)) {
                const order next{plan_.first_seed + result.seeds, left, cpus_, width, speed_};
                running_.emplace_back([&] { return run_program(what, next); }, next.seed);
                result.seeds += what.is_seeded() ? 1 : 0;
            }
            // A batch system signals the suites too, and their death is then no failure.
            if (running_.empty() || is_interrupted_soon())
                break;
            watch_kernel(what, result);
            running_.remove_if([&](program& each) { return collect(what, each, result); });
            if (trial_clock::now() >= last_progress_ + progress_interval)
                show_progress(result, "running");
        }
        result.interrupted = found_.interruption != 0;
        clean_up(what, result);
        result.taken = trial_clock::now() - start;
    }

    bool is_interrupted_soon() {
        const timespec tick{0, 100'000'000};
        found_.interruption = std::max(sigtimedwait(&interruptions_, nullptr, &tick), 0);
        return found_.interruption != 0;
    }

    // Returns whether the program has ended.
    bool collect(const part& what, program& each, part_result& result) {
        const std::optional<int> status = each.processes.status();
        const std::string output = each.processes.output();
        if (std::exchange(each.output_size, output.size()) != output.size())
            each.last_heard = trial_clock::now();
        if (!status) {
            if (trial_clock::now() > each.last_heard + longest_silence)
                fail(what, result, "the suite hangs", trouble_in(output), each.seed);
            return false;
        }
        if (const auto name = tally(output, result))
            fail(what, result, *name, trouble_in(output), each.seed);
        else if (*status != 0 || (!contains(output, "PASS ") && !contains(output, "SKIP ")))
            fail(what, result, fmt::format("the suite broke off with status {}", *status), trouble_in(output),
                 each.seed);
        return true;
    }

    void watch_kernel(const part& what, part_result& result) {
        const std::string complaint = kernel_.complaint();
        if (complaint.empty())
            return;
        found_.kernel_complained = true;
        if (result.failure)
            result.failure->details += complaint;
        fail(what, result, "the kernel complained", complaint, oldest_seed());
    }

    void clean_up(const part& what, part_result& result) {
        for (program& each : running_)
            each.processes.stop();
        const auto has_ended = [](program& each) { return each.processes.status().has_value(); };
        if (!becomes_true(patience, [&] { return std::ranges::all_of(running_, has_ended); }))
            fail(what, result, "a process outlasts SIGKILL", "", oldest_seed());
        running_.clear();
        if (!becomes_true(patience, module_is_idle))
            fail(what, result, "the module holds something afterwards", "'xpmemctl status' shows what.",
                 plan_.first_seed);
        watch_kernel(what, result);
    }

    [[nodiscard]] std::uint64_t oldest_seed() const {
        return running_.empty() ? plan_.first_seed : running_.front().seed;
    }

    static void fail(const part& what, part_result& result, const std::string& name,
                     const std::string& details, std::uint64_t seed) {
        if (!result.failure)
            result.failure = {name, details,
                              fmt::format("xpmemctl qualify --only {}{}", what.name,
                                          what.is_seeded() ? fmt::format(" --seed {}", seed) : "")};
    }

    void show_progress(part_result so_far, const char* state) {
        last_progress_ = trial_clock::now();
        for (const program& each : running_)
            tally(each.processes.output(), so_far);
        tell(fmt::format("{} of {}: {} {}{}{}", minutes_and_seconds(last_progress_ - start_),
                         minutes_and_seconds(plan_.length), so_far.name, state,
                         so_far.side_by_side > 1 ? fmt::format(", {} side by side", so_far.side_by_side) : "",
                         so_far.passed > 0 ? fmt::format(", {} passed", so_far.passed) : ""));
    }

    plan plan_;
    sigset_t interruptions_ = block_interruptions();
    std::vector<unsigned> cpus_ = usable_cpus();
    speed_table& speed_ = shared_speed_table();
    kernel_watch kernel_;
    moment start_ = trial_clock::now();
    moment last_progress_;
    std::list<program> running_;
    results found_;
};

} // namespace

results run_trial(const plan& asked) {
    std::vector<part> chosen;
    for (const part& each : all_parts)
        if (asked.only.empty() || std::ranges::count(asked.only, each.name) > 0)
            chosen.push_back(each);
    require_room_for_mappings();
    require_programs(chosen);
    require_fit_module();
    return trial{asked}.run(chosen);
}

} // namespace xpmemctl::qualify
