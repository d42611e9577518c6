// SPDX-License-Identifier: LGPL-2.1-or-later
// A page that an importer touched outlives its owner, whatever came in between or lies beside it.

#include <fcntl.h>

#include <optional>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

std::byte* sealable_source(std::size_t size) {
    return with_first_pattern(map_file(memory_file(size, MFD_ALLOW_SEALING).get(), size), size);
}

std::byte* huge_page_part(std::size_t size) {
    return with_first_pattern(map_huge_filled(pmd_size(), 9) + pages(3), size);
}

using source_kind = std::byte* (*)(std::size_t);

/// Does the disturbance to each kind of mailbox, and ends its owner with and without a munmap.
void check_survives(const std::vector<source_kind>& kinds, const std::function<void(pairing&)>& disturb) {
    const auto linger = module_parameter("linger_ms", 3'600'000);
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        for (const bool unmapped : {false, true}) {
            CAPTURE(kind, unmapped);
            pairing shared{pages(32), kinds[kind]};
            REQUIRE(shared.view_holds(pairing::first));
            disturb(shared);
            if (unmapped)
                shared.owner_unmaps();
            std::byte* const second = attach_all(shared.source);
            kill_owner(shared);
            CHECK(shared.view_holds(pairing::first));
            CHECK(shared.view_fills(2));
            CHECK(holds(second, shared.size, 2));
            detach(second);
        }
    }
}

void check_survives(const std::function<void(pairing&)>& disturb) {
    check_survives({private_source, shmem_source, sealable_source}, disturb);
}

void fork_briefly(pairing& shared) {
    shared.owner.run([] { peer{}.exit(); });
}

/// A window of the owner's whole address space.
std::byte* window_on(xpmem_apid_t apid, const std::byte* source, std::size_t size) {
    return attach(apid, address_of(source), size);
}

} // namespace

TEST_CASE("a mailbox survives a protection that was lifted again", "[teardown]") {
    const int protection = GENERATE(PROT_READ, PROT_NONE);
    check_survives([=](pairing& shared) {
        shared.owner_protects(protection);
        shared.owner_protects(read_write);
    });
}

TEST_CASE("a mailbox survives a fork, whether the child has gone or not", "[teardown]") {
    check_survives(fork_briefly);
    check_survives([](pairing& shared) {
        shared.owner.run([test = getpid()] {
            if (must(fork(), "fork") != 0)
                return;
            eventually([=] { return kill(test, 0) != 0 || counter(XPMEM_IOC_LEVEL_KEPT_PAGES) > 0; });
            _exit(0);
        });
    });
}

TEST_CASE("a mailbox in a huge page survives a fork and a split", "[teardown]") {
    check_survives({huge_page_part}, fork_briefly);
    check_survives({huge_page_part}, [](pairing& shared) { shared.owner_advises(MADV_COLD); });
}

TEST_CASE("a mailbox survives migration", "[teardown]") {
    require_two_nodes();
    check_survives([](pairing& shared) { REQUIRE(shared.in_owner(&move_to_other_node)); });
}

TEST_CASE("a mailbox survives an exit in the middle of its migration", "[teardown]") {
    require_two_nodes();
    const auto linger = module_parameter("linger_ms", 3'600'000);
    for (int round = 0; round < 10; ++round) {
        CAPTURE(round);
        pairing shared{pages(256), round % 2 == 0 ? private_source : shmem_source};
        REQUIRE(shared.view_holds(pairing::first));
        shared.in_owner([](std::byte* memory, std::size_t size) {
            // The munmap below takes the memory from under this thread.
            keep_doing([=]() noexcept {
                try {
                    move_to_other_node(memory, size);
                } catch (const std::exception&) {
                    pause();
                }
            });
        });
        REQUIRE(eventually([] { return own_counter(XPMEM_IOC_LEVEL_MAPPED_PAGES) == 0; }));
        shared.start_in_owner([](std::byte* memory, std::size_t size) { _exit(munmap(memory, size)); });
        REQUIRE(shared.owner.wait() == 0);
        CHECK(shared.view_holds(pairing::first));
    }
}

TEST_CASE("a mailbox survives a NUMA scan that has left it inaccessible", "[teardown]") {
    require_two_nodes();
    const auto balancing = sysctl("kernel/numa_balancing", 1);
    const auto linger = module_parameter("linger_ms", 3'600'000);
    const bool unmapped = GENERATE(false, true);
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    REQUIRE(shared.in_owner(&await_numa_scan));
    if (unmapped)
        shared.owner_unmaps();
    kill_owner(shared);
    CHECK(shared.view_holds(pairing::first));
    CHECK(shared.view_fills(2));
}

TEST_CASE("a mailbox that was read back from swap survives, and is writable", "[teardown]") {
    const swap_space swap;
    check_survives([](pairing& shared) {
        REQUIRE(shared.in_owner(&page_out));
        REQUIRE(shared.owner_holds(pairing::first));
    });
}

TEST_CASE("a shared mailbox survives in swap, and when its owner has dropped its entries", "[teardown]") {
    require_small_pages();
    const swap_space swap;
    const std::vector<source_kind> kinds{shmem_source, sealable_source};
    check_survives(kinds, [](pairing& shared) { REQUIRE(shared.in_owner(&page_out)); });
    check_survives(kinds, [](pairing& shared) { shared.owner_advises(MADV_DONTNEED); });
}

