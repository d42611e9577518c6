// SPDX-License-Identifier: LGPL-2.1-or-later
// Which pages outlive their owner, and within what limits.

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

std::uint64_t kept_pages() {
    return own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES);
}

void check_kept_and_given_back(pairing&& shared) {
    REQUIRE(shared.view_holds(pairing::first));
    kill_owner(shared);
    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.view_fills(2));
    CHECK(shared.view_holds(2));
    CHECK(pages(kept_pages()) == shared.size);
    detach(shared.view);
    CHECK(kept_pages() == 0);
}

/// The owner forks and dies. Its child and the importer must not see each other's writes.
void check_childs_privacy(std::size_t size, std::byte* (*map)(std::size_t)) {
    enum : long { forked, may_write, saw_own_copy, saw_importers_writes };
    auto* const stage = &shared_number();
    pairing shared{size, map};
    REQUIRE(shared.view_fills(pairing::first));
    shared.in_owner([stage](std::byte* memory, std::size_t bytes) {
        if (must(fork(), "fork") != 0)
            return;
        eventually([=] { return *stage == may_write; });
        const bool intact = holds(memory, bytes, pairing::first);
        fill(memory, bytes, 3);
        *stage = intact ? saw_own_copy : saw_importers_writes;
        _exit(0);
    });
    REQUIRE(shared.view_holds(pairing::first));
    kill_owner(shared);

    const bool written = shared.view_fills(2);
    *stage = may_write;
    REQUIRE(eventually([=] { return *stage > may_write; }));
    CHECK(*stage == saw_own_copy);
    CHECK(never_wrong(shared.view, size, written ? 2 : pairing::first));
}

} // namespace

TEST_CASE("anonymous and shmem pages are kept, counted, and given back at detach", "[teardown]") {
    check_kept_and_given_back({pages(64), GENERATE(&private_source, &shmem_source)});
}

TEST_CASE("transparent huge pages are kept", "[teardown]") {
    check_kept_and_given_back({2 * pmd_size(), huge_source});
}

TEST_CASE("hugetlb pages are kept", "[teardown]") {
    const hugetlb_pool pool{2};
    check_kept_and_given_back({hugetlb_size, GENERATE(&hugetlb_source, &shared_hugetlb_source)});
    CHECK(eventually([] { return hugetlb_pool::free_pages() == 2; }));
}

TEST_CASE("kept memory stays charged to the owner's cgroup until its last importer goes", "[teardown]") {
    const cgroup job;
    peer owner;
    peer importer;
    job.add(owner.pid());
    // Well above the 64 pages that each CPU charges ahead.
    const exported source = owner.run([] { return export_filled(pages(1024), 1); });
    const auto apid = get_permit(source.segid);
    REQUIRE(touch(attach(apid, 0, source.size), source.size) == 0);
    REQUIRE(importer.run([=] { return touch(attach_all(source), source.size); }) == 0);
    owner.kill();

    REQUIRE(xpmem_release(apid) == 0);
    CHECK(job.number("memory.current") >= source.size);
    CHECK(eventually([&] { return pages(counter(XPMEM_IOC_LEVEL_KEPT_PAGES)) == source.size; }));
    importer.kill();
    CHECK(eventually([&] { return job.number("memory.current") < source.size * 3 / 4; }));
}

TEST_CASE("a page that an importer never touched is not kept for it", "[teardown]") {
    pairing shared{2 * pmd_size()};
    peer other;
    std::byte* const unused = other.run([all = shared.source] { return attach_all(all); });
    REQUIRE(read_byte(shared.view) >= 0);
    kill_owner(shared);
    CHECK(holds(shared.view, pages(1), pairing::first));
    CHECK(read_byte(shared.view + pmd_size()) == -SIGBUS);
    CHECK(other.run([=] { return read_byte(unused); }) == -SIGBUS);
}

