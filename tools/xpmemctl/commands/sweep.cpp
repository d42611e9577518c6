// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/arguments.hpp"
#include "output/table.hpp"
#include "system/leftovers.hpp"
#include "system/shm_directory.hpp"

#include <fmt/format.h>

#include <array>
#include <unistd.h>

namespace xpmemctl {
namespace {

struct state_label {
    const char* name;
    const char* total;
    const char* in_sentence;
    colour tint;
};

// Indexed by file_state.
constexpr std::array state_labels{
    state_label{"stale", "stale", "stale", colour::yellow},
    state_label{"deleted", "deleted", "deleted", colour::green},
    state_label{"in-use", "in_use", "in use", colour::plain},
    state_label{"young", "young", "too young", colour::plain},
    state_label{"running", "running", "of running jobs", colour::plain},
    state_label{"special", "special", "not regular", colour::plain},
    state_label{"error", "errors", "failed", colour::red},
};

cell file_state_cell(const shm_file& file) {
    const state_label& label = state_labels.at(static_cast<std::size_t>(file.state));
    return cell::words(label.name, label.tint);
}

constexpr std::array<column<shm_file>, 7> file_columns{{
    {{"state", align::left, "stale, deleted, in-use, young, running, special or error"}, file_state_cell},
    {{"uid", align::right, "the owner's user id"},
     [](const shm_file& file) { return cell::number(file.status.st_uid); }},
    {{"user", align::left, "the owner"},
     [](const shm_file& file) { return cell::name(user_name(file.status.st_uid)); }},
    {{"size", align::right, "memory that the file takes"},
     [](const shm_file& file) { return cell::size(memory_of(file)); }},
    {{"age", align::right, "time since it was modified"},
     [](const shm_file& file) { return cell::age(static_cast<std::uint64_t>(age_of(file).count())); }},
    {{"name", align::left, "its name in the directory"},
     [](const shm_file& file) { return cell::name(file.name); }},
    {{"error", align::left, "what went wrong"},
     [](const shm_file& file) { return cell::words(file.error).only_if(!file.error.empty()); }},
}};

class sweep_totals {
public:
    void add(const shm_file& file) {
        ++counts_.at(static_cast<std::size_t>(file.state));
        if (file.state == file_state::stale || file.state == file_state::deleted)
            memory_ += memory_of(file);
    }

    // A file whose name is not known. Only a lease would tell if it is in use, and could stall its owner.
    void pass_over(const shm_file& file) {
        if (S_ISREG(file.status.st_mode)) {
            ++passed_over_;
            passed_over_memory_ += memory_of(file);
        }
    }

    [[nodiscard]] std::uint64_t count(file_state state) const {
        return counts_.at(static_cast<std::size_t>(state));
    }

    [[nodiscard]] record fields() const {
        record totals;
        for (std::size_t state = 0; state < counts_.size(); ++state)
            totals.push_back({state_labels.at(state).total, cell::number(counts_.at(state))});
        totals.push_back({"size", cell::size(memory_)});
        totals.push_back({"passed_over", cell::number(passed_over_)});
        totals.push_back({"passed_over_size", cell::size(passed_over_memory_)});
        return totals;
    }

