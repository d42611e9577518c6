// SPDX-License-Identifier: LGPL-2.1-or-later
// State belongs to the address space, not to a pid or a thread.

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

TEST_CASE("a forked child inherits no attachment, permit or segment") {
    pairing shared;
    const auto own = export_filled(pages(1), 2).segid;
    REQUIRE(shared.view_holds(pairing::first));

    peer child;
    CHECK_FALSE(child.run([view = shared.view] { return is_mapped(view); }));
    CHECK(child.run([view = shared.view] { return xpmem_detach(view); }) == 0);
    CHECK(child.run([apid = shared.apid] { return error_of(xpmem_release(apid)); }) == EACCES);
    CHECK(child.run([own] { return error_of(xpmem_remove(own)); }) == EACCES);
    CHECK(child.run([all = shared.source] { return holds(attach_all(all), all.size, pairing::first); }));
    CHECK(child.exit() == 0);

    CHECK(shared.shares_both_ways(3));
    CHECK(xpmem_remove(own) == 0);
}

TEST_CASE("a segment ends with its owner though the owner's child lives on", "[teardown]") {
    pairing shared;
    shared.owner.run([] { static const peer child; });
    shared.owner.kill();
    CHECK(eventually([&] { return get_error(shared.source.segid) == ENOENT; }));
}

TEST_CASE("exec ends the owner's segments", "[teardown][keeping]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner.exec();
    CHECK(eventually([&] { return get_error(shared.source.segid) == ENOENT; }));
    CHECK(shared.view_holds(pairing::first));
    CHECK(xpmem_release(shared.apid) == 0);
}

TEST_CASE("exec ends an importer's permits and attachments", "[teardown]") {
    const exported source = export_filled(pages(64), 1);
    peer importer;
    const auto apid = importer.run([=] { return get_permit(source.segid); });
    REQUIRE(importer.run([=] { return holds(attach(apid, 0, source.size), source.size, 1); }));
    importer.exec();
    CHECK(eventually([=] { return error_of(xpmem_release(apid)) == ENOENT; }));
    CHECK_THAT(read_file(proc_path(importer.pid(), "maps")), !contains("[xpmem]"));
}

TEST_CASE("a child that shares the address space shares its state, and its exit ends nothing") {
    pairing shared;
    shared.owner.run([] {
        const pid_t child =
            clone([](void*) { return 0; }, map_anonymous(1_MiB) + 1_MiB, CLONE_VM | SIGCHLD, nullptr);
        must(waitpid(must(child, "clone"), nullptr, 0), "waitpid");
    });
    const auto attach_again = [](void* argument) {
        auto& pair = *static_cast<pairing*>(argument);
        pair.view = static_cast<std::byte*>(try_attach(pair.apid, 0, pair.size));
        return pair.view_holds(pairing::first) ? 0 : 1;
    };
    const pid_t child =
        clone(attach_again, map_anonymous(1_MiB) + 1_MiB, CLONE_VM | CLONE_VFORK | SIGCHLD, &shared);
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(shared.shares_both_ways(2));
}

TEST_CASE("what a thread made outlives that thread") {
    exported source{};
    xpmem_apid_t apid = 0;
    std::byte* view = nullptr;
    in_threads(1, [&](unsigned) { source = export_filled(pages(32), 1); });
    in_threads(1, [&](unsigned) { apid = get_permit(source.segid); });
    in_threads(1, [&](unsigned) { view = attach(apid, 0, source.size); });
    CHECK(holds(view, source.size, 1));
    CHECK(xpmem_detach(view) == 0);
    CHECK(xpmem_release(apid) == 0);
    CHECK(xpmem_remove(source.segid) == 0);
}

TEST_CASE("four threads fault the same pages") {
    const pairing shared{2_MiB + pages(3)};
    std::atomic<int> right = 0;
    for (int round = 0; round < 4; ++round) {
        std::byte* const view = attach(shared.apid, 0, shared.size);
        in_threads(4, [&](unsigned) { right += holds(view, shared.size, pairing::first) ? 1 : 0; });
        detach(view);
    }
    CHECK(right == 16);
}

TEST_CASE("threads get, attach, detach and release at once") {
    const pairing shared{pages(32)};
    std::atomic<int> right = 0;
    in_threads(4, [&](unsigned) {
        for (int round = 0; round < 25; ++round) {
            const auto apid = get_permit(shared.source.segid);
            std::byte* const view = attach(apid, 0, shared.size);
            if (holds(view, shared.size, pairing::first) && xpmem_detach(view) == 0 &&
                xpmem_release(apid) == 0)
                ++right;
        }
    });
    CHECK(right == 100);
}

TEST_CASE("an owner whose main thread has exited goes on exporting") {
    pairing shared;
    shared.owner.end_main_thread();
    CHECK(shared.shares_both_ways(2));
    shared.owner_replaces(3);
    CHECK(holds(attach_all(shared.source), shared.size, 3));
    CHECK(holds(attach_all(shared.owner.run([] { return export_filled(pages(1), 4); })), pages(1), 4));
    CHECK_NOTHROW(shared.owner_removes());
    CHECK(shared.owner.exit() == 0);
}

TEST_CASE("an importer whose main thread has exited goes on importing") {
    const exported source = export_filled(pages(64), 1);
    peer importer;
    std::byte* const view = importer.run([=] { return attach_all(source); });
    importer.end_main_thread();
    CHECK(importer.run(
        [=] { return holds(view, source.size, 1) && holds(attach_all(source), source.size, 1); }));
    CHECK(importer.run([=] { return xpmem_detach(view); }) == 0);
}

TEST_CASE("a first call may come after the main thread has exited") {
    peer owner;
    owner.end_main_thread();
    CHECK(holds(attach_all(owner.run([] { return export_filled(pages(1), 1); })), pages(1), 1));
}

TEST_CASE("two processes that are each pid 1 share memory and stay distinct") {
    if (peer{}.run([] { return unshare(CLONE_NEWPID); }) != 0)
        skip("needs root, to make pid namespaces");
    peer first{peer::pid_namespace::own};
    peer second{peer::pid_namespace::own};
    REQUIRE(first.run([] { return getpid(); }) == 1);
    REQUIRE(second.run([] { return getpid(); }) == 1);
    const exported firsts = first.run([] { return export_filled(pages(32), 1); });
    const exported seconds = second.run([] { return export_filled(pages(32), 2); });

    CHECK(first.run([=] { return holds(attach_all(seconds), seconds.size, 2); }));
    CHECK(second.run([=] { return holds(attach_all(firsts), firsts.size, 1); }));
    CHECK(second.run([=] { return error_of(xpmem_remove(firsts.segid)); }) == EACCES);
    first.kill();
    CHECK(holds(attach_all(seconds), seconds.size, 2));
}
