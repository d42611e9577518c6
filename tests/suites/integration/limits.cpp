// SPDX-License-Identifier: LGPL-2.1-or-later
// Limits, parameters, and who pays for the module's memory.

#include <sys/stat.h>

#include <bit>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// `create` makes an object and returns its id or -1; `destroy` ends one.
void check_limit(const std::string& parameter, xpmem_ioc_reason reason,
                 const std::function<std::int64_t()>& create,
                 const std::function<int(std::int64_t)>& destroy) {
    const auto limit = module_parameter(parameter, 3);
    const auto seen = latest_event();
    const auto first = must(create(), "create");
    must(create(), "create");
    must(create(), "create");

    CHECK(error_of(create()) == ENOSPC);
    CHECK(own_counter(XPMEM_IOC_COUNT_DENIALS) == 1);
    const auto denials = events(seen);
    REQUIRE(denials.size() == 1);
    CHECK(denials[0].reason == reason);
    CHECK(denials[0].process.pid == getpid());

    REQUIRE(destroy(first) == 0);
    CHECK(error_of(create()) == 0);
    CHECK(error_of(create()) == ENOSPC);
}

/// How much kernel memory the task leaves charged to the cgroup of the process that runs it.
template <class Task>
std::int64_t slab_charged(const cgroup& job, peer& process, Task task) {
    const auto slab = [&] {
        // memory.stat is brought up to date only once some 64 pages per CPU have changed.
        process.run([] { unmap(map_filled(pages(512), 1), pages(512)); });
        return static_cast<std::int64_t>(job.field("memory.stat", "slab_unreclaimable"));
    };
    const auto before = slab();
    process.start(task).get(3 * patience());
    return slab() - before;
}

} // namespace

TEST_CASE("the parameters have their documented defaults") {
    require_guest();
    CHECK(read_file(parameter_path("share_whole_space")) == "N\n");
    CHECK(read_file(parameter_path("allow_page_table_check")) == "N\n");
    CHECK(read_number(parameter_path("keep_limit")) == 256_MiB);
    CHECK(read_number(parameter_path("linger_ms")) == 1000);
    CHECK(read_number(parameter_path("max_segments")) == 65536);
    CHECK(read_number(parameter_path("max_permits")) == 1048576);
    CHECK(read_number(parameter_path("max_attachments")) == 4194304);
    CHECK(read_number(parameter_path("max_regions")) == 65536);
}

TEST_CASE("keep_limit takes size suffixes, and refuses nonsense without changing") {
    const std::string path = parameter_path("keep_limit");
    for (const auto& [text, bytes] :
         {std::pair{"64k", 64_KiB}, {"3M\n", 3_MiB}, {"2G", 2_GiB}, {"0x100000", 1_MiB}}) {
        const auto limit = module_parameter("keep_limit", text);
        CHECK(read_number(path) == bytes);
    }
    const auto limit = module_parameter("keep_limit", "1M");
    for (const char* nonsense : {"lots", "12Q", "-1", "M", "\n"}) {
        CAPTURE(nonsense);
        CHECK_THROWS(write_file(path, nonsense));
        CHECK(read_number(path) == 1_MiB);
    }
}

TEST_CASE("share_whole_space lets the mode decide") {
    const auto sharing = module_parameter("share_whole_space", "Y");
    peer owner{alice};
    peer stranger{bob};
    const auto open = owner.run([] { return make_whole_space(0666); });
    const auto closed = owner.run([] { return make_whole_space(0600); });
    CHECK(stranger.run([=] { return get_error(open); }) == 0);
    CHECK(stranger.run([=] { return get_error(closed); }) == EACCES);
}

TEST_CASE("past max_segments make is ENOSPC") {
    check_limit(
        "max_segments", XPMEM_IOC_REASON_SEGMENT_LIMIT,
        [] { return xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, as_mode(0600)); },
        xpmem_remove);
}

TEST_CASE("past max_permits get is ENOSPC") {
    const auto segid = make_whole_space();
    check_limit(
        "max_permits", XPMEM_IOC_REASON_PERMIT_LIMIT,
        [=] { return xpmem_get(segid, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr); }, xpmem_release);
}

