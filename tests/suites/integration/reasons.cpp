// SPDX-License-Identifier: LGPL-2.1-or-later
// Every SIGBUS and every denial leaves its reason.

#include <fcntl.h>

#include "integration/helpers.hpp"

using namespace xpmem::test;

namespace {

/// Reads the kernel log from the time of its making.
class kernel_log {
public:
    kernel_log() { lseek(file_.get(), 0, SEEK_END); }

    std::string news() {
        std::string text;
        std::array<char, 2048> record{};
        for (ssize_t size = 0; (size = read(file_.get(), record.data(), record.size())) > 0;)
            text.append(record.data(), static_cast<std::size_t>(size));
        return text;
    }

private:
    descriptor file_ = open_file("/dev/kmsg", O_RDONLY | O_NONBLOCK);
};

std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
        ++count;
    return count;
}

std::byte* named_source(std::size_t size) {
    set_process_name("the-owner");
    return private_source(size);
}

xpmem_ioc_event only_event_after(std::uint64_t seen) {
    const auto news = events(seen);
    REQUIRE(news.size() == 1);
    return news.front();
}

} // namespace

TEST_CASE("a SIGBUS leaves its reason, both processes and both addresses") {
    set_process_name("the-importer");
    const descriptor empty_file = memory_file(0);
    pairing shared{pages(64), named_source};
    const pid_t owners_pid = shared.owner.pid();
    xpmem_ioc_reason reason{};
    SECTION("hole") {
        shared.owner_unmaps();
        reason = XPMEM_IOC_REASON_HOLE;
    }
    SECTION("read-only") {
        shared.owner_protects(PROT_READ);
        reason = XPMEM_IOC_REASON_READ_ONLY;
    }
    SECTION("no access") {
        shared.owner_protects(PROT_NONE);
        reason = XPMEM_IOC_REASON_NO_ACCESS;
    }
    SECTION("removed") {
        shared.owner_removes();
        reason = XPMEM_IOC_REASON_REMOVED;
    }
    SECTION("owner gone") {
        kill_owner(shared);
        reason = XPMEM_IOC_REASON_OWNER_GONE;
    }
    SECTION("an attachment") {
        shared.in_owner([](std::byte* memory, std::size_t size) {
            attach(get_permit(export_filled(size, 2).segid), 0, size, memory);
        });
        reason = XPMEM_IOC_REASON_DEVICE_MEMORY;
    }
    SECTION("past the end of a file") {
        shared.in_owner([fd = empty_file.get()](std::byte* memory, std::size_t size) {
            must(mmap(memory, size, read_write, MAP_SHARED | MAP_FIXED, fd, 0), "mmap");
        });
        reason = XPMEM_IOC_REASON_SOURCE_FAULT;
    }

    const bool writing = reason == XPMEM_IOC_REASON_READ_ONLY;
    std::byte* const address = shared.view + pages(5);
    const auto seen = latest_event();
    CHECK(counted_during(XPMEM_IOC_COUNT_SIGNALS, [&] {
              CHECK((writing ? write_byte(address, 0) : read_byte(address)) == -SIGBUS);
          }) == 1);
    const xpmem_ioc_event event = only_event_after(seen);
    CHECK(event.reason == reason);
    CHECK(event.flags == (XPMEM_IOC_EVENT_SIGNAL | (writing ? XPMEM_IOC_EVENT_WRITE : 0)));
    CHECK(event.process.pid == getpid());
    CHECK(std::string{event.process.name} == "the-importer");
    CHECK(event.owner.pid == owners_pid);
    CHECK(std::string{event.owner.name} == "the-owner");
    CHECK(event.address == address_of(address));
    CHECK(event.source == address_of(shared.source.memory + pages(5)));
    CHECK(std::abs(static_cast<long>(event.time_ns / 1'000'000'000) - time(nullptr)) < 600);
}

TEST_CASE("a denial leaves its reason and both users") {
    const bool whole_space = GENERATE(false, true);
    peer owner{alice};
    peer stranger{bob};
    const auto segid =
        owner.run([=] { return whole_space ? make_whole_space(0666) : export_filled(pages(1), 1).segid; });
    const auto seen = latest_event();
    const auto denials = counter(XPMEM_IOC_COUNT_DENIALS);
    REQUIRE(stranger.run([=] { return get_error(segid); }) == EACCES);

    const xpmem_ioc_event event = only_event_after(seen);
    CHECK(event.reason == (whole_space ? XPMEM_IOC_REASON_WHOLE_SPACE : XPMEM_IOC_REASON_MODE));
    CHECK((event.flags & XPMEM_IOC_EVENT_SIGNAL) == 0);
    CHECK(event.process.uid == bob);
    CHECK(event.owner.uid == alice);
    CHECK(counter(XPMEM_IOC_COUNT_DENIALS) == denials + 1);

    const auto visible = [seen] { return events(seen).size(); };
    CHECK(owner.run(visible) == 1);
    CHECK(stranger.run(visible) == 1);
    CHECK(peer{bob + 1}.run(visible) == 0);
}

TEST_CASE("mapping ahead over holes leaves no event") {
    const auto seen = latest_event();
    pairing shared{pages(16), [](std::size_t size) {
                       std::byte* const memory = private_source(size);
                       unmap(memory + pages(1), size - pages(2));
                       return memory;
                   }};
    CHECK(holds(shared.view, pages(1), pairing::first));
    CHECK(holds(shared.view + pages(15), pages(1), pairing::first, pages(15)));
    CHECK(events(seen).empty());
    CHECK(own_counter(XPMEM_IOC_COUNT_SIGNALS) == 0);
}

TEST_CASE("a flood of signals is counted in full, recorded in part, and silences no other process") {
    constexpr std::uint64_t flood = 300;
    require_guest();
    kernel_log log;
    pairing shared;
    shared.owner_protects(PROT_NONE);
    const auto seen = latest_event();
    for (std::uint64_t sent = 0; sent < flood; ++sent)
        read_byte(shared.view);
    CHECK(own_counter(XPMEM_IOC_COUNT_SIGNALS) == flood);
    CHECK(events(seen).size() >= 10);
    CHECK(events(seen).size() <= 40);
    CHECK(occurrences(log.news(), "xpmem: ") <= 40);

    peer other;
    other.run([all = shared.source] { read_byte(attach_all(all)); });
    CHECK(events(seen).back().process.pid == other.pid());
}

TEST_CASE("the kernel log names both processes, and a name cannot forge a line", "[slow]") {
    require_guest();
    kernel_log log;
    set_process_name("odd\nname");
    pairing shared{pages(64), named_source};
    shared.owner_protects(PROT_NONE);
    std::string text;
    // Earlier cases may have used up the log's rate limit.
    REQUIRE(eventually([&] {
        read_byte(shared.view);
        text = log.news();
        return text.find("the-owner") != std::string::npos;
    }));
    CHECK_THAT(text, contains(";xpmem: ") && contains("odd"));
    CHECK_THAT(text, contains(std::to_string(getpid())) && contains(std::to_string(shared.owner.pid())));
    CHECK_THAT(text, !contains("odd\\x0aname"));
}

TEST_CASE("an owner sees another user's SIGBUS on its memory, but not that process's address") {
    peer owner{alice};
    peer importer{bob};
    const exported source =
        owner.run([] { return export_memory(map_anonymous(pages(1), PROT_NONE), pages(1), 0666); });
    const auto seen = latest_event();
    std::byte* const view = importer.run([=] { return attach_all(source); });
    REQUIRE(importer.run([=] { return read_byte(view); }) == -SIGBUS);
    const auto address_shown = [seen] { return events(seen).at(0).address; };
    CHECK(importer.run(address_shown) == address_of(view));
    CHECK(owner.run(address_shown) == 0);
}
