// SPDX-License-Identifier: LGPL-2.1-or-later
#include "transfer.hpp"

#include "exporter.hpp"

#include <cstring>

namespace xpmem::bench {
namespace {

// The source, the destination and the means in between, for buffers of one size.
class transfer_fixture {
public:
    explicit transfer_fixture(std::size_t size)
        : source_(allocate_in(peer_.process(), size)), local_source_(size, backing::base_pages),
          destination_(size, backing::base_pages), attached_(peer_.space().attach_mapped(source_)) {}
    transfer_fixture(const transfer_fixture&) = delete;
    transfer_fixture& operator=(const transfer_fixture&) = delete;

    ~transfer_fixture() {
        if (!shared_.empty()) {
            munmap(shared_.data(), shared_.size());
        }
    }

    void transfer(method how) {
        std::byte* const destination = destination_.bytes().data();
        switch (how) {
        case method::attach_once:
            return peer_.space().copy_through_new_attachment(source_, destination);
        case method::attached:
            return copy_from(attached_);
        case method::checked_copy:
            return peer_.space().copy_checked(source_, destination);
        case method::cma:
            return copy_by_call(process_vm_readv, peer_.process().pid(), source_, destination);
        case method::shared_memory:
            return copy_through_shared_memory();
        case method::local_copy:
            return copy_from(local_source_.bytes());
        }
    }

    // Returns why the node refuses the method, or nothing once it has delivered every byte.
    std::string try_out(const method_label& how) {
        const auto received = destination_.bytes();
        std::memset(received.data(), 0, received.size());
        try {
            transfer(how.id);
        } catch (const std::system_error& refusal) {
            return refusal.what();
        }
        if (std::memcmp(received.data(), local_source_.bytes().data(), received.size()) != 0) {
            throw std::runtime_error(std::string{how.description} + " delivered a wrong byte");
        }
        return {};
    }

private:
    void copy_from(std::span<const std::byte> bytes) {
        std::memcpy(destination_.bytes().data(), bytes.data(), bytes.size());
    }

    // One process plays both sides, which leaves out their synchronisation and their overlap.
    void copy_through_shared_memory() {
        if (shared_.empty()) {
            shared_ = shared_object{source_.size()}.map();
        }
        std::memcpy(shared_.data(), local_source_.bytes().data(), shared_.size());
        copy_from(shared_);
    }

    exporter peer_;
    remote_span source_;
    buffer local_source_;
    buffer destination_;
    std::span<std::byte> attached_; // ends with the permit
    std::span<std::byte> shared_;
};

std::size_t rounds_for(std::size_t size) {
    return std::clamp<std::size_t>(16 * mib / size, 5, 101);
}

// The methods take turns, so that a change in the node's load meets them all alike.
transfer_row measure_transfers(std::size_t size) {
    transfer_fixture fixture{size};
    transfer_row row{.bytes = size, .times = {}};
    std::vector<std::size_t> usable;
    for (std::size_t index = 0; index < methods.size(); ++index) {
        row.times.at(index).why_not = fixture.try_out(methods.at(index));
        if (row.times.at(index).why_not.empty()) {
            usable.push_back(index);
        }
    }

    std::array<std::vector<double>, methods.size()> samples;
    for (std::size_t round = 0; round < rounds_for(size); ++round) {
        for (const std::size_t index : usable) {
            const auto transfer = [&fixture, how = methods.at(index).id] { fixture.transfer(how); };
            transfer(); // warms what the previous method left cold
            samples.at(index).push_back(time_of(transfer));
        }
    }
    for (const std::size_t index : usable) {
        row.times.at(index).nanoseconds = median(samples.at(index));
    }
    return row;
}

bool beats_cma(const transfer_row& row) {
    const auto& ours = row[method::attach_once].nanoseconds;
    const auto& cma = row[method::cma].nanoseconds;
    return ours && cma && *ours < *cma;
}

} // namespace

std::vector<transfer_row> compare_transfers(std::span<const std::size_t> sizes,
                                            const progress_callback& starting) {
    std::vector<transfer_row> rows;
    for (const std::size_t size : sizes) {
        if (size == 0) {
            throw std::runtime_error("cannot time a transfer of 0 bytes");
        }
        if (starting) {
            starting(size);
        }
        rows.push_back(measure_transfers(size));
    }
    return rows;
}

std::optional<std::size_t> break_even(std::span<const transfer_row> rows) {
    std::optional<std::size_t> smallest;
    for (auto row = rows.rbegin(); row != rows.rend() && beats_cma(*row); ++row) {
        smallest = row->bytes;
    }
    return smallest;
}

} // namespace xpmem::bench
