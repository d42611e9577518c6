// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>

#include "tool.hpp"

namespace xpmem::test {
namespace {

words completions_of(const words& typed) {
    words line{"bash", "-c", R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                                _xpmemctl "$1" "${@: -1}" "${@: -2:1}"; printf '%s\n' "${COMPREPLY[@]}")",
               SOURCE_DIRECTORY "/tools/xpmemctl/completion.bash"};
    const words call = tool_with(typed);
    line.insert(line.end(), call.begin(), call.end());
    return words_in(must_run(line));
}

std::string screen_of(const words& arguments, const char* no_color) {
    const terminal screen;
    run_command(tool_with(arguments), [&] {
        dup2(screen.take(), STDOUT_FILENO);
        setenv("TERM", "xterm", 1);
        setenv("NO_COLOR", no_color, 1);
    });
    return screen.screen();
}

} // namespace

TEST_CASE("a mistake in the command line is named, and exits with 3") {
    check_refusal({"lis\033t"}, 3, "no command 'lis\\x1bt'; did you mean 'list'?");
    check_refusal({"list", "--output", "pid,nope"}, 3, "no column 'nope'");
    check_refusal({"list", "--pid", "-1"}, 3, "'-1' is not a process id");
    check_refusal({"sweep", "--delete", "--min-age", "soon"}, 3, "'soon' is not a duration");
}

TEST_CASE("every kind of bad value is named", "[slow]") {
    check_refusal({"list", "--sort", "-nope"}, 3, "no column 'nope'");
    check_refusal({"totals", "--by", "node"}, 3, "no totals by 'node'");
    check_refusal({"events", "--since", "h"}, 3, "not a duration");
    check_refusal({"events", "--follow", "--sort", "pid"}, 3, "does not go with --sort");
    check_refusal({"sweep", "/dev/shm", "--directory", "/tmp"}, 3, "one directory");
    check_refusal({"bench", "--size", "-1K"}, 3, "not a size");
    check_refusal({"list", "--nope"}, 3, "--nope");
    check_refusal({"list", "--pid", "99999999999"}, 3, "is not a process id");
    check_refusal({"list", "--pid", ""}, 3, "'' is not a process id");
    check_refusal({"list", "--user", "no one"}, 3, "no user 'no one'");
    check_refusal({"list", "--kind", "window"}, 3, "no kind 'window'");
    check_refusal({"stats", "0"}, 3, "longer than 0");
    check_refusal({"stats", "--count", "2"}, 3, "needs --interval");
    check_refusal({"stats", "--prometheus", "--json"}, 3, "--prometheus");
    check_refusal({"status", "--wait", "1"}, 3, "needs --require-idle");
    check_refusal({"bench", "--size", "2G"}, 3, "not a size");
    check_refusal({"sweep", "--min-age", "nan"}, 3, "not a duration");
    check_refusal({"sweep", "--min-age", "-5"}, 3, "not a duration");
    check_refusal({"sweep", "--delete=no"}, 3, "delete");
    check_refusal({"sweep", "--delete", "--user", ""}, 3, "no user ''");
    check_refusal({"sweep", "--pattern", "../*"}, 3, "has a '/'");
}

TEST_CASE("output that cannot be written is a failure") {
    const command_result result = run_command(
        tool_with({"stats"}), [] { dup2(open_file("/dev/full", O_WRONLY).get(), STDOUT_FILENO); });
    CHECK(result.status == 2);
    CHECK_THAT(result.err, contains("cannot write the output"));
}

TEST_CASE("colour appears on a terminal only") {
    CHECK_THAT(screen_of({"doctor"}, ""), contains("\033[32mok"));
    CHECK_THAT(screen_of({"doctor"}, "1"), contains("ok") && !contains("\033"));
    CHECK_THAT(text_from({"doctor"}), contains("ok") && !contains("\033"));
}

TEST_CASE("help has one layout, whichever CLI11 parses the command line") {
    CHECK(text_from({"help", "doctor"}) == R"(Find out why XPMEM does not work, and name the fix
Usage: xpmemctl doctor [OPTIONS] [target...]

Positionals:
  target ...                  Programs, libraries or pids: does each use XPMEM?

Options:
  -h,--help                   Print this help message and exit
  -p,--pid PID,...            The same as giving these pids as targets
  -J,--json                   Write JSON
)");
    CHECK_THAT(text_from({"stats", "--help"}), contains("[OPTIONS] [interval] [count]\n") &&
                                                   contains("\n  count NUMBER ") &&
                                                   contains("\n  -c,--count NUMBER "));
    CHECK(text_from({"--version"}) == "xpmemctl " PROJECT_VERSION "\n");
}

TEST_CASE("the man page has every command and option", "[slow]") {
    const std::string page = read_file(SOURCE_DIRECTORY "/tools/xpmemctl/xpmemctl.1.scd");
    const words commands = completions_of({""});
    CHECK(commands.size() == 15);
    for (const std::string& name : commands) {
        if (name.starts_with('-'))
            continue;
        CHECK_THAT(page, contains("\n## " + name));
        for (const std::string& line : lines_in(text_from({name, "--help"}))) {
            if (!line.starts_with("  -"))
                continue;
            const std::string names = words_in(line).front();
            CHECK_THAT(page, contains('*' + names.substr(names.find("--")) + '*'));
        }
    }
}

TEST_CASE("bash completes commands, options, values and the job", "[slow]") {
    CHECK(completions_of({"st"}) == words{"status", "stats"});
    CHECK(completions_of({"sweep", "--d"}) == words{"--delete", "--dry-run", "--directory"});
    CHECK(completions_of({"sweep", "--min-age", ""}).empty());
    CHECK(completions_of({"list", "-o", "pid,ke"}) == words{"pid,kept", "pid,kept_pages"});
    CHECK(completions_of({"list", "--user", "roo"}) == words{"root"});
    CHECK(completions_of({"run", "--j"}) == words{"--json"});
    CHECK(completions_of({"run", "--json", "--", "cli-j"}) == words{"cli-job"});
}

TEST_CASE("what people type from habit does what they mean") {
    const sharing pair;
    CHECK_THAT(text_from({}), StartsWith("module "));
    CHECK(text_from({"version"}) == "xpmemctl " PROJECT_VERSION "\n");
    CHECK(json::parse(text_from({"--json", "status"})).contains("module"));
    CHECK(words_in(text_from({"-no", "kind", "ls", std::to_string(pair.owner.pid())})) == words{"segment"});
}

TEST_CASE("a mistyped command gets the nearest ones, or none", "[slow]") {
    check_refusal({"stat"}, 3, "did you mean 'status' or 'stats'?");
    check_refusal({"--json", "lsit"}, 3, "did you mean 'list'?");
    check_refusal({"DOCTER"}, 3, "did you mean 'doctor'?");
    check_refusal({"frobnicate"}, 3, "no command 'frobnicate'\n");
}

TEST_CASE("sizes keep their meaning where CLI11 alone would read them otherwise", "[slow]") {
    CHECK(words_in(text_from({"bench", "-nbo", "size", "--size", "0xff, 09 K,0xAk,010kB,0x400"})) ==
          words{"255", "1024", "9216", "10240"});
}

} // namespace xpmem::test
