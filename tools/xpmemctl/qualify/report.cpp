// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/report.hpp"

#include "output/json.hpp"
#include "output/text_table.hpp"
#include "qualify/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

constexpr std::size_t most_lines_of_details = 60;

struct verdict {
    exit_status status;
    std::string reason;

    [[nodiscard]] const char* word() const { return std::array{"passed", "incomplete", "failed"}.at(status); }
    [[nodiscard]] colour tint() const {
        return std::array{colour::green, colour::yellow, colour::red}.at(status);
    }
};

verdict judge(const results& found) {
    std::vector<std::string> names;
    std::vector<std::string> without_a_pass;
    for (const part_result& part : found.parts) {
        if (part.failure && found.disturbed && !found.kernel_complained)
            return {exit_warning, "A check failed while another process used XPMEM, which can be the cause. "
                                  "Drain the node, and run again."};
        if (part.failure)
            return {exit_failure, "Do not use this module on this node until the failure is explained."};
        names.push_back(part.name);
        if (part.passed == 0)
            without_a_pass.push_back(part.name);
    }
    if (found.interruption != 0)
        return {exit_warning, "The run was interrupted."};
    if (!without_a_pass.empty())
        return {exit_warning,
                "No check failed, but these parts could not run: " + joined(without_a_pass, ", ") + "."};
    if (found.only_some_parts)
        return {exit_ok, "No check failed, but only these parts ran: " + joined(names, ", ") + "."};
    return {exit_ok, "No check found a fault in the module on this node."};
}

cell result_cell(const part_result& part) {
    if (part.failure)
        return cell::words("fail", colour::red);
    if (part.side_by_side == 0 && part.skipped.empty())
        return cell::words("not-run");
    if (part.interrupted)
        return cell::words("interrupted", colour::yellow);
    return part.passed > 0 ? cell::words("pass", colour::green) : cell::words("skip", colour::yellow);
}

record part_fields(const part_result& part) {
    return {{"part", cell::words(part.name)},
            {"result", result_cell(part)},
            {"passed", cell::number(part.passed)},
            {"skipped", cell::number(part.skipped.size())},
            {"side_by_side", cell::number(part.side_by_side)},
            {"seeds", cell::number(part.seeds).only_if(part.seeds > 0)},
            {"seconds", cell::number(static_cast<std::uint64_t>(std::lround(part.taken.count())))}};
}

record row_fields(const speed_row& row) {
    return {{"pages", cell::words(row.huge_pages ? "huge" : "base")},
            {"readers", cell::number(row.readers)},
            {"size", cell::size(row.size)}};
}

void print_table(const std::vector<record>& rows, std::size_t columns_of_words) {
    text_table table{true, false};
    for (std::size_t index = 0; index < rows.front().size(); ++index)
        table.add_column(rows.front()[index].name.c_str(),
                         index < columns_of_words ? align::left : align::right);
    for (const record& row : rows)
        table.add_row(row);
    table.print_rows();
}

cell rate_cell(const rate& measured) {
    if (measured.samples == 0)
        return cell::none();
    const double gigabytes = measured.median / 1e9;
    const double spread = (measured.upper_quartile - measured.lower_quartile) / measured.median;
    return cell::words(fmt::format("{:.{}f} {:>5}", gigabytes, gigabytes < 10 ? 2 : 1,
                                   fmt::format("({:.0f}%)", 100 * spread)));
}

// Such as "1.2 to 3.4", or nothing.
std::string gains_of(way how, const std::vector<speed_row>& rows) {
    std::vector<double> gains;
    for (const speed_row& row : rows)
        if (row[how].samples > 0 && row[way::cma].samples > 0)
            gains.push_back(row[how].median / row[way::cma].median);
    return gains.empty() ? ""
                         : fmt::format("{:.1f} to {:.1f}", std::ranges::min(gains), std::ranges::max(gains));
}

void print_speed(const std::vector<speed_row>& rows) {
    std::vector<record> lines;
    for (const speed_row& row : rows) {
        record& fields = lines.emplace_back(row_fields(row));
        for (std::size_t how = 0; how < way_names.size(); ++how)
            fields.push_back({way_names.at(how), rate_cell(row.rates.at(how))});
    }
    put(stdout, "\nGB/s of all readers together: the median, and (the distance between the quartiles).\n");
    print_table(lines, 1);
}

std::string worth_of(const std::vector<speed_row>& rows) {
    const std::string attached = gains_of(way::attached, rows);
    const std::string preload = gains_of(way::preload, rows);
    if (attached.empty())
        return {};
    return fmt::format("A warm attachment has {} times the speed of process_vm_readv{}.\n", attached,
                       preload.empty() ? "" : ", and the preload " + preload);
}

