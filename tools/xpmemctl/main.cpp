// SPDX-License-Identifier: LGPL-2.1-or-later
// The command line.
#include "base/command.hpp"
#include "base/habits.hpp"
#include "base/text.hpp"
#include "output/help.hpp"
#include "system/device.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <clocale>

namespace xpmemctl {
namespace {

using words = std::vector<std::string>;

constexpr std::array factories{make_status, make_list,   make_totals,   make_stats, make_run,
                               make_events, make_doctor, make_selftest, make_bench, make_qualify,
                               make_load,   make_unload, make_sweep};

struct subcommand {
    std::unique_ptr<command> handler;
    syntax described;
    CLI::App* parser;
};

void add_option(CLI::App& parser, const option& described) {
    CLI::Option* added =
        described.takes == option::arity::flag
            ? parser.add_flag(described.names)->disable_flag_override()
            : parser.add_option(described.names)->type_name(described.value_name)->take_all();
    if (described.takes == option::arity::many_values)
        added->expected(1, -1)->allow_extra_args();
    added->each(described.accept);
}

void set_help(CLI::App& parser, const std::string& text) {
    parser.formatter_fn([text](const CLI::App*, const std::string&, CLI::AppFormatMode) { return text; });
}

subcommand add_subcommand(CLI::App& app, std::unique_ptr<command> handler) {
    syntax described = handler->describe();
    CLI::App* parser = app.add_subcommand(described.name);
    set_help(*parser, command_help(described));
    for (const option& each : described.options)
        add_option(*parser, each);
    return {std::move(handler), std::move(described), parser};
}

// CLI11 would take the job's options for ours, and split a word such as "[a,b]".
void split_off_job(words& arguments, const subcommand& chosen) {
    auto word = arguments.begin() + 1;
    while (word != arguments.end() && word->starts_with('-') && *word != "--") {
        const CLI::Option* known = chosen.parser->get_option_no_throw(*word++);
        if (known != nullptr && known->get_items_expected_min() > 0 && word != arguments.end())
            ++word;
    }
    const bool separated = word != arguments.end() && *word == "--";
    chosen.described.job->assign(separated ? word + 1 : word, arguments.end());
    arguments.erase(word, arguments.end());
}

words command_names(CLI::App& app) {
    words names;
    for (const CLI::App* each : app.get_subcommands([](CLI::App*) { return true; }))
        names.push_back(each->get_name());
    return names;
}

int parse_and_run(CLI::App& app, const subcommand* chosen, words arguments) {
    if (chosen != nullptr && chosen->described.job != nullptr)
        split_off_job(arguments, *chosen);
    if (chosen == nullptr && !arguments.empty() && !arguments.front().starts_with('-'))
        throw usage_error{"there is no command " + in_quotes(arguments.front()) +
                          suggestion_for(arguments.front(), command_names(app))};
    try {
        app.parse(words{arguments.rbegin(), arguments.rend()});
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == exit_ok)
            return app.exit(error); // --help or --version
        throw usage_error{printable(error.what())};
    }
    if (chosen == nullptr)
        throw usage_error{"no command given"};
    return chosen->handler->run();
}

int run_and_explain(CLI::App& app, const subcommand* chosen, const words& arguments) {
    const bool runs_job = chosen != nullptr && chosen->described.job != nullptr;
    try {
        const int status = parse_and_run(app, chosen, arguments);
        flush(stdout);
        return status;
    } catch (const usage_error& error) {
        const std::string topic = chosen != nullptr ? chosen->described.name + " " : "";
        tell(std::string{error.what()} + "\nTry 'xpmemctl " + topic + "--help'.");
        return runs_job ? exit_job_not_run : exit_usage;
    } catch (const std::exception& error) {
        tell(error.what());
        return runs_job ? exit_job_not_run : exit_failure;
    }
}

int dispatch(words arguments) {
    CLI::App app{"", "xpmemctl"};
    app.add_flag_callback("-V,--version", [] {
        put(stdout, "xpmemctl " + version_text(XPMEM_VERSION_CODE) + "\n");
        throw CLI::Success{};
    });
    app.require_subcommand(0, 1);

    std::vector<subcommand> subcommands;
    subcommands.reserve(factories.size());
    std::string help = program_help();
    for (const auto make : factories) {
        const syntax& added = subcommands.emplace_back(add_subcommand(app, make())).described;
        help += help_entry(added.name, added.summary);
    }
    set_help(app, help);

    if (arguments.empty() && is_terminal(stdout))
        tell("this is 'xpmemctl status'; 'xpmemctl help' lists the commands");
    arguments = as_meant(std::move(arguments), command_names(app));
    const auto chosen = std::find_if(subcommands.begin(), subcommands.end(), [&](const subcommand& each) {
        return !arguments.empty() && each.described.name == arguments.front();
    });
    return run_and_explain(app, chosen == subcommands.end() ? nullptr : &*chosen, arguments);
}

} // namespace
} // namespace xpmemctl

int main(int argc, char** argv) try {
    // Only the widths of characters follow the locale: scripts read the rest.
    static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
    return xpmemctl::dispatch({argv + std::min(argc, 1), argv + argc});
} catch (const std::exception& error) {
    xpmemctl::tell(error.what());
    return xpmemctl::exit_failure;
}