TEST_CASE("past max_attachments attach is ENOSPC, and munmap makes room") {
    const auto apid = get_permit(export_filled(pages(1), 1).segid);
    check_limit(
        "max_attachments", XPMEM_IOC_REASON_ATTACHMENT_LIMIT,
        [=] { return std::bit_cast<std::int64_t>(try_attach(apid, 0, pages(1))); },
        [](std::int64_t view) { return munmap(std::bit_cast<void*>(view), pages(1)); });
}

TEST_CASE("past max_regions a new region is ENOSPC") {
    const auto create = []() -> std::int64_t {
        const descriptor file = region_file();
        auto request = sized<xpmem_ioc_region_create>();
        request.fd = file.get();
        return device_ioctl(XPMEM_IOC_REGION_CREATE, &request) == 0 ? request.member : -1;
    };
    check_limit("max_regions", XPMEM_IOC_REASON_REGION_LIMIT, create, [](std::int64_t member) {
        auto request = sized<xpmem_ioc_region_leave>();
        request.member = member;
        return device_ioctl(XPMEM_IOC_REGION_LEAVE, &request);
    });
}

TEST_CASE("past vm.max_map_count attach is ENOMEM and leaves nothing") {
    const auto apid = get_permit(export_filled(pages(1), 1).segid);
    std::uint64_t attached = 0;
    int error = 0;
    {
        const auto limit = sysctl("vm/max_map_count", 300);
        while ((error = error_of(try_attach(apid, 0, pages(1)))) == 0)
            ++attached;
    }
    CHECK(error == ENOMEM);
    CHECK(own_counter(XPMEM_IOC_LEVEL_ATTACHMENTS) == attached);
}

TEST_CASE("segments, permits and attachments are charged to the caller's cgroup", "[bulk]") {
    constexpr int count = 4000;
    constexpr int smallest_object = 32;
    const cgroup job;
    const exported source = export_filled(pages(17), 1);
    const descriptor file = memory_file(source.size);
    peer caller;
    job.add(caller.pid());
    const auto charged_for = [&](auto step) {
        return slab_charged(job, caller,
                            [=] {
                                for (int made = 0; made < count; ++made)
                                    step();
                            }) /
               count;
    };
    CHECK(charged_for([] { make_whole_space(); }) >= smallest_object);
    CHECK(charged_for([=] { get_permit(source.segid); }) >= smallest_object);
    const auto apid = caller.run([=] { return get_permit(source.segid); });
    const auto per_mapping = charged_for([size = source.size, fd = file.get()] { map_file(fd, size); });
    const auto per_attachment = charged_for([=] { attach(apid, 0, source.size); });
    CHECK(per_attachment >= per_mapping + smallest_object);
    CHECK(per_attachment <= 1024);
}

TEST_CASE("mapping pages costs an importer page tables, and next to nothing else", "[bulk]") {
    const cgroup job;
    const exported source = export_filled(4_MiB, 1);
    peer importer;
    job.add(importer.pid());
    constexpr std::size_t views = 128;
    const auto charged = slab_charged(job, importer, [=] {
        for (std::size_t made = 0; made < views; ++made)
            touch(attach_all(source), source.size);
    });
    CAPTURE(charged);
    CHECK(charged <= static_cast<std::int64_t>(views * 2_KiB));
}

TEST_CASE("a terabyte window works, and costs no more than the pages touched") {
    constexpr std::size_t size = 4_TiB;
    const cgroup job;
    const exported source = export_memory(map_anonymous(size), size);
    const std::array offsets{std::size_t{0}, 1_TiB + pages(3), size - pages(1)};
    peer importer;
    job.add(importer.pid());
    const auto charged = slab_charged(job, importer, [=] {
        std::byte* const view = attach_all(source);
        for (const std::size_t offset : offsets)
            fill(view + offset, pages(1), 2);
    });
    CHECK(charged < static_cast<std::int64_t>(512_KiB));
    for (const std::size_t offset : offsets)
        CHECK(holds(source.memory + offset, pages(1), 2));
    unmap(source.memory, size);
    CHECK(counter(XPMEM_IOC_LEVEL_MAPPED_PAGES) == 0);
}

