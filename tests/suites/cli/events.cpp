// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "machine.hpp"
#include "support/pairing.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

json events_of(const peer& process, uid_t reader = root) {
    return json_from({"events", "--pid", std::to_string(process.pid())}, reader).at("events");
}

/// The cause of the SIGBUS that this process gets there.
json cause_of_reading(const std::byte* address) {
    REQUIRE(read_byte(address) == -SIGBUS);
    return json_from({"events", std::to_string(getpid())}).at("events").back();
}

/// So many processes of that user each get ten SIGBUSes, which is all that one may record.
void crash(uid_t user, int processes) {
    for (int started = 0; started < processes; ++started)
        peer{user}.run([] {
            std::byte* const hole = attach(get_permit(make_whole_space()), 0, pages(1));
            for (int count = 0; count < 10; ++count)
                read_byte(hole);
        });
}

} // namespace

TEST_CASE("events explains each SIGBUS") {
    const auto no_lingering = module_parameter("linger_ms", 0);
    set_process_name(hostile_name);
    sharing pair{alice};
    pair.owner.run([memory = pair.source.memory] {
        protect(memory, pages(1), PROT_READ);
        unmap(memory + pages(1), pages(1));
    });
    std::byte* window = pair.window;
    REQUIRE(pair.reader.run([=] { return write_byte(window, 1); }) == -SIGBUS);
    REQUIRE(pair.reader.run([=] { return read_byte(window + pages(1)); }) == -SIGBUS);
    pair.owner.run([segid = pair.source.segid] { return xpmem_remove(segid); });
    REQUIRE(pair.reader.run([=] { return read_byte(window + pages(2)); }) == -SIGBUS);

    const json rows = events_of(pair.owner, alice);
    REQUIRE(rows.size() == 3);
    check_fields(rows[0], {{"kind", "sigbus"},
                           {"reason", "read-only"},
                           {"access", "write"},
                           {"pid", pair.reader.pid()},
                           {"command", hostile_name_shown},
                           {"owner", pair.owner.pid()},
                           {"address", hexadecimal(address_of(window))},
                           {"source", hexadecimal(address_of(pair.source.memory))}});
    check_fields(rows[1], {{"reason", "hole"}, {"access", "read"}});
    check_fields(rows[2], {{"reason", "removed"}});
    CHECK_THAT(rows[0]["time"].get<std::string>(),
               Catch::Matchers::Matches(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d)"));
    CHECK(events_of(pair.reader, bob).empty());
    CHECK_THAT(text_from({"events"}),
               contains("the owner has nothing mapped there") && contains(hostile_name_shown));
}

TEST_CASE("events gives notice of a placeholder") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(32), shmem_source};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    REQUIRE(shared.view_holds(pairing::first));
    // Memory that crosses a 2 MiB boundary has a second notice there.
    check_fields(row_with(events_of(shared.owner), "source", hexadecimal(address_of(shared.source.memory))),
                 {{"kind", "notice"}, {"reason", "placeholder"}, {"pid", getpid()}});
}

TEST_CASE("events explains denials") {
    const sharing hers{alice};
    peer stranger{bob};
    const auto limit = module_parameter("max_segments", 1);
    stranger.run([segid = hers.source.segid] {
        xpmem_get(segid, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr);
        make_whole_space();
        xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, as_mode(0600));
    });
    const json rows = events_of(stranger);
    check_fields(row_with(rows, "reason", "mode"),
                 {{"kind", "denial"}, {"uid", bob}, {"owner_uid", alice}, {"address", nullptr}});
    check_fields(row_with(rows, "reason", "segment-limit"), {{"owner", nullptr}, {"owner_user", nullptr}});
}

TEST_CASE("events tells why a dead owner's page was not kept") {
    const cgroup job;
    pairing shared{pmd_size() * 2, untouched_source};
    std::byte* address = shared.view;
    REQUIRE(write_byte(address, 1) == 0);
    const auto check_cause = [&](const char* cause, const char* fix) {
        REQUIRE(eventually([] { return counter(XPMEM_IOC_LEVEL_PROCESSES) == 1; }));
        const json row = cause_of_reading(address);
        check_fields(row, {{"reason", "owner-gone"}, {"cause", cause}});
        CHECK_THAT(row["fix"].get<std::string>(), contains(fix));
    };
    SECTION("never touched") {
        address += shared.size - 1;
        shared.owner.kill();
        check_cause("untouched", "outlive");
    }
    SECTION("the OOM killer") {
        job.set("memory.max", 4_MiB);
        job.add(shared.owner.pid());
        shared.owner.start([] { map_filled(64_MiB, 3); });
        REQUIRE(shared.owner.wait() == -SIGKILL);
        check_cause("oom-kill", "more memory");
    }
    SECTION("a full keep_limit") {
        const auto limit = module_parameter("keep_limit", pages(GENERATE(0, 1)));
        address += pages(1);
        REQUIRE(write_byte(address, 1) == 0);
        shared.owner.kill();
        check_cause("keep-limit", "raise keep_limit");
    }
    SECTION("replaced before the end") {
        shared.in_owner([](std::byte* memory, std::size_t size) { map_at(memory, size, PROT_NONE); });
        shared.owner.kill();
        check_cause("not-keepable", "outlive");
    }
}