TEST_CASE("nothing is kept for a window that was detached", "[teardown]") {
    pairing shared{pages(64)};
    REQUIRE(shared.view_holds(pairing::first));
    std::byte* const small = attach(shared.apid, pages(8), pages(4));
    const bool before_exit = GENERATE(true, false);
    if (before_exit)
        detach(shared.view);
    kill_owner(shared);
    if (!before_exit)
        detach(shared.view);
    CHECK(eventually([] { return kept_pages() == 4; }));
    CHECK(entries(XPMEM_IOC_KIND_ATTACHMENT, getpid()).at(0).kept_pages == 4);
    CHECK(holds(small, pages(4), pairing::first, pages(8)));
}

TEST_CASE("a page that was mapped once is kept with its last contents, though it was since replaced",
          "[teardown]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    SECTION("protected") {
        shared.owner_protects(PROT_READ);
        shared.owner_protects(read_write);
    }
    SECTION("discarded") {
        shared.owner_advises(MADV_DONTNEED);
    }
    shared.owner_fills(3);
    kill_owner(shared);
    CHECK(shared.view_holds(3));
}

TEST_CASE("the owner's death lifts no protection", "[teardown]") {
    const int protection = GENERATE(PROT_READ, PROT_NONE);
    pairing shared;
    REQUIRE(shared.shares_both_ways(2));
    shared.owner_protects(protection);
    kill_owner(shared);
    CHECK(write_byte(shared.view, 0) == -SIGBUS);
    CHECK(read_byte(shared.view) == (protection == PROT_READ ? pattern_byte(2) : -SIGBUS));
}

TEST_CASE("the zero page is never written after the owner's death", "[teardown]") {
    pairing shared{pages(64), untouched_source};
    REQUIRE(is_zero(shared.view, shared.size));
    kill_owner(shared);
    CHECK(is_zero(shared.view, shared.size));
    write_byte(shared.view, 1);
    CHECK(is_zero(map_anonymous(pages(1)), pages(1)));
    CHECK(read_byte(shared.view + pages(1)) == 0);
}

TEST_CASE("a private mapping's file is never written after the owner's death", "[teardown]") {
    const descriptor file = memory_file(0);
    fill_file(file.get(), pages(64), 2);
    pairing shared{pages(64), file_source(file, read_write, MAP_PRIVATE)};
    REQUIRE(shared.view_holds(2));
    kill_owner(shared);
    CHECK(shared.view_fills(3));
    CHECK(shared.view_holds(3));
    CHECK(file_holds(file.get(), shared.size, 2));
}

TEST_CASE("two attachments of a dead owner's page never diverge", "[teardown]") {
    pairing shared;
    std::byte* const second = attach_all(shared.source);
    shared.owner.run([] { peer{}.exit(); }); // leaves the pages write-protected, but the owner's alone
    REQUIRE(shared.view_holds(pairing::first));
    REQUIRE(holds(second, shared.size, pairing::first));
    kill_owner(shared);
    CHECK(shared.view_fills(2));
    CHECK(holds(second, shared.size, 2));
}

TEST_CASE("a dead owner's child keeps its base pages to itself", "[teardown]") {
    check_childs_privacy(pages(64), private_source);
}

TEST_CASE("a dead owner's child keeps its transparent huge pages to itself", "[teardown]") {
    check_childs_privacy(pmd_size(), huge_source);
}

TEST_CASE("a dead owner's child keeps its hugetlb pages to itself", "[teardown]") {
    const hugetlb_pool pool{3};
    check_childs_privacy(hugetlb_size, hugetlb_source);
}

TEST_CASE("kept pages survive what the importer does to its attachment", "[teardown]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    kill_owner(shared);
    CHECK(failed(mremap(shared.view, shared.size, shared.size, MREMAP_MAYMOVE | MREMAP_FIXED,
                        map_anonymous(shared.size))));
    CHECK(failed(munmap(shared.view, pages(1))));
    protect(shared.view, shared.size, PROT_NONE);
    protect(shared.view, shared.size, read_write);
    CHECK(peer{}.exit() == 0);
    scribble_on_free_pages();
    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.view_fills(2));
}

TEST_CASE("nothing of a removed segment is kept", "[teardown]") {
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    shared.owner_removes();
    kill_owner(shared);
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(kept_pages() == 0);
}

