// SPDX-License-Identifier: LGPL-2.1-or-later
// A kept page is the module's own, and costs nobody a file, a huge page or their life.

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include <deque>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// A tmpfs for this process and its later children.
struct tmpfs {
    explicit tmpfs(const char* options) { must(mount("none", path.c_str(), "tmpfs", 0, options), "mount"); }
    tmpfs(const tmpfs&) = delete;
    tmpfs& operator=(const tmpfs&) = delete;
    ~tmpfs() { umount2(path.c_str(), MNT_DETACH); }

    /// A source that maps a new file there, and leaves no descriptor.
    [[nodiscard]] auto source() const {
        return [name = file.c_str()](std::size_t size) {
            const descriptor created = open_file(name, O_RDWR | O_CREAT);
            fill_file(created.get(), size, pairing::first);
            return map_file(created.get(), size);
        };
    }

    [[nodiscard]] bool is_empty() const {
        struct statfs usage {};
        must(statfs(path.c_str(), &usage), "statfs");
        return usage.f_bfree == usage.f_blocks;
    }

    std::string path = scratch_directory();
    std::string file = path + "/mailbox";
};

void unmap_or_kill(pairing& shared) {
    if (GENERATE(true, false))
        shared.owner_unmaps();
    else
        kill_owner(shared);
}

} // namespace

TEST_CASE("a kept hugetlb page returns to the pool with its owner, and upsets no reservation", "[teardown]") {
    const hugetlb_pool pool{2};
    pairing shared{2 * hugetlb_size, GENERATE(&hugetlb_source, &shared_hugetlb_source)};
    REQUIRE(shared.view_holds(pairing::first));
    kill_owner(shared);
    CHECK(eventually([] { return hugetlb_pool::free_pages() == 2; }));
    CHECK(read_number("/sys/kernel/mm/hugepages/hugepages-2048kB/resv_hugepages") == 0);
    CHECK(
        peer{}.run([] { return holds(hugetlb_source(2 * hugetlb_size), 2 * hugetlb_size, pairing::first); }));
    CHECK(shared.view_holds(pairing::first));
}

TEST_CASE("a kept page leaves its tmpfs empty after an unlink, and free to unmount", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const bool huge = exists("/sys/kernel/mm/transparent_hugepage/shmem_enabled") && GENERATE(false, true);
    const tmpfs small{huge ? "size=8M,huge=always" : "size=8M"};
    pairing shared{4_MiB, small.source()};
    REQUIRE(touch(shared.view, pages(1)) == 0);
    unmap_or_kill(shared);
    REQUIRE(holds(shared.view, pages(1), pairing::first));
    must(unlink(small.file.c_str()), "unlink");
    CHECK(eventually([&] { return small.is_empty(); }));
    CHECK(error_of(umount(small.path.c_str())) == 0);
    CHECK(holds(shared.view, pages(1), pairing::first));
}

TEST_CASE("a kept page neither follows its file nor writes to it, and its importers share it", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const tmpfs small{"size=1M"};
    pairing shared{pages(8), small.source()};
    peer other;
    std::byte* const second = other.run([all = shared.source] { return attach_all(all); });
    REQUIRE(other.run([=] { return touch(second, pages(8)); }) == 0);
    REQUIRE(shared.view_holds(pairing::first));
    unmap_or_kill(shared);
    REQUIRE(shared.view_holds(pairing::first));

    fill_file(open_file(small.file, O_WRONLY).get(), shared.size, 2);
    CHECK(shared.view_holds(pairing::first));
    must(mount(nullptr, small.path.c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr), "remount");
    CHECK(shared.view_fills(3));
    CHECK(other.run([=] { return holds(second, pages(8), 3); }));
    CHECK(file_holds(open_file(small.file, O_RDONLY).get(), shared.size, 2));
}

TEST_CASE("one call seals a memfd while an importer uses what was kept of it", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 20);
    const descriptor file = memory_file(pages(64), MFD_ALLOW_SEALING);
    pairing shared{pages(64), file_source(file)};
    REQUIRE(shared.view_fills(2));
    unmap_or_kill(shared);
    if (GENERATE(false, true))
        REQUIRE(shared.view_holds(2));
    CHECK(error_of(fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE)) == 0);
    CHECK(shared.view_holds(2));
    CHECK(shared.view_fills(3));
    CHECK(file_holds(file.get(), shared.size, 2));
}

TEST_CASE("the exit of an owner that is in swap reads back its mailbox, and kills nobody", "[teardown]") {
    const swap_space swap;
    const cgroup job;
    peer bystander;
    job.add(bystander.pid());
    pairing shared{12_MiB, &map_shared};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(touch(shared.view + 4_MiB, 8_MiB) == 0);
    REQUIRE(touch(shared.view, pages(1)) == 0);
    REQUIRE(shared.in_owner(&page_out));
    job.set("memory.max", 6_MiB);
    kill_owner(shared);

    CHECK(holds(shared.view, pages(1), 2));
    CHECK(never_wrong(shared.view, shared.size, 2));
    CHECK(bystander.run([] { return holds(map_filled(1_MiB, 3), 1_MiB, 3); }));
    CHECK(job.field("memory.events", "oom_kill") == 0);
}