TEST_CASE("kernel memory does not drift as attachments come and go at shifting addresses", "[bulk]") {
    const cgroup job;
    const exported source = export_memory(map_anonymous(1_TiB), 1_TiB);
    peer importer;
    job.add(importer.pid());
    const auto before = job.field("memory.stat", "slab");
    importer
        .start([=] {
            for (std::size_t round = 0; round < 1000; ++round) {
                const auto apid = get_permit(source.segid);
                read_byte(attach(apid, round * pages(37), 8_MiB));
                xpmem_release(apid);
            }
        })
        .get(3 * patience());
    CHECK(counter(XPMEM_IOC_COUNT_FAULTS, importer.pid()) >= 1000);
    CHECK(eventually([&] { return job.field("memory.stat", "slab") < before + 128_KiB; }));
}

TEST_CASE("a process holds a million attachments, and is reaped", "[slow][bulk]") {
    constexpr unsigned count = 1'000'000;
    const auto maps = sysctl("vm/max_map_count", count + 1000);
    const exported source = export_filled(pages(17), 1);
    peer importer;
    const auto attached = importer.start([=] {
        const auto apid = get_permit(source.segid);
        for (unsigned made = 1; made < count; ++made)
            attach(apid, 0, source.size);
        return holds(attach(apid, 0, source.size), source.size, 1);
    });
    CHECK(attached.get(20 * patience()));
    CHECK(counter(XPMEM_IOC_LEVEL_ATTACHMENTS, importer.pid()) == count);
    importer.process().signal(SIGKILL);
    CHECK(importer.wait(10 * patience()) == -SIGKILL);
}

TEST_CASE("a user holds the module until it exits, with no descriptor open", "[teardown]") {
    require_guest();
    const auto holders = [] { return read_number("/sys/module/xpmem/refcnt"); };
    REQUIRE(eventually([&] { return holders() == 0; }));
    peer user;
    REQUIRE(user.run([] {
        xpmem_ioc_make request{0, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, 0, 0600, 0};
        return device_ioctl(XPMEM_IOC_MAKE, &request);
    }) == 0);
    CHECK(holders() > 0);
    user.kill();
    CHECK(eventually([&] { return holders() == 0; }));
}

TEST_CASE("processes that have exited leave neither their address spaces nor their cgroup behind") {
    // A page in another CPU's batch of folio_add_lru() holds its cgroup for as long as that CPU idles.
    pin_to_cpu(0);
    constexpr std::size_t count = 24;
    const std::string job = [] {
        const cgroup enables_the_controller;
        return "/sys/fs/cgroup/xpmem-test-" + std::to_string(getpid());
    }();
    must(mkdir(job.c_str(), 0755), "mkdir");
    write_file(job + "/cgroup.subtree_control", "+memory");
    must(mkdir((job + "/step").c_str(), 0755), "mkdir");
    peer parent;
    write_file(job + "/step/cgroup.procs", std::to_string(parent.pid()));
    parent.run([] {
        for (std::size_t made = 0; made < count; ++made)
            child_process{[] { return make_whole_space() > 0 ? 0 : 1; }}.wait();
    });
    parent.exit();
    REQUIRE(eventually([&] { return rmdir((job + "/step").c_str()) == 0; }));
    std::uint64_t dying_cgroups = 0;
    std::uint64_t charged = 0;
    eventually([&] {
        write_file(job + "/memory.high", "0"); // gives back what is only cached
        dying_cgroups = read_field(job + "/cgroup.stat", "nr_dying_descendants");
        charged = read_number(job + "/memory.current");
        return dying_cgroups == 0 && charged < pages(count);
    });
    CHECK(dying_cgroups == 0);
    CHECK(charged < pages(count));
    rmdir(job.c_str());
}
