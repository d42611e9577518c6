// SPDX-License-Identifier: LGPL-2.1-or-later
// What the module tells tools.

#include <sys/ioctl.h>

#include <set>

#include "integration/helpers.hpp"

using namespace xpmem::test;

TEST_CASE("asking for reports does not make the reader a user") {
    entries();
    events();
    CHECK(xpmem_version() > 0);
    CHECK(entries(getpid()).empty());
    xpmem_ioc_counters request{sizeof request, 0, 0, 0, getpid()};
    CHECK(error_of(device_ioctl(XPMEM_IOC_COUNTERS, &request)) == ESRCH);
}

TEST_CASE("an attachment is listed with both ends, and with its pages as they are mapped and kept",
          "[teardown]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    const auto listed = [] { return entries(XPMEM_IOC_KIND_ATTACHMENT, getpid()).at(0); };
    const xpmem_ioc_entry live = listed();
    CHECK(live.holder.pid == getpid());
    CHECK(live.owner.pid == shared.owner.pid());
    CHECK(live.id == shared.source.segid);
    CHECK(live.apid == shared.apid);
    CHECK(live.address == address_of(shared.view));
    CHECK(live.source == address_of(shared.source.memory));
    CHECK(live.length == shared.size);
    CHECK(live.state == XPMEM_IOC_LIVE);
    CHECK(live.mapped_pages == 64);
    CHECK(live.kept_pages == 0);

    kill_owner(shared);
    CHECK(listed().state == XPMEM_IOC_OWNER_GONE);
    CHECK(listed().mapped_pages == 64);
    CHECK(listed().kept_pages == 64);
    CHECK(entries(XPMEM_IOC_KIND_PROCESS, getpid()).at(0).kept_pages == 64);
}

TEST_CASE("a listing in small steps gives each lasting object once, while others come and go") {
    const auto segid = make_whole_space();
    std::multiset<std::int64_t> lasting;
    std::vector<xpmem_apid_t> passing;
    for (int made = 0; made < 40; ++made) {
        lasting.insert(get_permit(segid));
        passing.push_back(get_permit(segid));
    }
    std::multiset<std::int64_t> listed;
    std::array<xpmem_ioc_entry, 3> batch{};
    xpmem_ioc_list list{sizeof list,  0,        {}, address_of(batch.data()), sizeof batch[0],
                        batch.size(), getpid(), 0};
    for (std::size_t step = 0; list.count != 0; ++step) {
        list.count = batch.size();
        REQUIRE(device_ioctl(XPMEM_IOC_LIST, &list) == 0);
        for (std::size_t index = 0; index < list.count; ++index)
            if (lasting.contains(batch.at(index).apid))
                listed.insert(batch.at(index).apid);
        xpmem_apid_t& replaced = passing.at(step % passing.size());
        xpmem_release(std::exchange(replaced, get_permit(segid)));
    }
    CHECK(listed == lasting);
}

TEST_CASE("a user sees no other user's objects or counters") {
    peer owner{alice};
    owner.run([] { make_whole_space(); });
    const auto segments_seen = [] { return entries(XPMEM_IOC_KIND_SEGMENT).size(); };
    CHECK(segments_seen() >= 1);
    CHECK(peer{alice}.run(segments_seen) == 1);
    CHECK(peer{bob}.run(segments_seen) == 0);
    CHECK_THROWS_WITH(peer{bob}.run([pid = owner.pid()] { counters(pid); }), contains("No such process"));
}

TEST_CASE("a reader in a pid namespace sees its own pids, and no outsider") {
    peer outsider{alice};
    outsider.run([] { make_whole_space(); });
    peer contained{peer::pid_namespace::own};
    contained.run([] {
        become(alice);
        make_whole_space();
    });
    CHECK(contained.run([] { return entries(XPMEM_IOC_KIND_PROCESS).size(); }) == 1);
    CHECK(contained.run([] { return entries().at(0).holder.pid; }) == 1);
    CHECK(entries(contained.pid()).at(0).holder.pid == contained.pid());
}

TEST_CASE("the node's totals keep what an exited process did") {
    const counter_values before = counters();
    peer{}.run([] { touch(attach_all(export_filled(pages(64), 1)), pages(64)); });
    REQUIRE(leftovers(before).empty());
    const counter_values after = counters();
    for (const auto once :
         {XPMEM_IOC_COUNT_PROCESSES, XPMEM_IOC_COUNT_MAKES, XPMEM_IOC_COUNT_GETS, XPMEM_IOC_COUNT_ATTACHES})
        CHECK(after.at(once) == before.at(once) + 1);
    CHECK(after[XPMEM_IOC_COUNT_BASE_PAGES] == before[XPMEM_IOC_COUNT_BASE_PAGES] + 64);
}

TEST_CASE("a process can have a meter though one that is still open had its pid") {
    require_guest();
    const std::string last_pid = "/proc/sys/kernel/ns_last_pid";
    if (!exists(last_pid))
        skip("this kernel cannot choose the next pid");
    const auto open_meter = [] {
        auto request = sized<xpmem_ioc_meter>();
        return error_of(device_ioctl(XPMEM_IOC_METER, &request));
    };
    auto* const done = &shared_number();
    peer first;
    const pid_t pid = first.pid();
    REQUIRE(first.run(open_meter) == 0);
    REQUIRE(first.run(open_meter) == EBUSY);
    first.run([=] {
        if (must(fork(), "fork") == 0)
            _exit(eventually([=] { return *done != 0; }) ? 0 : 1);
    });
    first.exit();

    CHECK(eventually([&] {
        write_file(last_pid, std::to_string(pid - 1));
        peer second;
        return second.pid() == pid && second.run(open_meter) == 0;
    }));
    *done = 1;
}

TEST_CASE("a meter counts a process below it while that lives, and none beside it") {
    peer outsider;
    peer job;
    outsider.run([] {
        auto request = sized<xpmem_ioc_meter>();
        must(device_ioctl(XPMEM_IOC_METER, &request), "XPMEM_IOC_METER");
        static peer rank;
        rank.run([] { return make_whole_space(); });
    });
    CHECK(job.run([] {
        auto request = sized<xpmem_ioc_meter>();
        const descriptor meter{must(device_ioctl(XPMEM_IOC_METER, &request), "XPMEM_IOC_METER")};
        peer rank;
        rank.run([] { return make_whole_space(); });
        counter_values values{};
        xpmem_ioc_counters read{sizeof read, 0, address_of(values.data()), XPMEM_IOC_NR_COUNTERS, 0};
        must(ioctl(meter.get(), XPMEM_IOC_COUNTERS, &read), "XPMEM_IOC_COUNTERS");
        return values[XPMEM_IOC_COUNT_MAKES];
    }) == 1);
}

TEST_CASE("an entry of a listing has nothing of the one before") {
    get_permit(make_whole_space());
    const exported plain = export_filled(pages(1), 1);
    const auto listed = entries(getpid());
    REQUIRE(listed.back().id == plain.segid);
    CHECK(listed.back().flags == 0);
    CHECK(listed.back().apid == 0);
}
