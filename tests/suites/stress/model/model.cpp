// SPDX-License-Identifier: LGPL-2.1-or-later
#include "model.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "support/memory.hpp"

namespace stress::model {

namespace {

frame new_frame(word contents = 0) {
    return std::make_shared<word>(contents);
}

prospect contents_or(frame contents, int failure) {
    const bool reachable = contents != nullptr;
    return {std::move(contents), reachable ? 0 : failure};
}

} // namespace

shared_file::shared_file(std::size_t pages) : frames_(pages) {
    punch({0, pages});
}

void shared_file::punch(page_range range) {
    for (auto page = range.first; page < range.end(); ++page) {
        frames_.at(page) = new_frame();
    }
}

bool shared_file::has(const frame& page) const {
    return std::find(frames_.begin(), frames_.end(), page) != frames_.end();
}

// The right to a page comes from having touched that very mapping, through that very segment.
prospect remnant::reach(rights wanted, const peer_key& peer, epoch touched) const {
    if (!kept || allowed < wanted || !visits->contains(peer) || visits->at(peer) < mapped)
        return {nullptr, SIGBUS};
    return {kept->contents, touched == mapped && promised >= wanted ? 0 : SIGBUS, kept};
}

address_space address_space::forked() const {
    address_space child = *this;
    child.visits_.clear();
    for (auto& page : child.pages_) {
        page.unmapped = {};
        page.resident = page.imported = false;
        if (page.own) {
            page.own = new_frame(*page.own);
        }
    }
    return child;
}

void address_space::map(page_range range, backing kind) {
    ++mappings_;
    for (auto page = range.first; page < range.end(); ++page) {
        const frame own = kind == backing::anonymous ? new_frame() : nullptr;
        pages_.at(page) = {kind, rights::write, mappings_, mappings_, page, own, {}};
    }
}

// Turns the mapped pages of the range into holes with remnants.
void address_space::leave(page_range range, bool exiting) {
    const auto visits = std::make_shared<const std::map<peer_key, epoch>>(visits_);
    for (auto page = range.first; page < range.end(); ++page) {
        auto& state = pages_.at(page);
        if (state.kind == backing::hole) {
            // A munmap of the hole ends its page if the range looks like a newer mapping's.
            if (!exiting)
                state.unmapped.promised = rights::none;
            continue;
        }
        const frame& contents = contents_of(state);
        remnant left{
            std::make_shared<snapshot>(snapshot{new_frame(*contents), state.own ? nullptr : contents}),
            state.allowed,
            state.resident ? state.allowed : rights::none,
            state.kind == backing::shared_file,
            !exiting && !state.imported && state.mapped > 1 && !visits_.empty(),
            state.mapped,
            visits};
        if (state.kind == backing::anonymous && *contents == 0) // perhaps the zero page
            left.promised = std::min(left.promised, rights::read);
        // Private pages may have expired by the time that anybody looks.
        if (!exiting && (!left.shared || !state.imported))
            left.promised = rights::none;
        state = {};
        state.unmapped = left;
    }
}

void address_space::unmap(page_range range) {
    leave(range, false);
}

void address_space::exit() {
    leave({0, pages_.size()}, true);
}

void address_space::move(page_range range, std::size_t destination) {
    ++mappings_;
    for (std::size_t index = 0; index < range.count; ++index) {
        auto& moved = pages_.at(destination + index);
        auto& left = pages_.at(range.first + index);
        moved = std::exchange(left, {});
        left.unmapped.may_be_older = !moved.imported && moved.mapped > 1 && !visits_.empty();
        moved.mapping = moved.mapped = mappings_;
        moved.imported = false;
    }
}

void address_space::protect(page_range range, rights allowed) {
    split_off(range);
    for (auto page = range.first; page < range.end(); ++page) {
        pages_.at(page).allowed = allowed;
    }
}

void address_space::split_off(page_range range) {
    ++mappings_;
    for (auto page = range.first; page < range.end(); ++page) {
        pages_.at(page).mapping = mappings_;
    }
}

void address_space::discard(page_range range) {
    for (auto page = range.first; page < range.end(); ++page) {
        pages_.at(page).own = is_anonymous(page) ? new_frame() : nullptr;
    }
    page_out(range);
}

void address_space::page_out(page_range range) {
    for (auto page = range.first; page < range.end(); ++page) {
        pages_.at(page).resident &= pages_.at(page).kind == backing::shared_file;
    }
}

void address_space::lose_file_pages(page_range in_file) {
    for (auto& page : pages_) {
        if (!page.own && page.file_page >= in_file.first && page.file_page < in_file.end())
            page.resident = false;
    }
}

page_range address_space::within_one_mapping(page_range range) const {
    const unsigned mapping = pages_.at(range.first).mapping;
    page_range part{range.first, 0};
    while (mapping != 0 && part.count < range.count && pages_.at(part.end()).mapping == mapping) {
        ++part.count;
    }
    return part;
}

bool address_space::is_anonymous(std::size_t page) const {
    return pages_.at(page).kind == backing::anonymous;
}

frame address_space::reach(std::size_t page, rights wanted) {
    auto& state = pages_.at(page);
    if (state.allowed < wanted) {
        return nullptr;
    }
    if (wanted == rights::write && state.kind == backing::private_file && !state.own) {
        state.own = new_frame(*contents_of(state));
    }
    state.resident = true;
    return contents_of(state);
}

prospect address_space::import(std::size_t page, rights wanted, const peer_key& peer, epoch& touched) {
    auto& state = pages_.at(page);
    if (state.kind == backing::hole)
        return state.unmapped.shared ? state.unmapped.reach(wanted, peer, touched)
                                     : prospect{nullptr, SIGBUS};
    frame contents = reach(page, wanted);
    if (contents) {
        visit(peer);
        state.imported = true;
        touched = state.mapped;
    }
    return contents_or(std::move(contents), SIGBUS);
}

const frame& address_space::contents_of(const page_state& page) const {
    return page.own ? page.own : file_->at(page.file_page);
}

std::size_t segment::offset_of(std::size_t page) const {
    return start + xpmem::test::pages(page - range.first);
}

prospect permit::copy(std::size_t page, rights wanted) const {
    if (allowed < wanted) {
        return {nullptr, EACCES};
    }
    if (source->state != fate::live) {
        return {nullptr, source->state == fate::removed ? ENOENT : ESRCH};
    }
    return contents_or(source->memory->reach(page, wanted), EFAULT);
}

prospect attachment::touch(std::size_t page, rights wanted) {
    const segment& source = *through.source;
    if (through.allowed < wanted) {
        return {nullptr, SIGSEGV};
    }
    if (source.state == fate::removed) {
        return {nullptr, SIGBUS};
    }
    if (source.state == fate::owner_gone) {
        return source.memory->left_at(page).reach(wanted, through.peer(), touched[page]);
    }
    return source.memory->import(page, wanted, through.peer(), touched[page]);
}

} // namespace stress::model
