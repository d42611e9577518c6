// SPDX-License-Identifier: LGPL-2.1-or-later
// Choosing operations, making accesses, and comparing them with the model.
#include "director.hpp"

#include <algorithm>
#include <stdexcept>

#include "../arena.hpp"

namespace stress::model {

using namespace xpmem::test;

namespace {

constexpr std::size_t journal_length = 30;
constexpr std::size_t hot_pages = 16;

constexpr const char* shared_read = "word read from a live owner";
constexpr const char* kept_read = "word read after its owner's exit";
constexpr const char* refused_access = "signal";

std::string describe(const prospect& expected, word contents) {
    const std::string failure = "failure " + std::to_string(expected.failure);
    if (!expected.contents)
        return failure;
    return "word " + std::to_string(contents) + (expected.failure != 0 ? " or " + failure : "");
}

std::string verb(const burst& accesses) {
    return accesses.wanted == rights::write ? "write" : "read";
}

} // namespace

const std::vector<director::operation> director::operations{
    {"own access", 60, &director::touch_own},
    {"attached access", 110, &director::touch_attached},
    {"copy", 15, &director::copy},
    {"mmap", 16, &director::map},
    {"huge mmap", 2, &director::map_huge},
    {"collapse", 2, &director::collapse},
    {"munmap", 5, &director::unmap},
    {"mremap", 6, &director::move},
    {"mprotect", 8, &director::protect},
    {"discard", 6, &director::discard},
    {"pageout", 6, &director::page_out},
    {"migrate", 6, &director::migrate},
    {"punch", 4, &director::punch},
    {"exit", 2, &director::exit},
    {"fork", 2, &director::fork},
    {"make", 12, &director::make},
    {"remove", 2, &director::remove},
    {"get", 20, &director::get},
    {"release", 4, &director::release},
    {"attach", 24, &director::attach},
    {"detach", 4, &director::detach},
};

director::director(std::uint64_t seed)
    : dice_{seed}, arena_pages_{2 * huge_size / page_size()},
      real_file_{memory_file(pages(arena_pages_))}, file_{arena_pages_} {
    for (const auto& kind : operations)
        tally_[kind.name] = 0;
    for (const char* result : {shared_read, kept_read, refused_access})
        tally_[result] = 0;
    for (std::size_t actor = 0; actor < troupe::size; ++actor)
        start(actor);
}

void director::step() {
    ++steps_;
    const operation& chosen = dice_.pick_weighted(operations);
    (this->*chosen.perform)();
    // An operation that found nothing to work on leaves no note.
    if (journal_.back().starts_with(std::to_string(steps_) + ':'))
        ++tally_[chosen.name];
}

std::string director::latest_steps() const {
    std::string text;
    for (const auto& line : journal_)
        text += line + '\n';
    return text;
}

std::string director::never_seen() const {
    std::string text;
    for (const auto& [what, times] : tally_)
        text += times == 0 ? what + "; " : "";
    return text;
}

std::string director::summary() const {
    std::string text;
    for (const auto& [what, times] : tally_)
        text += what + ' ' + std::to_string(times) + "; ";
    return text;
}

void director::note(const std::string& what, const std::string& detail) {
    journal_.push_back(std::to_string(steps_) + ": " + what + ' ' + detail);
    if (journal_.size() > journal_length)
        journal_.pop_front();
}

void director::note(const std::string& what, std::size_t actor, page_range range) {
    note(what, "pages " + std::to_string(range.first) + '-' + std::to_string(range.end() - 1) +
                   " of process " + std::to_string(actor));
}

// Operations must meet to matter, so most fall near the ends and the border of the two huge pages.
page_range director::choose_pages(page_range within) {
    const auto spot =
        dice_.one_of<std::size_t>({0, (arena_pages_ - hot_pages) / 2, arena_pages_ - hot_pages});
    std::size_t first = spot + dice_.below(hot_pages);
    if (first < within.first || first >= within.end() || dice_.one_in(20))
        first = within.first + dice_.below(within.count);
    return {first, std::min(dice_.between(1, dice_.one_in(4) ? max_burst : 8), within.end() - first)};
}

page_range director::choose_mapped_pages(std::size_t actor) {
    return spaces_.at(actor)->within_one_mapping(choose_pages({0, arena_pages_}));
}

burst director::choose_burst(page_range within) {
    next_stamp_ += max_burst;
    return {choose_pages(within), dice_.one_in(3) ? rights::write : rights::read, next_stamp_,
            dice_.one_in(4)};
}

void director::compare(const burst& accesses, std::size_t index, const prospect& expected,
                       const outcome& seen) {
    word contents = expected.contents ? *expected.contents : 0;
    if (accesses.wanted == rights::write)
        contents = accesses.first_stamp + index;
    if (seen.failure != 0 && seen.failure == expected.failure)
        return;
    if (accesses.wanted == rights::read && expected.kept && seen.contents > contents &&
        expected.kept->origin && written_to_[seen.contents] == expected.kept->origin)
        contents = seen.contents;
    if (seen.failure == 0 && expected.contents && seen.contents == contents) {
        *expected.contents = contents;
        if (accesses.wanted == rights::write)
            written_to_[contents] = expected.contents;
        if (expected.kept)
            expected.kept->origin = nullptr;
        return;
    }
    throw std::runtime_error{"step " + std::to_string(steps_) + ", page " +
                             std::to_string(accesses.range.first + index) + ": expected " +
                             describe(expected, contents) + ", saw " +
                             (seen.failure != 0 ? "failure " + std::to_string(seen.failure)
                                                : "word " + std::to_string(seen.contents))};
}

void director::touch_own() {
    const std::size_t actor = dice_.below(troupe::size);
    burst accesses = choose_burst({0, arena_pages_});
    if (dice_.one_in(2))
        accesses.wanted = rights::write;
    note("own " + verb(accesses), actor, accesses.range);
    const outcomes seen =
        troupe_.run(actor, [=] { return touch_pages(in_arena(pages(accesses.range.first)), accesses); });
    for (std::size_t step = 0; step < accesses.range.count; ++step) {
        const std::size_t index = accesses.index_at(step);
        const frame contents = spaces_.at(actor)->reach(accesses.range.first + index, accesses.wanted);
        compare(accesses, index, {contents, contents ? 0 : SIGSEGV}, seen.at(index));
    }
}

void director::touch_attached() {
    if (attachments_.empty())
        return;
    attachment& view = dice_.pick(attachments_);
    touch_through(view, choose_burst(view.window));
}

void director::touch_through(attachment& view, const burst& accesses) {
    const segment& source = *view.through.source;
    for (auto page = accesses.range.first; page < accesses.range.end(); ++page) {
        const remnant& left = source.memory->left_at(page);
        // A hole that is punched before the snapshot is made may show in it.
        if (left.may_be_older || (left.shared && left.kept->origin && !file_.has(left.kept->origin)))
            return;
    }
    note("process " + std::to_string(view.through.holder) + ", attachment " + std::to_string(view.number) +
             ": " + verb(accesses),
         source.owner, accesses.range);
    std::byte* const start = view.address + pages(accesses.range.first - view.window.first);
    const outcomes seen = troupe_.run(view.through.holder, [=] { return touch_pages(start, accesses); });
    for (std::size_t step = 0; step < accesses.range.count; ++step) {
        const std::size_t index = accesses.index_at(step);
        compare(accesses, index, view.touch(accesses.range.first + index, accesses.wanted), seen.at(index));
        if (seen.at(index).failure != 0)
            ++tally_[refused_access];
        else if (accesses.wanted == rights::read)
            ++tally_[source.state == fate::live ? shared_read : kept_read];
    }
}

void director::copy() {
    if (permits_.empty())
        return;
    const permit& through = dice_.pick(permits_);
    const burst accesses = choose_burst(through.source->range);
    note("process " + std::to_string(through.holder) + ": checked " + verb(accesses), through.source->owner,
         accesses.range);
    const std::size_t offset = through.source->offset_of(accesses.range.first);
    const outcomes seen =
        troupe_.run(through.holder, [=, apid = through.id] { return copy_pages(apid, offset, accesses); });
    prospect expected;
    for (std::size_t index = 0; index < accesses.range.count; ++index) {
        if (expected.failure == 0) // a copy stops at its first failure
            expected = through.copy(accesses.range.first + index, accesses.wanted);
        compare(accesses, index, expected, seen.at(index));
    }
}

} // namespace stress::model