TEST_CASE("copies that do not fit the owner's cgroup are given up, and the event says so", "[teardown]") {
    require_small_pages();
    const cgroup job;
    job.set("memory.max", 4_MiB);
    peer bystander;
    job.add(bystander.pid());
    // The file is charged to us and lives on, so each kept page needs a new one.
    const descriptor file = memory_file(0);
    fill_file(file.get(), 6_MiB, 2);
    pairing shared{6_MiB, file_source(file)};
    // Only after its first call, so that it is not the cgroup in which the module met it.
    job.add(shared.owner.pid());
    REQUIRE(touch(shared.view + 1_MiB, 5_MiB) == 0);
    REQUIRE(touch(shared.view, pages(1)) == 0);
    kill_owner(shared);

    CHECK(eventually([] { return pages(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES)) < 1_MiB; }));
    CHECK(holds(shared.view, pages(1), 2));
    const auto seen = latest_event();
    CHECK(read_byte(shared.view + 3_MiB) == -SIGBUS);
    CHECK(events(seen).at(0).cause == XPMEM_IOC_REASON_NO_MEMORY);
    CHECK(bystander.run([] { return holds(map_filled(2_MiB, 3), 2_MiB, 3); }));
    CHECK(job.field("memory.events", "oom_kill") == 0);
}

TEST_CASE("a fork loses no kept page in a cgroup that is full of page cache", "[teardown]") {
    const std::string ballast = scratch_directory() + "/ballast";
    const cgroup job;
    job.set("memory.max", 16_MiB);
    pairing shared{4_MiB, untouched_source};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(shared.view_holds(2));
    auto* const done = &shared_number();
    shared.owner.run([done, name = ballast.c_str()] {
        if (must(fork(), "fork") == 0)
            _exit(eventually([=] { return *done != 0; }, 3 * patience()) ? 0 : 1);
        const descriptor file = open_file(name, O_RDWR | O_CREAT);
        must(ftruncate(file.get(), 32_MiB), "ftruncate");
        touch(map_file(file.get(), 32_MiB, PROT_READ), 32_MiB);
    });
    kill_owner(shared);
    CHECK(shared.view_holds(2));
    CHECK(job.field("memory.events", "oom_kill") == 0);
    *done = 1;
}

TEST_CASE("served pages count against the lingering limit, and yield to a full cgroup", "[teardown]") {
    require_small_pages();
    const auto linger = module_parameter("linger_ms", 1);
    const bool limited = GENERATE(false, true);
    const std::size_t step = 2_MiB;
    const cgroup job;
    if (limited)
        job.set("memory.max", 6_MiB);
    pairing shared{8 * step, [=](std::size_t size) { return map_aligned(size, step); }};
    job.add(shared.owner.pid());
    for (std::size_t at = 0; at < shared.size; at += step) {
        shared.in_owner([=](std::byte* memory, std::size_t) {
            fill(must(mmap(memory + at, step, read_write, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
                      "mmap"),
                 step, 2, at);
        });
        REQUIRE(touch(shared.view + at, step) == 0);
        shared.in_owner([=](std::byte* memory, std::size_t) { unmap(memory + at, step); });
        CHECK((touch(shared.view + at, step) == 0 || limited));
    }
    CHECK(counter(XPMEM_IOC_LEVEL_LINGERING_PAGES) <= 8_MiB / page_size());
    CHECK(job.field("memory.events", "oom_kill") == 0);
    scribble_on_free_pages();
    CHECK(never_wrong(shared.view, shared.size, 2));
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("a lingering page that reclaim took names that as its cause", "[teardown]") {
    const auto linger = module_parameter("linger_ms", 3'600'000);
    const cgroup job;
    job.set("memory.max", 6_MiB);
    pairing shared{4_MiB, untouched_source};
    job.add(shared.owner.pid());
    shared.owner_fills(2);
    REQUIRE(touch(shared.view, shared.size) == 0);
    shared.in_owner([](std::byte* memory, std::size_t size) {
        std::byte* const next = map_anonymous(5_MiB);
        unmap(memory, size);
        fill(next, 5_MiB, 3);
    });
    const auto seen = latest_event();
    CHECK(read_byte(shared.view + 1_MiB) == -SIGBUS);
    CHECK(events(seen).at(0).reason == XPMEM_IOC_REASON_HOLE);
    CHECK(events(seen).at(0).cause == XPMEM_IOC_REASON_RECLAIMED);
}

TEST_CASE("dead owners' copies of a file that lives on yield to the rest of their cgroup", "[teardown]") {
    require_small_pages();
    const cgroup job;
    job.set("memory.max", 16_MiB);
    const descriptor file = memory_file(0, GENERATE(0U, MFD_ALLOW_SEALING));
    fill_file(file.get(), 4_MiB, 2);
    std::deque<pairing> owners;
    for (int index = 0; index < 3; ++index) {
        pairing& shared = owners.emplace_back(4_MiB, file_source(file));
        job.add(shared.owner.pid());
        REQUIRE(touch(shared.view, shared.size) == 0);
        kill_owner(shared);
        CHECK(shared.view_holds(2));
    }
    peer bystander;
    job.add(bystander.pid());
    CHECK(bystander.run([] { return holds(map_filled(12_MiB, 3), 12_MiB, 3); }));
    CHECK(job.field("memory.events", "oom_kill") == 0);
    for (const pairing& shared : owners)
        CHECK(never_wrong(shared.view, shared.size, 2));
}

TEST_CASE("in a full cgroup, buffers make room for the copies of mailboxes", "[teardown]") {
    const cgroup job;
    job.set("memory.max", 10_MiB);
    const descriptor file = memory_file(0);
    fill_file(file.get(), 4_MiB, 2);
    pairing shared{4_MiB, file_source(file)};
    job.add(shared.owner.pid());
    const exported buffer = shared.owner.run([] { return export_filled(8_MiB, 3); });
    REQUIRE(touch(attach_all(buffer), buffer.size) == 0);
    for (std::size_t at = 0; at < shared.size; at += pages(16))
        REQUIRE(touch(attach(shared.apid, at, pages(16)), pages(16)) == 0);
    kill_owner(shared);
    CHECK(shared.view_holds(2));
    CHECK(job.field("memory.events", "oom_kill") == 0);
}
