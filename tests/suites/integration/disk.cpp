// SPDX-License-Identifier: LGPL-2.1-or-later
// Sources on a disk file system.

#include <fcntl.h>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

struct disk_file {
    disk_file() {
        fill_file(cached.get(), size, pairing::first);
        must(fsync(cached.get()), "fsync");
    }

    /// Reads past the page cache, after writing it back.
    [[nodiscard]] bool disk_holds(unsigned seed) const {
        must(fsync(cached.get()), "fsync");
        return file_holds(open_file(path, O_RDONLY | O_DIRECT).get(), size, seed);
    }

    std::size_t size = pages(64);
    std::string path = scratch_directory() + "/file";
    descriptor cached = open_file(path, O_RDWR | O_CREAT);
};

} // namespace

TEST_CASE("every write reaches the disk, also those after a writeback") {
    const disk_file file;
    pairing shared{file.size, file_source(file.cached)};
    REQUIRE(shared.view_holds(pairing::first));
    for (unsigned seed = 2; seed < 5; ++seed) {
        REQUIRE(shared.view_fills(seed));
        CHECK(file.disk_holds(seed));
    }
}

TEST_CASE("counts stay exact while their pages are being written back") {
    const disk_file file;
    pairing shared{pages(4), file_source(file.cached)};
    check_counting_during(shared, 10, [](std::byte* memory, std::size_t size) {
        const auto written = vmstat("pgpgout");
        must(msync(memory, size, MS_SYNC), "msync");
        return vmstat("pgpgout") > written;
    });
}

TEST_CASE("a file's pages are evicted under an attachment, and read back") {
    const disk_file file;
    pairing shared{file.size, file_source(file.cached)};
    REQUIRE(shared.view_fills(2));
    REQUIRE(file.disk_holds(2));
    REQUIRE(shared.in_owner(&page_out));
    // Reclaim may have unmapped them and then left them in the cache.
    REQUIRE(posix_fadvise(file.cached.get(), 0, 0, POSIX_FADV_DONTNEED) == 0);
    const auto read_in = vmstat("pgpgin");
    scribble_on_free_pages();
    CHECK(shared.view_holds(2));
    CHECK(vmstat("pgpgin") > read_in);
}

TEST_CASE("a direct write to the file shows in an attachment") {
    const disk_file file;
    const pairing shared{file.size, file_source(file.cached)};
    REQUIRE(shared.view_holds(pairing::first));
    fill_file(open_file(file.path, O_WRONLY | O_DIRECT).get(), file.size, 2);
    CHECK(shared.view_holds(2));
}

TEST_CASE("truncation takes pages away, and regrowth brings new ones") {
    const disk_file file;
    pairing shared{file.size, file_source(file.cached, read_write, GENERATE(MAP_SHARED, MAP_PRIVATE))};
    REQUIRE(shared.view_fills(2));
    must(ftruncate(file.cached.get(), static_cast<off_t>(pages(8))), "ftruncate");
    CHECK(holds(shared.view, pages(8), 2));
    CHECK(read_byte(shared.view + pages(8)) == -SIGBUS);
    CHECK(write_byte(shared.view + pages(40), 0) == -SIGBUS);

    must(ftruncate(file.cached.get(), static_cast<off_t>(file.size)), "ftruncate");
    CHECK(is_zero(shared.view + pages(8), file.size - pages(8)));
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("a disk file's pages are not kept, so no write to them is silently lost", "[teardown]") {
    const disk_file file;
    pairing shared{file.size, file_source(file.cached)};
    REQUIRE(shared.view_fills(2));
    kill_owner(shared);
    CHECK(file.disk_holds(2));
    CHECK(write_byte(shared.view, 0) == -SIGBUS);
    CHECK(own_counter(XPMEM_IOC_LEVEL_KEPT_PAGES) == 0);
}

TEST_CASE("direct I/O on an attachment is EFAULT") {
    const disk_file file;
    const pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    const descriptor direct = open_file(file.path, O_RDWR | O_DIRECT);
    CHECK(error_of(pread(direct.get(), shared.view, pages(1), 0)) == EFAULT);
    CHECK(error_of(pwrite(direct.get(), shared.view, pages(1), 0)) == EFAULT);
}

TEST_CASE("a checked copy's write reaches the disk, though a writeback came after it pinned the page") {
    const disk_file file;
    const pairing shared{file.size, file_source(file.cached)};
    peer writer;
    std::byte* const buffer = writer.run([] { return map_anonymous(pages(1)); });
    const missing_page missing{writer, buffer};
    const auto copy = writer.start([=, segid = shared.source.segid] {
        return xpmem_copy_to_segment({get_permit(segid), 0}, buffer, pages(1), nullptr);
    });
    REQUIRE(missing.is_awaited());
    REQUIRE(file.disk_holds(pairing::first));
    missing.supply(2);
    REQUIRE(copy.get() == 0);
    must(fsync(file.cached.get()), "fsync");
    CHECK(file_holds(open_file(file.path, O_RDONLY | O_DIRECT).get(), pages(1), 2));
}
