// SPDX-License-Identifier: LGPL-2.1-or-later
// Memory runs out.

#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

/// The importer writes more of the owner's memory than there is. Someone must die or get a signal.
/// Returns the importer's status.
int check_filling_ends(peer& owner, peer& importer, std::size_t size) {
    const exported source = owner.run([=] { return export_memory(map_anonymous(size), size); });
    const auto kills = vmstat("oom_kill");
    importer.start([=] {
        std::byte* const view = attach_all(source);
        _exit(fault_from([=] {
                  for (std::size_t at = 0; at < size; at += page_size())
                      view[at] = std::byte{1};
              }).signal);
    });
    const int status = importer.wait(5 * patience());
    CHECK((status == SIGBUS || status == -SIGKILL));
    CHECK(vmstat("oom_kill") > kills);
    return status;
}

/// Calls process_mrelease while the owner is between its decision to exit and the release of its
/// memory, then runs `meanwhile` and lets it exit. Returns the errno.
int reap_during_exit(peer& owner, const std::function<void()>& meanwhile) {
    constexpr long process_mrelease = 448;
    const pid_t pid = owner.pid();
    const descriptor pidfd{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))};
    if (error_of(syscall(process_mrelease, pidfd.get(), 0)) == ENOSYS)
        skip("this kernel has no process_mrelease");
    // Before 5.17 an exit counts as decided only where there are other threads to end.
    owner.run([] { keep_doing([] { pause(); }); });
    REQUIRE(ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXIT) == 0);
    owner.start([] { _exit(0); });
    REQUIRE(waitpid(pid, nullptr, 0) == pid);

    const int error = error_of(syscall(process_mrelease, pidfd.get(), 0));
    meanwhile();
    REQUIRE(ptrace(PTRACE_DETACH, pid, nullptr, nullptr) == 0);
    CHECK(owner.wait() == 0);
    return error;
}

} // namespace

TEST_CASE("an OOM victim's memory returns, and the next job fits", "[teardown]") {
    const cgroup job;
    job.set("memory.max", 12_MiB);
    pairing shared{8_MiB, GENERATE(&untouched_source, &map_shared)};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(touch(shared.view, shared.size) == 0);
    if (GENERATE(false, true))
        shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory, 1_MiB); });

    shared.owner.start([] { map_filled(64_MiB, 3); });
    REQUIRE(shared.owner.wait() == -SIGKILL);
    CHECK(job.field("memory.events", "oom_kill") >= 1);
    CHECK(eventually([&] { return job.number("memory.current") < 3_MiB; }));
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(read_byte(shared.view + 4_MiB) == -SIGBUS);

    peer next_job;
    job.add(next_job.pid());
    CHECK_NOTHROW(next_job.run([] { map_filled(8_MiB, 4); }));
}

TEST_CASE("an importer that exhausts a cgroup ends in an ordinary OOM kill", "[teardown]") {
    const cgroup job;
    job.set("memory.max", 4_MiB);
    peer owner;
    peer importer;
    job.add(owner.pid());
    if (GENERATE(false, true))
        job.add(importer.pid());
    check_filling_ends(owner, importer, 64_MiB);
}

TEST_CASE("an importer that exhausts the node ends in an ordinary OOM kill", "[teardown][slow]") {
    // The pool takes most of the memory much faster than touching it would.
    const auto available = read_field("/proc/meminfo", "MemAvailable") * 1_KiB;
    const scoped_setting ballast{"/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages",
                                 std::to_string((available - 96_MiB) / hugetlb_size)};
    peer owner;
    peer importer;
    for (const peer* victim : {&owner, &importer})
        write_file(proc_path(victim->pid(), "oom_score_adj"), "1000");
    check_filling_ends(owner, importer, 64_GiB);
}