void print_skipped(const results& found) {
    std::vector<std::string> reasons;
    for (const part_result& part : found.parts)
        for (const skipped_case& skipped : part.skipped)
            if (std::ranges::count(reasons, skipped.reason) == 0)
                reasons.push_back(skipped.reason);
    for (const std::string& reason : reasons) {
        put(stdout, "Skipped: " + printable(reason) + "\n");
        for (const part_result& part : found.parts)
            for (const skipped_case& skipped : part.skipped)
                if (skipped.reason == reason)
                    put(stdout, "    " + part.name + ": " + printable(skipped.name) + "\n");
    }
    if (!found.log_watched)
        put(stdout, "Skipped: needs root\n    watching the kernel's log\n");
}

void print_failure(const part_result& part) {
    put(stdout, fmt::format("\n{} {}: {}\n", coloured("Failed:", colour::red), part.name,
                            printable(part.failure->name)));
    std::size_t shown = 0;
    for (const std::string_view line : split(part.failure->details, '\n'))
        if (!line.empty() && ++shown <= most_lines_of_details)
            put(stdout, (line.starts_with("    ") ? "" : "    ") + printable(line) + "\n");
    put(stdout, "Replay it with: " + part.failure->replay + "\n");
}

void add_speed(json_document& document, const std::vector<speed_row>& rows) {
    const auto whole = [](double value) { return cell::number(static_cast<std::uint64_t>(value)); };
    document.begin_array("speed");
    for (const speed_row& row : rows) {
        for (std::size_t how = 0; how < way_names.size(); ++how) {
            const rate& measured = row.rates.at(how);
            record fields = row_fields(row);
            fields.insert(fields.end(), {{"way", cell::words(way_names.at(how))},
                                         {"samples", cell::number(measured.samples)},
                                         {"lower_quartile", whole(measured.lower_quartile)},
                                         {"median", whole(measured.median)},
                                         {"upper_quartile", whole(measured.upper_quartile)}});
            if (measured.samples > 0)
                document.add_element(json_object(fields));
        }
    }
    document.end_array();
}

void add_cases(json_document& document, const std::vector<part_result>& parts) {
    document.begin_array("failures");
    for (const part_result& part : parts)
        if (part.failure)
            document.add_element(json_object({{"part", cell::words(part.name)},
                                              {"case", cell::name(part.failure->name)},
                                              {"replay", cell::words(part.failure->replay)}}));
    document.end_array();
    document.begin_array("skips");
    for (const part_result& part : parts)
        for (const skipped_case& skipped : part.skipped)
            document.add_element(json_object({{"part", cell::words(part.name)},
                                              {"case", cell::name(skipped.name)},
                                              {"reason", cell::name(skipped.reason)}}));
    document.end_array();
}

} // namespace

std::string minutes_and_seconds(duration time) {
    const long seconds = std::lround(time.count());
    return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

exit_status status_of(const results& found) {
    return judge(found).status;
}

void print_summary(const results& found) {
    print_skipped(found);
    std::vector<record> lines;
    for (const part_result& part : found.parts) {
        if (part.failure)
            print_failure(part);
        lines.push_back(part_fields(part));
    }
    put(stdout, "\n");
    print_table(lines, 2);
    if (!found.speed.empty())
        print_speed(found.speed);
    const verdict judged = judge(found);
    put(stdout, fmt::format("\nVerdict: {}. {}\n", coloured(judged.word(), judged.tint()), judged.reason));
    put(stdout, worth_of(found.speed));
}

void write_report(const results& found, std::FILE* stream) {
    const verdict judged = judge(found);
    json_document document{stream};
    document.add("verdict", json_string(judged.word()));
    document.add("reason", json_string(judged.reason));
    document.add("run", json_object({{"seconds", cell::decimal(found.taken.count())},
                                     {"first_seed", cell::number(found.first_seed)},
                                     {"privileged", cell::boolean(geteuid() == 0)},
                                     {"log_watched", cell::boolean(found.log_watched)},
                                     {"kernel_complained", cell::boolean(found.kernel_complained)},
                                     {"disturbed", cell::boolean(found.disturbed)}}));
    for (const auto& [topic, facts] : describe_node())
        document.add(topic, json_object(facts));
    document.begin_array("parts");
    for (const part_result& part : found.parts)
        document.add_element(json_object(part_fields(part)));
    document.end_array();
    add_cases(document, found.parts);
    add_speed(document, found.speed);
    document.finish();
    flush(stream);
}

} // namespace xpmemctl::qualify
