// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/usage.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace xpmemctl {
namespace {

// The module lists process by process, so a repeat is always the latest.
void note_process(std::vector<xpmem_ioc_process>& processes, const xpmem_ioc_process& process) {
    if (processes.empty() || processes.back().pid != process.pid)
        processes.push_back(process);
}

class usage_sums {
public:
    explicit usage_sums(grouping group_of) : group_of_{std::move(group_of)} {}

    void add(const xpmem_ioc_entry& entry) {
        if (entry.kind == XPMEM_IOC_KIND_PROCESS)
            holder_ = group_of_(entry.holder, cgroup_in(entry.holder_cgroup));
        if (holder_)
            add_held(entry, *holder_);
        const bool is_kept = entry.kind == XPMEM_IOC_KIND_ATTACHMENT && entry.kept_pages > 0;
        if (is_kept || entry.kind == XPMEM_IOC_KIND_REGION)
            if (const auto owner = group_of_(entry.owner, cgroup_in(entry.owner_cgroup)))
                add_owned(entry, *owner);
    }

    std::map<std::string, usage> finish() {
        for (const auto& [place, piece] : pieces_) {
            const auto& [group, id, source, length] = place;
            if (regions_.contains({group, id}))
                continue; // The group is still in its own region.
            usage& sum = groups_[group];
            sum.left += piece.bytes;
            for (const xpmem_ioc_process& heir : piece.holders)
                if (heirs_.emplace(group, heir.pid).second)
                    sum.heirs.push_back(heir);
        }
        return std::move(groups_);
    }

private:
    struct owned_piece {
        std::uint64_t bytes = 0;
        std::vector<xpmem_ioc_process> holders{};
    };

    void add_held(const xpmem_ioc_entry& entry, const std::string& group) {
        // Indexed by xpmem_ioc_kind.
        constexpr std::array level_of{XPMEM_IOC_LEVEL_PROCESSES, XPMEM_IOC_LEVEL_SEGMENTS,
                                      XPMEM_IOC_LEVEL_PERMITS, XPMEM_IOC_LEVEL_ATTACHMENTS,
                                      XPMEM_IOC_LEVEL_REGION_MEMBERS};
        usage& sum = groups_[group];
        if (entry.kind < level_of.size())
            ++sum.levels.at(level_of.at(entry.kind));
        sum.levels[XPMEM_IOC_LEVEL_MAPPED_PAGES] += entry.mapped_pages;
        if (entry.kind == XPMEM_IOC_KIND_PROCESS) {
            sum.levels[XPMEM_IOC_LEVEL_KEPT_PAGES] += entry.kept_pages;
            note_process(sum.processes, entry.holder);
        } else if (entry.kind == XPMEM_IOC_KIND_REGION && regions_.emplace(group, entry.id).second) {
            sum.levels[XPMEM_IOC_LEVEL_REGION_PAGES] += (entry.length + page_size() - 1) / page_size();
        }
    }

    // Importers share what is kept, so equal windows count once.
    void add_owned(const xpmem_ioc_entry& entry, const std::string& group) {
        owned_piece& piece = pieces_[{group, entry.id, entry.source, entry.length}];
        piece.bytes = std::max<std::uint64_t>(
            piece.bytes, entry.kind == XPMEM_IOC_KIND_REGION ? entry.length : entry.kept_pages * page_size());
        note_process(piece.holders, entry.holder);
    }

    grouping group_of_;
    std::optional<std::string> holder_;
    std::map<std::string, usage> groups_;
    std::set<std::pair<std::string, std::int64_t>> regions_;
    std::set<std::pair<std::string, pid_t>> heirs_;
    std::map<std::tuple<std::string, std::int64_t, std::uint64_t, std::uint64_t>, owned_piece> pieces_;
};

} // namespace

std::map<std::string, usage> usage_by(const device& node, const grouping& group_of) {
    usage_sums sums{group_of};
    node.for_each_entry(0, [&](const xpmem_ioc_entry& entry) { sums.add(entry); });
    return sums.finish();
}

usage usage_of(const device& node, const cgroup_filter& cgroups) {
    node.require_jobs();
    usage sum = usage_by(node, [&](const xpmem_ioc_process&, std::string_view cgroup) {
        return cgroups.passes(cgroup) ? std::optional<std::string>{""} : std::nullopt;
    })[""];
    cgroups.tell_unmatched();
    for (const xpmem_ioc_process& process : sum.processes) {
        try {
            const counter_values own = process.pid != 0 ? node.counters(process.pid) : counter_values{};
            for (std::size_t total = 0; total < XPMEM_IOC_LEVEL_PROCESSES; ++total)
                sum.levels.at(total) += own.at(total);
            sum.levels[XPMEM_IOC_LEVEL_LINGERING_PAGES] += own[XPMEM_IOC_LEVEL_LINGERING_PAGES];
        } catch (const no_such_user_of_xpmem&) {
            continue; // It has just ended.
        }
    }
    return sum;
}

} // namespace xpmemctl
