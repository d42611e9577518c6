// SPDX-License-Identifier: LGPL-2.1-or-later
// The soak: runs a job under memory pressure, kills its processes, and judges what is left.
// Outside the guest, as under `xpmemctl qualify`, it runs the job and the kills alone.
#include <unistd.h>

#include <iostream>
#include <new>
#include <thread>

#include "../environment.hpp"
#include "job.hpp"
#include "kernel_memory.hpp"
#include "support/node.hpp"
#include "support/placement.hpp"
#include "support/reports.hpp"
#include "support/site.hpp"
#include "support/skip.hpp"

namespace stress::soak {

using namespace xpmem::test;

namespace {

constexpr int progress_lines = 30;
constexpr std::int64_t allowed_drift_kib = 4096;
constexpr std::uint64_t allowed_residue = 2_MiB; // the supervisor's own pages, and the counters' slack

struct plan {
    clock::duration length = std::chrono::minutes{from_environment("SOAK_MINUTES", 30)};
    std::uint64_t kills = from_environment("SOAK_KILLS", 5000);
    std::uint64_t seed = from_environment("SOAK_SEED", 1);
};

void require(bool holds, const std::string& otherwise) {
    if (!holds)
        throw std::runtime_error{otherwise};
}

class soak_run {
public:
    void run() {
        if (plan_.kills == 0)
            throw std::invalid_argument{"SOAK_KILLS must be at least 1"};
        must(mlock(&board_, sizeof board_), "mlock");
        // A page that is being migrated when its owner dies is not kept, and mailboxes must be.
        const auto pinned_mailboxes = sysctl("vm/compact_unevictable_allowed", 0);
        const std::int64_t idle_before = kernel_memory::now();
        group_.add(getpid()); // workers inherit it
        run_job();
        write_file("/sys/fs/cgroup/cgroup.procs", "0");
        const std::string left = leftovers();
        report(idle_before);
        judge(left);
    }

private:
    void run_job() {
        const swap_space swap;
        job workers{board_, plan_.seed};
        workers.connect_all();
        // Too little for the workers' memory, so that every fault may have to reclaim.
        group_.set("memory.max", group_.number("memory.current") - group_.field("memory.stat", "anon") / 10);
        limit_ = group_.number("memory.max");
        start_ = clock::now();
        for (int lines = 0; progress() < 1;) {
            workers.play_round(overdue_kills());
            const counter_values module = counters();
            most_held_ = std::max(most_held_, pages(module[XPMEM_IOC_LEVEL_KEPT_PAGES] +
                                                    module[XPMEM_IOC_LEVEL_LINGERING_PAGES]));
            record_ = workers.record();
            rest();
            if (progress() * progress_lines >= lines + 1) {
                take_sample(workers);
                lines = static_cast<int>(progress() * progress_lines);
            }
        }
        group_.set("memory.max", 1_TiB); // swapoff needs the room
    }

    [[nodiscard]] clock::duration elapsed() const { return clock::now() - start_; }

    [[nodiscard]] double progress() const {
        const double by_kills = static_cast<double>(record_.kills) / static_cast<double>(plan_.kills);
        if (elapsed() >= plan_.length)
            return by_kills;
        return std::min(by_kills, std::chrono::duration<double>{elapsed()} / plan_.length);
    }

    // Kills are spread evenly, with a little in hand, so the guest idles if it is fast enough.
    [[nodiscard]] clock::duration time_for(std::uint64_t kills) const {
        return plan_.length * 19 / 20 / static_cast<clock::rep>(plan_.kills) * static_cast<clock::rep>(kills);
    }

    [[nodiscard]] std::uint64_t overdue_kills() const {
        const auto due = static_cast<std::uint64_t>(elapsed() / std::max<clock::duration>(time_for(1), 1ms));
        return due - std::min(due, record_.kills + 10);
    }

    void rest() const {
        std::this_thread::sleep_for(std::min(time_for(record_.kills) - elapsed(), time_for(2)));
    }

    // With everyone attached to everyone, so that samples can be compared.
    void take_sample(job& workers) {
        workers.connect_all();
        require(
            eventually([] { return counter(XPMEM_IOC_LEVEL_ATTACHMENTS) == worker_count * worker_count; }),
            "the job is not attached all to all");
        std::cout << elapsed() / 1s << " s: " << record_.kills << " kills, "
                  << board_.total.bytes_checked / 1_MiB << " MiB checked, kernel memory " << memory_.sample()
                  << " KiB, at most " << most_held_ / 1_KiB << " KiB kept or lingering" << std::endl;
    }

