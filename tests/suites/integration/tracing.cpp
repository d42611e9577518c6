// SPDX-License-Identifier: LGPL-2.1-or-later
// Tracepoints.

#include <filesystem>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// Returns the directory of an empty trace.
std::string begin_trace() {
    require_guest();
    std::string tracing = "/sys/kernel/tracing/";
    if (!exists(tracing + "events"))
        skip("this kernel has no event tracing");
    write_file(tracing + "trace", "");
    return tracing;
}

} // namespace

TEST_CASE("pages that are kept or served give the module's workers nothing to do", "[teardown]") {
    const std::string tracing = begin_trace();
    const scoped_setting enabled{tracing + "events/workqueue/workqueue_execute_start/enable", "1"};
    const auto linger = module_parameter("linger_ms", 20);
    pairing dead{pages(64), shmem_source};
    pairing alive{pages(64), shmem_source};
    REQUIRE((dead.view_holds(pairing::first) && alive.view_holds(pairing::first)));
    kill_owner(dead);
    alive.owner_unmaps();
    REQUIRE((dead.view_holds(pairing::first) && alive.view_holds(pairing::first)));

    const auto has_worked = [&] {
        const bool found = must_run({"cat", tracing + "trace"}).find("function xpmem_") != std::string::npos;
        write_file(tracing + "trace", "");
        return found;
    };
    REQUIRE(eventually(has_worked));
    CHECK(eventually([&] {
        sleep_for(1500ms);
        return !has_worked();
    }));
}

TEST_CASE("every tracepoint fires in the life of an attachment") {
    const std::string tracing = begin_trace();
    {
        const scoped_setting enabled{tracing + "events/xpmem/enable", "1"};
        pairing shared;
        REQUIRE(shared.view_holds(pairing::first));
        shared.owner_replaces(2);
        REQUIRE(shared.view_holds(2));
        const auto spare = shared.owner.run([] { return make_whole_space(); });
        REQUIRE(peer{bob}.run([=] { return get_error(spare); }) == EACCES);
        REQUIRE(shared.owner.run([=] { return xpmem_remove(spare); }) == 0);
        shared.owner_protects(PROT_NONE);
        kill_owner(shared);
        REQUIRE(read_byte(shared.view) == -SIGBUS);
        detach(shared.view);
        REQUIRE(xpmem_release(shared.apid) == 0);
    }

    const std::string trace = must_run({"cat", tracing + "trace"});
    std::string names;
    for (const auto& event : std::filesystem::directory_iterator{tracing + "events/xpmem"}) {
        if (!event.is_directory())
            continue;
        names += event.path().filename().string() + ' ';
        CHECK_THAT(trace, contains(' ' + event.path().filename().string() + ':'));
    }
    CHECK_THAT(names, contains("make") && contains("attach") && contains("fault") && contains("invalidate"));
}
