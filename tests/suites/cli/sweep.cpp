// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>
#include <future>
#include <thread>

#include "machine.hpp"
#include "shm.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

/// With U+202E, which turns the rest of a line around.
const std::string reversing_name = "x\xe2\x80\xaey";

/// As use_private_shm(), at a site whose patterns take every name that starts with "left.".
void use_swept_shm() {
    use_private_shm();
    std::filesystem::create_directories("/etc/xpmem");
    mount_privately("site", "/etc/xpmem", "tmpfs");
    write_file("/etc/xpmem/sweep-patterns", "left.*\n");
    must(chmod("/etc/xpmem/sweep-patterns", 0644), "chmod");
}

/// As kernels up to RHEL 8.8 do on tmpfs, for this process and the children that it has from now on.
void refuse_write_leases() {
    std::array<sock_filter, 8> steps{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_SETLEASE, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_WRLCK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{steps.size(), steps.data()};
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "prctl");
}

void require_write_leases() {
    write_file("leased", "x");
    const bool granted = fcntl(open_file("leased", O_RDONLY).get(), F_SETLEASE, F_WRLCK) == 0;
    must(unlink("leased"), "unlink");
    if (!granted)
        skip("the kernel grants no write lease on tmpfs");
}

/// Leaves the file open nowhere but in a message that nobody receives.
void leave_in_socket(const descriptor& file) {
    std::array<int, 2> ends{};
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), "socketpair");
    const int number = file.get();
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof number)> control{};
    msghdr message{};
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof number);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    must(sendmsg(ends[0], &message, 0), "sendmsg");
}

void open_in_table_of_a_thread(const char* name) {
    std::promise<void> opened;
    std::thread{[&] {
        must(unshare(CLONE_FILES), "unshare");
        open_file(name, O_RDONLY).release();
        opened.set_value();
        pause();
    }}.detach();
    opened.get_future().wait();
}

/// A process of that user in that cgroup, and a file that it has made and closed.
void make_file_in(const job_cgroup& job, peer& process, const char* name) {
    job.add({process.pid()});
    process.run([name] { write_file(name, "x"); });
}

} // namespace

TEST_CASE("sweep spares a file that is open, mapped or leased, in any namespace") {
    use_swept_shm();
    require_write_leases();
    const names held{"left.read", "left.written", "left.mapped", "left.private", "left.leased"};
    for (const std::string& name : held)
        leave_file(name, alice);
    peer holder{peer::pid_namespace::own};
    holder.run([] {
        must(unshare(CLONE_NEWNS | CLONE_NEWIPC), "unshare");
        static_cast<void>(signal(SIGIO, SIG_IGN));
        open_file("left.read", O_RDONLY).release();
        open_file("left.written", O_WRONLY).release();
        map_file(open_file("left.mapped", O_RDWR).get(), pages(1));
        map_file(open_file("left.private", O_RDONLY).get(), pages(1), PROT_READ, MAP_PRIVATE);
        must(fcntl(open_file("left.leased", O_RDONLY).release(), F_SETLEASE, F_WRLCK), "F_SETLEASE");
    });
    check_fields(json_from({"sweep", "--delete", "--min-age", "0"}, alice)["totals"],
                 {{"in_use", held.size()}});
    CHECK(files_left() == held);
    holder.kill();
    text_from({"sweep", "--delete"});
    CHECK(files_left().empty());
}

TEST_CASE("without write leases, sweep deletes what is stale and spares what is held") {
    use_swept_shm();
    const names held{"left.read", "left.written", "left.mapped",  "left.private",
                     "left.sent", "left.thread",  "left.survivor"};
    for (const std::string& name : held)
        leave_file(name, alice);
    leave_file("left.stale", alice);
    peer holder{peer::pid_namespace::own};
    holder.run([] {
        must(unshare(CLONE_NEWNS | CLONE_NEWIPC), "unshare");
        open_file("left.read", O_RDONLY).release();
        open_file("left.written", O_WRONLY).release();
        map_file(open_file("left.mapped", O_RDWR).get(), pages(1));
        map_file(open_file("left.private", O_RDONLY).get(), pages(1), PROT_READ, MAP_PRIVATE);
        leave_in_socket(open_file("left.sent", O_RDWR));
        open_in_table_of_a_thread("left.thread");
    });
    peer survivor{alice};
    survivor.run([] { map_file(open_file("left.survivor", O_RDONLY).get(), pages(1), PROT_READ); });
    survivor.end_main_thread();

    refuse_write_leases();
    check_fields(json_from({"sweep", "--delete"})["totals"], {{"in_use", held.size()}, {"deleted", 1}});
    CHECK(files_left() == held);
    holder.kill();
    survivor.kill();
    text_from({"sweep", "--delete"});
    CHECK(files_left().empty());
}

