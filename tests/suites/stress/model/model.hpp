// SPDX-License-Identifier: LGPL-2.1-or-later
// What every access must see, written from the documented semantics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace stress::model {

// One word stands for the contents of a page. Whoever sees the same memory holds the same frame.
using word = std::uint64_t;
using frame = std::shared_ptr<word>;

struct page_range {
    std::size_t first = 0;
    std::size_t count = 0;

    [[nodiscard]] std::size_t end() const { return first + count; }
};

enum class backing { hole, anonymous, shared_file, private_file };
enum class rights { none, read, write };
enum class fate { live, removed, owner_gone };

// One importer of one segment: the segment's id, and the process.
using peer_key = std::pair<std::int64_t, std::size_t>;

// Counts the changes of an address space's mappings.
using epoch = unsigned;

// A kept page. It is a copy of `origin` from some moment between its taking and its first use.
struct snapshot {
    frame contents;
    frame origin; // null from that use on
};

// Where an access may end. With both members set, the semantics allow either.
struct prospect {
    frame contents;  // null: it must not succeed
    int failure = 0; // a signal, or an errno for a checked copy; 0: it must not fail
    std::shared_ptr<snapshot> kept = nullptr;
};

// The one file that all processes map.
class shared_file {
public:
    explicit shared_file(std::size_t pages);
    void punch(page_range range);
    [[nodiscard]] bool has(const frame& page) const;
    [[nodiscard]] const frame& at(std::size_t page) const { return frames_.at(page); }

private:
    std::vector<frame> frames_;
};

// What an owner may have left of a page.
struct remnant {
    std::shared_ptr<snapshot> kept;
    rights allowed = rights::none;
    rights promised = rights::none; // to those who had touched it
    bool shared = false;
    bool may_be_older = false; // nothing shows the module that this mapping replaced a lingering page
    epoch mapped = 0;
    std::shared_ptr<const std::map<peer_key, epoch>> visits; // each peer's latest, before the page went

    // `touched` is when the mapping began in which this attachment last had the page, or 0.
    [[nodiscard]] prospect reach(rights wanted, const peer_key& peer, epoch touched) const;
};

class address_space {
public:
    address_space(const shared_file& file, std::size_t pages) : file_{&file}, pages_(pages) {}

    [[nodiscard]] address_space forked() const;

    // A file is mapped at the offset that equals the address.
    void map(page_range range, backing kind);
    void unmap(page_range range);
    void move(page_range range, std::size_t destination);
    void protect(page_range range, rights allowed);
    void split_off(page_range range);
    void discard(page_range range);
    void page_out(page_range range);
    void lose_file_pages(page_range in_file);
    void exit();

    // The peer faults or attaches, which may give it neighbouring pages too.
    void visit(const peer_key& peer) { visits_[peer] = mappings_; }

    // The longest start of `range` that is certainly one mapping; empty at a hole.
    [[nodiscard]] page_range within_one_mapping(page_range range) const;
    [[nodiscard]] bool is_anonymous(std::size_t page) const;

    // Null if the access is forbidden. A write makes the page private where the kernel would.
    frame reach(std::size_t page, rights wanted);
    prospect import(std::size_t page, rights wanted, const peer_key& peer, epoch& touched);
    [[nodiscard]] const remnant& left_at(std::size_t page) const { return pages_.at(page).unmapped; }

private:
    struct page_state {
        backing kind = backing::hole;
        rights allowed = rights::none;
        epoch mapping = 0; // changes when the mapping is split, too
        epoch mapped = 0;
        std::size_t file_page = 0;
        frame own;             // null while the page shows the file
        remnant unmapped;      // of a hole: what munmap took away
        bool resident = false; // for certain; a shared page may be in swap
        bool imported = false; // since it was mapped
    };

    [[nodiscard]] const frame& contents_of(const page_state& page) const;
    void leave(page_range range, bool exiting);

    const shared_file* file_;
    std::vector<page_state> pages_;
    epoch mappings_ = 0;
    std::map<peer_key, epoch> visits_;
};

struct segment {
    std::int64_t id = 0;
    std::size_t owner = 0;
    std::shared_ptr<address_space> memory;
    page_range range;
    std::size_t start = 0; // the offset of the range in the segment
    fate state = fate::live;

    [[nodiscard]] std::size_t offset_of(std::size_t page) const;
};

struct permit {
    std::int64_t id = 0;
    std::size_t holder = 0;
    std::shared_ptr<segment> source;
    rights allowed = rights::none;

    [[nodiscard]] peer_key peer() const { return {source->id, holder}; }
    [[nodiscard]] prospect copy(std::size_t page, rights wanted) const;
};

struct attachment {
    std::size_t number = 0;
    std::byte* address = nullptr;
    permit through;
    page_range window;
    std::map<std::size_t, epoch> touched;

    prospect touch(std::size_t page, rights wanted);
};

} // namespace stress::model
