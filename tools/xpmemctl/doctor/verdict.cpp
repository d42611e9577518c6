// SPDX-License-Identifier: LGPL-2.1-or-later
#include "doctor/verdict.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xpmemctl {
namespace {

std::string causes_against(const mechanism& way) {
    std::vector<std::string> causes;
    for (const obstacle& each : way.obstacles)
        causes.push_back(each.cause);
    return joined(causes, ", and ");
}

// Nothing if no steps lead to it.
std::optional<std::vector<std::string>> steps_to(const mechanism& way) {
    std::vector<std::string> steps;
    for (const obstacle& each : way.obstacles)
        steps.push_back(each.remedy);
    if (!way.is_built() || std::find(steps.begin(), steps.end(), "") != steps.end())
        return std::nullopt;
    return steps;
}

class verdicts {
public:
    verdicts(const std::vector<stack>& stacks, const client_facts& facts) : stacks_{stacks}, facts_{facts} {}

    [[nodiscard]] std::vector<finding> all() const {
        std::vector<finding> findings;
        for (const stack& each : stacks_)
            findings.push_back(each.is_opaque || is_served(each) ? about_served(each) : about_unserved(each));
        // The counters outrank what files and settings suggest.
        if (facts_.has_preload && facts_.has_moved_data &&
            !any([&](const stack& each) { return is_served(each); }))
            return {{"stack", severity::ok, "preloaded", facts_.who + " has moved data through the preload"}};
        return findings;
    }

private:
    template <typename Test>
    [[nodiscard]] bool any(Test test) const {
        return std::any_of(stacks_.begin(), stacks_.end(), test);
    }

    [[nodiscard]] bool is_served(const stack& each) const {
        return each.xpmem.is_selected() || (facts_.has_preload && each.cma.is_selected());
    }

    [[nodiscard]] std::string introduce(const stack& each) const {
        return fmt::format("{} has {} ({})", facts_.who, each.name,
                           printable(each.xpmem.is_built() ? each.xpmem.file : each.library));
    }

    [[nodiscard]] finding about_served(const stack& each) const {
        if (each.is_opaque || (!each.doubt.empty() && !facts_.has_moved_data))
            return {"stack", severity::note, "unknown",
                    fmt::format("{}, but doctor cannot tell whether XPMEM carries its messages: {}",
                                introduce(each), each.doubt),
                    "run a job under 'xpmemctl run', which counts what it does"};
        if (each.xpmem.is_selected())
            return {"stack", severity::ok, "selected",
                    introduce(each) + ", built with XPMEM and set to use it"};
        return {"stack", severity::ok, "preloaded",
                introduce(each) + ", set to use CMA, which the preload carries"};
    }

    // One stack that uses XPMEM is enough, and one that could is the place to start.
    [[nodiscard]] finding about_unserved(const stack& each) const {
        const bool works = facts_.has_moved_data ||
                           any([&](const stack& other) { return is_served(other) && other.doubt.empty(); });
        const bool may_work =
            works || any([&](const stack& other) { return other.is_opaque || is_served(other); });
        if (each.xpmem.is_built())
            return {"stack", may_work ? severity::note : severity::warning, "not-selected",
                    introduce(each) +
                        ", built with XPMEM, but that is not selected: " + causes_against(each.xpmem),
                    joined(steps_to(each.xpmem).value_or(std::vector<std::string>{}), ", and ")};
        const bool could_work = may_work || any([](const stack& other) { return other.xpmem.is_built(); });
        std::string message = introduce(each) + ", built without XPMEM";
        if (!each.cma.is_selected())
            message += fmt::format("; the preload {} nothing of it: {}",
                                   facts_.has_preload ? "carries" : "would carry",
                                   each.cma.obstacles.empty() ? "it has no CMA" : causes_against(each.cma));
        else if (!each.doubt.empty())
            message += "; doctor cannot tell whether the preload would carry its messages: " + each.doubt;
        return {"stack", could_work ? severity::note : severity::warning, "built-without", message,
                works ? "" : advice_without_xpmem(each)};
    }

    [[nodiscard]] std::string advice_without_xpmem(const stack& each) const {
        std::vector<std::string> choices;
        if (auto steps = steps_to(each.cma)) {
            if (!facts_.has_preload)
                steps->emplace_back("start the job as 'xpmemctl run --preload -- mpirun ...'");
            choices.push_back(joined(*steps, ", and "));
        }
        if (each.configure_option != nullptr)
            choices.push_back(fmt::format("build it with {}", each.configure_option));
        return joined(choices, "; or ");
    }

    const std::vector<stack>& stacks_;
    const client_facts& facts_;
};

} // namespace

std::vector<finding> verdicts_on(const std::vector<stack>& stacks, const client_facts& facts) {
    return verdicts{stacks, facts}.all();
}

} // namespace xpmemctl
