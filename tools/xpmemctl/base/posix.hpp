// SPDX-License-Identifier: LGPL-2.1-or-later
// Small conveniences over the C library.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <utility>
#include <vector>

namespace xpmemctl {

class descriptor {
public:
    explicit descriptor(int fd = -1) : fd_{fd} {}
    descriptor(descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
    descriptor& operator=(descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    descriptor(const descriptor&) = delete;
    descriptor& operator=(const descriptor&) = delete;
    ~descriptor() { close(); }

    void close() noexcept;
    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

struct pipe_ends {
    descriptor reader;
    descriptor writer;
};

[[noreturn]] void fail_with_errno(const std::string& attempt);

std::size_t page_size();
const std::string& user_name(uid_t uid);
std::string group_name(gid_t gid);

bool path_exists(const std::string& path);
std::string link_target(const std::string& path);
std::string real_path(const std::string& path);
std::string path_of(const descriptor& file); // In /proc.

// Sorted, without "." and ".."; empty if the directory cannot be read.
std::vector<std::string> names_in(const std::string& directory);
std::vector<std::string> names_in(const descriptor& directory);

// Refuses anything else, because opening a FIFO or a device could hang, or have effects.
descriptor open_regular_file(const std::string& path);

// Without the final newline. A file that cannot be opened gives nothing, and sets errno.
std::optional<std::string> read_file(const std::string& path);
std::string read_to_end(const descriptor& source);

bool is_in_first_pid_namespace();

pipe_ends make_pipe();
pid_t fork_or_fail();
int wait_for(pid_t child);

// Searches PATH. Returns only on failure, with errno set.
void execute(std::vector<std::string> words);

} // namespace xpmemctl
