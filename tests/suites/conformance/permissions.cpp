// SPDX-License-Identifier: LGPL-2.1-or-later
// Modes follow System V rules, by kernel uid.

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <system_error>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

namespace {

xpmem_segid_t segment_of(peer& owner, unsigned mode) {
    return owner.run([mode] { return export_filled(pages(1), 1, mode).segid; });
}

/// The best permit that the process gets: "rw", "r" or "none".
std::string access_of(peer& process, xpmem_segid_t segid) {
    const int reading = process.run([segid] { return get_error(segid, XPMEM_RDONLY); });
    const int writing = process.run([segid] { return get_error(segid, XPMEM_RDWR); });
    if (writing == EACCES && (reading == 0 || reading == EACCES))
        return reading == 0 ? "r" : "none";
    return reading == 0 && writing == 0 ? "rw"
                                        : "errno " + std::to_string(reading) + ' ' + std::to_string(writing);
}

void keep_only_capabilities(std::uint32_t mask) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{{{mask, mask, 0}, {}}};
    must(syscall(SYS_capset, &header, sets.data()), "capset");
}

void become_root_of_user_namespace() {
    const std::string outside = std::to_string(geteuid());
    if (unshare(CLONE_NEWUSER) != 0)
        skip("users cannot make user namespaces here");
    try {
        write_file("/proc/self/setgroups", "deny");
        write_file("/proc/self/uid_map", "0 " + outside + " 1");
        write_file("/proc/self/gid_map", "0 " + outside + " 1");
    } catch (const std::system_error&) {
        skip("a security module gives users no rights in their user namespaces");
    }
}

} // namespace

TEST_CASE("the owner, the group and others each get their own part of the mode") {
    peer owner{alice};
    peer same_user{alice};
    peer stranger{bob};
    peer same_group;
    peer extra_group;
    same_group.run([] { become(bob, alice); });
    extra_group.run([] { become(bob, bob, {alice}); });

    const auto expected = [](unsigned bits) {
        return (bits & 4U) == 0 ? "none" : (bits & 2U) == 0 ? "r" : "rw";
    };
    for (const unsigned mode :
         {0U, 0600U, 0400U, 0200U, 0640U, 0660U, 0644U, 0666U, 0066U, 0606U, 0622U, 0711U}) {
        CAPTURE(mode);
        const auto segid = segment_of(owner, mode);
        CHECK(access_of(same_user, segid) == expected(mode >> 6U));
        CHECK(access_of(same_group, segid) == expected(mode >> 3U));
        CHECK(access_of(extra_group, segid) == expected(mode >> 3U));
        CHECK(access_of(stranger, segid) == expected(mode));
    }
}

TEST_CASE("another user reads a 0644 segment, and cannot make it writable") {
    peer owner{alice};
    peer reader{bob};
    const exported source = owner.run([] { return export_filled(pages(64), 1, 0644); });
    std::byte* const view = reader.run([=] { return attach_all(source, XPMEM_RDONLY); });
    CHECK(reader.run([=] { return holds(view, source.size, 1); }));
    CHECK(reader.run([=] { return error_of(mprotect(view, source.size, read_write)); }) == EACCES);
    CHECK(reader.run([=] { return write_byte(view, 0); }) == -SIGSEGV);
}

TEST_CASE("CAP_IPC_OWNER overrides the mode, and uid 0 without it does not") {
    peer owner{alice};
    const auto segid = segment_of(owner, 0600);
    peer capable;
    capable.run([] {
        must(prctl(PR_SET_KEEPCAPS, 1), "prctl");
        become(bob);
        keep_only_capabilities(1U << CAP_IPC_OWNER);
    });
    CHECK(access_of(capable, segid) == "rw");
    peer bare_root;
    bare_root.run([] { keep_only_capabilities(0); });
    CHECK(access_of(bare_root, segid) == "none");
}

TEST_CASE("the effective uid decides, not the real one") {
    peer owner{alice};
    peer importer;
    importer.run([] { must(setresuid(alice, bob, alice), "setresuid"); });
    const auto segid = segment_of(owner, 0600);
    CHECK(access_of(importer, segid) == "none");
    importer.run([] { must(setresuid(bob, alice, bob), "setresuid"); });
    CHECK(access_of(importer, segid) == "rw");
}

TEST_CASE("a whole address space is open to its own user only, even with mode 0666", "[whole-space]") {
    peer owner{alice};
    peer same_user{alice};
    peer stranger{bob};
    peer same_group;
    same_group.run([] { become(bob, alice); });
    const auto segid = owner.run([] { return make_whole_space(0666); });
    CHECK(access_of(same_user, segid) == "rw");
    CHECK(access_of(same_group, segid) == "none");
    CHECK(access_of(stranger, segid) == "none");
    CHECK(access_of(same_user, owner.run([] { return make_whole_space(0444); })) == "r");
}

TEST_CASE("a whole address space is known by any spelling", "[whole-space]") {
    // Mappings stay near the top of 47 or 48 bits, even where there are more.
    const std::size_t top = std::bit_ceil(address_of(&errno)) - page_size();
    const std::size_t start = GENERATE(pages(0), pages(1), 64_KiB);
    const std::size_t end = top - GENERATE(pages(0), pages(1), 1_TiB);
    CAPTURE(start, end);
    peer owner{alice};
    peer stranger{bob};
    const auto segid = owner.run([=] {
        return make_segment(reinterpret_cast<void*>(start), end - start, 0666); // NOLINT(*-no-int-to-ptr)
    });
    CHECK(access_of(stranger, segid) == "none");
    CHECK(access_of(stranger, owner.run([] { return make_segment(map_anonymous(1_GiB), 1_GiB, 0666); })) ==
          "rw");
}

TEST_CASE("root of a user namespace has the rights of its kernel uid", "[whole-space]") {
    peer contained{bob};
    peer same_user{bob};
    peer other_user{alice};
    peer other_container{alice};
    peer real_root;
    contained.run([] { become_root_of_user_namespace(); });
    other_container.run([] { become_root_of_user_namespace(); });
    REQUIRE(contained.run([] { return geteuid(); }) == 0);

    CHECK(access_of(contained, segment_of(same_user, 0600)) == "rw");
    CHECK(access_of(contained, segment_of(other_user, 0600)) == "none");
    CHECK(access_of(contained, segment_of(real_root, 0600)) == "none");
    CHECK(access_of(contained, segment_of(other_container, 0600)) == "none");
    CHECK(access_of(same_user, segment_of(contained, 0600)) == "rw");
    CHECK(access_of(contained, other_container.run([] { return make_whole_space(0666); })) == "none");
}