    [[nodiscard]] std::string sentence(bool deleting, bool takes_all, bool exact_sizes) const {
        const file_state swept = deleting ? file_state::deleted : file_state::stale;
        std::string text =
            fmt::format("{} {} ({})", deleting ? "Deleted" : "Found", counted(count(swept), "stale file"),
                        cell::size(memory_).text(exact_sizes));
        for (auto state = static_cast<std::size_t>(file_state::in_use); state < counts_.size(); ++state)
            if (counts_.at(state) > 0)
                text += fmt::format(", {} {}", counts_.at(state), state_labels.at(state).in_sentence);
        text += count(file_state::stale) > 0 ? ". --delete removes the stale ones." : ".";
        if (!takes_all)
            text += fmt::format(" Passed over {} ({}); --all takes every unused file.",
                                counted(passed_over_, "other file"),
                                cell::size(passed_over_memory_).text(exact_sizes));
        return text + '\n';
    }

private:
    std::array<std::uint64_t, state_labels.size()> counts_{};
    std::uint64_t memory_ = 0;
    std::uint64_t passed_over_ = 0;
    std::uint64_t passed_over_memory_ = 0;
};

class sweep_command final : public command {
public:
    syntax describe() override {
        return {"sweep", "Find or delete the files that dead jobs left in /dev/shm",
                format_.options_after({
                    value("--pattern", "PATTERN", "Also take the names that match this shell pattern",
                          [this](const std::string& pattern) { add_pattern(pattern); }),
                    flag("-a,--all", "Take every unused file, whatever its name", takes_all_),
                    flag("--ended", "Take what ended jobs left, at any age, and spare running jobs'", ended_),
                    flag("--delete", "Delete the stale files; without this, only report", deleting_),
                    flag("--dry-run", "Only report, even with --delete", dry_run_),
                    value("--min-age", "DURATION", "Spare files modified more recently (default 1m)",
                          [this](const std::string& text) { least_age_ = parse_duration(text); }),
                    users_.users("Only these users' files (default: all for root, else your own)"),
                    value("--directory,directory", "DIRECTORY", "Look there, not in /dev/shm",
                          [this](const std::string& path) { choose_directory(path); }),
                    flag("-s,--summary", "Show the totals alone", summary_),
                    format_.sort_option(),
                }),
                known_patterns_help() + "\n\n" + format_.columns_help()};
    }

    int run() override {
        apply_defaults();
        leftover_names known;
        for (const std::string& pattern : patterns_)
            known.add(pattern);
        shm_directory directory{directory_.value_or(default_shm_directory),
                                least_age_.value_or(ended_ ? duration{} : default_least_age)};
        const std::vector<std::string> names = directory.names();
        std::optional<running_jobs> running;
        table output{format_, "files", "state,user,size,age,name"};
        sweep_totals totals;
        for (const std::string& name : names) {
            std::optional<shm_file> file = directory.find(name);
            if (!file || !users_.passes(file->status.st_uid))
                continue;
            if (!takes_all_ && !known.match(name, file->status)) {
                totals.pass_over(*file);
                continue;
            }
            const bool asks_jobs = ended_ || may_await_a_reader(name);
            if (asks_jobs && !running)
                running.emplace(ended_ ? nullptr : has_communication_library);
            if (!directory.sweep(*file, deleting_, asks_jobs ? &*running : nullptr))
                continue;
            totals.add(*file);
            if (!summary_)
                output.add(file_columns, *file);
            if (file->state == file_state::error)
                tell(in_quotes(name) + ": " + file->error);
        }
        output.finish(totals.fields());
        if (!format_.json() && (format_.shows_headings() || summary_))
            put(stdout, totals.sentence(deleting_, takes_all_, format_.exact_sizes()));
        return totals.count(file_state::error) > 0 ? exit_warning : exit_ok;
    }

private:
    void add_pattern(const std::string& pattern) {
        if (contains(pattern, "/"))
            throw usage_error{"the pattern " + in_quotes(pattern) +
                              " has a '/': patterns match names, and --directory says where"};
        patterns_.push_back(pattern);
    }

    void choose_directory(const std::string& path) {
        if (directory_)
            throw usage_error{"sweep takes one directory"};
        directory_ = path;
    }

    void apply_defaults() {
        if (ended_ && !is_in_first_pid_namespace())
            throw std::runtime_error{"--ended cannot see which jobs run from within a PID namespace"};
        deleting_ = deleting_ && !dry_run_;
        if (users_.values().empty() && geteuid() != 0)
            users_.add(geteuid());
    }

    table_format format_{headings_of(file_columns)};
    std::vector<std::string> patterns_;
    std::optional<std::string> directory_;
    std::optional<duration> least_age_;
    filter users_;
    bool takes_all_ = false;
    bool ended_ = false;
    bool deleting_ = false;
    bool dry_run_ = false;
    bool summary_ = false;
};

} // namespace

std::unique_ptr<command> make_sweep() {
    return std::make_unique<sweep_command>();
}

} // namespace xpmemctl
