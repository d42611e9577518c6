// SPDX-License-Identifier: LGPL-2.1-or-later
// An attachment follows the owner's address, whatever replaces the page there.

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

namespace {

/// A small or a large window, with every page mapped for writing.
std::unique_ptr<pairing> warm_pairing(std::size_t count) {
    auto shared = std::make_unique<pairing>(pages(count));
    REQUIRE(shared->shares_both_ways(pairing::first));
    return shared;
}

std::byte* move_mapping(std::byte* from, std::size_t size, std::byte* to) {
    return static_cast<std::byte*>(
        must(mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to), "mremap"));
}

void check_fork_of_owner(pairing&& shared, bool importer_writes_first) {
    REQUIRE(shared.shares_both_ways(2));
    peer* const child = shared.owner.run([] { return new peer; });
    CHECK(shared.view_holds(2));
    if (importer_writes_first) {
        CHECK(shared.view_fills(3));
        CHECK(shared.owner_holds(3));
    }
    CHECK(shared.shares_both_ways(4));
    CHECK(shared.in_owner([child](std::byte* memory, std::size_t size) {
        return child->run([=] { return holds(memory, size, 2); });
    }));
}

} // namespace

TEST_CASE("after munmap and mmap the importer has the new pages") {
    const auto shared = warm_pairing(GENERATE(1, 64));
    if (GENERATE(true, false))
        shared->owner_unmaps();
    shared->owner_replaces(2);
    CHECK(shared->view_holds(2));
    CHECK(shared->shares_both_ways(3));
}

TEST_CASE("after munmap and an untouched mmap the importer reads zero") {
    const auto shared = warm_pairing(GENERATE(1, 64));
    shared->owner_unmaps();
    shared->in_owner([](std::byte* memory, std::size_t size) { map_at(memory, size); });
    CHECK(is_zero(shared->view, shared->size));
}

TEST_CASE("after munmap alone a living owner's pages raise SIGBUS") {
    const auto shared = warm_pairing(64);
    shared->owner_unmaps();
    CHECK(read_byte(shared->view) == -SIGBUS);
    CHECK(write_byte(shared->view + pages(40), 0) == -SIGBUS);
}

TEST_CASE("after MADV_DONTNEED the importer has the new pages") {
    const auto shared = warm_pairing(GENERATE(1, 64));
    shared->owner_advises(MADV_DONTNEED);
    CHECK(is_zero(shared->view, shared->size));
    CHECK(shared->shares_both_ways(2));
}

TEST_CASE("replacing one page changes that page alone, in every attachment") {
    pairing shared = GENERATE(true, false) ? pairing{pages(64)} : pairing{pmd_size(), huge_source};
    std::byte* const narrow = attach(shared.apid, pages(20), pages(3));
    REQUIRE(shared.view_holds(pairing::first));
    REQUIRE(touch(narrow, pages(3)) == 0);

    shared.in_owner([](std::byte* memory, std::size_t) {
        map_at(memory + pages(21), pages(1));
        map_filled(pages(8), 9); // or the old frame would come back, and a stale entry look right
        fill(memory + pages(21), pages(1), 2);
    });
    for (std::byte* const view : {shared.view + pages(20), narrow}) {
        CHECK(holds(view, pages(1), pairing::first, pages(20)));
        CHECK(holds(view + pages(1), pages(1), 2));
        CHECK(holds(view + pages(2), pages(1), pairing::first, pages(22)));
    }
}

TEST_CASE("after mremap the importer stays with the address, not with the pages") {
    const auto shared = warm_pairing(64);
    std::byte* const moved = shared->in_owner([](std::byte* memory, std::size_t size) {
        std::byte* const newcomer = map_filled(size, 2);
        std::byte* const elsewhere = move_mapping(memory, size, map_anonymous(size));
        move_mapping(newcomer, size, memory);
        return elsewhere;
    });
    CHECK(shared->view_holds(2));
    CHECK(shared->shares_both_ways(3));
    CHECK(shared->owner.run([=, size = shared->size] { return holds(moved, size, pairing::first); }));
}

TEST_CASE("after the heap shrinks and grows the importer has the new pages") {
    pairing shared{
        pages(64), [](std::size_t size) {
            must(sbrk(static_cast<std::intptr_t>(page_size() - address_of(sbrk(0)) % page_size())), "sbrk");
            return with_first_pattern(
                static_cast<std::byte*>(must(sbrk(static_cast<std::intptr_t>(size)), "sbrk")), size);
        }};
    REQUIRE(shared.view_holds(pairing::first));
    shared.in_owner([](std::byte* memory, std::size_t size) {
        must(brk(memory), "brk");
        must(brk(memory + size), "brk");
    });
    CHECK(is_zero(shared.view, shared.size));
    CHECK(shared.shares_both_ways(2));
}

TEST_CASE("after a third process punches a hole the importer has the new pages") {
    const descriptor file = memory_file(pages(64));
    pairing shared{pages(64), file_source(file)};
    REQUIRE(shared.shares_both_ways(2));
    peer{}.run([fd = file.get(), size = static_cast<off_t>(shared.size)] {
        must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size), "fallocate");
    });
    CHECK(shared.shares_both_ways(3));
    CHECK(file_holds(file.get(), shared.size, 3));
}

TEST_CASE("after a hole is punched in a hugetlb file the importer has the new page") {
    const hugetlb_pool pool{2};
    pairing shared{hugetlb_size, shared_hugetlb_source};
    REQUIRE(shared.shares_both_ways(2));
    shared.owner_advises(MADV_REMOVE);
    CHECK(is_zero(shared.view, shared.size));
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("the importer follows the owner's copy of a private file page") {
    const descriptor file = memory_file(0);
    fill_file(file.get(), pages(64), 2);
    pairing shared{pages(64), file_source(file, read_write, MAP_PRIVATE)};
    REQUIRE(shared.view_holds(2));
    shared.owner_fills(3);
    CHECK(shared.view_holds(3));
}

TEST_CASE("the importer follows a copy that a third process forces on the owner", "[ptrace]") {
    pairing shared{pages(64), untouched_source};
    REQUIRE(is_zero(shared.view, shared.size));
    const iovec local{map_filled(shared.size, 2), shared.size};
    const iovec remote{shared.source.memory, shared.size};
    REQUIRE(process_vm_writev(shared.owner.pid(), &local, 1, &remote, 1, 0) ==
            static_cast<ssize_t>(shared.size));
    CHECK(shared.view_holds(2));
}

TEST_CASE("when the owner forks, both sides go on sharing and the child keeps its snapshot") {
    check_fork_of_owner(pairing{}, GENERATE(true, false));
}

TEST_CASE("when the owner of transparent huge pages forks, the child keeps its snapshot") {
    check_fork_of_owner({pmd_size(), huge_source}, GENERATE(true, false));
}

TEST_CASE("when the owner of hugetlb pages forks, the child keeps its snapshot") {
    const hugetlb_pool pool{4};
    check_fork_of_owner({hugetlb_size, hugetlb_source}, GENERATE(true, false));
}

TEST_CASE("two importers see each other's writes") {
    pairing shared{pages(64), untouched_source};
    peer other;
    std::byte* const view = other.run([all = shared.source] { return attach_all(all); });
    REQUIRE(other.run([=, size = shared.size] { return is_zero(view, size); }));
    REQUIRE(shared.view_fills(2));
    CHECK(other.run([=, size = shared.size] { return holds(view, size, 2); }));
}
