// SPDX-License-Identifier: LGPL-2.1-or-later
// What the memory system calls do to an attachment.

#include <unistd.h>

#include <sys/resource.h>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

TEST_CASE("an attachment is a named shared mapping that is not inherited or dumped") {
    const pairing shared;
    const std::string entry = describe_mapping(shared.view);
    CHECK_THAT(entry, contains(" rw-s ") && contains("anon_inode:[xpmem]"));
    CHECK_THAT(entry, contains(" dc ") && contains(" dd "));
    CHECK_THAT(describe_mapping(attach_all(shared.source, XPMEM_RDONLY)), contains(" r--s "));
}

TEST_CASE("munmap of a whole attachment is a detach") {
    pairing shared;
    REQUIRE(shared.shares_both_ways(2));
    REQUIRE(munmap(shared.view, shared.size) == 0);
    CHECK(xpmem_detach(shared.view) == 0);
    shared.owner_replaces(3);
    REQUIRE(attach(shared.apid, 0, shared.size, shared.view) == shared.view);
    CHECK(shared.view_holds(3));
    CHECK(xpmem_release(shared.apid) == 0);
}

TEST_CASE("adjacent attachments stay apart, and one munmap takes them all") {
    pairing shared{pages(4)};
    std::byte* const room = map_anonymous(pages(6));
    for (std::size_t page = 0; page < 4; ++page)
        attach(shared.apid, pages(page), pages(1), room + pages(page + 1));
    CHECK(holds(room + pages(1), pages(4), pairing::first));
    detach(room + pages(2));
    CHECK(is_mapped(room + pages(1)));
    CHECK(is_mapped(room + pages(3)));
    CHECK(munmap(room, pages(6)) == 0);
    CHECK(shared.shares_both_ways(2));
}

