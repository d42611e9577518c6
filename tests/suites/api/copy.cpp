// SPDX-License-Identifier: LGPL-2.1-or-later
#include "fixtures.hpp"
#include "support/classic.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>

namespace xpmem::test {

TEST_CASE("a checked copy moves any range in either direction, and attaches nothing") {
    peer owner;
    const auto source = owner.run([] { return share_filled(3_MiB, 1); });
    const permit held{source.id};
    const auto [offset, size] =
        GENERATE(std::pair{0UL, 1UL}, std::pair{4093UL, 10UL}, std::pair{7UL, 3_MiB - 9});
    const std::span buffer{map_anonymous(3_MiB) + 1, size};
    const std::uint64_t attaches = counter(XPMEM_IOC_COUNT_ATTACHES);

    held.read(offset, buffer);
    CHECK(holds(buffer.data(), size, 1, offset));
    CHECK(read_byte(buffer.data() + size) == 0);

    fill(buffer.data(), size, 2);
    held.write(offset, buffer);
    CHECK(owner.run([start = source.memory + offset, size = size] { return holds(start, size, 2); }));
    CHECK(owner.run([=, end = offset + size] { return holds(source.memory + end, 1, 1, end); }));
    CHECK(counter(XPMEM_IOC_COUNT_ATTACHES) == attaches);
}

TEST_CASE("a hole stops a checked copy with the bytes done, and no signal") {
    peer owner;
    const auto source = owner.run([] { return share_filled(pages(4), 1); });
    const permit held{source.id};
    const std::span buffer{map_anonymous(pages(4)), pages(4) - 10};
    std::size_t reachable = pages(2);
    const bool in_segment = GENERATE(true, false);
    CAPTURE(in_segment);
    if (in_segment) {
        owner.run([=] { unmap(source.memory + pages(2), pages(1)); });
        reachable -= 10;
    } else {
        protect(buffer.data() + pages(2), pages(1), PROT_NONE);
    }

    std::error_code error;
    CHECK(held.read(10, buffer, error) == reachable);
    CHECK(error == std::errc::bad_address);
    CHECK(holds(buffer.data(), reachable, 1, 10));
    try {
        held.write(10, buffer);
        FAIL("the write passed the hole");
    } catch (const copy_error& stopped) {
        CHECK(stopped.done() == reachable);
        CHECK_THAT(stopped.what(), contains("hole"));
    }
}

TEST_CASE("blocks are copied in one call, and an attachment is mapped in one") {
    peer owner;
    const auto source = owner.run([] { return share_filled(pages(64), 1); });
    const permit held{source.id};
    std::byte* const buffer = map_anonymous(pages(1));
    std::array<xpmem_block, 2> blocks{{{buffer, 300, 8}, {buffer + 8, 100, 8}}};
    held.read(blocks);
    CHECK((holds(buffer, 8, 1, 300) && holds(buffer + 8, 8, 1, 100)));

    const attachment view = held.attach(0, pages(64));
    view.prefault(intent::write);
    const auto faults = counter(XPMEM_IOC_COUNT_FAULTS);
    blocks[0].offset = 0;
    held.write(blocks);
    CHECK(holds(view.data(), 8, 1, 300));
    fill(view.data(), view.size(), 2);
    CHECK(counter(XPMEM_IOC_COUNT_FAULTS) == faults);

    owner.run([=] { protect(source.memory + pages(1), pages(1), PROT_NONE); });
    blocks[1].offset = static_cast<off_t>(pages(1));
    std::error_code error;
    CHECK(held.read(blocks, error) == 8);
    CHECK(error == std::errc::bad_address);
    CHECK(thrown_by([&] { view.prefault(intent::read); }) == EFAULT);
}

TEST_CASE("a checked copy says why it was refused") {
    peer owner;
    const auto source = owner.run([] { return share_filled(pages(1), 1); });
    const permit held{source.id};
    std::array<std::byte, 8> buffer{};
    const auto read_error = [&](std::uint64_t offset) {
        return thrown_by([&] { held.read(offset, buffer); });
    };

    SECTION("outside the segment") {
        CHECK(read_error(pages(1) - 7) == EINVAL);
        CHECK(read_error(UINT64_MAX - 3) == EINVAL);
        CHECK(thrown_by([&] { held.read(0, {}); }) == 0);
    }
    SECTION("a read-only permit") {
        const read_only_permit reader{source.id};
        CHECK(error_of(xpmem_copy_to_segment({reader.id().value(), 0}, buffer.data(), 8, nullptr)) == EACCES);
    }
    SECTION("a read-only source") {
        owner.run([=] { protect(source.memory, pages(1), PROT_READ); });
        CHECK(thrown_by([&] { held.write(0, buffer); }) == EFAULT);
        CHECK(read_error(0) == 0);
        CHECK(holds(buffer.data(), buffer.size(), 1));
    }
    SECTION("a removed segment") {
        owner.run([=] { source.handle->reset(); });
        CHECK(read_error(0) == ENOENT);
    }
    SECTION("a dead owner") {
        owner.kill();
        CHECK(read_error(0) == ESRCH);
    }
}

TEST_CASE("a checked copy goes through an attachment, with the rights of both permits") {
    const std::size_t size = 3_MiB;
    peer owner;
    peer middle;
    const exported real = owner.run([] { return export_filled(size, 1); });
    const int access = GENERATE(XPMEM_RDWR, XPMEM_RDONLY);
    // A page of the middle's own lies on each side of its attachment.
    const exported passed = middle.run([=] {
        std::byte* const memory = map_filled(size + pages(2), 7);
        attach(get_permit(real.segid, access), 0, size, memory + pages(1));
        return export_memory(memory, size + pages(2));
    });
    std::byte* const window = passed.memory + pages(1);
    const permit held{segment_id{passed.segid}};
    const std::span buffer{map_anonymous(passed.size), size + 20};
    const auto stop_of_read = [&] {
        std::error_code error;
        const std::size_t done = held.read(pages(1) - 10, buffer, error);
        return std::pair{error.value(), done};
    };
    const std::pair<int, std::size_t> at_the_window{EFAULT, 10};
    const auto write_error = [&] {
        return thrown_by([&] { held.write(pages(1), {map_filled(size, 2), size}); });
    };

    REQUIRE(stop_of_read().first == 0);
    CHECK(holds(buffer.data(), 10, 7, pages(1) - 10));
    CHECK(holds(buffer.data() + 10, size, 1));
    CHECK(holds(buffer.data() + 10 + size, 10, 7, pages(1) + size));

    SECTION("a write needs the attachment's permit to allow it") {
        CHECK(write_error() == (access == XPMEM_RDWR ? 0 : EFAULT));
        CHECK(owner.run([=] { return holds(real.memory, size, access == XPMEM_RDWR ? 2 : 1); }));
    }
    SECTION("and the attachment's protection") {
        middle.run([=] { protect(window, size, PROT_READ); });
        CHECK(write_error() == EFAULT);
        middle.run([=] { protect(window, size, PROT_NONE); });
        CHECK(stop_of_read() == at_the_window);
    }
    SECTION("an attachment that has ended is a hole") {
        const int end = GENERATE(0, 1, 2);
        if (end == 0)
            middle.run([=] { detach(window); });
        else if (end == 1)
            owner.run([=] { must(xpmem_remove(real.segid), "xpmem_remove"); });
        else
            owner.kill();
        CHECK(stop_of_read() == at_the_window);
    }
}

TEST_CASE("a checked copy goes through four attachments, and no further") {
    std::byte* const buffer = map_anonymous(pages(1));
    const auto read_error = [&](const exported& source) {
        return error_of(xpmem_copy_from_segment(buffer, {get_permit(source.segid), 0}, pages(1), nullptr));
    };
    SECTION("in a chain") {
        exported source = export_filled(pages(1), 1);
        for (int depth = 1; depth <= 5; ++depth) {
            source = export_memory(attach_all(source), pages(1));
            CHECK(read_error(source) == (depth <= 4 ? 0 : EFAULT));
        }
        CHECK(holds(buffer, pages(1), 1));
    }
    SECTION("in a circle") {
        const exported first = export_filled(pages(1), 1);
        const exported second = export_memory(attach_all(first), pages(1));
        attach(get_permit(second.segid), 0, pages(1), first.memory);
        CHECK(read_error(first) == EFAULT);
    }
}

TEST_CASE("a checked copy works where process_vm_readv is refused") {
    peer owner{alice};
    peer reader{alice};
    const auto source = owner.run([] {
        must(prctl(PR_SET_DUMPABLE, 0), "prctl");
        return share_filled(pages(1), 1);
    });
    CHECK(reader.run([=, pid = owner.pid()] {
        const iovec local{map_anonymous(pages(1)), pages(1)};
        const iovec remote{source.memory, pages(1)};
        return error_of(process_vm_readv(pid, &local, 1, &remote, 1, 0));
    }) == EPERM);
    CHECK(reader.run([=] {
        const std::span buffer{map_anonymous(pages(1)), pages(1)};
        read_only_permit{source.id}.read(0, buffer);
        return shows(buffer, 1);
    }));
}

} // namespace xpmem::test
