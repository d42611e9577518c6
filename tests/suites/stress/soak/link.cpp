// SPDX-License-Identifier: LGPL-2.1-or-later
#include "link.hpp"

#include "failure.hpp"
#include "support/classic.hpp"
#include "support/guarded.hpp"
#include "support/reports.hpp"

namespace stress::soak {

using namespace xpmem::test;

namespace {

std::span<std::uint64_t> reading_buffer(std::size_t words) {
    static std::array<std::uint64_t, small_size / sizeof(std::uint64_t)> buffer;
    return std::span{buffer}.first(words);
}

} // namespace

link::link(board& shared, life& owner, std::size_t own_place, dice& choices)
    : board_{shared}, owner_{owner}, own_place_{own_place}, dice_{choices}, apid_{xpmem_get(
                                                                                owner.segid, XPMEM_RDWR,
                                                                                XPMEM_PERMIT_MODE, nullptr)} {
    if (!failed(apid_)) {
        if (void* const address = try_attach(apid_, arena_address, window_size); !failed(address)) {
            window_ = static_cast<std::byte*>(address);
            read_mailbox();
            return;
        }
    }
    accept_failure(errno == ENOENT && owner_.doomed, "errno of get or attach", errno);
}

void link::close() {
    if (window_ != nullptr && !dice_.one_in(3)) // else the release detaches it
        dice_.one_in(2) ? detach(window_) : unmap(window_, window_size);
    if (!failed(apid_))
        must(xpmem_release(apid_), "xpmem_release");
}

void link::read_mailbox() {
    if (window_ == nullptr)
        return;
    reading part{mailbox, 0, reading_buffer(words_in(mailbox))};
    load(part);
    check(part, 0, 0);
    const bool promised = mailbox_mapped_ && board_.mailboxes_stay;
    if (part.failure != 0)
        accept_failure(part.failure == SIGBUS && !promised && owner_.doomed, "signal", part.failure);
    mailbox_mapped_ = !part.words.empty();
}

void link::read_slot() {
    if (window_ == nullptr)
        return;
    const std::size_t slot = dice_.below(owner_.used_slots());
    const std::size_t count = dice_.between(1, words_in(0));
    reading part{slot, dice_.below(words_in(slot) - count + 1), reading_buffer(count)};
    const bool by_copy = dice_.one_in(8);

    const slot_state& state = owner_.slots.at(slot);
    const std::uint32_t changes = state.changes;
    const std::uint32_t holes = state.holes;
    by_copy ? copy(part) : load(part);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const bool met_hole = holes % 2 != 0 || holes != state.holes;
    const std::uint32_t changes_after = state.changes;

    // The kernel's copy may tear a word that is being written.
    if (!by_copy || (changes % 2 == 0 && changes == changes_after))
        check(part, changes, changes_after);
    if (part.failure != 0) {
        const bool allowed = (met_hole && part.failure == (by_copy ? EFAULT : SIGBUS)) ||
                             (owner_.doomed && part.failure == (by_copy ? ESRCH : SIGBUS));
        accept_failure(allowed,
                       (by_copy ? "errno of copy in slot " : "signal in slot ") + std::to_string(slot),
                       part.failure);
    }
}

void link::deliver() {
    if (window_ == nullptr)
        return;
    auto& sent = owner_.deliveries.at(own_place_);
    std::uint64_t found = 0;
    const auto add = [&] { found = std::atomic_ref{words_of(inbox, window_)[own_place_]}.fetch_add(1); };
    if (const int signal = fault_from(add).signal; signal != 0) {
        accept_failure(signal == SIGBUS && owner_.doomed, "signal in the inbox", signal);
        return;
    }
    // Predecessors in this place may have been killed between their write and their note of it.
    if (delivered_ ? found != sent : found < sent)
        wrong_word("the inbox of life " + std::to_string(owner_.number), found, sent);
    sent = found + 1;
    delivered_ = true;
    ++board_.total.deliveries;
}

void link::load(reading& part) const {
    const volatile std::uint64_t* const source = words_of(part.slot, window_) + part.first_word;
    const fault raised = fault_from([&] {
        for (std::size_t index = 0; index < part.words.size(); ++index)
            part.words[index] = source[index];
    });
    part.failure = raised.signal;
    if (raised.signal != 0)
        part.words =
            part.words.first(static_cast<std::size_t>(static_cast<std::uint64_t*>(raised.address) - source));
}

void link::copy(reading& part) const {
    static const descriptor device = open_device();
    auto request = sized<xpmem_ioc_copy>();
    request.apid = apid_;
    request.offset = address_of(words_of(part.slot) + part.first_word);
    request.buffer = address_of(part.words.data());
    request.length = part.words.size_bytes();
    part.failure = error_of(ioctl(device.get(), XPMEM_IOC_COPY, &request));
    part.words = part.words.first(request.done / sizeof(std::uint64_t));
}

// A slot at rest shows exactly its generation. One that changed during the reading may show any
// generation from then, or the zeroes of a new page, but nothing older and nothing of another life.
void link::check(const reading& part, std::uint32_t changes_before, std::uint32_t changes_after) const {
    const std::uint32_t oldest = changes_before / 2;
    const std::uint32_t newest = (changes_after + 1) / 2;
    std::uint64_t position = part.first_word;
    for (const std::uint64_t seen : part.words) {
        std::uint32_t generation = oldest;
        while (generation <= newest && seen != stamp(owner_.number, generation, part.slot) + position)
            ++generation;
        if (generation > newest && (seen != 0 || oldest == newest))
            wrong_word(owner_.doomed ? "a dead peer" : "a live peer", seen,
                       stamp(owner_.number, oldest, part.slot) + position);
        ++position;
    }
    board_.total.bytes_checked += part.words.size_bytes();
    if (board_.living.at(owner_.place) != &owner_)
        board_.total.bytes_of_the_dead += part.words.size_bytes();
}

void link::accept_failure(bool allowed, const std::string& what, int code) const {
    if (!allowed)
        throw std::runtime_error{"unexpected " + what + ": " + std::to_string(code) + ", from " +
                                 (owner_.doomed ? "killed" : "live") + " life " +
                                 std::to_string(owner_.number)};
    ++board_.total.allowed_failures;
}

} // namespace stress::soak
