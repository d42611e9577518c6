// SPDX-License-Identifier: LGPL-2.1-or-later
// Memory that belongs to a driver, and accesses that come from elsewhere.

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "integration/mocks.hpp"

using namespace xpmem::test;

namespace {

pairing device_pairing(mock_device_memory kind) {
    return {pages(MOCK_DEVICE_PAGES), [kind](std::size_t size) {
                const descriptor device = open_file("/dev/xpmem_mock_device", O_RDWR);
                void* const memory = mmap(nullptr, size, read_write, MAP_SHARED, device.get(),
                                          static_cast<off_t>(pages(kind)));
                if (error_of(memory) == ENODEV)
                    skip("the mock cannot make such memory on this kernel");
                return static_cast<std::byte*>(must(memory, "mmap"));
            }};
}

void check_refused(const pairing& shared, xpmem_ioc_reason reason) {
    const auto seen = latest_event();
    CHECK(read_byte(shared.view) == -SIGBUS);
    CHECK(write_byte(shared.view + pages(1), 0) == -SIGBUS);
    CHECK(read_byte(attach(shared.apid, 0, pages(2))) == -SIGBUS);
    CHECK(own_counter(XPMEM_IOC_COUNT_BASE_PAGES) == 0);
    REQUIRE_FALSE(events(seen).empty());
    CHECK(events(seen).front().reason == reason);
}

/// Has io_uring's polling thread write the memory to the file. Returns the bytes, or minus errno.
int write_from_kernel_thread(int fd, const void* memory, std::size_t size) {
    io_uring_params setup{};
    setup.flags = IORING_SETUP_SQPOLL;
    const descriptor ring{static_cast<int>(syscall(SYS_io_uring_setup, 1, &setup))};
    if (ring.get() < 0)
        skip("io_uring is not available");
    must(syscall(SYS_io_uring_register, ring.get(), IORING_REGISTER_FILES, &fd, 1), "io_uring_register");
    std::byte* const queues = map_file(ring.get(), pages(1));
    const auto index = [=](unsigned offset) {
        return std::atomic_ref{*reinterpret_cast<unsigned*>(queues + offset)};
    };

    auto& request = *static_cast<io_uring_sqe*>(must(
        mmap(nullptr, sizeof(io_uring_sqe), read_write, MAP_SHARED, ring.get(), IORING_OFF_SQES), "mmap"));
    request.opcode = IORING_OP_WRITE;
    request.flags = IOSQE_FIXED_FILE;
    request.addr = address_of(memory);
    request.len = static_cast<unsigned>(size);
    index(setup.sq_off.tail) = 1;
    REQUIRE(eventually([&] {
        syscall(SYS_io_uring_enter, ring.get(), 1, 0, IORING_ENTER_SQ_WAKEUP, nullptr, 0);
        return index(setup.cq_off.tail) == 1;
    }));
    const int result = reinterpret_cast<io_uring_cqe*>(queues + setup.cq_off.cqes)->res;
    unmap(queues, pages(1));
    unmap(&request, sizeof request);
    return result;
}

/// Moves the memory into the private memory of the kernel's test device. Returns the pages moved.
std::uint64_t migrate_to_device(std::byte* memory, std::size_t size) {
    struct hmm_dmirror_cmd {
        std::uint64_t address, copy, pages, pages_done, faults;
    } request{address_of(memory), address_of(map_anonymous(size)), size / page_size(), 0, 0};
    static const descriptor device = open_file("/dev/hmm_dmirror0", O_RDWR);
    must(ioctl(device.get(), _IOWR('H', 2, hmm_dmirror_cmd), &request), "HMM_DMIRROR_MIGRATE_TO_DEV");
    return request.pages_done;
}

} // namespace

TEST_CASE("a device's raw frames raise SIGBUS") {
    const test_module device{"xpmem_mock_device"};
    check_refused(device_pairing(MOCK_DEVICE_FRAMES), XPMEM_IOC_REASON_DEVICE_MEMORY);
}

TEST_CASE("ZONE_DEVICE pages raise SIGBUS") {
    const test_module device{"xpmem_mock_device"};
    check_refused(device_pairing(MOCK_DEVICE_ZONE_DEVICE), XPMEM_IOC_REASON_DEVICE_MEMORY);
}

TEST_CASE("write-combining and uncached pages raise SIGBUS") {
    const test_module device{"xpmem_mock_device"};
    check_refused(device_pairing(GENERATE(MOCK_DEVICE_WRITE_COMBINING, MOCK_DEVICE_UNCACHED)),
                  XPMEM_IOC_REASON_DEVICE_MEMORY);
}

