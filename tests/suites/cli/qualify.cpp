// SPDX-License-Identifier: LGPL-2.1-or-later
// tests/system/qualify has the runs at full length, and those with a broken module.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <set>

#include "support/placement.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

constexpr const char* qualify_manual = SOURCE_DIRECTORY "/docs/qualify.md";

void use_real_suites() {
    using enum std::filesystem::copy_options;
    std::filesystem::copy(BUILT_SUITES, staged("suites"), recursive | skip_existing);
    std::filesystem::copy(BUILT_PRELOAD, staged("libxpmem-preload.so"), skip_existing);
    must_run({"chmod", "-R", "a+rX", staged("")});
    setenv("XPMEM_SUITES", staged("suites").c_str(), 1);
}

/// For what a sound module cannot be made to do.
void use_as_model_test(const std::string& script) {
    std::filesystem::create_directories(staged("scripts"));
    write_file(staged("scripts/test-stress"), "#!/bin/sh\n" + script + '\n');
    must_run({"chmod", "-R", "a+rx", staged("scripts")});
    setenv("XPMEM_SUITES", staged("scripts").c_str(), 1);
}

void check_in_manual(const json& value) {
    if (!value.is_structured())
        return;
    for (const auto& member : value.items()) {
        if (value.is_object())
            CHECK_THAT(read_file(qualify_manual), contains('`' + member.key() + '`'));
        if (member.key() != "parameters")
            check_in_manual(value.is_array() ? value.front() : member.value());
        if (value.is_array())
            break;
    }
}

json report_from(words arguments, uid_t user, int status) {
    arguments.insert(arguments.begin(), {"qualify", "--json"});
    return json::parse(text_from(arguments, user, status));
}

std::size_t processes_of(uid_t user) {
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
        struct stat status {};
        count += stat(entry.path().c_str(), &status) == 0 && status.st_uid == user ? 1 : 0;
    }
    return count;
}

/// How many different sets of CPUs they are confined to.
std::size_t places_of_xpmem_users() {
    std::set<std::string> places;
    for (const xpmem_ioc_entry& entry : entries(XPMEM_IOC_KIND_PROCESS))
        if (cpu_set_t cpus{}; sched_getaffinity(entry.holder.pid, sizeof cpus, &cpus) == 0)
            places.emplace(reinterpret_cast<const char*>(&cpus), sizeof cpus);
    return places.size();
}

std::string files_of(uid_t user) {
    return run_command({"find", "/dev/shm", "/tmp", "-maxdepth", "1", "-uid", std::to_string(user)}).out;
}

} // namespace

TEST_CASE("qualify names what keeps it from starting") {
    setenv("XPMEM_SUITES", "/nowhere", 1);
    check_refusal({"qualify"}, 2, "package xpmem-tests");
    check_refusal({"qualify", "--only", "Model,fuzz"}, 3, "no part 'fuzz'");
    check_refusal({"qualify", "--report", "/nowhere/report.json"}, 2, "No such file");
}

TEST_CASE("qualify does not blame the module for a limit on addresses", "[slow]") {
    for (const std::string option : {"-v", "-d"}) {
        const command_result result = run_command(
            {"sh", "-c", "ulimit " + option + " 1000000 && exec \"$0\" qualify", tool_with({}).front()});
        CHECK(result.status == 2);
        CHECK(result.out == "");
        CHECK_THAT(result.err, contains("'ulimit " + option + "' to be at least 8388608"));
    }
}

TEST_CASE("qualify refuses bad values, and a node where XPMEM is in use", "[slow]") {
    check_refusal({"qualify", "--minutes", "0"}, 3, "more than 0");
    check_refusal({"qualify", "--minutes", "long"}, 3, "not a duration");
    check_refusal({"qualify", "--report", "/tmp"}, 2, "Is a directory");
    const sharing other_user{bob};
    check_refusal({"qualify", "--only", "speed"}, 2, "drain the node", alice);
}

TEST_CASE("qualify passes for a user, and its report names nobody", "[slow]") {
    use_real_suites();
    const auto host = scoped_setting{"/proc/sys/kernel/hostname", "secret-host"};
    setenv("USER", "secret-user", 1);
    const std::string file = "/dev/shm/secret-report";
    const command_result result = command{
        tool_with({"qualify", "--minutes", "1s", "--seed", "0x10", "--report", file}),
        [] { become(alice); }}.finish(25 * patience());
    CAPTURE(result.out, result.err);
    REQUIRE(result.status == 0);
    CHECK_THAT(result.err, contains("model started, 2 side by side"));
    CHECK_THAT(result.out, contains("\nVerdict: passed.") &&
                               contains("times the speed of process_vm_readv") &&
                               contains("conformance: hugetlb pages are shared both ways") &&
                               contains("watching the kernel's log"));

    const std::string text = read_file(file);
    CHECK(files_of(alice) == file + '\n');
    std::filesystem::remove(file);
    CHECK_THAT(text, !contains("secret") && !contains(std::to_string(alice)) && !contains("cli-stage"));
    const json report = json::parse(text);
    check_in_manual(report);
    check_fields(report.at("run"), {{"first_seed", 16}, {"log_watched", false}, {"disturbed", false}});
    check_fields(report.at("kernel"), {{"release", lines_in(must_run({"uname", "-r"})).at(0)}});
    for (const json& part : report.at("parts"))
        check_fields(part, {{"result", "pass"}});
    CHECK(row_with(report.at("parts"), "part", "conformance").at("passed") > 100);
    CHECK(report.at("speed").size() == 40); // two each of pages, readers and sizes, in five ways
    for (const json& row : report.at("speed"))
        CHECK((row.at("lower_quartile") > 0 && row.at("lower_quartile") <= row.at("median") &&
               row.at("median") <= row.at("upper_quartile")));
}

