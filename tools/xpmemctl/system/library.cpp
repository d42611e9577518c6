// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/library.hpp"

#include "base/text.hpp"
#include "system/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

namespace xpmemctl {
namespace {

// In blocks, because programs can be gigabytes long.
bool file_contains(const descriptor& file, std::string_view part) {
    constexpr off_t step = 1 << 18;
    std::string block(step + part.size(), '\0');
    ssize_t length = 0;
    for (off_t offset = 0; (length = pread(file.get(), block.data(), block.size(), offset)) > 0;
         offset += step)
        if (memmem(block.data(), static_cast<std::size_t>(length), part.data(), part.size()) != nullptr)
            return true;
    return false;
}

library identify(const std::string& path, const std::string& root = "") {
    const descriptor file = open_regular_file(root + path);
    return {path, static_cast<bool>(file), file_contains(file, "xpmem_library_version")};
}

std::string find_program(const std::string& name) {
    const char* directories = std::getenv("PATH");
    if (contains(name, "/") || directories == nullptr || path_exists(name))
        return name;
    for (const std::string_view directory : split(directories, ':'))
        if (std::string path = fmt::format("{}/{}", directory, name); access(path.c_str(), X_OK) == 0)
            return path;
    return name;
}

// A program can make ldd run code of its choice, so root gives that no more than its owner's rights.
bool become_owner_of(const descriptor& file) {
    struct stat status {};
    if (fstat(file.get(), &status) != 0)
        return false;
    if (geteuid() != 0 || status.st_uid == 0)
        return true;
    constexpr gid_t no_group = 65534;
    const passwd* account = getpwuid(status.st_uid);
    const gid_t group = account != nullptr ? account->pw_gid : no_group;
    return (account != nullptr ? initgroups(account->pw_name, group) : setgroups(0, nullptr)) == 0 &&
           setgid(group) == 0 && setuid(status.st_uid) == 0;
}

// Only the dynamic linker knows where RPATH, the environment and its cache lead.
std::string output_of_ldd(const std::string& path, const descriptor& file) {
    pipe_ends output = make_pipe();
    const pid_t child = fork_or_fail();
    if (child == 0) {
        dup2(output.writer.get(), STDOUT_FILENO);
        dup2(output.writer.get(), STDERR_FILENO);
        setenv("LC_ALL", "C", 1);
        if (become_owner_of(file))
            execute({"ldd", path});
        std::perror("cannot run it");
        _exit(EXIT_FAILURE);
    }
    output.writer.close();
    std::string text = read_to_end(output.reader);
    if (wait_for(child) != 0 && !contains(text, "not a dynamic executable"))
        throw std::runtime_error{fmt::format("ldd cannot list the libraries of {}: {}", in_quotes(path),
                                             printable(split(text, '\n').front()))};
    return text;
}

// A line is "\tNAME => PATH (ADDRESS)", "\tNAME => not found", or if preloaded "\tPATH (ADDRESS)".
std::vector<std::string> libraries_in(std::string_view output_of_ldd) {
    std::vector<std::string> paths;
    for (const std::string_view line : split(output_of_ldd, '\n')) {
        const std::string_view arrow = " => ";
        const std::size_t arrow_at = line.find(arrow);
        const std::size_t start = arrow_at == std::string_view::npos ? 1 : arrow_at + arrow.size();
        if (line.starts_with('\t') && !line.ends_with("=> not found"))
            paths.push_back(real_path(std::string{line.substr(start, line.rfind(" (") - start)}));
    }
    return paths;
}

bool lacks_libxpmem(std::string_view output_of_ldd) {
    const auto lines = split(output_of_ldd, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        return line.starts_with("\tlibxpmem.so") && line.ends_with("=> not found");
    });
}

} // namespace

std::string path_of_own_library() {
    Dl_info origin{};
    return dladdr(dlsym(RTLD_NEXT, "xpmem_version"), &origin) != 0 ? real_path(origin.dli_fname) : "";
}

std::vector<std::string> files_mapped_by(pid_t pid) {
    const auto maps = read_file(fmt::format("/proc/{}/maps", pid));
    if (!maps && errno == ENOENT)
        throw std::runtime_error{fmt::format("there is no process with pid {}", pid)};
    if (!maps)
        fail_with_errno(fmt::format("cannot read the mappings of pid {}", pid));
    std::vector<std::string> files;
    for (const std::string_view line : split(*maps, '\n'))
        if (const std::size_t path = line.find('/');
            path < line.size() && (files.empty() || files.back() != line.substr(path)))
            files.emplace_back(line.substr(path));
    return files;
}

std::optional<library> libxpmem_among(const std::vector<std::string>& files, const std::string& root) {
    for (const std::string& path : files)
        if (path.substr(path.rfind('/') + 1).starts_with("libxpmem.so"))
            return identify(path, root);
    return std::nullopt;
}

bool file_mentions(const std::string& path, std::string_view text) {
    return file_contains(open_regular_file(path), text);
}

std::string start_of_file(const std::string& path) {
    std::string text(1U << 16U, '\0');
    text.resize(std::max<ssize_t>(read(open_regular_file(path).get(), text.data(), text.size()), 0));
    return text;
}

linkage linkage_of_program(const std::string& program) {
    const std::string path = real_path(find_program(program));
    const descriptor file = open_regular_file(path);
    std::array<char, 4> start{};
    if (!file || read(file.get(), start.data(), start.size()) < 0)
        fail_with_errno("cannot examine " + in_quotes(program));
    if (std::string_view{start.data(), start.size()} != "\177ELF")
        return {linkage::kind::script};
    const std::string listing = output_of_ldd(path, file);
    const std::vector<std::string> libraries = libraries_in(listing);
    if (lacks_libxpmem(listing))
        return {linkage::kind::not_found, {}, libraries};
    if (const auto found = libxpmem_among(libraries, ""))
        return {linkage::kind::linked, *found, libraries};
    if (file_contains(file, device_path))
        return {linkage::kind::built_in, identify(path), libraries};
    return {linkage::kind::absent, {}, libraries};
}

} // namespace xpmemctl
