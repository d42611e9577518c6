// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/arguments.hpp"
#include "commands/process_columns.hpp"
#include "output/table.hpp"
#include "system/cgroup.hpp"

#include <map>
#include <tuple>

namespace xpmemctl {
namespace {

// Indexed by xpmem_ioc_kind.
constexpr std::array kind_names{"process", "segment", "permit", "attachment", "region"};

// One object, or the sum of several.
struct object : xpmem_ioc_entry {
    std::uint64_t count = 1;
    bool is_sum = false;

    [[nodiscard]] bool is(xpmem_ioc_kind wanted) const { return kind == wanted; }
    [[nodiscard]] bool has(std::uint32_t bit) const { return (flags & bit) != 0; }
    [[nodiscard]] bool is_single() const { return !is_sum && !is(XPMEM_IOC_KIND_PROCESS); }
    [[nodiscard]] bool spans_all() const {
        return has(XPMEM_IOC_ENTRY_WHOLE_SPACE) && !is(XPMEM_IOC_KIND_ATTACHMENT);
    }
};

const xpmem_ioc_process& holder_of(const object& row) {
    return row.holder;
}

const xpmem_ioc_process& owner_of(const object& row) {
    return row.owner;
}

cell kind_cell(const object& row) {
    return cell::words(row.kind < kind_names.size() ? kind_names.at(row.kind) : "unknown");
}

cell state_cell(const object& row) {
    if (row.is(XPMEM_IOC_KIND_PROCESS))
        return cell::none();
    switch (row.state) {
    case XPMEM_IOC_LIVE:
        return cell::words("live");
    case XPMEM_IOC_REMOVED:
        return cell::words("removed", colour::yellow);
    case XPMEM_IOC_OWNER_GONE:
        return cell::words("owner-gone", colour::yellow);
    default:
        return cell::words("unknown");
    }
}

cell access_cell(const object& row) {
    return cell::words(row.has(XPMEM_IOC_ENTRY_WRITABLE) ? "rw" : "ro")
        .only_if(row.is_single() && !row.is(XPMEM_IOC_KIND_SEGMENT));
}

cell size_cell(const object& row) {
    return row.spans_all() ? cell::none("all")
                           : cell::size(row.length).only_if(!row.is(XPMEM_IOC_KIND_PROCESS));
}

cell if_maps(const object& row, const cell& amount) {
    return amount.only_if(row.is(XPMEM_IOC_KIND_ATTACHMENT));
}

cell if_keeps(const object& row, const cell& amount) {
    return amount.only_if(row.is(XPMEM_IOC_KIND_ATTACHMENT) || row.is(XPMEM_IOC_KIND_PROCESS));
}

const std::vector<column<object>>& object_columns() {
    static const auto columns = with_process_columns<object, holder_of, owner_of>({
        {{"kind", align::left, "segment, permit, attachment, region or process"}, kind_cell},
        {{"count", align::right, "objects in this row"},
         [](const object& row) { return cell::number(row.count); }},
        {{"id", align::left, "id of the segment or region"},
         [](const object& row) { return cell::id(row.id).only_if(row.is_single()); }},
        {{"apid", align::left, "id of the permit"},
         [](const object& row) { return cell::id(row.apid).only_if(row.is_single()); }},
        {{"mode", align::left, "mode of the segment or region"},
         [](const object& row) { return cell::mode(row.mode).only_if(row.is_single()); }},
        {{"access", align::left, "ro or rw"}, access_cell},
        {{"address", align::right, "start of the range in this process"},
         [](const object& row) {
             return cell::hexadecimal(row.address).only_if(row.is_single() && !row.is(XPMEM_IOC_KIND_PERMIT));
         }},
        {{"source", align::right, "start of the range in the owner"},
         [](const object& row) {
             return cell::hexadecimal(row.source).only_if(row.is_single() && !row.is(XPMEM_IOC_KIND_REGION));
         }},
        {{"size", align::right, "length of the range; 'all' is a whole address space"}, size_cell},
        {{"whole_space", align::left, "whether the segment is a whole address space"},
         [](const object& row) {
             return cell::boolean(row.has(XPMEM_IOC_ENTRY_WHOLE_SPACE))
                 .only_if(row.is_single() || row.spans_all());
         }},
        {{"hugetlb", align::left, "whether the region is of hugetlb pages"},
         [](const object& row) {
             return cell::boolean(row.has(XPMEM_IOC_ENTRY_HUGETLB))
                 .only_if(row.is_single() && row.is(XPMEM_IOC_KIND_REGION));
         }},
        {{"mapped", align::right, "memory mapped, kept memory included"},
         [](const object& row) { return if_maps(row, cell::pages(row.mapped_pages)); }},
        {{"kept", align::right, "memory kept after its owner went"},
         [](const object& row) { return if_keeps(row, cell::pages(row.kept_pages)); }},
        {{"mapped_pages", align::right, "MAPPED, in base pages"},
         [](const object& row) { return if_maps(row, cell::number(row.mapped_pages)); }},
        {{"kept_pages", align::right, "KEPT, in base pages"},
         [](const object& row) { return if_keeps(row, cell::number(row.kept_pages)); }},
        {{"state", align::left, "live, removed or owner-gone"}, state_cell},
        {{"cgroup", align::left, "the process's cgroup"},
         [](const object& row) { return cgroup_cell(cgroup_in(row.holder_cgroup)); }},
        {{"owner_cgroup", align::left, "the owner's cgroup"},
         [](const object& row) { return cgroup_cell(cgroup_in(row.owner_cgroup)); }},
    });
    return columns;
}

// Adds up one process's objects by kind, owner and state.
class object_sums {
public:
    void add(const xpmem_ioc_entry& entry) {
        const key group{entry.kind, entry.owner.pid, entry.owner.uid, name_of(entry.owner), entry.state};
        const auto [place, is_new] = sums_.try_emplace(group, object{entry, 1, true});
        if (is_new)
            return;
        object& sum = place->second;
        ++sum.count;
        sum.flags |= entry.flags;
        sum.length += entry.length;
        sum.mapped_pages += entry.mapped_pages;
        sum.kept_pages += entry.kept_pages;
    }

