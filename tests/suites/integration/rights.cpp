// SPDX-License-Identifier: LGPL-2.1-or-later
// The right to a kept page comes from having touched its mapping, through a segment that is still there.

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

void map_shared_over(pairing& shared, unsigned seed) {
    shared.in_owner([seed](std::byte* memory, std::size_t size) {
        fill(must(mmap(memory, size, read_write, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0), "mmap"),
             size, seed);
    });
}

/// Has another process touch all of @source and stay attached, so that the pages are kept.
std::byte* touch_in(peer& other, const exported& source) {
    std::byte* const view = other.run([=] { return attach_all(source); });
    REQUIRE(other.run([=] { return touch(view, source.size); }) == 0);
    return view;
}

} // namespace

TEST_CASE("touching one mapping gives no right to what is kept of the next", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const hugetlb_pool pool{1};
    pairing shared{hugetlb_size, GENERATE(&private_source, &shmem_source, &hugetlb_source)};
    REQUIRE(touch(shared.view, shared.size) == 0);
    SECTION("mapped over") {}
    SECTION("unmapped") {
        shared.owner_unmaps();
    }
    map_shared_over(shared, 2);
    peer other;
    std::byte* const theirs = touch_in(other, shared.source);
    if (GENERATE(true, false))
        shared.owner_unmaps();
    else
        kill_owner(shared);
    CHECK(other.run([=] { return holds(theirs, pages(1), 2); }));
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("touching through one segment gives no right through another", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(64), shmem_source};
    REQUIRE(shared.view_holds(pairing::first));
    const bool removed = GENERATE(true, false);
    if (removed)
        shared.owner_removes();
    const exported again =
        shared.in_owner([](std::byte* memory, std::size_t size) { return export_memory(memory, size); });
    peer other;
    std::byte* const theirs = touch_in(other, again);
    const auto apid = get_permit(again.segid);
    std::byte* const untouched = attach(apid, 0, again.size);
    if (GENERATE(true, false))
        shared.owner_unmaps();
    else
        kill_owner(shared);
    CHECK(other.run([=] { return holds(theirs, pages(64), pairing::first); }));
    CHECK(read_byte(untouched) == -SIGBUS);
    CHECK(shared.view_holds(pairing::first) == !removed);
    REQUIRE(xpmem_release(apid) == 0);
}

TEST_CASE("a segment that is made over a lingering page does not show it", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    pairing shared{pages(4), shmem_source};
    peer other;
    touch_in(other, shared.source);
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_unmaps();
    REQUIRE(shared.view_holds(pairing::first));
    const exported later =
        shared.in_owner([](std::byte* memory, std::size_t size) { return export_memory(memory, size); });
    CHECK(read_byte(attach_all(later)) == -SIGBUS);
}

TEST_CASE("a munmap that only spans a mailbox's hole does not end the mailbox", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 3'600'000);
    pairing shared{pages(4), GENERATE(&private_source, &shmem_source)};
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([](std::byte* memory, std::size_t) { unmap(memory + pages(1), pages(1)); });
    shared.owner_unmaps();
    kill_owner(shared);
    CHECK(shared.view_holds(pairing::first));
}

TEST_CASE("a newer mapping in a mailbox's hole ends the mailbox when it goes", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 3'600'000);
    pairing shared{pages(4), shmem_source};
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([written = GENERATE(false, true)](std::byte* memory, std::size_t size) {
        std::byte* const hole = memory + pages(1);
        unmap(hole, pages(1));
        map_at(hole, pages(1));
        if (written)
            fill(hole, pages(1), 2);
        unmap(written ? memory : hole, written ? size : pages(1));
    });
    kill_owner(shared);
    CHECK(read_byte(shared.view + pages(1)) == -SIGBUS);
    CHECK(holds(shared.view, pages(1), pairing::first));
}

TEST_CASE("an attach without an address does not take the one that the program chose before") {
    const pairing shared{1_MiB};
    std::byte* const chosen = map_anonymous(4 * shared.size) + shared.size;
    // With room above it, the kernel's own search never ends there.
    unmap(chosen, 3 * shared.size);
    detach(attach(shared.apid, 0, shared.size, chosen));
    CHECK(attach(shared.apid, 0, shared.size) != chosen);
}

TEST_CASE("release takes the pages of a sealed attachment, which it cannot unmap") {
    constexpr long mseal = 462;
    const pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    if (syscall(mseal, shared.view, shared.size, 0) != 0)
        skip("this kernel has no mseal");
    REQUIRE(xpmem_release(shared.apid) == 0);
    CHECK(read_byte(shared.view) == -SIGBUS);
}