TEST_CASE("a driver's ordinary pages are shared, but not kept", "[teardown]") {
    const test_module device{"xpmem_mock_device"};
    pairing shared = device_pairing(MOCK_DEVICE_BUFFER);
    CHECK(read_byte(shared.view + pages(5)) == MOCK_DEVICE_BYTE);
    CHECK(shared.shares_both_ways(2));
    kill_owner(shared);
    CHECK(read_byte(shared.view) == -SIGBUS);
}

TEST_CASE("pages that migrated into a device's private memory come back for the importer", "[debug]") {
    require_guest();
    if (run_command({"modprobe", "test_hmm"}).status != 0)
        skip("this kernel has no test_hmm");
    pairing shared;
    REQUIRE(shared.view_fills(2));
    REQUIRE(pages(shared.in_owner(&migrate_to_device)) == shared.size);
    CHECK(own_counter(XPMEM_IOC_LEVEL_MAPPED_PAGES) == 0);
    scribble_on_free_pages();
    CHECK(shared.view_holds(2));
    CHECK(shared.shares_both_ways(3));
}

TEST_CASE("secret memory raises SIGBUS, also beside ordinary memory") {
    const pairing shared{pages(32), [](std::size_t size) {
                             constexpr long memfd_secret = 447;
                             const descriptor file{static_cast<int>(syscall(memfd_secret, 0))};
                             if (file.get() < 0)
                                 skip("this kernel has no secret memory");
                             must(ftruncate(file.get(), static_cast<off_t>(size)), "ftruncate");
                             std::byte* const memory = with_first_pattern(map_file(file.get(), size), size);
                             fill(map_at(memory + pages(8), pages(1)), pages(1), 2);
                             return memory;
                         }};
    check_refused(shared, XPMEM_IOC_REASON_SOURCE_FAULT);
    CHECK(holds(shared.view + pages(8), pages(1), 2));
    CHECK(read_byte(shared.view + pages(9)) == -SIGBUS);
}

TEST_CASE("a fault from io_uring's thread gives the data, or a plain error") {
    pairing shared;
    const descriptor file = memory_file(0);
    const int written = write_from_kernel_thread(file.get(), shared.view, shared.size);
    CHECK(written == static_cast<int>(shared.size));
    CHECK(file_holds(file.get(), shared.size, pairing::first));
    shared.owner_removes();
    CHECK(write_from_kernel_thread(file.get(), shared.view, shared.size) == -EFAULT);
}

TEST_CASE("shared futexes and process_vm_readv are EFAULT on an attachment") {
    const pairing shared = GENERATE(true, false) ? pairing{} : pairing{pmd_size(), huge_source};
    REQUIRE(shared.view_fills(2));
    CHECK(error_of(syscall(SYS_futex, shared.view, FUTEX_WAKE, 1)) == EFAULT);
    const iovec local{map_anonymous(pages(1)), pages(1)};
    const iovec remote{shared.view, pages(1)};
    CHECK(error_of(process_vm_readv(getpid(), &local, 1, &remote, 1, 0)) == EFAULT);
}

TEST_CASE("raw frames among a driver's pages raise SIGBUS") {
    const test_module device{"xpmem_mock_device"};
    const pairing shared = device_pairing(MOCK_DEVICE_MIXED);
    check_refused(shared, XPMEM_IOC_REASON_DEVICE_MEMORY);
    CHECK(read_byte(shared.view + shared.size - 1) == MOCK_DEVICE_BYTE);
}