TEST_CASE("keep_limit=0 turns keeping and lingering off", "[teardown]") {
    const auto limit = module_parameter("keep_limit", 0);
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    if (GENERATE(true, false))
        shared.owner_unmaps();
    CHECK(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) == 0);
    kill_owner(shared);
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(kept_pages() == 0);
}

TEST_CASE("a large attachment fills half of keep_limit at most, and leaves room for a mailbox",
          "[teardown]") {
    const auto limit = module_parameter("keep_limit", pages(256));
    const std::size_t mailbox_offset = GENERATE(pages(0), pages(512));
    pairing shared{pages(512 + 16)};
    const std::size_t bulk_offset = mailbox_offset == 0 ? pages(16) : 0;
    std::byte* const bulk = attach(shared.apid, bulk_offset, pages(512));
    std::byte* const mailbox = attach(shared.apid, mailbox_offset, pages(16));
    REQUIRE(touch(bulk, pages(512)) == 0);
    REQUIRE(touch(mailbox, pages(16)) == 0);
    kill_owner(shared);

    CHECK(holds(mailbox, pages(16), pairing::first, mailbox_offset));
    CHECK(touch(bulk, pages(512)) == -SIGBUS);
    CHECK(kept_pages() <= 128 + 16);
    REQUIRE(xpmem_release(shared.apid) == 0);
}

TEST_CASE("mailboxes of many owners fill keep_limit and no more, and detaching makes room", "[teardown]") {
    const auto limit = module_parameter("keep_limit", pages(64));
    const auto orphan_mailbox = [] {
        pairing shared{pages(4)};
        REQUIRE(shared.view_holds(pairing::first));
        REQUIRE(shared.owner.kill() == -SIGKILL);
        shared.apid = 0; // leaves it attached
        return shared.view;
    };
    std::vector<std::byte*> mailboxes(16);
    std::generate(mailboxes.begin(), mailboxes.end(), orphan_mailbox);
    CHECK(read_byte(orphan_mailbox()) == -SIGBUS);
    CHECK(kept_pages() == 64);
    for (std::byte* const mailbox : mailboxes)
        CHECK(holds(mailbox, pages(4), pairing::first));
    detach(mailboxes.front());
    CHECK(holds(orphan_mailbox(), pages(4), pairing::first));
}

TEST_CASE("one page of a hugetlb page counts as one against keep_limit", "[teardown]") {
    const hugetlb_pool pool{1};
    const auto limit = module_parameter("keep_limit", hugetlb_size / 2);
    pairing shared{hugetlb_size, shared_hugetlb_source};
    std::byte* const page = attach(shared.apid, 0, pages(1));
    REQUIRE(touch(page, pages(1)) == 0);
    kill_owner(shared);
    CHECK(holds(page, pages(1), pairing::first));
    CHECK(kept_pages() == 1);
}

TEST_CASE("kept pages leave ZONE_MOVABLE", "[teardown][movable]") {
    if (read_file("/proc/cmdline").find("movablecore=") == std::string::npos)
        skip("needs a guest with --append movablecore=50%");
    const cgroup job;
    peer owner;
    job.add(owner.pid());
    const auto map = GENERATE(&private_source, &shmem_source);
    const exported source = owner.run([=] { return export_memory(map(4_MiB), 4_MiB); });
    const auto apid = get_permit(source.segid);
    std::byte* const view = attach(apid, 0, source.size);
    REQUIRE(holds(view, source.size, pairing::first));
    owner.kill();
    // Only pages that are on the LRU can have come from there.
    CHECK(eventually([&] {
        return job.field("memory.stat", "active_anon") + job.field("memory.stat", "inactive_anon") < 1_MiB;
    }));
    CHECK(holds(view, source.size, pairing::first));
    REQUIRE(xpmem_release(apid) == 0);
}

