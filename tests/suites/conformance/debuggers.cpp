// SPDX-License-Identifier: LGPL-2.1-or-later
// Other processes look into an attachment.

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "support/pairing.hpp"
#include "support/test.hpp"

using namespace xpmem::test;

namespace {

/// A peer attached to this process's memory, which it has not touched yet.
struct debuggee {
    explicit debuggee(int access = XPMEM_RDWR)
        : view{process.run([access, all = source] { return attach_all(all, access); })},
          memory{open_file(proc_path(process.pid(), "mem"), O_RDWR)} {}

    [[nodiscard]] off_t position(std::size_t offset) const {
        return static_cast<off_t>(address_of(view) + offset);
    }

    exported source = export_filled(pages(64), 1);
    peer process;
    std::byte* view;
    descriptor memory;
};

} // namespace

TEST_CASE("an attachment is read and written through /proc/PID/mem", "[ptrace]") {
    const debuggee target;
    std::vector<std::byte> buffer(pages(2));
    REQUIRE(pread(target.memory.get(), buffer.data(), buffer.size(), target.position(5)) ==
            std::ssize(buffer));
    CHECK(holds(buffer.data(), buffer.size(), 1, 5));

    fill(buffer.data(), buffer.size(), 2);
    REQUIRE(pwrite(target.memory.get(), buffer.data(), buffer.size(), target.position(5)) ==
            std::ssize(buffer));
    CHECK(holds(target.source.memory + 5, buffer.size(), 2));
}

TEST_CASE("/proc/PID/mem gives a plain error for a hole or a removed segment", "[ptrace]") {
    debuggee target;
    char byte = 0;
    unmap(target.source.memory, pages(1));
    CHECK(error_of(pread(target.memory.get(), &byte, 1, target.position(0))) == EIO);
    REQUIRE(pread(target.memory.get(), &byte, 1, target.position(pages(1))) == 1);
    REQUIRE(xpmem_remove(target.source.segid) == 0);
    CHECK(error_of(pread(target.memory.get(), &byte, 1, target.position(pages(1)))) == EIO);
    CHECK(target.process.exit() == 0);
}

TEST_CASE("/proc/PID/mem forces no write on a read-only permit or source", "[ptrace]") {
    const int access = GENERATE(XPMEM_RDONLY, XPMEM_RDWR);
    const debuggee target{access};
    if (access == XPMEM_RDWR)
        protect(target.source.memory, target.source.size, PROT_READ);
    CHECK(error_of(pwrite(target.memory.get(), "x", 1, target.position(0))) == EIO);
    CHECK(holds(target.source.memory, target.source.size, 1));
}

TEST_CASE("/proc/PID/mem reads a process's attachment of itself") {
    std::byte* const view = attach_all(export_filled(pages(64), 1));
    std::array<std::byte, 64> buffer{};
    const auto position = static_cast<off_t>(address_of(view));
    REQUIRE(pread(open_file("/proc/self/mem", O_RDONLY).get(), buffer.data(), buffer.size(), position) ==
            std::ssize(buffer));
    CHECK(holds(buffer.data(), buffer.size(), 1));
}

TEST_CASE("ptrace reads an attachment", "[ptrace]") {
    const debuggee target;
    const pid_t pid = target.process.pid();
    REQUIRE(ptrace(PTRACE_ATTACH, pid, nullptr, nullptr) == 0);
    REQUIRE(waitpid(pid, nullptr, 0) == pid);
    const long word = ptrace(PTRACE_PEEKDATA, pid, target.view + pages(9), nullptr);
    CHECK(holds(&word, sizeof word, 1, pages(9)));
    CHECK(ptrace(PTRACE_DETACH, pid, nullptr, nullptr) == 0);
}

TEST_CASE("gdb reads an attachment", "[slow]") {
    const debuggee target;
    const std::string text = "seen through an attachment";
    std::memcpy(target.source.memory + pages(20), text.c_str(), text.size() + 1);
    const command_result gdb = run_command(
        {"gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-solib-add off", "-p",
         std::to_string(target.process.pid()), "-ex", "x/s " + std::to_string(target.position(pages(20)))});
    // A guest of another architecture finds the host's gdb.
    if (gdb.status != 0 && run_command({"gdb", "--version"}).status != 0)
        skip("no gdb is installed that runs here");
    CAPTURE(gdb.err);
    CHECK_THAT(gdb.out, contains(text));
}