TEST_CASE("without write leases, sweep spares a file that is opened after its search") {
    use_swept_shm();
    // The complaints about these fill a pipe, which stops sweep before it comes to the last file.
    for (int number = 0; number < 40; ++number) {
        const std::string name = "left." + std::to_string(number) + std::string(200, 'x');
        leave_file(name);
        must(link(name.c_str(), ("link." + std::to_string(number)).c_str()), "link");
    }
    leave_file("left.last");
    const names before = files_left();
    must(mkfifo(staged("errors").c_str(), 0600), "mkfifo");
    const descriptor errors = open_file(staged("errors"), O_RDONLY | O_NONBLOCK);
    must(unlink(staged("errors").c_str()), "unlink");
    const std::string writing_end = "/proc/self/fd/" + std::to_string(errors.get());
    if (must(fcntl(errors.get(), F_SETPIPE_SZ, 4096), "F_SETPIPE_SZ") > 4096)
        skip("the smallest pipe holds all the complaints");

    refuse_write_leases();
    command sweep{tool_with({"sweep", "--delete", "--json"}),
                  [&] { dup2(open_file(writing_end, O_WRONLY).get(), STDERR_FILENO); }};
    char letter = 0;
    REQUIRE(eventually([&] { return read(errors.get(), &letter, 1) == 1; }));
    const descriptor late = open_file("left.last", O_RDONLY);
    must(fcntl(errors.get(), F_SETPIPE_SZ, 65536), "F_SETPIPE_SZ");
    // On old kernels only a read, and not the new room, wakes a writer.
    std::array<char, 4096> page{};
    REQUIRE(eventually([&] { return read(errors.get(), page.data(), page.size()) > 0; }));
    check_fields(json::parse(sweep.finish().out)["totals"], {{"errors", 40}, {"in_use", 1}});
    CHECK(files_left() == before);
}

TEST_CASE("without write leases, sweep refuses unless it can see every process") {
    use_swept_shm();
    leave_file("left.0", alice);
    refuse_write_leases();
    check_refusal({"sweep", "--delete"}, 2, "needs root on the host", alice);
    const command_result contained =
        run_command({"unshare", "--pid", "--fork", "--mount-proc", "xpmemctl", "sweep", "--delete"});
    CHECK(contained.status == 2);
    CHECK_THAT(contained.err, contains("this PID namespace hides processes"));
    CHECK(files_left() == names{"left.0"});
}

TEST_CASE("sweep spares young files") {
    use_swept_shm();
    leave_file("left.future", root, -1h);
    leave_file("left.now", root, 0s);
    leave_file("left.hour", root, 1h);
    leave_file("left.day", root, 24h);
    text_from({"sweep", "--delete", "--min-age", "1.5H"});
    CHECK(files_left() == names{"left.future", "left.now", "left.hour"});
    check_fields(json_from({"sweep", "--delete"})["totals"], {{"young", 2}, {"deleted", 1}});
}

TEST_CASE("sweep follows no link, and touches nothing but regular files") {
    use_swept_shm();
    leave_file("precious");
    must(symlink("precious", "left.link"), "symlink");
    must(mkfifo("left.fifo", 0600), "mkfifo");
    must(mkdir("left.directory", 0700), "mkdir");
    must(symlink("left.directory", "left.directory-link"), "symlink");
    leave_file("left.directory/left.inner");
    const names before = files_left();
    check_fields(json_from({"sweep", "--delete", "--min-age", "0"})["totals"],
                 {{"special", 4}, {"deleted", 0}});
    CHECK(files_left() == before);
    CHECK(exists("left.directory/left.inner"));
}

TEST_CASE("sweep keeps to one user's files") {
    use_swept_shm();
    require_write_leases();
    leave_file("left.alice", alice);
    leave_file("left.bob", bob);
    leave_file("left.root");
    CHECK(json_from({"sweep", "--delete"}, alice)["files"].size() == 1);
    const command_result refused = xpmemctl({"sweep", "--delete", "--user", "root"}, alice);
    CHECK(refused.status == 1);
    CHECK_THAT(refused.err, contains("'left.root': cannot open it: Permission denied"));
    text_from({"sweep", "--delete", "--user", std::to_string(bob)});
    CHECK(files_left() == names{"left.root"});
}

