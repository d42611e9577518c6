// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "../dice.hpp"
#include "access.hpp"
#include "model.hpp"
#include "support/files.hpp"
#include "troupe.hpp"

namespace stress::model {

// Applies random operations to real processes and to the model, and throws where they disagree.
// No choice depends on a result, so a seed always gives the same operations.
class director {
public:
    explicit director(std::uint64_t seed);

    void step();

    [[nodiscard]] std::string latest_steps() const;
    // The operations, and kinds of result, that have not come up yet.
    [[nodiscard]] std::string never_seen() const;
    [[nodiscard]] std::string summary() const;

private:
    struct operation {
        const char* name;
        std::size_t weight;
        void (director::*perform)();
    };
    static const std::vector<operation> operations;

    // director.cpp
    void note(const std::string& what, const std::string& detail);
    void note(const std::string& what, std::size_t actor, page_range range);
    page_range choose_pages(page_range within);
    page_range choose_mapped_pages(std::size_t actor);
    burst choose_burst(page_range within);
    void compare(const burst& accesses, std::size_t index, const prospect& expected, const outcome& seen);
    void touch_own();
    void touch_attached();
    void touch_through(attachment& view, const burst& accesses);
    void copy();

    // memory_operations.cpp
    void map_pages(std::size_t actor, page_range range, backing kind);
    void map();
    void map_huge();
    void collapse();
    void unmap();
    void unmap_pages(std::size_t actor, page_range range);
    void move();
    void protect();
    void discard();
    void page_out();
    void migrate();
    void punch();

    // lifetime_operations.cpp
    void start(std::size_t actor);
    void end(std::size_t actor);
    void exit();
    void fork();
    void make();
    void remove();
    void get();
    void release();
    void attach();
    void detach();

    dice dice_;
    std::size_t arena_pages_;
    xpmem::test::descriptor real_file_;
    troupe troupe_;

    shared_file file_;
    std::array<std::shared_ptr<address_space>, troupe::size> spaces_;
    std::vector<std::shared_ptr<segment>> segments_;
    std::vector<permit> permits_;
    std::vector<attachment> attachments_;
    word next_stamp_ = 1;
    std::map<word, frame> written_to_; // by stamp

    std::size_t steps_ = 0;
    std::deque<std::string> journal_;
    std::map<std::string, std::size_t> tally_;
};

} // namespace stress::model
