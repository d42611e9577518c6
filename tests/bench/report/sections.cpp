// SPDX-License-Identifier: LGPL-2.1-or-later
#include "sections.hpp"

#include "../sizes.hpp"
#include "bench/transfer.hpp"
#include "support/collectives.hpp"
#include "table.hpp"

#include <fmt/format.h>

namespace xpmem::bench {
namespace {

constexpr std::array first_uses{
    "cycle_4K",
    "cycle_64K",
    "cycle_1M",
    "cycle_64M",
    "cycle_64M_backwards",
    "cycle_64M_thp",
    "cycle_64M_one_page_in_256",
    "cycle_64M_one_page",
    "copy_once_1M",
    "cycle_4K_with_10000",
    "exporter_munmap_with_10000",
};

// Each is measured through a window, or by a checked copy, or both.
constexpr std::array patterns{
    "put_untouched_16M",  "put_untouched_16M_thp", "put_untouched_16M_shmem", "scatter_untouched_16M",
    "read_untouched_16M", "put_after_fork_16M",    "after_fork_16M",          "munmap_1M_with_64_readers",
    "cycle_16M",          "cycle_16M_shmem",       "temporary_128K",          "temporary_1M",
    "first_copy_4K",      "first_copy_16K",        "first_copy_64K",          "first_copy_256K",
    "blocks_1024",
};

std::string first_use_table(const meter& by) {
    std::vector<table_row> rows{{"case", by.unit, "rival", "gain"}};
    for (const std::string name : first_uses) {
        const maybe_figure ours = by.ours[name + ".xpmem"];
        const maybe_figure rival = by.rival[name + ".xpmem"];
        rows.push_back({fmt::format("`{}`", name), whole(ours), whole(rival), factor(ratio(rival, ours))});
    }
    return render_table(rows);
}

std::string sharing_table(const meter& by) {
    return render_table(
        {{"to fetch from one page", "stores to shared lines", "rival"},
         {"A fault, the first in its 2M", whole(by.ours["sharing_first_fault.xpmem"]),
          whole(by.rival["sharing_first_fault.xpmem"])},
         {"A fault, the next", whole(by.ours["sharing_fault.xpmem"]), whole(by.rival["sharing_fault.xpmem"])},
         {"A checked copy, the first in its 2M", whole(by.ours["sharing_first_copy.xpmem"]), ""},
         {"A checked copy, the next", whole(by.ours["sharing_next_copy.xpmem"]), ""},
         {"CMA", whole(by.ours["sharing.cma"]), ""}});
}

std::string patterns_table(const meter& by) {
    std::vector<table_row> rows{
        {by.unit, "attachment", "checked copy", "rival", "CMA", "gain over rival", "over CMA"}};
    for (const std::string name : patterns) {
        const maybe_figure window = by.ours[name + ".xpmem"];
        const maybe_figure checked = by.ours[name + ".checked"];
        const maybe_figure rival = by.rival[name + ".xpmem"];
        const maybe_figure cma = by.ours[name + ".cma"];
        rows.push_back({fmt::format("`{}`", name), whole(window), whole(checked), whole(rival), whole(cma),
                        factor(ratio(rival, window)), factor(ratio(cma, checked ? checked : window))});
    }
    return render_table(rows);
}

std::string hidden_costs_table(const results& all) {
    std::vector<table_row> rows{
        {"pattern", "lines", "checked", "rival", "CMA", "flushes", "rival", "CMA", "IPIs", "rival", "CMA"}};
    for (const std::string name : patterns) {
        table_row& row = rows.emplace_back(table_row{fmt::format("`{}`", name)});
        for (const meter* by : {&all.lines, &all.flushes, &all.ipis}) {
            row.push_back(whole(by->ours[name + ".xpmem"]));
            if (by == &all.lines) {
                row.push_back(whole(by->ours[name + ".checked"]));
            }
            row.push_back(whole(by->rival[name + ".xpmem"]));
            row.push_back(whole(by->ours[name + ".cma"]));
        }
    }
    return render_table(rows);
}

std::string mapping_table(const results& all) {
    std::vector<table_row> rows{{"size", "mmap", "`MAP_POPULATE`", "XPMEM's gain", "mmap µs", "populate µs"}};
    for (const std::size_t size : cycle_sizes) {
        const std::string name = "cycle_" + size_label(size);
        const series& counted = all.instructions.ours;
        rows.push_back({size_label(size), whole(counted[name + ".shm"]),
                        whole(counted[name + ".shm_populate"]),
                        factor(ratio(all.best().ours[name + ".shm"], all.best().ours[name + ".xpmem"])),
                        microseconds(all.wall.ours[name + ".shm"]),
                        microseconds(all.wall.ours[name + ".shm_populate"])});
    }
    return render_table(rows);
}

std::string break_even_note(const series& figures, const char* how) {
    if (const maybe_figure bytes = figures["break_even.bytes"]) {
        return fmt::format("{}, attach, copy and detach beats CMA from {} up.\n", how,
                           size_label(static_cast<std::size_t>(*bytes)));
    }
    const std::string largest = size_label(copy_sizes().back());
    return figures["copy_once_" + largest + ".cma"]
               ? fmt::format("{}, attach, copy and detach does not beat CMA at {}.\n", how, largest)
               : "";
}

std::string copy_table(const meter& by, std::string (*cell)(maybe_figure)) {
    std::vector<table_row> rows{{"size"}};
    for (const method_label& how : methods) {
        rows.front().emplace_back(how.key);
    }
    rows.front().emplace_back("rival");
    for (const std::size_t size : copy_sizes()) {
        const std::string name = "copy_once_" + size_label(size) + ".";
        table_row& row = rows.emplace_back(table_row{size_label(size)});
        for (const method_label& how : methods) {
            row.push_back(cell(by.ours[name + std::string{how.key}]));
        }
        row.push_back(cell(by.rival[name + "xpmem"]));
    }
    return render_table(rows);
}

std::string netpipe_table(const meter& wall) {
    std::vector<table_row> rows{{"size", "XPMEM µs", "CMA µs", "gain", "rival µs"}};
    for (std::size_t size = 4 * kib; size <= 4 * mib; size *= 4) {
        const std::string name = fmt::format("netpipe_{}", size);
        const maybe_figure ours = wall.ours[name + ".xpmem"];
        const maybe_figure cma = wall.ours[name + ".cma"];
        rows.push_back({size_label(size), microseconds(ours), microseconds(cma), factor(ratio(cma, ours)),
                        microseconds(wall.rival[name + ".xpmem"])});
    }
    return render_table(rows);
}

std::string scale_table(const meter& by, const std::string& prefix, std::size_t attachments) {
    std::vector<table_row> rows{{by.unit + " per attachment", "of " + whole(few_attachments),
                                 "of " + whole(static_cast<double>(attachments)), "growth"}};
    for (const auto& [key, label] : {std::pair{"attach", "attach and first read"},
                                     {"detach", "detach"},
                                     {"invalidate", "invalidation"},
                                     {"importer_exit", "importer's exit"},
                                     {"exporter_exit", "owner's exit"},
                                     {"exporter_exit_kept", "owner's exit, pages kept"},
                                     {"exporter_exit_lost", "owner's exit, pages past `keep_limit`"},
                                     {"list", "`xpmemctl list`"}}) {
        const maybe_figure few = by.ours[prefix + "_few." + key];
        const maybe_figure many = by.ours[prefix + "_many." + key];
        rows.push_back({label, whole(few), whole(many), factor(ratio(many, few))});
    }
    return render_table(rows);
}

std::string exit_table(const meter& by) {
    std::vector<table_row> rows{{"attachments on 64M", by.unit, "with `keep_limit=0`", "ratio"}};
    for (const char* state : {"resident", "purged"}) {
        for (const std::size_t windows : exit_windows) {
            const maybe_figure kept = by.ours[fmt::format("exit_{}_{}.kept", windows, state)];
            const maybe_figure lost = by.ours[fmt::format("exit_{}_{}.lost", windows, state)];
            rows.push_back({whole(static_cast<double>(windows)) + ", " + state, whole(kept), whole(lost),
                            factor(ratio(kept, lost))});
        }
    }
    return render_table(rows);
}

std::string growth_table(const meter& by) {
    std::vector<table_row> rows{{by.unit, "few", "many", "growth"}};
    for (const auto& [key, label] :
         {std::pair{"finalize", "for each pair of 24 or 96 ranks that exit in turn"},
          {"idle_peers", "a `munmap` of 8M, beside 0 or 16 idle peers"},
          {"mappings", "for each of 200 or 2,000 mappings, under as many attachments"}}) {
        const maybe_figure few = by.ours[fmt::format("growth_{}.few", key)];
        const maybe_figure many = by.ours[fmt::format("growth_{}.many", key)];
        rows.push_back({label, whole(few), whole(many), factor(ratio(many, few))});
    }
    return render_table(rows);
}

std::string bystander_table(const meter& by) {
    std::vector<table_row> rows{{"work", by.unit + ", not exporting", "exporting", "with 1,000 attachments"}};
    for (const std::size_t size : bystander_sizes) {
        for (const char* step : {"munmap", "all"}) {
            const std::string name = fmt::format("bystander_{}_{}.", size_label(size), step);
            const maybe_figure plain = by.ours[name + "plain"];
            rows.push_back({fmt::format("{}: {}", size_label(size), step), whole(plain),
                            change(by.ours[name + "exporting"], plain),
                            change(by.ours[name + "attached"], plain)});
        }
    }
    return render_table(rows);
}

std::string broadcast_table(const results& all) {
    std::vector<table_row> rows{
        {"importers", "instructions", "rival", "µs", "rival µs", "sleeps", "rival sleeps"}};
    for (const std::size_t count : broadcast_importers) {
        const std::string time = fmt::format("broadcast_{}.xpmem", count);
        const std::string sleeps = fmt::format("broadcast_{}.sleeps", count);
        rows.push_back({std::to_string(count), whole(all.instructions.ours[time]),
                        whole(all.instructions.rival[time]), microseconds(all.wall.ours[time]),
                        microseconds(all.wall.rival[time]), whole(all.wall.ours[sleeps]),
                        whole(all.wall.rival[sleeps])});
    }
    return render_table(rows);
}

std::string collectives_table(const meter& by) {
    std::vector<table_row> rows{
        {by.unit + " of 8 ranks", "new buffers", "rival", "gain", "reused buffers", "rival"}};
    for (const auto& kind : test::collectives::all) {
        for (const std::size_t size : collective_sizes) {
            const std::string name = fmt::format("{}_{}", kind.name, size_label(size));
            const std::string fresh = name + "_new.xpmem";
            const std::string reused = name + "_reused.xpmem";
            rows.push_back({fmt::format("`{}`", name), whole(by.ours[fresh]), whole(by.rival[fresh]),
                            factor(ratio(by.rival[fresh], by.ours[fresh])), whole(by.ours[reused]),
                            whole(by.rival[reused])});
        }
    }
    return render_table(rows);
}

std::string bookkeeping_table(const meter& by) {
    const series& figures = by.ours;
    std::string text =
        render_table({{"all-to-all of 256 ranks", "bytes", "rival"},
                      {"for each pair", whole(figures["pair.bytes"]), whole(by.rival["pair.bytes"])}});
    if (const maybe_figure touched = figures["inflation_touched.pages"]) {
        text += fmt::format(
            "\nWhen an importer writes unused pages in order, the module creates more of them ahead. An "
            "importer that\nwrites {} pages, some scattered and some in order, makes the owner hold {}.\n",
            whole(touched), whole(figures["inflation_created.pages"]));
    }
    return text;
}

std::string cache_table(const meter& by) {
    return render_table({{"100,000 windows", by.unit + " per hit"},
                         {"of one peer", whole(by.ours["cache_hit_1.xpmem"])},
                         {"of 32 peers", whole(by.ours["cache_hit_32.xpmem"])}});
}

std::string sweep_table(const results& all) {
    std::vector<table_row> rows{{"100,000 stale files", "instructions per file", "µs per file"}};
    for (const auto& [key, label] : {std::pair{"sweep_report.file", "`xpmemctl sweep`"},
                                     {"sweep_delete.file", "`xpmemctl sweep --delete`"}}) {
        rows.push_back({label, whole(all.instructions.ours[key]), microseconds(all.wall.ours[key])});
    }
    return render_table(rows);
}

} // namespace

std::vector<section> make_sections(const results& all) {
    const meter& best = all.best();
    std::vector<section> sections{
        {"first-use", "First use", first_use_table(best)},
        {"patterns", "Patterns", patterns_table(best)},
        {"hidden", "Cache lines and TLB flushes", hidden_costs_table(all)},
        {"sharing", "Readers of one buffer", sharing_table(all.stores)},
        {"mapping", "Mapping POSIX shared memory instead", mapping_table(all)},
        {"copy-instructions", "One copy, in instructions", copy_table(all.instructions, whole)},
        {"copy-wall", "One copy, in µs", copy_table(all.wall, microseconds)},
        {"break-even", "Against CMA",
         break_even_note(all.instructions.ours, "In instructions") +
             break_even_note(all.wall.ours, "By wall clock")},
        {"netpipe", "NetPIPE through Open MPI, one way", netpipe_table(all.wall)},
        {"exit", "An owner's exit", exit_table(best)},
        {"growth", "Growth of exits and munmaps", growth_table(best)},
        {"scale", "Many attachments", scale_table(best, "scale", many_attachments)},
        {"million", "A million attachments", scale_table(best, "million", most_attachments)},
        {"bystander", "The owner's other memory", bystander_table(best)},
        {"broadcast", "Broadcast, per 16M mapped", broadcast_table(all)},
        {"collectives", "Collectives in the peers' buffers", collectives_table(best)},
        {"bookkeeping", "Memory", bookkeeping_table(best)},
        {"cache", "Attachment cache", cache_table(best)},
        {"sweep", "Sweeping /dev/shm", sweep_table(all)},
    };
    std::erase_if(sections, [](const section& each) { return each.text.empty(); });
    return sections;
}

} // namespace xpmem::bench
