// SPDX-License-Identifier: LGPL-2.1-or-later
// The rules that let requests grow.

#include <fcntl.h>

#include <cstring>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// A valid request, with room to grow and a guard page after that.
class growable_request {
public:
    template <class Request>
    growable_request(unsigned long command, const Request& request)
        : command_{command}, size_{sizeof request} {
        std::memcpy(bytes_, &request, sizeof request);
        protect(bytes_ + pages(1), pages(1), PROT_NONE);
    }

    [[nodiscard]] std::uint32_t size() const { return size_; }
    std::byte& operator[](std::size_t offset) { return bytes_[offset]; }

    int error_with(std::uint32_t size, std::uint32_t flags = 0) {
        std::memcpy(bytes_, &size, sizeof size);
        std::memcpy(bytes_ + sizeof size, &flags, sizeof flags);
        return error_of(device_ioctl(command_, bytes_));
    }

private:
    unsigned long command_;
    std::uint32_t size_;
    std::byte* bytes_ = map_anonymous(pages(2));
};

std::vector<growable_request> every_request() {
    const auto apid = get_permit(export_filled(pages(1), 1).segid);
    const auto buffer = address_of(map_anonymous(pages(1)));
    xpmem_ioc_region_create region{sizeof region, 0, region_file().release(), 0600, 0, 0, 0, 0};
    const xpmem_ioc_region_create create = region;
    must(device_ioctl(XPMEM_IOC_REGION_CREATE, &region), "XPMEM_IOC_REGION_CREATE");
    return {
        {XPMEM_IOC_FEATURES, xpmem_ioc_features{}},
        {XPMEM_IOC_COPY, xpmem_ioc_copy{0, 0, apid, 0, buffer, 1, 0}},
        {XPMEM_IOC_COPY_BLOCKS, xpmem_ioc_copy_blocks{0, 0, apid, 0, 0, 0}},
        {XPMEM_IOC_PREFAULT, xpmem_ioc_prefault{}},
        {XPMEM_IOC_STATE, xpmem_ioc_state{0, 0, apid, 0, 0}},
        {XPMEM_IOC_WATCH, xpmem_ioc_watch{0, 0, apid}},
        {XPMEM_IOC_BAILOUT, xpmem_ioc_bailout{}},
        {XPMEM_IOC_REGION_CREATE, create},
        {XPMEM_IOC_REGION_JOIN, xpmem_ioc_region_join{0, 0, region.id, XPMEM_IOC_RDWR, 0, 0, 0, 0}},
        {XPMEM_IOC_REGION_LEAVE, xpmem_ioc_region_leave{0, 0, region.member}},
        {XPMEM_IOC_LIST, xpmem_ioc_list{0, 0, {}, buffer, sizeof(xpmem_ioc_entry), 1, 0, 0}},
        {XPMEM_IOC_COUNTERS, xpmem_ioc_counters{0, 0, buffer, 1, 0}},
        {XPMEM_IOC_EVENTS, xpmem_ioc_events{0, 0, 0, buffer, sizeof(xpmem_ioc_event), 1}},
        {XPMEM_IOC_METER, xpmem_ioc_meter{}},
    };
}

template <class Request>
int error_from_read_only(unsigned long command, const Request& request) {
    std::byte* const page = map_anonymous(pages(1));
    std::memcpy(page, &request, sizeof request);
    protect(page, pages(1), PROT_READ);
    return error_of(device_ioctl(command, page));
}

} // namespace

TEST_CASE("every request refuses unknown flags and fields, and accepts a newer caller's zeros") {
    int index = 0;
    for (growable_request& request : every_request()) {
        CAPTURE(index++);
        const std::uint32_t newer = request.size() + 16;
        CHECK(request.error_with(request.size(), 1U << 31U) == EINVAL);
        CHECK(request.error_with(0) == EINVAL);
        CHECK(request.error_with(request.size() - 1) == EINVAL); // shorter than its first version
        CHECK(request.error_with(UINT32_MAX) != 0);
        request[newer - 1] = std::byte{1};
        CHECK(request.error_with(newer) == E2BIG);
        CHECK(request.error_with(newer - 1) == 0);
        CHECK(request[newer - 1] == std::byte{1});
    }
}

TEST_CASE("a drain refuses unknown flags, and causes are not counted for a process") {
    xpmem_ioc_drain drain{sizeof drain, 1};
    CHECK(error_of(device_ioctl(XPMEM_IOC_DRAIN, &drain)) == EINVAL);
    make_whole_space();
    xpmem_ioc_counters causes{sizeof causes, XPMEM_IOC_COUNTERS_BY_CAUSE, 0, 0, getpid()};
    CHECK(error_of(device_ioctl(XPMEM_IOC_COUNTERS, &causes)) == EINVAL);
}

