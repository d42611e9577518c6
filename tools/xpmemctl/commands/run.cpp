// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/causes.hpp"
#include "commands/counters.hpp"
#include "commands/job_sweep.hpp"
#include "commands/preload_report.hpp"
#include "output/json.hpp"
#include "system/job.hpp"
#include "system/loaded_module.hpp"
#include "system/poll.hpp"
#include "system/preload.hpp"
#include "system/report_file.hpp"

#include <fmt/format.h>

#include <cstring>

namespace xpmemctl {
namespace {

struct measurement {
    std::optional<counter_values> values;
    std::string obstacle; // Why there is no meter.
    cause_counts causes{};
    std::optional<swept_files> swept{};
    std::optional<preload_usage> preload{};
};

// What the job did with XPMEM, as verbs. The probes with which a stack starts are no use of it.
std::vector<std::string> uses_in(const measurement& measured) {
    const counter_values values = measured.values.value_or(counter_values{});
    const std::uint64_t copied = values[XPMEM_IOC_COUNT_COPIED_BYTES];
    std::vector<std::string> uses;
    if (bytes_ever_mapped(values) > 0)
        uses.push_back("mapped " + human_size(bytes_ever_mapped(values)));
    if (copied > (measured.preload ? measured.preload->carried().probe_bytes : 0))
        uses.push_back("copied " + human_size(copied));
    if (values[XPMEM_IOC_COUNT_JOINS] > 0)
        uses.emplace_back("shared a region");
    return uses;
}

std::string verdict_on(const measurement& measured) {
    if (!measured.values)
        return "cannot tell whether the job used XPMEM: " + measured.obstacle;
    if (!measured.obstacle.empty())
        return "the job did not use XPMEM: " + measured.obstacle;
    const counter_values& values = *measured.values;
    const std::string processes = counted(values[XPMEM_IOC_COUNT_PROCESSES], "process");
    if (const auto uses = uses_in(measured); !uses.empty())
        return fmt::format("the job used XPMEM: {} {}", processes, joined(uses, " and "));
    if (measured.preload)
        return "the job did not use XPMEM: the preload carried no message";
    if (values[XPMEM_IOC_COUNT_PROCESSES] > 0)
        return fmt::format("the job did not use XPMEM: {} set it up, but none mapped a page", processes);
    return "the job did not use XPMEM; 'xpmemctl doctor PROGRAM' tells whether it can";
}

std::string text_report(const measurement& measured) {
    std::string text = fmt::format("xpmemctl: {}\n", verdict_on(measured));
    const counter_values values = measured.values.value_or(counter_values{});
    for (const counter& each : all_counters())
        if (!is_level(each) && each.index != XPMEM_IOC_COUNT_PROCESSES && values.at(each.index) > 0)
            text += fmt::format("{:>10}  {}\n", counter_cell(each, values).text(false), each.title.help);
    for (const cause& each : all_causes())
        if (const std::uint64_t count = measured.causes.at(each.code); count > 0)
            text += fmt::format(
                "xpmemctl: {} ({}): {}\n          fix: {}\n",
                counted(count, each.kind == std::string_view{"sigbus"} ? "SIGBUS signal" : "denial"),
                each.name, each.explanation, each.fix);
    if (values[XPMEM_IOC_COUNT_SIGNALS] + values[XPMEM_IOC_COUNT_DENIALS] > 0)
        text += "xpmemctl: 'xpmemctl events' shows each SIGBUS and denial\n";
    if (measured.swept)
        text += fmt::format("xpmemctl: deleted {} ({})\n", counted(measured.swept->count, "stale file"),
                            human_size(measured.swept->bytes));
    if (const std::uint64_t running = values[XPMEM_IOC_LEVEL_PROCESSES]; running > 0)
        text += fmt::format("xpmemctl: the job left {} using XPMEM\n", counted(running, "process"));
    return measured.preload ? text + describe_preload(*measured.preload) : text;
}

std::string json_report(const measurement& measured, const job_end& end) {
    const bool known = measured.values.has_value();
    const counter_values values = measured.values.value_or(counter_values{});
    record fields{{"used", cell::boolean(!uses_in(measured).empty()).only_if(known)},
                  {"verdict", cell::words(verdict_on(measured))},
                  {"exit_code", cell::number(end.exit_code).only_if(end.signal == 0)},
                  {"signal", cell::number(end.signal).only_if(end.signal != 0)},
                  {"ever_mapped", cell::size(bytes_ever_mapped(values)).only_if(known)}};
    for (const counter& each : all_counters())
        fields.push_back({each.title.name, counter_cell(each, values).only_if(known)});
    add_preload_fields(fields, measured.preload, measured.obstacle.empty());
    const swept_files swept = measured.swept.value_or(swept_files{});
    fields.push_back({"swept", cell::number(swept.count).only_if(measured.swept.has_value())});
    fields.push_back({"swept_size", cell::size(swept.bytes).only_if(measured.swept.has_value())});
    std::vector<record> causes;
    for (const cause& each : all_causes())
        if (measured.causes.at(each.code) > 0)
            causes.push_back({{"kind", cell::words(each.kind)},
                              {"reason", cell::words(cause_with(each.refines).name)},
                              {"cause", cell::words(each.name)},
                              {"count", cell::number(measured.causes.at(each.code))},
                              {"explanation", cell::words(each.explanation)},
                              {"fix", cell::words(each.fix)}});
    return json_object(fields, "reasons", causes) + '\n';
}

// The job runs whether or not it can be measured.
class job_meter {
public:
    job_meter() {
        try {
            meter_ = device{}.start_meter();
        } catch (const std::runtime_error& error) {
            obstacle_ = error.what();
        }
    }