TEST_CASE("splitting an attachment is EINVAL and leaves it working") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    for (std::byte* const part : {shared.view, shared.view + pages(30), shared.view + pages(63)}) {
        CAPTURE(part - shared.view);
        CHECK(error_of(munmap(part, pages(1))) == EINVAL);
        CHECK(error_of(mprotect(part, pages(1), PROT_READ)) == EINVAL);
        // Up to Linux 6.11, mmap reports any failure to unmap as ENOMEM.
        const int covering =
            error_of(mmap(part, pages(1), read_write, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK((covering == EINVAL || covering == ENOMEM));
        CHECK(error_of(madvise(part, pages(1), MADV_RANDOM)) == EINVAL);
    }
    CHECK(error_of(mremap(shared.view, shared.size, pages(1), 0)) == EINVAL);
    CHECK(shared.shares_both_ways(2));
    shared.owner_replaces(3);
    CHECK(shared.view_holds(3));
}

TEST_CASE("a refused munmap that starts in other memory leaves the attachment working") {
    pairing shared;
    std::byte* const room = map_anonymous(shared.size + pages(1));
    shared.view = attach(shared.apid, 0, shared.size, room + pages(1));
    REQUIRE(shared.view_holds(pairing::first));
    CHECK(error_of(munmap(room, pages(2))) == EINVAL);
    shared.owner_replaces(2);
    CHECK(shared.view_holds(2));
}

TEST_CASE("moving an attachment is EINVAL, growing it is EFAULT, and it goes on working") {
    pairing shared = GENERATE(true, false) ? pairing{} : pairing{pmd_size(), huge_source};
    REQUIRE(shared.view_holds(pairing::first));
    std::byte* const target = map_aligned(shared.size, pmd_size());
    constexpr int move = MREMAP_MAYMOVE | MREMAP_FIXED;
    CHECK(error_of(mremap(shared.view, shared.size, shared.size, move, target)) == EINVAL);
    CHECK(error_of(mremap(shared.view + pages(1), pages(1), pages(1), move, target)) == EINVAL);
    CHECK(error_of(mremap(shared.view, shared.size, 2 * shared.size, MREMAP_MAYMOVE)) == EFAULT);
    CHECK(failed(mremap(shared.view, 0, shared.size, MREMAP_MAYMOVE)));
    CHECK(describe_mapping(target).find("[xpmem]") == std::string::npos);

    shared.owner_replaces(2);
    CHECK(shared.view_holds(2));
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("mprotect of a whole attachment works, and it stays coherent meanwhile") {
    pairing shared = GENERATE(true, false) ? pairing{} : pairing{pmd_size(), huge_source};
    REQUIRE(shared.shares_both_ways(2));
    protect(shared.view, shared.size, PROT_READ);
    CHECK(write_byte(shared.view, 0) == -SIGSEGV);
    protect(shared.view, shared.size, read_write);
    CHECK(shared.view_fills(3));
    protect(shared.view, shared.size, PROT_NONE);
    CHECK(read_byte(shared.view) == -SIGSEGV);
    shared.owner_replaces(4);
    protect(shared.view, shared.size, read_write);
    CHECK(shared.view_holds(4));
}

TEST_CASE("no advice on an attachment harms it or its source") {
    constexpr int last_advice = 25; // MADV_COLLAPSE
    pairing shared;
    for (int advice = 0; advice <= last_advice; ++advice) {
        CAPTURE(advice);
        madvise(shared.view, shared.size, advice); // most are refused
        CHECK(shared.view_holds(pairing::first));
    }
    mlock(shared.view, shared.size);
    msync(shared.view, shared.size, MS_SYNC);
    shared.owner_replaces(2);
    CHECK(shared.view_holds(2));
}

TEST_CASE("MADV_DOFORK gives a child no access, and the child's exit changes nothing") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    madvise(shared.view, shared.size, MADV_DOFORK); // the kernel may refuse it
    peer child;
    shared.owner_replaces(2);
    CHECK(child.run([view = shared.view] { return read_byte(view); }) < 0);
    CHECK(child.exit() == 0);
    CHECK(shared.view_holds(2));
}

TEST_CASE("a process that locks all its memory can attach") {
    pairing shared;
    rlimit limit{};
    must(getrlimit(RLIMIT_MEMLOCK, &limit), "getrlimit");
    if ((!in_guest() && limit.rlim_cur < 2 * shared.size) || mlockall(MCL_FUTURE) != 0)
        skip("may not lock memory");
    shared.view = attach_all(shared.source);
    munlockall();
    CHECK(shared.shares_both_ways(2));
}

TEST_CASE("remap_file_pages cannot point an attachment outside its segment") {
    pairing shared{pages(4), [](std::size_t size) { return map_filled(2 * size, pairing::first); }};
    const std::size_t beyond = (address_of(shared.source.memory) + shared.size) / page_size();
    CHECK(failed(remap_file_pages(shared.view, shared.size, 0, beyond, 0)));
    CHECK_FALSE(holds(shared.view, pages(1), pairing::first, shared.size));
    shared.owner_replaces(2);
    CHECK(holds(attach_all(shared.source), shared.size, 2));
}

TEST_CASE("pages that cannot be written yet read right through a write-only attachment") {
    const auto source = GENERATE(&untouched_source, &map_shared, &private_source, &huge_source);
    pairing shared{source == &huge_source ? pmd_size() : pages(64), source};
    const bool untouched = source == &untouched_source || source == &map_shared;
    const auto same_as_source = [&] {
        return untouched ? is_zero(shared.view, pages(64)) : holds(shared.view, pages(64), pairing::first);
    };
    if (!untouched)
        shared.owner_protects(PROT_READ);

    protect(shared.view, shared.size, PROT_WRITE);
    // Whether a write-only mapping can be read is up to the architecture.
    CHECK((read_byte(shared.view) == -SIGSEGV || same_as_source()));
    protect(shared.view, shared.size, PROT_READ);
    CHECK(same_as_source());
}

TEST_CASE("under MCL_FUTURE an attach counts against RLIMIT_MEMLOCK") {
    const exported source = export_memory(map_anonymous(4_MiB), 4_MiB, 0666);
    const int error = peer{alice}.run([=] {
        const auto apid = get_permit(source.segid);
        const rlimit limit{64_KiB, 64_KiB};
        if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || mlockall(MCL_FUTURE) != 0)
            skip("may not lock memory");
        return error_of(xpmem_attach({apid, 0}, source.size, nullptr));
    });
    CHECK(error == EAGAIN);
}

TEST_CASE("MADV_POPULATE is refused on an attachment") {
    constexpr int madv_populate_read = 22;
    const pairing shared;
    for (const int advice : {madv_populate_read, madv_populate_read + 1})
        CHECK(error_of(madvise(shared.view, shared.size, advice)) == EINVAL);
    CHECK(shared.view_holds(pairing::first));
}