TEST_CASE("a process cannot take more kernel memory than its cgroup allows", "[teardown]") {
    const cgroup job;
    job.set("memory.max", 1_MiB);
    const auto segid = make_whole_space();
    peer greedy;
    job.add(greedy.pid());
    greedy.start([=] {
        int error = 0;
        while (error == 0)
            error = get_error(segid);
        _exit(error);
    });
    const int status = greedy.wait(3 * patience());
    CHECK((status == ENOMEM || status == -SIGKILL));
    CHECK(job.field("memory.events", "max") > 0);
}

TEST_CASE("reaping a dying owner's memory never shows the importer a wrong page", "[teardown]") {
    pairing shared;
    std::byte* const unmapped_yet = attach_all(shared.source);
    REQUIRE(shared.view_holds(pairing::first));
    const int error = reap_during_exit(shared.owner, [&] {
        scribble_on_free_pages();
        CHECK(never_wrong(shared.view, shared.size, pairing::first));
        CHECK(never_wrong(unmapped_yet, shared.size, pairing::first));
    });
    CHECK((error == 0 || error == EAGAIN));
    CHECK(never_wrong(shared.view, shared.size, pairing::first));
}

TEST_CASE("an owner that nobody has attached can be reaped", "[teardown]") {
    peer owner;
    owner.run([] { return make_whole_space(); });
    const int error = reap_during_exit(owner, [] {});
    CHECK(error == 0);
}

TEST_CASE("another driver that refuses the reaper does not hang the teardown", "[teardown][slow]") {
    const test_module driver{"xpmem_mock_notifier"};
    const descriptor device = other_driver::open();
    must(ioctl(device.get(), MOCK_NOTIFIER_REFUSE_REAPER), "ioctl");
    const cgroup job;
    job.set("memory.max", 12_MiB);
    peer owner;
    job.add(owner.pid());
    const exported withheld = owner.run([fd = device.get(), driver_first = GENERATE(false, true)] {
        if (!driver_first)
            make_whole_space();
        other_driver::subscribe(fd, nullptr, 0);
        return export_memory(private_source(pages(1)), pages(1));
    });
    const missing_page page{owner, withheld.memory};
    peer stalled;
    stalled.start([=] { read_byte(attach_all(withheld)); });
    REQUIRE(page.is_awaited());
    owner.start([] { map_filled(64_MiB, 3); });
    REQUIRE(owner.wait() == -SIGKILL);
    // The reaper begins after 2 s, and tries for 1 s.
    sleep_for(3500ms);
    REQUIRE(stalled.kill() == -SIGKILL);
    // The worker that frees the space would wait there for ever, and the module's unloading for it.
    CHECK(run_command({"sh", "-c", "sleep 1; ! grep -qs mmu_interval_notifier_remove /proc/[0-9]*/stack"})
              .status == 0);
}

TEST_CASE("an OOM that an importer causes in the owner's cgroup kills the owner", "[teardown]") {
    const cgroup job;
    job.set("memory.max", 8_MiB);
    peer owner;
    peer importer;
    job.add(owner.pid());

    CHECK(check_filling_ends(owner, importer, 64_MiB) == SIGBUS);
    CHECK(owner.wait() == -SIGKILL);
    CHECK(eventually([&] { return job.number("memory.current") < 3_MiB; }));
}

TEST_CASE("an OOM victim's attached memory returns while a stalled fault holds its address space",
          "[teardown]") {
    const cgroup job;
    job.set("memory.max", 12_MiB);
    pairing shared{8_MiB, untouched_source};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(touch(shared.view, shared.size) == 0);
    const exported withheld =
        shared.owner.run([] { return export_memory(private_source(pages(1)), pages(1)); });
    const missing_page page{shared.owner, withheld.memory};
    peer stalled;
    stalled.start([=] { read_byte(attach_all(withheld)); });
    REQUIRE(page.is_awaited());

    shared.owner.start([] { map_filled(64_MiB, 3); });
    REQUIRE(shared.owner.wait() == -SIGKILL);
    CHECK(eventually([&] { return job.number("memory.current") < 3_MiB; }));
    scribble_on_free_pages();
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(stalled.kill() == -SIGKILL);
}
