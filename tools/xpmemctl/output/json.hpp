// SPDX-License-Identifier: LGPL-2.1-or-later
// JSON that is written as it is found, so that a million rows need no memory.
#pragma once

#include "output/cell.hpp"

namespace xpmemctl {

std::string json_string(std::string_view printable_text);
std::string json_object(const record& fields);
// With an array of objects as its last member.
std::string json_object(const record& fields, const char* key, const std::vector<record>& rows);

// One top-level object. It stays unfinished after an error, so no reader takes a part for the whole.
class json_document {
public:
    explicit json_document(std::FILE* stream = stdout) : stream_{stream} {}

    void add(std::string_view key, const std::string& json);
    void begin_array(std::string_view key);
    void add_element(const std::string& json);
    void end_array() const;
    void finish() const;

private:
    std::FILE* stream_;
    bool has_members_ = false;
    bool has_elements_ = false;
};

} // namespace xpmemctl
