// SPDX-License-Identifier: LGPL-2.1-or-later
// Teardown comes in any order.

#include <unistd.h>

#include <algorithm>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

TEST_CASE("detach and release succeed after the owner has removed, exited or been killed", "[teardown]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    SECTION("removed") {
        shared.owner_removes();
    }
    SECTION("exited") {
        CHECK(shared.owner.exit() == 0);
    }
    SECTION("killed") {
        CHECK(shared.owner.kill() == -SIGKILL);
    }
    CHECK(eventually([&] { return get_error(shared.source.segid) == ENOENT; }));
    CHECK(error_of(try_attach(shared.apid, 0, pages(1))) == ENOENT);
    CHECK(xpmem_detach(shared.view) == 0);
    CHECK(xpmem_release(shared.apid) == 0);
}

TEST_CASE("remove, owner exit, detach and release succeed in every order", "[teardown]") {
    enum step { remove_segment, end_owner, detach_view, release_permit };
    std::array order{remove_segment, end_owner, detach_view, release_permit};
    do {
        CAPTURE(order);
        pairing shared{pages(32)};
        REQUIRE(shared.view_holds(pairing::first));
        bool owner_lives = true;
        for (const step next : order) {
            if (next == remove_segment && owner_lives)
                shared.owner_removes();
            if (next == end_owner)
                owner_lives = shared.owner.exit() != 0;
            if (next == detach_view)
                CHECK(xpmem_detach(shared.view) == 0);
            if (next == release_permit)
                CHECK(xpmem_release(shared.apid) == 0);
        }
    } while (std::next_permutation(order.begin(), order.end()));
}

TEST_CASE("mapped pages keep their last contents after the owner exits or is killed", "[teardown][keeping]") {
    pairing shared{pages(GENERATE(1, 64)), GENERATE(&private_source, &shmem_source)};
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_fills(2);
    GENERATE(true, false) ? shared.owner.exit() : shared.owner.kill();
    map_filled(1_MiB, 3); // would reuse the pages, had they been freed
    CHECK(shared.view_holds(2));
    CHECK(shared.view_fills(4));
    CHECK(shared.view_holds(4));
}

TEST_CASE("an owner carries on after its importer is killed", "[teardown]") {
    const exported source = export_filled(pages(64), 1);
    peer importer;
    importer.run([=] { fill(attach_all(source), source.size, 2); });
    CHECK(importer.kill() == -SIGKILL);
    CHECK(holds(source.memory, source.size, 2));
    unmap(source.memory, source.size);
    CHECK(xpmem_remove(source.segid) == 0);
}

TEST_CASE("a peer polls on while the owner unmaps its mailbox and then exits", "[teardown][keeping]") {
    pairing shared{pages(64), GENERATE(&private_source, &shmem_source)};
    REQUIRE(shared.view_holds(pairing::first));
    shared.start_in_owner([](std::byte* memory, std::size_t size) {
        unmap(memory, size);
        sleep_for(60ms);
        _exit(0);
    });
    do
        REQUIRE(shared.view_holds(pairing::first));
    while (!shared.owner.process().ends_within(1ms));
    CHECK(shared.view_holds(pairing::first));
}