    [[nodiscard]] measurement read() const {
        measurement measured{std::nullopt, obstacle_};
        if (meter_) {
            becomes_true(std::chrono::milliseconds{300}, [&] {
                return measured.values.emplace(meter_->counters())[XPMEM_IOC_LEVEL_PROCESSES] == 0;
            });
            measured.causes = meter_->causes();
        } else if (loaded_module() == module_kind::none) {
            measured.values.emplace();
        }
        return measured;
    }

private:
    std::optional<meter> meter_;
    std::string obstacle_;
};

class run_command final : public command {
public:
    syntax describe() override {
        return {"run",
                "Run a job, and tell whether it used XPMEM and how much",
                {value("-r,--report", "FILE", "Write the report there; rank N above 0 writes FILE.N",
                       [this](const std::string& path) { report_path_ = path; }),
                 flag("--sweep", "Afterwards, delete what the job left in /dev/shm", sweeps_),
                 flag("--preload", "Carry process_vm_readv and process_vm_writev through XPMEM", preloads_),
                 json_flag(json_)},
                "The job follows the options: xpmemctl run -- mpirun -n 4 ./solver",
                &words_};
    }

    int run() override {
        if (words_.empty())
            throw usage_error{"no job given"};
        const owned_stream file = open_report();
        if (sweeps_)
            leftovers_.emplace();
        if (preloads_)
            preload_.enable();
        const job_meter counting;
        const job_end end = run_job(words_);
        if (end.start_error != 0)
            tell(fmt::format("cannot run {}: {}", in_quotes(words_.front()), std::strerror(end.start_error)));
        else
            report(file ? file.get() : stderr, counting, end);
        return end_like(end);
    }

private:
    // Before the job, so that a bad path does not cost hours.
    [[nodiscard]] owned_stream open_report() const {
        return report_path_ ? open_report_file(*report_path_) : owned_stream{nullptr, std::fclose};
    }

    // A lost report must not change the job's status.
    void report(std::FILE* stream, const job_meter& counting, const job_end& end) const {
        try {
            const auto swept = leftovers_ ? std::optional{leftovers_->sweep()} : std::nullopt;
            measurement measured = counting.read();
            measured.swept = swept;
            measured.preload = preload_.usage();
            put(stream, json_ ? json_report(measured, end) : text_report(measured));
            flush(stream);
        } catch (const std::runtime_error& error) {
            tell(error.what());
        }
    }

    std::vector<std::string> words_;
    std::optional<std::string> report_path_;
    std::optional<job_sweep> leftovers_;
    job_preload preload_;
    bool sweeps_ = false;
    bool preloads_ = false;
    bool json_ = false;
};

} // namespace

std::unique_ptr<command> make_run() {
    return std::make_unique<run_command>();
}

} // namespace xpmemctl
