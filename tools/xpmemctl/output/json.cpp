// SPDX-License-Identifier: LGPL-2.1-or-later
// No other file includes nlohmann-json, which is slow to compile.
#include "output/json.hpp"

#include <nlohmann/json.hpp>

#include <utility>

namespace xpmemctl {
namespace {

// Older versions, such as RHEL 8's, can only sort the fields.
#if NLOHMANN_JSON_VERSION_MAJOR > 3 || NLOHMANN_JSON_VERSION_MINOR >= 9
using json_value = nlohmann::ordered_json;
#else
using json_value = nlohmann::json;
#endif

json_value object_of(const record& fields) {
    json_value object = json_value::object();
    for (const auto& [name, content] : fields)
        std::visit([&member = object[name]](const auto& value) { member = value; }, content.value());
    return object;
}

// Only the indented form has a space after each colon, which scripts may search for.
std::string on_one_line(const json_value& value) {
    std::string line;
    for (const char letter : value.dump(0)) {
        if (letter != '\n')
            line += letter;
        else if (line.ends_with(','))
            line += ' ';
    }
    return line;
}

} // namespace

std::string json_string(std::string_view printable_text) {
    return json_value(std::string{printable_text}).dump();
}

std::string json_object(const record& fields) {
    return on_one_line(object_of(fields));
}

std::string json_object(const record& fields, const char* key, const std::vector<record>& rows) {
    json_value object = object_of(fields);
    json_value& array = object[key] = json_value::array();
    for (const record& row : rows)
        array.push_back(object_of(row));
    return on_one_line(object);
}

void json_document::add(std::string_view key, const std::string& json) {
    put(stream_, std::exchange(has_members_, true) ? ",\n  " : "{\n  ");
    put(stream_, json_string(key) + ": " + json);
}

void json_document::begin_array(std::string_view key) {
    add(key, "[");
    has_elements_ = false;
}

void json_document::add_element(const std::string& json) {
    put(stream_, std::exchange(has_elements_, true) ? ",\n    " : "\n    ");
    put(stream_, json);
}

void json_document::end_array() const {
    put(stream_, has_elements_ ? "\n  ]" : "]");
}

void json_document::finish() const {
    put(stream_, has_members_ ? "\n}\n" : "{}\n");
}

} // namespace xpmemctl
