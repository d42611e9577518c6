// SPDX-License-Identifier: LGPL-2.1-or-later
// How processes, segments, permits and attachments come and go.
#include <stdexcept>

#include "../arena.hpp"
#include "director.hpp"
#include "support/classic.hpp"

namespace stress::model {

using namespace xpmem::test;

namespace {

// Few objects, so that each is used often.
constexpr std::size_t max_segments = 6;
constexpr std::size_t max_permits = 8;
constexpr std::size_t max_attachments = 10;

void expect_gone(int error) {
    if (error != ENOENT)
        throw std::runtime_error{"expected ENOENT, saw errno " + std::to_string(error)};
}

} // namespace

void director::start(std::size_t actor) {
    troupe_.start(actor);
    spaces_.at(actor) = std::make_shared<address_space>(file_, arena_pages_);
    map_pages(actor, {0, arena_pages_}, backing::anonymous);
}

// Importers use some pages just before the end, and read them just after it, like a mailbox.
void director::end(std::size_t actor) {
    std::erase_if(attachments_, [=](const auto& view) { return view.through.holder == actor; });
    std::erase_if(permits_, [=](const auto& held) { return held.holder == actor; });
    const auto is_own = [&](const segment& source) {
        return source.memory == spaces_.at(actor) && source.state == fate::live;
    };
    std::vector<std::pair<attachment*, burst>> polls;
    for (auto& view : attachments_) {
        if (is_own(*view.through.source))
            touch_through(view, polls.emplace_back(&view, choose_burst(view.window)).second);
    }
    if (!polls.empty() && dice_.one_in(4))
        unmap_pages(actor, polls.front().second.range);
    // Nobody has touched this mapping, and so nobody may keep it.
    if (!polls.empty() && dice_.one_in(4))
        map_pages(actor, polls.back().second.range, backing::shared_file);

    note("end of process", std::to_string(actor));
    dice_.one_in(2) ? troupe_.kill(actor) : troupe_.exit(actor);
    for (const auto& source : segments_) {
        if (is_own(*source))
            source->state = fate::owner_gone;
    }
    spaces_.at(actor)->exit();
    for (auto& [view, accesses] : polls) {
        touch_through(*view, {accesses.range});
        touch_through(*view, choose_burst(view->window));
    }
}

void director::exit() {
    const std::size_t actor = dice_.below(troupe::size);
    end(actor);
    start(actor);
}

void director::fork() {
    const std::size_t parent = dice_.below(troupe::size);
    const std::size_t child = (parent + dice_.between(1, troupe::size - 1)) % troupe::size;
    end(child);
    note("fork", "process " + std::to_string(child) + " from " + std::to_string(parent));
    troupe_.fork(parent, child);
    spaces_.at(child) = std::make_shared<address_space>(spaces_.at(parent)->forked());
}

void director::make() {
    // Dead ids stay a while, to be refused.
    std::erase_if(segments_, [&](const auto& old) { return old->state != fate::live && dice_.one_in(2); });
    if (segments_.size() >= max_segments)
        return;
    const auto made = segments_.emplace_back(std::make_shared<segment>());
    made->owner = dice_.below(troupe::size);
    made->memory = spaces_.at(made->owner);
    const bool whole_space = dice_.one_in(2);
    const std::size_t first = whole_space ? 0 : choose_pages({0, arena_pages_}).first;
    made->range = {first, arena_pages_ - first};
    made->start = whole_space ? arena_address : 0;
    note(whole_space ? "make a whole space with" : "make", made->owner, made->range);
    made->id = troupe_.run(made->owner, [=, size = pages(made->range.count)] {
        return whole_space ? make_whole_space() : make_segment(in_arena(pages(first)), size);
    });
}

void director::remove() {
    if (segments_.empty())
        return;
    segment& source = *dice_.pick(segments_);
    if (source.state != fate::live)
        return;
    note("remove", source.owner, source.range);
    troupe_.run(source.owner, [id = source.id] { must(xpmem_remove(id), "xpmem_remove"); });
    source.state = fate::removed;
}

void director::get() {
    if (segments_.empty() || permits_.size() >= max_permits)
        return;
    permit wanted{0, dice_.below(troupe::size), dice_.pick(segments_),
                  dice_.one_in(6) ? rights::read : rights::write};
    note("process " + std::to_string(wanted.holder) + ": get", wanted.source->owner, wanted.source->range);
    const std::int64_t id = wanted.source->id;
    const int access = wanted.allowed == rights::write ? XPMEM_RDWR : XPMEM_RDONLY;
    if (wanted.source->state != fate::live) {
        expect_gone(troupe_.run(wanted.holder,
                                [=] { return error_of(xpmem_get(id, access, XPMEM_PERMIT_MODE, nullptr)); }));
        return;
    }
    wanted.id = troupe_.run(wanted.holder, [=] { return get_permit(id, access); });
    permits_.push_back(wanted);
}

void director::release() {
    if (permits_.empty())
        return;
    // Dead permits go first, or they would crowd out the live ones.
    const auto dead = std::find_if(permits_.begin(), permits_.end(),
                                   [](const auto& held) { return held.source->state != fate::live; });
    const permit released = dead != permits_.end() ? *dead : dice_.pick(permits_);
    note("process " + std::to_string(released.holder) + ": release", released.source->owner,
         released.source->range);
    troupe_.run(released.holder, [id = released.id] { must(xpmem_release(id), "xpmem_release"); });
    std::erase_if(attachments_, [&](const auto& view) { return view.through.id == released.id; });
    std::erase_if(permits_, [&](const auto& held) { return held.id == released.id; });
}

void director::attach() {
    if (permits_.empty() || attachments_.size() >= max_attachments)
        return;
    const permit& through = dice_.pick(permits_);
    const segment& source = *through.source;
    const page_range window = dice_.one_in(2) ? source.range : choose_pages(source.range);
    note("process " + std::to_string(through.holder) + ": attach as " + std::to_string(steps_), source.owner,
         window);
    const std::int64_t id = through.id;
    const std::size_t offset = source.offset_of(window.first);
    const std::size_t size = pages(window.count);
    if (source.state != fate::live) {
        expect_gone(troupe_.run(through.holder, [=] { return error_of(try_attach(id, offset, size)); }));
        return;
    }
    auto* const address = troupe_.run(through.holder, [=] { return xpmem::test::attach(id, offset, size); });
    source.memory->visit(through.peer());
    attachments_.push_back({steps_, address, through, window, {}});
}

void director::detach() {
    if (attachments_.empty())
        return;
    const attachment view = dice_.pick(attachments_);
    const bool by_munmap = dice_.one_in(3);
    note(by_munmap ? "munmap attachment" : "detach", std::to_string(view.number));
    troupe_.run(view.through.holder, [=, address = view.address, size = pages(view.window.count)] {
        by_munmap ? xpmem::test::unmap(address, size) : xpmem::test::detach(address);
    });
    std::erase_if(attachments_, [&](const auto& other) { return other.number == view.number; });
}

} // namespace stress::model
