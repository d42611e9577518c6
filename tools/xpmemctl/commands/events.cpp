// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/arguments.hpp"
#include "commands/causes.hpp"
#include "commands/process_columns.hpp"
#include "output/table.hpp"
#include "system/cgroup.hpp"

#include <fmt/format.h>

#include <ctime>
#include <map>
#include <set>
#include <thread>

namespace xpmemctl {
namespace {

using event = xpmem_ioc_event;

constexpr std::chrono::milliseconds following_interval{250};

// A module before 2.9 gives no cause, and a later one may give one that is unknown here.
const cause& cause_of(const event& row) {
    const cause& finer = cause_with(row.cause);
    return finer.code != xpmem_ioc_reason{} ? finer : cause_with(row.reason);
}

bool is_signal(const event& row) {
    return (row.flags & XPMEM_IOC_EVENT_SIGNAL) != 0;
}

bool is_notice(const event& row) {
    return (row.flags & XPMEM_IOC_EVENT_NOTICE) != 0;
}

cell event_kind_cell(const event& row) {
    if (is_notice(row))
        return cell::words("notice");
    return is_signal(row) ? cell::words("sigbus", colour::red) : cell::words("denial", colour::yellow);
}

const xpmem_ioc_process& affected_by(const event& row) {
    return row.process;
}

const xpmem_ioc_process& owner_in(const event& row) {
    return row.owner;
}

cell time_cell(const event& row) {
    const auto seconds = static_cast<std::time_t>(row.time_ns / 1'000'000'000);
    std::tm local{};
    std::array<char, 40> text{};
    std::string time{text.data(),
                     std::strftime(text.data(), text.size(), "%FT%T%z", localtime_r(&seconds, &local))};
    return cell::words(time.insert(time.size() - 2, ":")); // RFC 3339 wants it in the offset.
}

cell event_access_cell(const event& row) {
    const bool write = (row.flags & XPMEM_IOC_EVENT_WRITE) != 0;
    return cell::words(write ? "write" : "read").only_if(write || is_signal(row));
}

const std::vector<column<event>>& event_columns() {
    static const auto columns = with_process_columns<event, affected_by, owner_in>({
        {{"sequence", align::right, "number of the event since the module was loaded"},
         [](const event& row) { return cell::number(row.sequence); }},
        {{"time", align::left, "when it happened"}, time_cell},
        {{"kind", align::left, "sigbus, denial or notice"}, event_kind_cell},
        {{"access", align::left, "read or write"}, event_access_cell},
        {{"address", align::right, "the faulting address in the process"},
         [](const event& row) { return cell::hexadecimal(row.address).only_if(row.address != 0); }},
        {{"source", align::right, "the same place in the owner"},
         [](const event& row) {
             return cell::hexadecimal(row.source).only_if(is_signal(row) || is_notice(row));
         }},
        {{"reason", align::left, "the reason, as a word for scripts"},
         [](const event& row) { return cell::words(cause_with(row.reason).name); }},
        {{"cause", align::left, "the reason, or a word that says more"},
         [](const event& row) { return cell::words(cause_of(row).name); }},
        {{"explanation", align::left, "the cause, in plain words"},
         [](const event& row) { return cell::words(cause_of(row).explanation); }},
        {{"fix", align::left, "what to do about it"},
         [](const event& row) { return cell::words(cause_of(row).fix).only_if(*cause_of(row).fix != '\0'); }},
        {{"cgroup", align::left, "the process's cgroup"},
         [](const event& row) { return cgroup_cell(cgroup_in(row.process_cgroup)); }},
        {{"owner_cgroup", align::left, "the owner's cgroup"},
         [](const event& row) { return cgroup_cell(cgroup_in(row.owner_cgroup)); }},
    });
    return columns;
}

duration parse_time_ago(std::string_view text) {
    text = trimmed(text);
    text.remove_suffix(text.ends_with(" ago") ? 4 : 0);
    return parse_duration(text.substr(text.starts_with('-') ? 1 : 0));
}

class events_command final : public command {
public:
    syntax describe() override {
        return {"events", "Show recent SIGBUSes and denials, with their reasons",
                format_.options_after({
                    pids_.pid_operands("The same as --pid"),
                    pids_.pids("-p,--pid", "Only events with these processes on either side"),
                    users_.users("Only events with these users on either side"),
                    cgroups_.paths("Only events with this cgroup, or one below it, on either side"),
                    value("--since", "DURATION", "Only events since this long ago",
                          [this](const std::string& text) {
                              since_ =
                                  std::chrono::system_clock::now().time_since_epoch() - parse_time_ago(text);
                          }),
                    flag("-f,--follow", "Go on showing events as they come", follows_),
                    format_.sort_option(),
                }),
                format_.columns_help()};
    }

    int run() override {
        if (follows_ && !format_.order().empty())
            throw usage_error{"--follow does not go with --sort"};
        std::vector<event> events = read_new();
        table output{format_, follows_ ? nullptr : "events",
                     "time,kind,pid,user,command,owner,access,source,cgroup,explanation"};
        while (follows_) {
            add_rows(output, events);
            output.show_rows();
            explain(events);
            cgroups_.tell_unmatched();
            events = await_new();
        }
        add_rows(output, events);
        std::uint64_t lost = 0;
        for (const auto& [user, loss] : losses_in(events))
            lost += loss.count;
        output.finish({{"lost", cell::number(lost)}});
        explain(events);
        cgroups_.tell_unmatched();
        return exit_ok;
    }

private:
    // The device is closed in between, so that following does not hold the module.
    std::vector<event> read_new() {
        const device node;
        if (!cgroups_.empty())
            node.require_jobs();
        if (const ino_t load = load_number(); std::exchange(load_, load) != load)
            latest_ = 0;
        std::vector<event> events = node.events(latest_);
        if (!events.empty())
            latest_ = events.back().sequence;
        return events;
    }

    // Outlasts an upgrade of the module.
    std::vector<event> await_new() {
        std::this_thread::sleep_for(following_interval);
        try {
            return read_new();
        } catch (const std::runtime_error& error) {
            if (std::exchange(load_, unavailable) != unavailable)
                tell(fmt::format("waiting for the module: {}", error.what()));
            return {};
        }
    }

    [[nodiscard]] bool is_recent(const event& row) const {
        return std::chrono::nanoseconds{row.time_ns} >= since_;
    }

    [[nodiscard]] bool wants(const xpmem_ioc_process& process, std::string_view cgroup) const {
        return pids_.passes(process.pid) && users_.passes(process.uid) && cgroups_.passes(cgroup);
    }

    [[nodiscard]] bool wants(const event& row) const {
        return row.reason != XPMEM_IOC_REASON_LOST && is_recent(row) &&
               (wants(row.process, cgroup_in(row.process_cgroup)) ||
                (is_present(row.owner) && wants(row.owner, cgroup_in(row.owner_cgroup))));
    }

    void add_rows(table& output, const std::vector<event>& events) const {
        for (const event& each : events)
            if (wants(each))
                output.add(event_columns(), each);
    }

    // Nothing tells which process or cgroup a lost event was of. A loss between two reads repeats a notice.
    [[nodiscard]] std::map<uid_t, event> losses_in(const std::vector<event>& events) const {
        std::map<uid_t, event> losses;
        for (const event& each : events)
            if (each.reason == XPMEM_IOC_REASON_LOST && is_recent(each) && users_.passes(each.process.uid))
                losses.insert_or_assign(each.process.uid, each);
        return losses;
    }

    // On standard error, so that the table stays one.
    void explain(const std::vector<event>& events) {
        for (const event& each : events)
            if (const cause& why = cause_of(each); wants(each) && *why.fix != '\0' && !format_.json() &&
                                                   format_.shows_headings() &&
                                                   explained_.insert(why.code).second)
                tell(fmt::format("where {}: {}", why.explanation, why.fix));
        for (const auto& [user, loss] : losses_in(events))
            tell(fmt::format(
                "lost {} of user {}, the newest from {}: the module keeps {} for each user, and 10 in "
                "5 s for each process",
                counted(loss.count, "event"), printable(user_name(user)), time_cell(loss).text(false),
                XPMEM_IOC_EVENTS_FOR_USER));
    }

    static constexpr ino_t unavailable = ~ino_t{};

    table_format format_{headings_of(event_columns())};
    filter pids_;
    filter users_;
    cgroup_filter cgroups_;
    duration since_{}; // From the epoch.
    bool follows_ = false;
    ino_t load_ = 0;
    std::uint64_t latest_ = 0;
    std::set<xpmem_ioc_reason> explained_;
};

} // namespace

std::unique_ptr<command> make_events() {
    return std::make_unique<events_command>();
}

} // namespace xpmemctl