TEST_CASE("events tells a full tmpfs from a file's end") {
    const std::string directory = staged("small");
    mkdir(directory.c_str(), 0755);
    mount_privately("small", directory, "tmpfs");
    must(mount(nullptr, directory.c_str(), nullptr, MS_REMOUNT, "nr_blocks=1"), "remount");
    const descriptor file = open_file(directory + "/file", O_RDWR | O_CREAT);
    must(ftruncate(file.get(), static_cast<off_t>(pages(2))), "ftruncate");
    const pairing shared{pages(64), file_source(file)};
    REQUIRE(write_byte(shared.view, 1) == 0);
    check_fields(cause_of_reading(shared.view + pages(1)),
                 {{"reason", "source-fault"}, {"cause", "tmpfs-full"}});
    check_fields(cause_of_reading(shared.view + pages(2)),
                 {{"reason", "source-fault"}, {"cause", "past-end"}});
}

TEST_CASE("events names vm.max_map_count, and blames it for no other ENOMEM") {
    peer user{alice};
    CHECK(user.run([] { return error_of(try_attach(get_permit(make_whole_space()), 0, 127_TiB)); }) ==
          ENOMEM);
    {
        const auto limit = sysctl("vm/max_map_count", 300);
        user.run([] {
            const auto apid = get_permit(make_whole_space());
            while (!failed(try_attach(apid, 0, pages(1)))) {
            }
        });
    }
    const json rows = events_of(user, alice);
    REQUIRE(rows.size() == 1);
    check_fields(rows[0], {{"kind", "denial"}, {"reason", "map-count"}});
}

TEST_CASE("one user's crashes erase nobody else's events, and the loss is told") {
    constexpr uid_t quiet = 61010;
    constexpr uid_t loud = 61011;
    crash(quiet, 1);
    crash(loud, 27);
    const command_result his = xpmemctl({"events", "--json"}, loud);
    CHECK(json::parse(his.out)["events"].size() == 256);
    CHECK_THAT(his.err, contains("lost 14 events of user 61011"));
    const json hers = json_from({"events"}, quiet);
    CHECK(hers["events"].size() == 10);
    check_fields(hers["totals"], {{"lost", 0}});
    CHECK(words_in(text_from({"events", "-no", "uid", "--user", "61010,61011"})).size() == 266);
    // What a program gets that was written for one ring of 256.
    const auto latest = events();
    CHECK(latest.size() == 256);
    CHECK(latest.front().process.uid == loud);
}

TEST_CASE("the uids of a user namespace share their owner's events", "[slow]") {
    constexpr uid_t owner = 61020;
    crash(owner, 26);
    peer contained{owner};
    if (contained.run([] { return error_of(unshare(CLONE_NEWUSER)); }) != 0)
        skip("this kernel gives users no namespaces");
    write_file(proc_path(contained.pid(), "uid_map"), "1 70000 1");
    contained.run([] {
        must(setuid(1), "setuid");
        read_byte(attach(get_permit(make_whole_space()), 0, pages(1)));
    });
    CHECK(events_of(contained).at(0).at("uid") == 70000);
    check_fields(json_from({"events"}, owner)["totals"], {{"lost", 5}});
}

TEST_CASE("events follows from a time on, through a reload, without holding the module", "[slow]") {
    constexpr uid_t user = 61030;
    crash(user, 1);
    CHECK(json_from({"events", "--since", "1h ago"}, user)["events"].size() == 10);
    command following{tool_with({"events", "--follow", "--json", "--since", "0"}), [] { become(user); }};
    const auto shown = [&] { return lines_in(following.out_so_far()).size(); };
    // It may start at any point of these.
    REQUIRE(eventually([&] { return crash(user, 1), sleep_for(500ms), shown() > 0; }));
    REQUIRE(leftovers().empty());
    {
        const without_module absent;
        sleep_for(500ms);
    }
    const std::size_t before = shown();
    crash(user, 1);
    REQUIRE(eventually([&] { return shown() == before + 10; }));
    check_fields(json::parse(lines_in(following.out_so_far()).back()), {{"sequence", 10}, {"cause", "hole"}});
    CHECK(json_from({"events", "--since", "1ms"}, user)["events"].empty());
}

TEST_CASE("the epilog logs the events of its job, and of no other") {
    peer neighbour{alice};
    const auto get_signal = [] { read_byte(attach(get_permit(make_whole_space()), 0, pages(1))); };
    neighbour.run(get_signal);
    pid_t pid = 0;
    {
        const job_cgroup job{GENERATE(as<std::string>{}, "/slurm/job_7", job_cgroup_by_sluid) + "/step_0"};
        peer rank{alice};
        job.add({pid = rank.pid()});
        rank.run(get_signal);
    }
    const command_result result = run_epilog();
    CHECK(result.status == 0);
    CHECK_THAT(result.err, contains("sigbus " + std::to_string(pid) + ' ') && contains("must not free") &&
                               !contains(' ' + std::to_string(neighbour.pid()) + " test-cli") &&
                               !contains("found no cgroup"));
}

} // namespace xpmem::test
