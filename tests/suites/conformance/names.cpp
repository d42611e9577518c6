// SPDX-License-Identifier: LGPL-2.1-or-later
// The names, types and files that existing binaries and site scripts rely on.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

extern "C" {
// Exported, though the classic header omits them.
int xpmem_init();
int xpmem_ioctl(int command, void* request);
}

namespace {

struct page_totals {
    unsigned long pinned = 0;
    unsigned long unpinned = 0;
};

page_totals global_pages() {
    const std::string text = read_file("/proc/xpmem/global_pages");
    const page_totals totals{std::stoul(text.substr(text.find(':') + 1)),
                             std::stoul(text.substr(text.rfind(':') + 1))};
    REQUIRE(text == "all pages pinned by XPMEM: " + std::to_string(totals.pinned) +
                        "\nall pages unpinned by XPMEM: " + std::to_string(totals.unpinned) + '\n');
    return totals;
}

} // namespace

TEST_CASE("the constants and types are the classic ones") {
    STATIC_REQUIRE(XPMEM_RDONLY == 1);
    STATIC_REQUIRE(XPMEM_RDWR == 2);
    STATIC_REQUIRE(XPMEM_PERMIT_MODE == 1);
    STATIC_REQUIRE(XPMEM_MAXADDR_SIZE == SIZE_MAX);
    STATIC_REQUIRE(std::is_same_v<xpmem_segid_t, __s64>);
    STATIC_REQUIRE(std::is_same_v<xpmem_apid_t, __s64>);
    STATIC_REQUIRE(offsetof(xpmem_addr, offset) == 8);
    STATIC_REQUIRE(sizeof(xpmem_addr) == 16);
    CHECK(std::string{XPMEM_DEV_PATH} == "/dev/xpmem");
}

TEST_CASE("the device is a misc device that anyone may open") {
    constexpr unsigned misc_major = 10;
    struct stat status {};
    REQUIRE(stat(XPMEM_DEV_PATH, &status) == 0);
    CHECK(S_ISCHR(status.st_mode));
    CHECK(major(status.st_rdev) == misc_major);
    if (in_guest()) // a site may keep it to a group
        CHECK((status.st_mode & 0777) == 0666);
}

TEST_CASE("the version has major 2 and is no less than 2.7.4") {
    CHECK(xpmem_version() >> 16 == 2);
    CHECK(xpmem_version() >= 0x00027004);
    CHECK(device_ioctl(XPMEM_IOC_VERSION, nullptr) == xpmem_version());
}

TEST_CASE("xpmem_init and xpmem_ioctl reach the module") {
    CHECK(xpmem_init() == 0);
    CHECK(xpmem_ioctl(XPMEM_IOC_VERSION, nullptr) == xpmem_version());
}

TEST_CASE("global_pages counts mapped pages, and balances once they are gone") {
    const page_totals before = global_pages();
    CHECK(before.pinned == before.unpinned);

    pairing shared{pages(64)};
    REQUIRE(shared.view_holds(pairing::first));
    CHECK(global_pages().pinned - before.pinned >= 64);
    CHECK(global_pages().pinned - global_pages().unpinned == 64);

    shared.owner_replaces(2);
    REQUIRE(shared.view_holds(2));
    shared.owner.kill();
    detach(shared.view);
    CHECK(eventually([] { return global_pages().pinned == global_pages().unpinned; }));
}
