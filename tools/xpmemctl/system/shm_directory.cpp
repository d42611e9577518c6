// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/shm_directory.hpp"

#include "base/text.hpp"

#include <csignal>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <system_error>
#include <unistd.h>

namespace xpmemctl {
namespace {

bool is_in_memory(unsigned file_system) {
    return file_system == TMPFS_MAGIC || file_system == RAMFS_MAGIC || file_system == HUGETLBFS_MAGIC;
}

// A lease on a stacked or remote file system, such as overlayfs, misses mappings of the file beneath.
bool has_reliable_leases(unsigned file_system) {
    return is_in_memory(file_system) || file_system == EXT4_SUPER_MAGIC || file_system == XFS_SUPER_MAGIC ||
           file_system == BTRFS_SUPER_MAGIC;
}

// Up to RHEL 8.8, check_conflicting_open() refuses a write lease if the dentry has a second reference, and
// a file system in memory keeps one on each named file. O_PATH gives such a reference to a file of our own,
// which needs no room in the directory and cannot be left behind there.
bool refuses_write_leases_in_memory() {
    const descriptor reference{
        open(path_of(descriptor{memfd_create("lease", MFD_CLOEXEC)}).c_str(), O_PATH | O_CLOEXEC)};
    const descriptor file{open(path_of(reference).c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file)
        fail_with_errno("cannot open a file through /proc, to test the kernel's leases");
    return fcntl(file.get(), F_SETLEASE, F_WRLCK) != 0 && errno == EAGAIN;
}

bool is_same_file(const struct stat& one, const struct stat& other) {
    return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

} // namespace

std::chrono::duration<double> age_of(const shm_file& file) {
    using namespace std::chrono;
    const auto written = duration_cast<std::chrono::duration<double>>(seconds{file.status.st_mtim.tv_sec}) +
                         nanoseconds{file.status.st_mtim.tv_nsec};
    return std::max<std::chrono::duration<double>>(system_clock::now().time_since_epoch() - written, {});
}

std::uint64_t memory_of(const shm_file& file) {
    return static_cast<std::uint64_t>(file.status.st_blocks) * S_BLKSIZE;
}

shm_directory::shm_directory(const std::string& path, std::chrono::duration<double> least_age)
    : directory_{open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}, least_age_{least_age} {
    struct statfs file_system {};
    if (!directory_ || fstatfs(directory_.get(), &file_system) != 0)
        fail_with_errno("cannot read " + in_quotes(path));
    const auto type = static_cast<unsigned>(file_system.f_type);
    const std::string cannot_tell = "cannot tell which files are in use in " + in_quotes(path);
    if (!has_reliable_leases(type))
        throw std::runtime_error{cannot_tell + ": it is not on tmpfs, ramfs, hugetlbfs, ext4, XFS or Btrfs"};
    if (is_in_memory(type) && refuses_write_leases_in_memory()) {
        try {
            readers_.emplace(directory_);
        } catch (const std::runtime_error& error) {
            throw std::runtime_error{
                cannot_tell + ": " + error.what() +
                "\nOn this kernel, sweep needs root on the host, to search every process."};
        }
    }
    // Whoever opens a leased file sends this, and it would be fatal.
    static_cast<void>(std::signal(SIGIO, SIG_IGN));
}

std::optional<shm_file> shm_directory::find(const std::string& name) const {
    shm_file file{name};
    if (fstatat(directory_.get(), name.c_str(), &file.status, AT_SYMLINK_NOFOLLOW) == 0)
        return file;
    if (errno != ENOENT)
        fail_with_errno("cannot examine " + in_quotes(name));
    return std::nullopt;
}

bool shm_directory::sweep(shm_file& file, bool may_delete, const running_jobs* running) {
    try {
        file.state =
            S_ISREG(file.status.st_mode) ? state_under_lease(file, may_delete, running) : file_state::special;
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::no_such_file_or_directory)
            return false;
        const bool busy = error.code() == std::errc::resource_unavailable_try_again;
        file.state = busy ? file_state::in_use : file_state::error;
        file.error = busy ? "" : error.what();
    }
    return true;
}

// The kernel refuses a write lease while anyone, in any namespace, has the file open or mapped. It refuses
// a read lease only for those who opened it to write, so then readers_ has to find the others.
file_state shm_directory::state_under_lease(shm_file& file, bool may_delete, const running_jobs* running) {
    if (readers_ && readers_->may_hold(file.name, file.status))
        return file_state::in_use;
    const int lease = readers_ ? F_RDLCK : F_WRLCK;
    const descriptor leased{openat(directory_.get(), file.name.c_str(),
                                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (!leased)
        fail_with_errno("cannot open it");
    if (fcntl(leased.get(), F_SETLEASE, lease) != 0)
        fail_with_errno("cannot take a lease on it");

    // Since it was found, the name may have passed to a new file, or the file have been written.
    struct stat opened {};
    const std::optional<shm_file> named = find(file.name);
    if (fstat(leased.get(), &opened) != 0 || !named || !is_same_file(opened, file.status) ||
        !is_same_file(opened, named->status))
        return file_state::young;
    file.status = opened;
    if (age_of(file) < least_age_)
        return file_state::young;
    if (running != nullptr && running->may_own(leased, opened))
        return file_state::running;
    if (fcntl(leased.get(), F_GETLEASE) != lease)
        return file_state::in_use; // Someone is waiting to open it.
    if (!may_delete)
        return file_state::stale;
    if (unlinkat(directory_.get(), file.name.c_str(), 0) != 0)
        fail_with_errno("cannot delete it");
    return file_state::deleted;
}

} // namespace xpmemctl