    [[nodiscard]] std::uint64_t residue() const {
        std::uint64_t bytes = 0;
        for (const char* list : {"active_anon", "inactive_anon", "unevictable"})
            bytes += group_.field("memory.stat", list);
        return bytes;
    }

    void report(std::int64_t idle_before) const {
        const totals& total = board_.total;
        const counter_values module = counters();
        const auto line = [](const char* what, auto value) { std::cout << what << ": " << value << '\n'; };
        line("seed", plan_.seed);
        line("seconds", elapsed() / 1s);
        line("rounds", record_.rounds);
        line("kills", record_.kills);
        line("times that all were killed at once", record_.whole_jobs);
        line("MiB checked", total.bytes_checked / 1_MiB);
        line("MiB of those from dead owners", total.bytes_of_the_dead / 1_MiB);
        line("writes checked", total.deliveries.load());
        line("failures that the semantics allow", total.allowed_failures.load());
        line("slots replaced", total.changes.load());
        line("forks", total.forks.load());
        line("pages swapped out", vmstat("pswpout"));
        line("the job's memory limit, KiB", limit_ / 1_KiB);
        line("most that was kept or lingering, KiB", most_held_ / 1_KiB);
        line("attaches", module[XPMEM_IOC_COUNT_ATTACHES]);
        line("faults", module[XPMEM_IOC_COUNT_FAULTS]);
        line("huge pages mapped", module[XPMEM_IOC_COUNT_HUGE_PAGES]);
        line("invalidations", module[XPMEM_IOC_COUNT_INVALIDATIONS]);
        line("slowest reap of one victim, ms", record_.slowest_single / 1ms);
        line("slowest reap of a group, ms", record_.slowest_group / 1ms);
        line("kernel memory before the job, KiB", idle_before);
        line("kernel memory in the second quarter, KiB", memory_.early());
        line("kernel memory in the last quarter, KiB", memory_.late());
        line("kernel memory after the job, KiB", kernel_memory::now());
        line("pages left in the job's cgroup, KiB", residue() / 1_KiB);
    }

    void judge(const std::string& left) const {
        require(!board_.failed, "a worker failed");
        require(left.empty(), "left in the module: " + left);
        require(memory_.late() - memory_.early() <= allowed_drift_kib, "kernel memory drifted");
        require(eventually([this] { return residue() <= allowed_residue; }),
                "the job's pages were not freed");
        require(group_.field("memory.events", "oom_kill") == 0, "the job ran out of memory");
        require(group_.field("memory.events", "max") > 0 && vmstat("pswpout") > 0, "there was no pressure");
    }

    plan plan_;
    board& board_ = *new (map_shared(sizeof(board))) board{};
    cgroup group_;
    kernel_memory memory_;
    kill_record record_;
    clock::time_point start_;
    std::uint64_t limit_ = 0;
    std::uint64_t most_held_ = 0; // cannot be swapped; a page counts once for each process that keeps it
};

// Without rest, for SOAK_SECONDS. Other soaks may run beside it, so it judges nothing of the whole node.
void soak_on_node() {
    const auto end = clock::now() + std::chrono::seconds{from_environment("SOAK_SECONDS", 60)};
    board& shared = *new (map_shared(sizeof(board))) board{};
    const std::string compaction = "/proc/sys/vm/compact_unevictable_allowed";
    shared.mailboxes_stay = module_keeps_pages() && (!exists(compaction) || read_number(compaction) == 0);
    spread(0);
    job workers{shared, plan{}.seed};
    do
        workers.play_round(0);
    while (clock::now() < end);
    require(!shared.failed, "a worker failed");
    require(shared.total.bytes_checked > 0, "no byte was checked");
    std::cout << "SKIP memory pressure: needs a cgroup and swap of its own\n";
    if (!shared.mailboxes_stay)
        std::cout
            << "SKIP no mailbox is lost: needs vm.compact_unevictable_allowed=0, and pages to be kept\n";
}

} // namespace

} // namespace stress::soak

int main() {
    try {
        xpmem::test::in_guest() ? stress::soak::soak_run{}.run() : stress::soak::soak_on_node();
        std::cout << "PASS soak\n";
        return 0;
    } catch (const std::exception& error) {
        std::cout << "FAIL soak\n    " << error.what() << '\n';
        return 1;
    }
}
