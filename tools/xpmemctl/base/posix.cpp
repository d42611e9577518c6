// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/posix.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <map>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace xpmemctl {

void descriptor::close() noexcept {
    if (fd_ >= 0)
        ::close(std::exchange(fd_, -1));
}

void fail_with_errno(const std::string& attempt) {
    throw std::system_error{errno, std::generic_category(), attempt};
}

std::size_t page_size() {
    return static_cast<std::size_t>(getpagesize());
}

const std::string& user_name(uid_t uid) {
    static std::map<uid_t, std::string> names; // Each look-up may ask a directory server.
    const auto [place, is_new] = names.try_emplace(uid);
    if (is_new) {
        const passwd* account = getpwuid(uid);
        place->second = account != nullptr ? account->pw_name : std::to_string(uid);
    }
    return place->second;
}

std::string group_name(gid_t gid) {
    const group* entry = getgrgid(gid);
    return entry != nullptr ? entry->gr_name : std::to_string(gid);
}

bool path_exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::string link_target(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    return readlink(path.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

std::string real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string path_of(const descriptor& file) {
    return "/proc/self/fd/" + std::to_string(file.get());
}

std::vector<std::string> names_in(const std::string& directory) {
    return names_in(descriptor{open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)});
}

std::vector<std::string> names_in(const descriptor& directory) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream{fdopendir(fcntl(directory.get(), F_DUPFD_CLOEXEC, 0)),
                                                     closedir};
    if (!stream && (errno == EMFILE || errno == ENOMEM))
        fail_with_errno("cannot list a directory");
    while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
        const std::string_view name{&entry->d_name[0]};
        if (name != "." && name != "..")
            names.emplace_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
}

descriptor open_regular_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0)
        return descriptor{};
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
    const bool regular = S_ISREG(status.st_mode);
    return descriptor{regular ? open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1};
}

std::optional<std::string> read_file(const std::string& path) {
    const descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file)
        return std::nullopt;
    std::string text = read_to_end(file);
    if (text.ends_with('\n'))
        text.pop_back();
    return text;
}

std::string read_to_end(const descriptor& source) {
    std::string text;
    std::array<char, 16384> block{};
    for (ssize_t length = 0; (length = read(source.get(), block.data(), block.size())) > 0;)
        text.append(block.data(), static_cast<std::size_t>(length));
    return text;
}

bool is_in_first_pid_namespace() {
    return link_target("/proc/self/ns/pid") == "pid:[4026531836]"; // PROC_PID_INIT_INO, on every kernel.
}

pipe_ends make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        fail_with_errno("cannot make a pipe");
    return {descriptor{ends[0]}, descriptor{ends[1]}};
}

pid_t fork_or_fail() {
    const pid_t child = fork();
    if (child < 0)
        fail_with_errno("cannot start a process");
    return child;
}

int wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

void execute(std::vector<std::string> words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(words.front().c_str(), arguments.data());
}

} // namespace xpmemctl
