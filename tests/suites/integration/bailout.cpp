// SPDX-License-Identifier: LGPL-2.1-or-later
// XPMEM_IOC_BAILOUT: code that would rather give up than wait or get SIGBUS.
#include "support/pairing.hpp"
#include "support/test.hpp"

/// Returns the byte, or -1 if the module moves the thread from its load to load_or_give_up_end.
extern "C" int load_or_give_up(const void* address);
extern "C" const char load_or_give_up_end[];

asm(".pushsection .text\n"
    ".balign 4\n"
    "load_or_give_up:\n"
#ifdef __x86_64__
    "mov $-1, %eax\n"
    "movzbl (%rdi), %eax\n"
#else
    "mov x1, x0\n"
    "mov w0, -1\n"
    "ldrb w0, [x1]\n"
#endif
    "load_or_give_up_end:\n"
    "ret\n"
    ".popsection");

namespace xpmem::test {

TEST_CASE("code in the bailout range gives up on a page that is not there, and other code does not") {
    pairing pair{pages(64), [](std::size_t size) { return map_anonymous(size); }};
    pair.in_owner([](std::byte* memory, std::size_t) {
        fill(memory, pages(1), 1);
        protect(memory + pages(63), pages(1), PROT_NONE);
    });
    auto request = sized<xpmem_ioc_bailout>();
    request.start = reinterpret_cast<std::uintptr_t>(load_or_give_up);
    request.end = address_of(load_or_give_up_end);
    REQUIRE(device_ioctl(XPMEM_IOC_BAILOUT, &request) == 0);

    const std::uint64_t signals = counter(XPMEM_IOC_COUNT_SIGNALS);
    CHECK(load_or_give_up(pair.view) == pattern_byte(1));
    CHECK(load_or_give_up(pair.view + pages(32)) == -1);
    CHECK(load_or_give_up(pair.view + pages(63)) == -1);
    CHECK(counter(XPMEM_IOC_COUNT_SIGNALS) == signals);
    CHECK(read_byte(pair.view + pages(32)) == 0);
    CHECK(read_byte(pair.view + pages(63)) == -SIGBUS);
}

TEST_CASE("the module refuses a bailout range that is reversed, or not the user's") {
    auto request = sized<xpmem_ioc_bailout>();
    std::tie(request.start, request.end) = GENERATE(std::pair{2UL, 1UL}, std::pair{1UL, 1UL << 63U});
    CHECK(error_of(device_ioctl(XPMEM_IOC_BAILOUT, &request)) == EINVAL);
}

} // namespace xpmem::test
