// SPDX-License-Identifier: LGPL-2.1-or-later
// What an owner does to its memory.
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../arena.hpp"
#include "director.hpp"
#include "support/placement.hpp"

namespace stress::model {

using namespace xpmem::test;

namespace {

std::byte* start_of(page_range range) {
    return in_arena(pages(range.first));
}

page_range huge_page(std::size_t number) {
    const std::size_t count = huge_size / page_size();
    return {number * count, count};
}

} // namespace

void director::map_pages(std::size_t actor, page_range range, backing kind) {
    const bool anonymous = kind == backing::anonymous;
    const bool shared = kind == backing::shared_file;
    note(anonymous ? "mmap anonymous" : shared ? "mmap shared file" : "mmap private file", actor, range);
    const int flags = (shared ? MAP_SHARED : MAP_PRIVATE) | (anonymous ? MAP_ANONYMOUS : 0);
    troupe_.run(actor, [=, fd = real_file_.get()] {
        map_over(start_of(range), pages(range.count), flags, fd, pages(range.first));
    });
    spaces_.at(actor)->map(range, kind);
}

void director::map() {
    const std::size_t actor = dice_.below(troupe::size);
    const auto kind =
        dice_.one_of({backing::anonymous, backing::anonymous, backing::shared_file, backing::private_file});
    map_pages(actor, choose_pages({0, arena_pages_}), kind);
}

void director::map_huge() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = huge_page(dice_.below(2));
    map_pages(actor, range, backing::anonymous);
    note("MADV_HUGEPAGE", actor, range);
    troupe_.run(actor, [=] { madvise(start_of(range), huge_size, MADV_HUGEPAGE); });
}

// Whether the kernel obliges must make no difference to the contents.
void director::collapse() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = huge_page(dice_.below(2));
    // Punching a huge file page zeroes it in place, which the model leaves out.
    if (!spaces_.at(actor)->is_anonymous(range.first))
        return;
    note("MADV_COLLAPSE", actor, range);
    troupe_.run(actor, [=] { madvise(start_of(range), huge_size, advice_collapse); });
}

void director::unmap() {
    const std::size_t actor = dice_.below(troupe::size);
    unmap_pages(actor, choose_pages({0, arena_pages_}));
}

void director::unmap_pages(std::size_t actor, page_range range) {
    note("munmap", actor, range);
    troupe_.run(actor, [=] { xpmem::test::unmap(start_of(range), pages(range.count)); });
    spaces_.at(actor)->unmap(range);
}

void director::move() {
    const std::size_t actor = dice_.below(troupe::size);
    page_range source = choose_mapped_pages(actor);
    page_range target = choose_pages({0, arena_pages_});
    if (dice_.one_in(6)) { // a whole page table, or huge page, moves at once
        const std::size_t number = dice_.below(2);
        source = spaces_.at(actor)->within_one_mapping(huge_page(number));
        target = huge_page(1 - number);
    }
    source.count = target.count = std::min(source.count, target.count);
    if (source.count == 0 || (source.first < target.end() && target.first < source.end()))
        return;
    note("mremap to page " + std::to_string(target.first) + " from", actor, source);
    troupe_.run(actor, [=] { move_over(start_of(source), pages(source.count), start_of(target)); });
    spaces_.at(actor)->move(source, target.first);
}

void director::protect() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = choose_mapped_pages(actor);
    const auto allowed =
        dice_.one_of({rights::none, rights::read, rights::read, rights::write, rights::write});
    if (range.count == 0)
        return;
    const int protection = std::array{PROT_NONE, PROT_READ, read_write}.at(static_cast<std::size_t>(allowed));
    note("mprotect to " + std::to_string(protection), actor, range);
    troupe_.run(actor, [=] { xpmem::test::protect(start_of(range), pages(range.count), protection); });
    spaces_.at(actor)->protect(range, allowed);
}

void director::discard() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = choose_mapped_pages(actor);
    if (range.count == 0)
        return;
    note("MADV_DONTNEED", actor, range);
    troupe_.run(actor, [=] { advise(start_of(range), pages(range.count), MADV_DONTNEED); });
    spaces_.at(actor)->discard(range);
}

void director::page_out() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = choose_mapped_pages(actor);
    if (range.count == 0)
        return;
    note("MADV_PAGEOUT", actor, range);
    troupe_.run(actor, [=] { advise(start_of(range), pages(range.count), MADV_PAGEOUT); });
    // A huge page may go from every process that shares it since a fork.
    for (const auto& space : spaces_)
        space->page_out(range);
}

// Where there is no other node, or the kernel declines, nothing happens.
void director::migrate() {
    const std::size_t actor = dice_.below(troupe::size);
    const page_range range = choose_mapped_pages(actor);
    const unsigned long nodes = 1UL << (dice_.pick(numa_nodes()) % 64);
    // Pages that others map too are moved only for CAP_SYS_NICE.
    const int which = geteuid() == 0 ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE;
    if (range.count == 0)
        return;
    note("mbind to nodes " + std::to_string(nodes), actor, range);
    troupe_.run(actor, [=] {
        syscall(SYS_mbind, start_of(range), pages(range.count), MPOL_PREFERRED, &nodes, 65, which);
    });
    spaces_.at(actor)->split_off(range);
}

// Done here, by a process that neither exports nor imports.
void director::punch() {
    const page_range range = choose_pages({0, arena_pages_});
    note("punch", std::to_string(range.count) + " file pages from " + std::to_string(range.first));
    must(fallocate(real_file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                   static_cast<off_t>(pages(range.first)), static_cast<off_t>(pages(range.count))),
         "fallocate");
    file_.punch(range);
    for (const auto& space : spaces_)
        space->lose_file_pages(range);
}

} // namespace stress::model
