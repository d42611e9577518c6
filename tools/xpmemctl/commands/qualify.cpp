// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/posix.hpp"
#include "output/columns.hpp"
#include "qualify/parts.hpp"
#include "qualify/report.hpp"
#include "qualify/trial.hpp"
#include "system/job.hpp"
#include "system/report_file.hpp"

#include <algorithm>
#include <filesystem>
#include <unistd.h>

namespace xpmemctl {
namespace {

class qualify_command final : public command {
public:
    syntax describe() override {
        return {"qualify",
                "Test and time the module on this node, which must be drained",
                {value("-m,--minutes", "NUMBER", "Run for about so long (default 5)",
                       [this](const std::string& text) { set_length(text); }),
                 value("-r,--report", "FILE", "Also write JSON that can be posted in public",
                       [this](const std::string& path) { set_report(path); }),
                 value("--only", "PART,...", "conformance, preload, model, soak or speed",
                       [this](const std::string& list) { add_parts(list); }),
                 value("--seed", "NUMBER", "The first seed of the model test and the soak (default 1)",
                       [this](const std::string& text) { plan_.first_seed = parse_count(text); }),
                 json_flag(json_)}};
    }

    int run() override {
        require_writable_report();
        const qualify::results found = qualify::run_trial(plan_);
        json_ ? qualify::write_report(found, stdout) : qualify::print_summary(found);
        flush(stdout);
        if (found.interruption != 0)
            return end_like({0, 0, found.interruption});
        if (!report_.empty()) {
            const owned_stream file{std::fopen(report_.c_str(), "we"), std::fclose};
            if (!file)
                fail_with_errno("cannot write " + in_quotes(report_));
            qualify::write_report(found, file.get());
        }
        return qualify::status_of(found);
    }

private:
    // A bare number counts minutes, and 90s or 2h mean what they say.
    void set_length(const std::string& text) {
        const bool bare = trimmed(text).find_first_not_of("0123456789.") == std::string_view::npos;
        plan_.length = parse_duration(text) * (bare ? 60 : 1);
        if (plan_.length <= duration::zero())
            throw usage_error{"--minutes must be more than 0"};
    }

    void set_report(const std::string& path) {
        if (path.empty())
            throw usage_error{"--report needs the name of a file"};
        report_ = path;
    }

    void add_parts(const std::string& list) {
        for (const std::string& name : split_list(list)) {
            const auto* known = std::ranges::find_if(
                qualify::all_parts, [&](const qualify::part& each) { return same_name(each.name, name); });
            if (known == qualify::all_parts.end())
                throw usage_error{"there is no part " + in_quotes(name)};
            plan_.only.emplace_back(known->name);
        }
    }

    // Before the run, and without touching it: an interrupted run leaves an older report as it was.
    void require_writable_report() const {
        if (report_.empty())
            return;
        std::error_code missing;
        const std::filesystem::path file = std::filesystem::absolute(report_);
        errno = EISDIR;
        if (std::filesystem::is_directory(file, missing) ||
            access(path_exists(file) ? file.c_str() : (file.parent_path() / ".").c_str(), W_OK) != 0)
            fail_with_errno("cannot write " + in_quotes(report_));
    }

    qualify::plan plan_;
    std::string report_;
    bool json_ = false;
};

} // namespace

std::unique_ptr<command> make_qualify() {
    return std::make_unique<qualify_command>();
}

} // namespace xpmemctl