TEST_CASE("munmap and exit lift no protection from a mailbox", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 3'600'000);
    const int protection = GENERATE(PROT_READ, PROT_NONE);
    pairing shared{pages(32), GENERATE(&private_source, &shmem_source, &sealable_source)};
    REQUIRE(shared.shares_both_ways(2));
    shared.owner_protects(protection);
    shared.owner_unmaps();
    kill_owner(shared);
    CHECK(write_byte(shared.view, 0) == -SIGBUS);
    CHECK(read_byte(shared.view) == (protection == PROT_READ ? pattern_byte(2) : -SIGBUS));
}

TEST_CASE("a buffer in the same attachment does not cost the mailbox", "[teardown]") {
    require_small_pages();
    const auto linger = module_parameter("linger_ms", 3'600'000);
    const auto limit = module_parameter("keep_limit", 4_MiB);
    const std::size_t mailbox = GENERATE(0_MiB, 15_MiB);
    const std::size_t unmapped = GENERATE(0_MiB, 16_MiB);
    CAPTURE(mailbox, unmapped);
    pairing shared{16_MiB};
    // Reading it maps up to 2 MiB more at each end, which must stay clear of the mailbox.
    REQUIRE(touch(shared.view + 3_MiB, 9_MiB) == 0);
    REQUIRE(touch(shared.view + mailbox, pages(1)) == 0);
    if (unmapped != 0)
        shared.owner_unmaps();
    kill_owner(shared);
    CHECK(holds(shared.view + mailbox, pages(1), pairing::first, mailbox));
}

namespace {

/// Each owner exits in turn, with a one-page mailbox right behind a buffer.
void check_mailboxes_of(std::size_t owners, std::size_t buffer, source_kind kind) {
    std::vector<std::byte*> mailboxes;
    std::vector<xpmem_apid_t> permits;
    for (std::size_t index = 0; index < owners; ++index) {
        peer owner;
        const auto segid = owner.run([] { return make_whole_space(); });
        // Aligned, or an end of the buffer could be as short as a mailbox.
        const std::byte* const memory = owner.run([=] {
            std::byte* const around = kind(buffer + 2 * pmd_size());
            return with_first_pattern(around + -address_of(around) % pmd_size(), buffer + pages(1));
        });
        const auto apid = permits.emplace_back(get_permit(segid));
        REQUIRE(touch(window_on(apid, memory, buffer), buffer) == 0);
        REQUIRE(touch(mailboxes.emplace_back(window_on(apid, memory + buffer, pages(1))), pages(1)) == 0);
        REQUIRE(owner.exit() == 0);
    }
    for (std::byte* const mailbox : mailboxes)
        CHECK(holds(mailbox, pages(1), pairing::first, buffer));
    const auto limit = read_number(parameter_path("keep_limit"));
    CHECK(pages(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES)) > limit / 2);
    CHECK(pages(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES)) <= limit);
    for (const xpmem_apid_t apid : permits)
        REQUIRE(xpmem_release(apid) == 0);
}

} // namespace

TEST_CASE("the buffers of owners that exit in turn do not cost their mailboxes", "[teardown][bulk]") {
    require_small_pages();
    const auto limit = module_parameter("keep_limit", 2 * pmd_size());
    check_mailboxes_of(12, pmd_size(), GENERATE(&private_source, &huge_source, &shmem_source));
}

TEST_CASE("255 owners with buffers leave 255 mailboxes under the default limit", "[teardown][slow]") {
    check_mailboxes_of(255, pmd_size(), huge_source);
}

TEST_CASE("a page counts once against keep_limit, however many attachments show it", "[teardown]") {
    pairing shared{pmd_size(), huge_source};
    for (std::size_t index = 0; index < 200; ++index)
        REQUIRE(touch(attach(shared.apid, pages(index % 100), pages(1)), pages(1)) == 0);
    kill_owner(shared);
    CHECK(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES) == 100);
}

TEST_CASE("one page of a huge page is kept without the rest", "[teardown]") {
    const bool shmem = GENERATE(false, true);
    std::optional<scoped_setting> huge_shmem;
    if (shmem)
        huge_shmem.emplace("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always");
    const cgroup job;
    peer owner;
    job.add(owner.pid());
    const exported source = owner.run(
        [=] { return export_memory((shmem ? shmem_source : huge_source)(2 * pmd_size()), 2 * pmd_size()); });
    const auto apid = get_permit(source.segid);
    std::byte* const page = attach(apid, pmd_size(), pages(1));
    REQUIRE(touch(page, pages(1)) == 0);
    owner.kill();
    CHECK(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES) == 1);
    // A write that races with the copy must not be lost.
    CHECK(write_byte(page, 77) == 0);
    CHECK(eventually([&] { return job.number("memory.current") < pmd_size() * 3 / 4; }));
    CHECK(read_byte(page) == 77);
    CHECK(holds(page + 8, pages(1) - 8, pairing::first, pmd_size() + 8));
    REQUIRE(xpmem_release(apid) == 0);
}