TEST_CASE("a kept page that turns out to be broken is not served", "[teardown]") {
    require_guest();
    const std::string injector = "/sys/devices/system/memory/hard_offline_page";
    if (!exists(injector))
        skip("this kernel handles no memory failures");
    if (read_file("/proc/meminfo").find("CmaTotal:") != std::string::npos &&
        read_field("/proc/meminfo", "CmaTotal") > 0)
        skip("the module copies the pages of a zone that has a contiguous memory area");
    pairing shared{pages(4)};
    REQUIRE(shared.view_holds(pairing::first));
    // This drains the LRU's batches, whose references would have the page copied and not taken.
    write_file("/proc/sys/vm/compact_memory", "1");
    const auto frame = shared.in_owner([](std::byte* memory, std::size_t) { return frame_of(memory); });
    kill_owner(shared);
    if (GENERATE(false, true))
        sleep_for(200ms);
    // The kernel reports failure, because it finds our reference.
    run_command({"sh", "-c", "echo " + std::to_string(pages(frame)) + " >" + injector});
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(holds(shared.view + pages(1), pages(3), pairing::first, pages(1)));
}

TEST_CASE("an owner is gone once it is reaped, however busy its readers are", "[teardown]") {
    pairing shared{8_MiB};
    auto* const rounds = &shared_number();
    peer reader;
    reader.run([=, source = shared.source, copying = GENERATE(true, false)] {
        const auto apid = get_permit(source.segid);
        for (int thread = 0; thread < 16; ++thread) {
            keep_doing([=, buffer = map_anonymous(source.size)] {
                if (copying) {
                    xpmem_copy_from_segment(buffer, {apid, 0}, source.size, nullptr);
                } else if (void* const view = try_attach(apid, 0, source.size); !failed(view)) {
                    touch(view, source.size);
                    xpmem_detach(view);
                }
                ++*rounds;
            });
        }
    });
    REQUIRE(eventually([=] { return *rounds > 32; }));
    kill_owner(shared);
}

TEST_CASE("attachments that come and go during the owner's exit neither lose nor leak a page", "[teardown]") {
    for (int round = 0; round < 10; ++round) {
        // The buffer makes the exit long, and the others' lengths change with the second attachment.
        pairing shared{4_MiB + pages(64), shmem_source};
        const std::byte* const buffer = attach(shared.apid, 0, 4_MiB);
        const std::byte* const mailbox = attach(shared.apid, 4_MiB, pages(2));
        REQUIRE(touch(shared.view, shared.size) == 0);
        detach(shared.view);
        shared.owner.start([] { _exit(0); });
        for (void* other = nullptr; !failed(other = try_attach(shared.apid, 4_MiB, pages(64)));)
            detach(other);
        REQUIRE(shared.owner.wait() == 0);
        CHECK(holds(mailbox, pages(2), pairing::first, 4_MiB));
        CHECK(holds(buffer, pages(1), pairing::first));
        CHECK(pages(kept_pages()) == 4_MiB + pages(2));
    }
}

TEST_CASE("the huge zero page is kept as zeros that cannot be written", "[teardown]") {
    pairing shared{pmd_size(), [](std::size_t size) {
                       std::byte* const memory = huge_source(size);
                       advise(memory, size, MADV_DONTNEED);
                       return touch(memory, pages(1)) == 0 ? memory : nullptr;
                   }};
    REQUIRE(read_byte(shared.view) == 0);
    kill_owner(shared);
    CHECK(is_zero(shared.view, pages(1)));
    CHECK(write_byte(shared.view, 1) == -SIGBUS);
}

TEST_CASE("a detach frees its kept pages, though their neighbours stay for other attachments", "[teardown]") {
    const cgroup job;
    peer owner;
    job.add(owner.pid());
    const exported source = owner.run([] { return export_filled(pages(1024), 1); });
    const auto apid = get_permit(source.segid);
    std::byte* const whole = attach(apid, 0, source.size);
    REQUIRE(touch(whole, source.size) == 0);
    std::byte* part = nullptr;
    for (std::size_t at = 0; at < source.size; at += pages(128))
        part = attach(apid, at, pages(17));
    owner.kill();
    REQUIRE(eventually([&] { return pages(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES)) == source.size; }));

    detach(whole);
    CHECK(eventually([&] { return job.number("memory.current") < source.size * 3 / 4; }));
    CHECK(holds(part, pages(17), 1, source.size - pages(128)));
}
