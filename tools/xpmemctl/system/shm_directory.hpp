// SPDX-License-Identifier: LGPL-2.1-or-later
// A directory of shared memory files, and the one safe way to remove them.
#pragma once

#include "base/posix.hpp"
#include "system/readers.hpp"
#include "system/running_jobs.hpp"

#include <chrono>
#include <sys/stat.h>

namespace xpmemctl {

inline constexpr const char* default_shm_directory = "/dev/shm";

// Covers a file that one rank has created, and the next has yet to open.
inline constexpr std::chrono::minutes default_least_age{1};

enum class file_state { stale, deleted, in_use, young, running, special, error };

struct shm_file {
    std::string name;
    struct stat status {};
    file_state state = file_state::stale;
    std::string error{};
};

std::chrono::duration<double> age_of(const shm_file& file);
std::uint64_t memory_of(const shm_file& file);

class shm_directory {
public:
    // Throws if there is no way to tell which of its files are in use.
    shm_directory(const std::string& path, std::chrono::duration<double> least_age);

    [[nodiscard]] std::vector<std::string> names() const { return names_in(directory_); }
    [[nodiscard]] std::optional<shm_file> find(const std::string& name) const;

    // Sets the file's state, and spares it if one of those jobs may own it. Returns false if it has vanished.
    bool sweep(shm_file& file, bool may_delete, const running_jobs* running);

private:
    [[nodiscard]] file_state state_under_lease(shm_file& file, bool may_delete, const running_jobs* running);

    descriptor directory_;
    std::chrono::duration<double> least_age_;
    std::optional<readers> readers_; // Only where the kernel grants no write lease.
};

} // namespace xpmemctl