TEST_CASE("sweep takes more patterns, and hostile file names stay text") {
    use_swept_shm();
    for (const std::string& name : names{"left." + hostile_name, "b-7", "d-7", "[a-c]", reversing_name})
        leave_file(name);
    CHECK(words_in(text_from({"sweep", "-no", "name", "--pattern", "x*"})) ==
          words{"left." + hostile_name_shown, "x\\xe2\\x80\\xaey"});
    const json files = json_from({"sweep", "--delete", "--pattern", "[a-c]-[0-9]"})["files"];
    check_fields(row_with(files, "name", "left." + hostile_name_shown), {{"state", "deleted"}});
    CHECK(files_left() == names{"d-7", "[a-c]", reversing_name});
}

TEST_CASE("every kind of byte sequence in a name stays text") {
    use_swept_shm();
    const std::vector<std::pair<std::string, std::string>> escaped{
        {"\x7f", R"(\x7f)"},
        {"\x80", R"(\x80)"},                         // a continuation alone
        {"\xa1", R"(\xa1)"},                         // the same, but printable if decoded
        {"\xc1\x81", R"(\xc1\x81)"},                 // too long a form of A
        {"\xc2\x9b", R"(\xc2\x9b)"},                 // a C1 control
        {"\xc3(", R"(\xc3()"},                       // interrupted
        {"\xe0\x83\xa9", R"(\xe0\x83\xa9)"},         // too long a form of U+00E9
        {"\xe6\x97", R"(\xe6\x97)"},                 // cut short
        {"\xed\xa0\x80", R"(\xed\xa0\x80)"},         // a surrogate
        {"\xf0\x82\x82\xac", R"(\xf0\x82\x82\xac)"}, // too long a form of U+20AC
        {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)"}, // beyond U+10FFFF
        {"\xf8\x80\x90\x80\x80", R"(\xf8\x80\x90\x80\x80)"},
    };
    names expected;
    for (const auto& [bytes, shown] : escaped) {
        leave_file("left." + bytes);
        expected.insert("left." + shown);
    }
    // Wide, beyond 16 bits, combining, and not a character.
    for (const std::string valid : {"\u65e5", "\U0001f600", "e\u0301", "\xef\xbf\xbf"}) {
        leave_file("left." + valid);
        expected.insert("left." + valid);
    }
    const words in_table = words_in(text_from({"sweep", "-no", "name"}));
    CHECK(names(in_table.begin(), in_table.end()) == expected);
    const json report = json_from({"sweep"});
    names in_json;
    for (const json& file : report["files"])
        in_json.insert(file["name"].get<std::string>());
    CHECK(in_json == expected);
}

TEST_CASE("sweep deletes nothing where it cannot tell what is in use") {
    use_swept_shm();
    leave_file("left.0");
    const auto no_leases = sysctl("fs/leases-enable", 0);
    check_fields(json_from({"sweep", "--delete"}, root, 1)["totals"], {{"errors", 1}});
    CHECK(files_left() == names{"left.0"});
    check_refusal({"sweep", "--directory", "/proc"}, 2, "cannot tell which files are in use");
}

TEST_CASE("sweep survives a file being opened under its lease", "[slow]") {
    use_swept_shm();
    for (int number = 0; number < 500; ++number)
        leave_file("left." + std::to_string(number));
    const child_process opener{[] {
        for (unsigned round = 0;; ++round)
            open_file("left." + std::to_string(round % 500), O_RDWR);
        return 0;
    }};
    for (int round = 0; round < 5; ++round) {
        const json totals = json_from({"sweep", "--summary"})["totals"];
        CHECK(totals["stale"].get<int>() + totals["in_use"].get<int>() == 500);
    }
}

TEST_CASE("the Slurm epilog sweeps, and drains only a node that should be idle", "[slow]") {
    use_swept_shm();
    leave_file("left.0", alice, 0s);
    const command_result clean = run_epilog("yes");
    CHECK(clean.status == 0);
    CHECK_THAT(clean.err, contains("job 7: Deleted 1 stale file"));
    CHECK(files_left().empty());

    const sharing survivors;
    CHECK(run_epilog("no").status == 0);
    const command_result busy = run_epilog("yes");
    CHECK(busy.status == 1);
    CHECK_THAT(busy.err, contains("pid " + std::to_string(survivors.owner.pid())));
}

