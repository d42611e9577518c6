// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/arguments.hpp"
#include "commands/usage.hpp"
#include "output/table.hpp"

namespace xpmemctl {
namespace {

using group_row = std::pair<const std::string, usage>;

template <xpmem_ioc_counter Level>
cell level_cell(const group_row& row) {
    return cell::number(row.second.levels[Level]);
}

template <xpmem_ioc_counter Level>
cell pages_cell(const group_row& row) {
    return cell::pages(row.second.levels[Level]);
}

constexpr std::array<column<group_row>, 10> group_columns{{
    {{"processes", align::right, "processes that use XPMEM"}, level_cell<XPMEM_IOC_LEVEL_PROCESSES>},
    {{"segments", align::right, "their segments"}, level_cell<XPMEM_IOC_LEVEL_SEGMENTS>},
    {{"permits", align::right, "their permits"}, level_cell<XPMEM_IOC_LEVEL_PERMITS>},
    {{"attachments", align::right, "their attachments"}, level_cell<XPMEM_IOC_LEVEL_ATTACHMENTS>},
    {{"region_members", align::right, "their memberships of regions"},
     level_cell<XPMEM_IOC_LEVEL_REGION_MEMBERS>},
    {{"mapped", align::right, "memory mapped in their attachments"},
     pages_cell<XPMEM_IOC_LEVEL_MAPPED_PAGES>},
    {{"regions", align::right, "size of the regions that they are in"},
     pages_cell<XPMEM_IOC_LEVEL_REGION_PAGES>},
    {{"kept", align::right, "memory of dead owners that they keep"}, pages_cell<XPMEM_IOC_LEVEL_KEPT_PAGES>},
    {{"left", align::right, "memory that its dead processes left, and others hold"},
     [](const group_row& row) { return cell::size(row.second.left); }},
    {{"name", align::left, "the job, cgroup or user"},
     [](const group_row& row) { return cell::name(row.first).only_if(!row.first.empty()); }},
}};

enum class group_kind { job, cgroup, user };

group_kind parse_group_kind(const std::string& name) {
    for (const auto& [known, kind] : {std::pair<std::string, group_kind>{"job", group_kind::job},
                                      {"cgroup", group_kind::cgroup},
                                      {"user", group_kind::user}})
        if (same_name(name, known) || same_name(name, known + "s"))
            return kind;
    throw usage_error{"there are no totals by " + in_quotes(name) + "; there are by job, cgroup and user"};
}

class totals_command final : public command {
public:
    syntax describe() override {
        return {"totals", "Add up what each job or user holds",
                format_.options_after({
                    value("--by,by", "GROUP", "job (the default), cgroup or user",
                          [this](const std::string& name) { kind_ = parse_group_kind(name); }),
                    users_.users("Only these users' processes"),
                    cgroups_.paths("Only the processes in or below this cgroup"),
                    format_.sort_option(),
                }),
                format_.columns_help()};
    }

    int run() override {
        const device node;
        if (kind_ != group_kind::user || !cgroups_.empty())
            node.require_jobs();
        const auto groups = usage_by(
            node, [this](const auto& process, std::string_view cgroup) { return group_of(process, cgroup); });
        table output{format_, "groups", "processes,segments,attachments,mapped,regions,kept,left,name"};
        for (const group_row& row : groups)
            output.add(group_columns, row);
        output.finish();
        cgroups_.tell_unmatched();
        return exit_ok;
    }

private:
    [[nodiscard]] std::optional<std::string> group_of(const xpmem_ioc_process& process,
                                                      std::string_view cgroup) const {
        if (!users_.passes(process.uid) || !cgroups_.passes(cgroup))
            return std::nullopt;
        if (kind_ == group_kind::user)
            return user_name(process.uid);
        return std::string{kind_ == group_kind::job ? job_of(cgroup) : cgroup};
    }

    table_format format_{headings_of(group_columns)};
    group_kind kind_ = group_kind::job;
    filter users_;
    cgroup_filter cgroups_;
};

} // namespace

std::unique_ptr<command> make_totals() {
    return std::make_unique<totals_command>();
}

} // namespace xpmemctl
