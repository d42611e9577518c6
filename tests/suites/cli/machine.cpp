// SPDX-License-Identifier: LGPL-2.1-or-later
#include "machine.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tool.hpp"

namespace xpmem::test {
namespace {

std::string from_harness(const char* variable) {
    require_guest();
    const char* value = std::getenv(variable);
    REQUIRE(value != nullptr);
    return value;
}

bool remove_module() {
    return eventually([] {
        syscall(SYS_delete_module, "xpmem_other", O_NONBLOCK);
        syscall(SYS_delete_module, "xpmem", O_NONBLOCK);
        return !exists("/sys/class/misc/xpmem");
    });
}

} // namespace

void mount_privately(const std::string& source, const std::string& target, const char* type,
                     unsigned long flags) {
    require_guest();
    must(unshare(CLONE_NEWNS), "unshare");
    must(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
    must(mount(source.c_str(), target.c_str(), type, flags, nullptr), "mount");
}

bool enforces_signatures() {
    return exists(signature_switch) && read_file(signature_switch) == "Y\n";
}

without_module::without_module() {
    require_guest();
    REQUIRE(remove_module());
}

without_module::~without_module() {
    CHECK(remove_module());
    const std::string bytes = our_module();
    if (can_reload_)
        CHECK(error_of(syscall(SYS_init_module, bytes.data(), bytes.size(), "")) == 0);
}

std::string kernel_release() {
    utsname system{};
    uname(&system);
    return &system.release[0];
}

std::string our_module() {
    return read_file(from_harness("XPMEM_KO"));
}

std::string other_module() {
    const std::string name{"xpmem_other\0", sizeof "xpmem_other"};
    return replaced(read_file(from_harness("XPMEM_TEST_MODULES") + "/xpmem_other.ko"), name, "xpmem");
}

std::string replaced(std::string bytes, const std::string& from, std::string to) {
    to.resize(from.size());
    REQUIRE(bytes.find(from) != std::string::npos);
    for (std::size_t place = 0; (place = bytes.find(from, place)) != std::string::npos; place += from.size())
        bytes.replace(place, from.size(), to);
    return bytes;
}

void install_module(const std::string& bytes, const std::string& release) {
    staged("xpmemctl"); // For its PATH.
    mount_privately("modules", "/lib/modules", "tmpfs");
    const std::string directory = "/lib/modules/" + release + "/updates";
    std::filesystem::create_directories(directory);
    std::filesystem::copy_file(public_file("xpmem.ko", bytes), directory + "/xpmem.ko");
    must_run({"depmod", release});
}

std::string public_file(const std::string& name, const std::string& bytes) {
    std::string path = staged(name);
    std::ofstream{path, std::ios::binary} << bytes;
    must(chmod(path.c_str(), 0755), "chmod");
    return path;
}

job_cgroup::job_cgroup(std::string name, std::string hierarchy)
    : name_{std::move(name)}, hierarchy_{std::move(hierarchy)} {
    require_guest();
    std::filesystem::create_directories(hierarchy_ + name_);
}

job_cgroup::~job_cgroup() {
    std::filesystem::path path = hierarchy_ + name_;
    CHECK(eventually([&] { return rmdir(path.c_str()) == 0 || errno == ENOENT; }));
    do
        path = path.parent_path();
    while (rmdir(path.c_str()) == 0);
}

void job_cgroup::add(const std::vector<pid_t>& members) const {
    for (const pid_t member : members)
        write_file(hierarchy_ + name_ + "/cgroup.procs", std::to_string(member));
}

command_result run_epilog(const char* one_job_per_node) {
    staged("xpmemctl"); // For its PATH.
    return run_command({SOURCE_DIRECTORY "/packaging/slurm/xpmem-epilog"}, [=] {
        setenv("SLURM_JOB_ID", "7", 1);
        setenv("SLURM_JOB_SLUID", job_sluid, 1);
        setenv("SLURM_JOB_UID", std::to_string(alice).c_str(), 1);
        setenv("SLURM_JOB_START_TIME", std::to_string(time(nullptr) - 600).c_str(), 1);
        setenv("ONE_JOB_PER_NODE", one_job_per_node, 1);
    });
}

} // namespace xpmem::test
