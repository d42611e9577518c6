// SPDX-License-Identifier: LGPL-2.1-or-later
// The paths that no ioctl enters: faults, invalidation and exit.
#include "../arena.hpp"
#include "scenarios.hpp"
#include "stage.hpp"
#include "support/guarded.hpp"

namespace stress::injection {

using namespace xpmem::test;

namespace {

constexpr int written_byte = 0x5a;

std::byte* untouched_memory() {
    return map_anonymous(source_size());
}

std::byte* untouched_shared_memory() {
    return map_shared(source_size());
}

std::byte* swapped_memory() {
    std::byte* const memory = filled_memory();
    advise(memory, source_size(), MADV_PAGEOUT);
    return memory;
}

void expect_read(trial& test, const std::byte* view, int expected) {
    int seen = -1;
    test.access([&] { seen = *reinterpret_cast<const volatile unsigned char*>(view); });
    expect(seen == expected, "read " + std::to_string(seen));
}

void expect_write(trial& test, other_owner& owner, std::byte* view) {
    test.access([=] { *reinterpret_cast<volatile unsigned char*>(view) = written_byte; });
    expect(owner.process.run([memory = owner.source.memory] { return read_byte(memory); }) == written_byte,
           "the write was lost");
}

template <std::byte* Memory()>
void read_filled(trial& test) {
    const other_owner owner{Memory};
    const std::byte* const view = attach_all(owner.source);
    expect_read(test, view, pattern_byte(owners_pattern));
    expect(holds(view, source_size(), owners_pattern), "wrong neighbours");
}

void read_huge(trial& test) {
    const other_owner owner{[] { return map_huge_filled(2 * pmd_size(), owners_pattern); }, 2 * pmd_size()};
    const std::byte* const view = attach_all(owner.source);
    expect_read(test, view + pmd_size(), pattern_byte(owners_pattern, pmd_size()));
    expect(holds(view, source_size(), owners_pattern), "wrong neighbours");
}

void read_untouched(trial& test) {
    const other_owner owner{untouched_memory};
    expect_read(test, attach_all(owner.source), 0);
}

template <std::byte* Memory()>
void write_untouched(trial& test) {
    other_owner owner{Memory};
    expect_write(test, owner, attach_all(owner.source));
}

void write_after_read(trial& test) {
    other_owner owner{untouched_memory};
    std::byte* const view = attach_all(owner.source);
    read_byte(view);
    expect_write(test, owner, view);
}

void replace_source(trial& test) {
    peer importer;
    const exported source = export_filled(source_size(), owners_pattern);
    const std::byte* const view = importer.run([=] { return attach_all(source); });
    importer.run([=] { return touch(view, source.size); });
    test.call([&] { return munmap(source.memory, source.size); });
    fill(map_at(source.memory, source.size), source.size, owners_pattern + 1);
    expect(importer.run([=] { return holds(view, source.size, owners_pattern + 1); }), "stale bytes");
}

void kill_owner(trial& test) {
    other_owner owner;
    const std::byte* const view = attach_all(owner.source);
    touch(view, source_size());
    test.kill(owner.process);
    expect(holds(view, source_size(), owners_pattern), "the mailbox was lost");
}

void kill_importer(trial& test) {
    peer importer;
    const exported source = export_filled(source_size(), owners_pattern);
    importer.run([=] { return touch(attach_all(source), source.size); });
    test.kill(importer);
    expect(holds(source.memory, source.size, owners_pattern), "wrong bytes");
    unmap(source.memory, source.size);
}

} // namespace

std::vector<scenario> memory_scenarios() {
    using enum provokes;
    return {
        {"read of a resident page", an_injection, read_filled<filled_memory>},
        {"read of a swapped page", an_injection, read_filled<swapped_memory>},
        {"read of a huge page", an_injection, read_huge},
        {"read of an untouched page", an_injection, read_untouched},
        {"write to an untouched page", an_injection, write_untouched<untouched_memory>},
        {"write to untouched shared memory", an_injection, write_untouched<untouched_shared_memory>},
        {"write to a page mapped for reading", an_injection, write_after_read},
        {"munmap of a source", an_injection, replace_source},
        {"kill of an owner", nothing, kill_owner},
        {"kill of an importer", nothing, kill_importer},
    };
}

} // namespace stress::injection
