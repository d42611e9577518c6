// SPDX-License-Identifier: LGPL-2.1-or-later
// Runs each selected case in isolation, and prints one PASS, FAIL or SKIP line for it. Takes
// Catch2's options. A case's own output is shown if it fails, or if XPMEM_TEST_VERBOSE is set.
// A case tagged [debug] runs only on the debug kernel, and one tagged [bulk] only on others.
// support/site.hpp has the other tags that skip a case.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdlib>
#include <iostream>
#include <sstream>

#include "support/isolation.hpp"
#include "support/site.hpp"
#include "support/skip.hpp"

namespace xpmem::test {
namespace {

constexpr int most_lines_shown = 120;

struct selected_case {
    std::string name;
    std::string tags;

    [[nodiscard]] bool has(const char* tag) const { return tags.find(tag) != std::string::npos; }
};

struct assertion_counter : catch_listener {
    using catch_listener::catch_listener;

    void testRunEnded(const Catch::TestRunStats& stats) override { total = stats.totals.assertions.total(); }

    static inline std::uint64_t total = 0;
};
CATCH_REGISTER_LISTENER(assertion_counter)

std::vector<selected_case> select_cases(const Catch::Config& config) {
    std::vector<selected_case> cases;
    const auto& all = Catch::getAllTestCasesSorted(config);
    for (const auto& test : Catch::filterTests(all, config.testSpec(), config))
        cases.push_back({test.getTestCaseInfo().name, test.getTestCaseInfo().tagsAsString()});
    return cases;
}

std::string filter_for(const std::string& name) {
    std::string filter;
    for (const char letter : name) {
        if (std::string_view{"\\,[]~\""}.find(letter) != std::string_view::npos)
            filter += '\\';
        filter += letter;
    }
    return filter;
}

// Catch2 2 cannot skip, but it takes this exception as the end of a case and counts no failure.
[[noreturn]] void end_as_skipped(const std::string& why) {
    record_skip(why);
    SUCCEED(why);
    throw Catch::TestFailureException{};
}

bool passes(Catch::Session& session, const selected_case& test) {
    Catch::ConfigData options = session.configData();
    options.testsOrTags = {filter_for(test.name)};
    options.showDurations = Catch::ShowDurations::Never;
    session.useConfigData(options);
    if (select_cases(session.config()).size() != 1)
        throw std::runtime_error{"the name does not select this case alone"};
    on_skip(end_as_skipped);
    const bool passed = session.run() == 0;
    std::cout.flush();
    if (assertion_counter::total == 0)
        throw std::runtime_error{"the case asserts nothing"};
    return passed;
}

verdict run_case(Catch::Session& session, const selected_case& test) {
    if (test.has("[debug]") && !on_debug_kernel())
        return {"", "needs the debug kernel", ""};
    if (test.has("[bulk]") && on_debug_kernel())
        return {"", "only counts, over more memory than the debug kernel handles in time", ""};
    if (const std::string need = unmet_need(test.tags); !need.empty())
        return {"", need, ""};
    return run_isolated([&] { return passes(session, test); }, (test.has("[slow]") ? 30 : 6) * patience());
}

/// Indented, so that nothing that a case prints is taken for a result.
void print_details(const std::string& text) {
    std::istringstream lines{text};
    int shown = 0;
    for (std::string line; shown < most_lines_shown && std::getline(lines, line);) {
        if (line.find_first_not_of("-.=~ ") == std::string::npos)
            continue;
        std::cout << "    " << line << '\n';
        ++shown;
    }
}

void print_verdict(const selected_case& test, const verdict& result) {
    if (!result.failure.empty())
        std::cout << "FAIL " << test.name << '\n';
    else if (!result.skip_reason.empty())
        std::cout << "SKIP " << test.name << ": " << result.skip_reason << '\n';
    else
        std::cout << "PASS " << test.name << '\n';
    if (!result.failure.empty() || std::getenv("XPMEM_TEST_VERBOSE") != nullptr)
        print_details(result.failure + '\n' + result.output);
}

int run_cases(Catch::Session& session) {
    const auto cases = select_cases(session.config());
    if (cases.empty()) {
        std::cerr << "no test case matches\n";
        return EXIT_FAILURE;
    }
    int failures = 0;
    for (const selected_case& test : cases) {
        const auto start = std::chrono::steady_clock::now();
        const verdict result = run_case(session, test);
        print_verdict(test, result);
        if (session.config().showDurations() == Catch::ShowDurations::Always)
            std::cout << "    " << (std::chrono::steady_clock::now() - start) / 1ms << " ms\n";
        std::cout.flush();
        if (!result.failure.empty() && ++failures == session.config().abortAfter())
            break;
    }
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace
} // namespace xpmem::test

int main(int argc, char** argv) try {
    Catch::Session session;
    if (const int error = session.applyCommandLine(argc, argv))
        return error;
    const Catch::ConfigData& options = session.configData();
    if (options.showHelp || options.listTests || options.listTags || options.listReporters)
        return session.run();
    return xpmem::test::run_cases(session);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