TEST_CASE("sweep --ended takes a killed job's new files, and none of a running job of the same user") {
    use_swept_shm();
    const cgroup with_memory_controller;
    const job_cgroup running{"/job_8/step_0"};
    const job_cgroup other_step{"/job_8/step_1"};
    peer earlier{alice};
    make_file_in(running, earlier, "left.running");
    set_age("left.running", 1h);
    peer ended_step{alice};
    make_file_in(other_step, ended_step, "left.ended-step");
    ended_step.kill();
    {
        const job_cgroup killed{"/job_7/step_0"};
        peer rank{alice};
        make_file_in(killed, rank, "left.killed");
    }
    check_fields(json_from({"sweep", "--delete", "--ended"})["totals"], {{"running", 2}, {"deleted", 1}});
    CHECK(files_left() == names{"left.running", "left.ended-step"});
}

TEST_CASE("without cgroups, sweep --ended spares the files that are newer than a process of their owner",
          "[slow]") {
    use_swept_shm();
    leave_file("left.before", alice, 0s);
    sleep_for(100ms);
    const peer later{alice};
    REQUIRE(eventually([&] { return read_field(proc_path(later.pid(), "status"), "Uid") == alice; }));
    leave_file("left.after", alice);
    leave_file("left.bob", bob, 0s);
    text_from({"sweep", "--delete", "--ended"});
    CHECK(files_left() == names{"left.after"});
    CHECK_THAT(
        run_command({"unshare", "--pid", "--fork", "--mount-proc", "xpmemctl", "sweep", "--ended"}).err,
        contains("within a PID namespace"));
}

TEST_CASE("run --sweep deletes what its killed job left, and no other file") {
    use_swept_shm();
    require_write_leases();
    leave_file("left.starting", alice, 0s);
    leave_file("left.bob", bob);
    const command_result result = xpmemctl(
        {"run", "--sweep", "--json", "sh", "-c", "echo >left.job; echo >results; kill -9 $$"}, alice);
    CHECK(result.status == -SIGKILL);
    check_fields(documented_json(result.err), {{"swept", 1}, {"swept_size", pages(1)}});
    CHECK(files_left() == names{"left.starting", "left.bob", "results"});
    text_from({"sweep", "--delete", "--ended"}, alice);
    CHECK(files_left() == names{"left.bob", "results"});
}

TEST_CASE("sweep takes the site's patterns, a directory and --dry-run") {
    use_swept_shm();
    must(mkdir("sub", 0755), "mkdir");
    for (const char* name : {"sub/solver-1", "sub/notes"})
        leave_file(name);
    write_file("/etc/xpmem/sweep-patterns", "# Ours\n\n  solver-* # and a remark\r\n");
    check_fields(json_from({"sweep", "sub", "--delete", "--dry-run"})["totals"],
                 {{"stale", 1}, {"deleted", 0}});
    write_file("/etc/xpmem/sweep-patterns", "solver-*\n/dev/shm/x*\n");
    check_refusal({"sweep", "sub", "--delete"}, 2,
                  "sweep-patterns, line 2: the pattern '/dev/shm/x*' has a '/'");
    CHECK(exists("sub/solver-1"));
}

TEST_CASE("a line of sweep-patterns is a shell pattern for any user's file, as in 2.9.0") {
    use_swept_shm();
    write_file("/etc/xpmem/sweep-patterns", "nccl-*\n{uid}.[0-9]\na+b?\n*.tmp\n");
    for (const char* name : {"nccl-topo.xml", "{uid}.1", "61001.1", "a+bc", "aab", "x.tmp", ".x.tmp"})
        leave_file(name, alice);
    text_from({"sweep", "--delete"});
    CHECK(files_left() == names{"61001.1", "aab", ".x.tmp"});
}

TEST_CASE("the timer's command sweeps", "[slow]") {
    use_swept_shm();
    leave_file("left.old", alice);
    leave_file("left.new", alice, 0s);
    must_run({"sh", "-c", "$(sed -n 's/^ExecStart=//p' \"$0\")",
              SOURCE_DIRECTORY "/packaging/systemd/xpmem-sweep.service"});
    CHECK(files_left() == names{"left.new"});
}

} // namespace xpmem::test