    void move_to(table& output) {
        for (const auto& [group, sum] : sums_)
            output.add(object_columns(), sum);
        sums_.clear();
    }

private:
    using key = std::tuple<std::uint32_t, pid_t, uid_t, std::string, std::uint32_t>;

    std::map<key, object> sums_;
};

std::int64_t parse_kind(const std::string& name) {
    for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
        const std::string known = kind_names.at(kind);
        if (same_name(name, known) || same_name(name, known + "s") || same_name(name, known + "es"))
            return static_cast<std::int64_t>(kind);
    }
    throw usage_error{"there is no kind " + in_quotes(name) + "; there are " +
                      joined({kind_names.begin(), kind_names.end()}, ", ")};
}

class list_command final : public command {
public:
    syntax describe() override {
        return {"list", "List segments, permits, attachments and regions",
                format_.options_after({
                    pids_.pid_operands("The same as --pid"),
                    pids_.pids("-p,--pid", "Only what these processes hold"),
                    owners_.pids("--owner", "Only what refers to these processes' memory"),
                    users_.users("Only what these users hold"),
                    cgroups_.paths("Only what is held in or below this cgroup, or is its memory"),
                    kinds_.list("-k,--kind", "KIND,...", "Only these kinds (default: all but process)",
                                parse_kind),
                    flag("-s,--summary", "One row for each process, kind, owner and state", summary_),
                    format_.sort_option(),
                }),
                format_.columns_help()};
    }

    int run() override {
        const device node;
        if (!cgroups_.empty())
            node.require_jobs();
        table output{format_, "objects",
                     summary_
                         ? "pid,user,command,kind,count,owner,owner_command,size,mapped,kept,state,cgroup"
                         : "pid,user,command,kind,id,mode,access,owner,source,size,mapped,kept,state,cgroup"};
        object_sums sums;
        const auto only_pid = static_cast<pid_t>(pids_.values().size() == 1 ? pids_.values().front() : 0);
        node.for_each_entry(only_pid, [&](const xpmem_ioc_entry& entry) {
            if (entry.kind == XPMEM_IOC_KIND_PROCESS)
                sums.move_to(output);
            if (!wants(entry))
                return;
            if (summary_)
                sums.add(entry);
            else
                output.add(object_columns(), object{entry});
        });
        sums.move_to(output);
        output.finish();
        cgroups_.tell_unmatched();
        return exit_ok;
    }

private:
    [[nodiscard]] bool wants(const xpmem_ioc_entry& entry) const {
        if (kinds_.values().empty() && entry.kind == XPMEM_IOC_KIND_PROCESS)
            return false;
        return kinds_.passes(entry.kind) && pids_.passes(entry.holder.pid) &&
               users_.passes(entry.holder.uid) && owners_.passes(entry.owner.pid) &&
               (cgroups_.passes(cgroup_in(entry.holder_cgroup)) ||
                cgroups_.passes(cgroup_in(entry.owner_cgroup)));
    }

    table_format format_{headings_of(object_columns())};
    filter pids_;
    filter owners_;
    filter users_;
    filter kinds_;
    cgroup_filter cgroups_;
    bool summary_ = false;
};

} // namespace

std::unique_ptr<command> make_list() {
    return std::make_unique<list_command>();
}

} // namespace xpmemctl