TEST_CASE("userfaultfd on an attachment is refused, or does no harm") {
    constexpr std::uint64_t asynchronous_write_protection = 1U << 15U;
    const descriptor faults{static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK))};
    uffdio_api api{UFFD_API, asynchronous_write_protection, 0};
    if (ioctl(faults.get(), UFFDIO_API, &api) != 0)
        skip("this kernel has no UFFD_FEATURE_WP_ASYNC, which alone takes any mapping");
    pairing shared = GENERATE(true, false) ? pairing{} : pairing{pmd_size(), huge_source};
    REQUIRE(shared.shares_both_ways(2));
    const uffdio_range range{address_of(shared.view), shared.size};
    uffdio_register registration{range, UFFDIO_REGISTER_MODE_WP, 0};
    uffdio_writeprotect protection{range, UFFDIO_WRITEPROTECT_MODE_WP};
    if (ioctl(faults.get(), UFFDIO_REGISTER, &registration) == 0) {
        // The kernel would clear a huge entry for this, and the module would lose count of it.
        uffdio_writeprotect first_page{{range.start, pages(1)}, UFFDIO_WRITEPROTECT_MODE_WP};
        for (int round = 0; round < 2; ++round) {
            ioctl(faults.get(), UFFDIO_WRITEPROTECT, &first_page);
            CHECK(shared.view_holds(2));
        }
        ioctl(faults.get(), UFFDIO_WRITEPROTECT, &protection);
    }

    shared.owner_replaces(3);
    CHECK(counter(XPMEM_IOC_LEVEL_MAPPED_PAGES) == 0);
    CHECK(shared.view_holds(3));
    shared.owner_protects(PROT_READ);
    REQUIRE(shared.view_holds(3));
    ioctl(faults.get(), UFFDIO_WRITEPROTECT, &protection);
    CHECK(write_byte(shared.view, 0) == -SIGBUS);
    shared.owner_protects(read_write);
    CHECK(shared.shares_both_ways(4));
}

TEST_CASE("the owner's userfaultfd hears of accesses to pages that it traps, which are still kept",
          "[teardown]") {
    // From Linux 7.3's userfaultfd.h. Its request has the layout of uffdio_writeprotect.
    constexpr std::uint64_t feature_rwp = 1U << 17U;
    constexpr std::uint64_t mode_rwp = 1U << 3U;
    constexpr unsigned long rwprotect = _IOWR(UFFDIO, 9, uffdio_writeprotect);

    std::atomic<long>& heard = shared_number();
    pairing shared;
    REQUIRE(shared.view_holds(pairing::first));
    const int trapped = shared.in_owner([&heard](std::byte* memory, std::size_t size) {
        const int faults = static_cast<int>(syscall(SYS_userfaultfd, 0));
        uffdio_api api{UFFD_API, feature_rwp, 0};
        const bool reads_too = ioctl(faults, UFFDIO_API, &api) == 0;
        api = {UFFD_API, 0, 0};
        uffdio_register registration{
            {address_of(memory), size}, reads_too ? mode_rwp : UFFDIO_REGISTER_MODE_WP, 0};
        uffdio_writeprotect protection{registration.range, UFFDIO_WRITEPROTECT_MODE_WP};
        const unsigned long request = reads_too ? rwprotect : UFFDIO_WRITEPROTECT;
        if ((!reads_too && ioctl(faults, UFFDIO_API, &api) != 0) ||
            ioctl(faults, UFFDIO_REGISTER, &registration) != 0 || ioctl(faults, request, &protection) != 0)
            return PROT_NONE;
        keep_doing([=, &heard] {
            uffd_msg message{};
            must(read(faults, &message, sizeof message), "read");
            ++heard;
            uffdio_writeprotect lifted{{message.arg.pagefault.address, pages(1)}, 0};
            must(ioctl(faults, request, &lifted), "ioctl");
        });
        return reads_too ? read_write : PROT_WRITE;
    });
    if (trapped == PROT_NONE)
        skip("this kernel's userfaultfd cannot protect pages");

    const bool reads_too = trapped == read_write;
    std::byte byte{};
    CHECK(read_byte(shared.view) == pattern_byte(pairing::first));
    CHECK(xpmem_copy_from_segment(&byte, {shared.apid, static_cast<off_t>(pages(1))}, 1, nullptr) == 0);
    CHECK(heard == (reads_too ? 2 : 0));
    CHECK(write_byte(shared.view + pages(2), 1) >= 0);
    CHECK(xpmem_copy_to_segment({shared.apid, static_cast<off_t>(pages(3))}, &byte, 1, nullptr) == 0);
    CHECK(heard == (reads_too ? 4 : 2));
    kill_owner(shared);
    CHECK(holds(shared.view + pages(4), pages(60), pairing::first, pages(4)));
}

TEST_CASE("a futex operation, whose fault cannot be retried, writes an attachment or is EFAULT") {
    pairing shared{pages(64), untouched_source};
    shared.in_owner([](std::byte* memory, std::size_t) { protect(memory + pages(40), pages(1), PROT_READ); });
    const auto add_five = [](std::byte* word) {
        int other = 0;
        return error_of(syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                                FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)));
    };
    CHECK(add_five(shared.view) == 0);
    CHECK(shared.in_owner([](std::byte* memory, std::size_t) { return read_byte(memory); }) == 5);
    CHECK(add_five(shared.view + pages(40)) == EFAULT);
}
