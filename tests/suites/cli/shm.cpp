// SPDX-License-Identifier: LGPL-2.1-or-later
#include "shm.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>

#include "machine.hpp"

namespace xpmem::test {

void use_private_shm() {
    const std::filesystem::path stage = staged("");
    const std::string fresh = staged("shm");
    mkdir(fresh.c_str(), 0755);
    mount_privately("shm", fresh, "tmpfs");
    const std::string stage_within = fresh / stage.parent_path().filename();
    mkdir(stage_within.c_str(), 0755);
    mount_privately(stage, stage_within, nullptr, MS_BIND);
    mount_privately(fresh, "/dev/shm", nullptr, MS_BIND | MS_REC);
    must(chdir("/dev/shm"), "chdir");
}

void set_age(const std::string& name, std::chrono::seconds age) {
    const timespec then{time(nullptr) - age.count(), 0};
    must(utimensat(AT_FDCWD, name.c_str(), std::array{then, then}.data(), AT_SYMLINK_NOFOLLOW), "utimensat");
}

void leave_file(const std::string& name, uid_t user, std::chrono::seconds age, const std::string& content) {
    write_file(name, content);
    must(chown(name.c_str(), user, user), "chown");
    set_age(name, age);
}

names files_left() {
    names left;
    for (const auto& entry : std::filesystem::directory_iterator{"."})
        left.insert(entry.path().filename());
    left.erase("cli-stage");
    return left;
}

} // namespace xpmem::test