TEST_CASE("qualify uses every NUMA node, and leaves nothing when a signal ends it", "[slow]") {
    use_real_suites();
    must(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl"); // of the supervisor, after SIGKILL
    const int signal = GENERATE(SIGINT, SIGKILL);
    command running{tool_with({"qualify", "--only", "soak", "--report", "/dev/shm/report"}),
                    [] { become(alice); }};
    REQUIRE(eventually([] { return counter(XPMEM_IOC_LEVEL_PROCESSES) > 16; }));
    CHECK(places_of_xpmem_users() == numa_nodes().size());
    running.process().signal(signal);
    const command_result result = running.finish();
    CHECK(result.status == -signal);
    if (signal == SIGINT) {
        CHECK_THAT(result.out, contains("Verdict: incomplete. The run was interrupted."));
        CHECK(processes_of(alice) == 0);
    }
    CHECK(leftovers() == "");
    CHECK(eventually([] { return waitpid(-1, nullptr, WNOHANG) < 0; }));
    CHECK(processes_of(alice) == 0);
    CHECK(files_of(alice) == "");
}

TEST_CASE("qualify fails with a suite that fails, crashes or says nothing", "[slow]") {
    const auto [script, name] = GENERATE(table<std::string, std::string>({
        {"[ $XPMEM_SEED = 9 ] && echo 'FAIL a case\n    /home/secret' || echo PASS a case", "a case"},
        {"echo PASS a case; [ $XPMEM_SEED != 9 ] || kill -SEGV $$", "the suite broke off with status 139"},
        {"[ $XPMEM_SEED = 9 ] || echo PASS a case", "the suite broke off with status 0"},
    }));
    use_as_model_test(script);
    const json report = report_from({"--only", "model,speed", "--seed", "7"}, alice, 2);
    check_in_manual(report.at("failures"));
    check_fields(report, {{"verdict", "failed"}});
    check_fields(report.at("failures").at(0),
                 {{"case", name}, {"replay", "xpmemctl qualify --only model --seed 9"}});
    check_fields(report.at("parts").at(1), {{"result", "not-run"}});
    CHECK_THAT(report.dump(), !contains("secret"));
}

TEST_CASE("qualify is incomplete, at once, with a part that only skips", "[slow]") {
    use_as_model_test("echo SKIP a case: needs this: and that");
    const json report = report_from({"--only", "model"}, alice, 1);
    check_fields(report.at("skips").at(0), {{"case", "a case"}, {"reason", "needs this: and that"}});
    check_fields(report, {{"verdict", "incomplete"}});
}

TEST_CASE("qualify gives its suites no leave to change the machine, and ends what they start", "[slow]") {
    use_as_model_test("setsid sleep 1000 & [ -z \"$XPMEM_SCRATCH_DISK\" ] && echo PASS $(cat "
                      "/proc/self/oom_score_adj) | grep 1000");
    check_fields(report_from({"--only", "model", "--minutes", "0.01"}, alice, 0), {{"verdict", "passed"}});
    CHECK(processes_of(alice) == 0);
}

TEST_CASE("qualify as root fails when the kernel's log has a complaint", "[slow]") {
    // Below the console's level, or it would fail this guest too.
    use_as_model_test("echo '<7>INFO: task made-up blocked' >/dev/kmsg; echo PASS a case");
    const std::string text = text_from({"qualify", "--only", "model"}, root, 2);
    CHECK_THAT(text, contains("model: the kernel complained\n    INFO: task made-up blocked"));
    use_as_model_test("echo '<7>eth0: WARNING: link is down' >/dev/kmsg; echo PASS a case");
    check_fields(report_from({"--only", "model", "--minutes", "1s"}, root, 0).at("run"),
                 {{"log_watched", true}});
}

TEST_CASE("qualify does not blame the module for a failure beside another user of XPMEM", "[slow]") {
    const std::string step = staged("scripts/step");
    use_as_model_test("touch " + step + "; while [ -e " + step + " ]; do sleep 0.1; done; echo FAIL a case");
    command running{tool_with({"qualify", "--only", "model"})};
    REQUIRE(eventually([&] { return exists(step); }));
    peer{}.run([] { make_whole_space(); });
    REQUIRE(eventually([&] { return unlink(step.c_str()), running.process().ends_within(0ms); }));
    const command_result result = running.finish();
    CHECK(result.status == 1);
    CHECK_THAT(result.out, contains("Verdict: incomplete. A check failed while another process used XPMEM"));
}

TEST_CASE("qualify runs no more than fits into its cgroup", "[slow]") {
    use_as_model_test("echo PASS a case");
    const cgroup job;
    const auto model_within = [&](std::uint64_t limit, int status) {
        job.set("memory.max", limit);
        const command_result result = run_command(
            tool_with({"qualify", "-J", "--only", "model", "--minutes", "1s"}), [&] { job.add(getpid()); });
        CHECK(result.status == status);
        return json::parse(result.out).at("parts").at(0);
    };
    check_fields(model_within(200_MiB, 0), {{"result", "pass"}, {"side_by_side", 1}});
    check_fields(model_within(100_MiB, 1), {{"result", "skip"}, {"side_by_side", 0}});
}

} // namespace xpmem::test
