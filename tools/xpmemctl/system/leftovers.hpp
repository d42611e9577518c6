// SPDX-License-Identifier: LGPL-2.1-or-later
// The names of the files that dead jobs are known to leave in /dev/shm.
#pragma once

#include <map>
#include <regex>
#include <string>
#include <sys/stat.h>
#include <vector>

namespace xpmemctl {

inline constexpr const char* site_patterns_path = "/etc/xpmem/sweep-patterns";

class leftover_names {
public:
    // The makers' shapes and the site's patterns. Throws if the site's file is there but unusable.
    leftover_names();

    void add(std::string pattern) { patterns_.push_back(std::move(pattern)); }
    [[nodiscard]] bool match(const std::string& name, const struct stat& status) const;

private:
    [[nodiscard]] bool has_known_shape(const std::string& name, const struct stat& status) const;

    std::vector<std::string> patterns_;
    mutable std::map<std::string, std::regex> compiled_;
};

// Whether the file's job needs it even while no process has it open or mapped.
bool may_await_a_reader(const std::string& name);

std::string known_patterns_help();

} // namespace xpmemctl