TEST_CASE("a reserved field that is set is refused") {
    xpmem_ioc_state state{sizeof state, 0, get_permit(make_whole_space()), 0, 1};
    xpmem_ioc_region_join join{sizeof join, 0, 1, XPMEM_IOC_RDWR, 1, 0, 0, 0};
    xpmem_ioc_list list{sizeof list, 0, {}, 0, sizeof(xpmem_ioc_entry), 0, 0, 1};
    for (const int error : {error_of(device_ioctl(XPMEM_IOC_STATE, &state)),
                            error_of(device_ioctl(XPMEM_IOC_REGION_JOIN, &join)),
                            error_of(device_ioctl(XPMEM_IOC_LIST, &list))})
        CHECK((error == EINVAL || error == E2BIG));
}

TEST_CASE("an object whose id cannot be returned is not left behind") {
    const exported own = export_filled(pages(1), 1);
    const auto apid = get_permit(own.segid);
    const descriptor file = region_file();
    const counter_values before = counters();

    CHECK(error_from_read_only(XPMEM_IOC_MAKE,
                               xpmem_ioc_make{address_of(own.memory), own.size, 1, 0, 0600, 0}) == EFAULT);
    CHECK(error_from_read_only(XPMEM_IOC_GET, xpmem_ioc_get{own.segid, XPMEM_RDWR, 1, 0, 0}) == EFAULT);
    CHECK(error_from_read_only(XPMEM_IOC_ATTACH, xpmem_ioc_attach{apid, 0, own.size, 0, 0, 0}) == EFAULT);
    CHECK(error_from_read_only(XPMEM_IOC_REGION_CREATE,
                               xpmem_ioc_region_create{sizeof(xpmem_ioc_region_create), 0, file.get(), 0600,
                                                       0, 0, 0, 0}) == EFAULT);
    CHECK(leftovers(before).empty());
    CHECK_THAT(read_file("/proc/self/maps"), !contains("[xpmem]") && !contains("memfd:xpmem-test"));
}

TEST_CASE("entries are cut or padded to the caller's size") {
    make_whole_space();
    const std::uint32_t entry_size = GENERATE(as<std::uint32_t>{}, 16, sizeof(xpmem_ioc_entry) + 24);
    std::vector<std::uint32_t> words(entry_size, 0xffffffff);
    const std::size_t stride = entry_size / sizeof words[0];
    xpmem_ioc_list list{sizeof list, 0, {}, address_of(words.data()), entry_size, 2, getpid(), 0};
    REQUIRE(device_ioctl(XPMEM_IOC_LIST, &list) == 0);
    REQUIRE(list.count == 2);
    CHECK(words[0] == XPMEM_IOC_KIND_PROCESS);
    CHECK(words[stride] == XPMEM_IOC_KIND_SEGMENT);
    CHECK(words[2 * stride - 1] != 0xffffffff);
    CHECK(words[2 * stride] == 0xffffffff);
}

TEST_CASE("counters fill no more than the caller's room, and say how many they filled") {
    const std::uint32_t room = GENERATE(2U, 100U);
    std::vector<std::uint64_t> values(101, UINT64_MAX);
    xpmem_ioc_counters request{sizeof request, 0, address_of(values.data()), room, 0};
    REQUIRE(device_ioctl(XPMEM_IOC_COUNTERS, &request) == 0);
    CHECK(request.count == std::min<std::uint32_t>(room, XPMEM_IOC_NR_COUNTERS));
    CHECK(values[request.count - 1] != UINT64_MAX);
    CHECK(values[request.count] == UINT64_MAX);
}

TEST_CASE("a region's file must have each seal that fixes its size, and none against writing") {
    constexpr int needed = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
    const int wrong = GENERATE(0, F_SEAL_SHRINK, F_SEAL_GROW, F_SEAL_SEAL, F_SEAL_WRITE);
    const descriptor file = memory_file(pages(1), MFD_ALLOW_SEALING);
    must(fcntl(file.get(), F_ADD_SEALS, needed ^ wrong), "seal");
    xpmem_ioc_region_create create{sizeof create, 0, file.get(), 0600, 0, 0, 0, 0};
    CHECK(error_of(device_ioctl(XPMEM_IOC_REGION_CREATE, &create)) == (wrong == 0 ? 0 : EINVAL));
}
