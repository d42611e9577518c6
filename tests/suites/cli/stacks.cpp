// SPDX-License-Identifier: LGPL-2.1-or-later
// Why is my MPI not using it? These are stand-ins, with the texts of the versions that they name.
// tests/system/clients/doctor holds the verdicts against real jobs.
#include <sys/mount.h>

#include <filesystem>

#include "machine.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

using namespace std::string_literals;

enum class calls { neither, cma, both };

std::string file_in_stage(const std::string& name, const std::string& bytes) {
    std::filesystem::create_directories(std::filesystem::path{staged(name)}.parent_path());
    return public_file(name, bytes);
}

/// A loadable library that imports those calls, and has that text.
std::string stand_in(const std::string& name, calls made, const std::string& text = "") {
    std::string bytes = read_file(BUILT_STAND_IN);
    if (made != calls::both)
        bytes = replaced(bytes, "xpmem_make", "other_make");
    if (made == calls::neither)
        bytes = replaced(bytes, "process_vm_readv", "other_readv");
    return file_in_stage(name, bytes + text);
}

std::string with_preload(const std::string& libraries) {
    return libraries + ':' + public_file("libxpmem-preload.so", read_file(BUILT_PRELOAD));
}

/// What doctor tells alice about the stacks of her rank, which has those libraries and variables.
json stacks_of_rank(const std::string& libraries, const words& variables, int status,
                    const char* mode = "hold") {
    words line{"env", "LD_PRELOAD=" + libraries};
    line.insert(line.end(), variables.begin(), variables.end());
    line.insert(line.end(), {staged("cli-job"), mode});
    command rank{line, [] { become(alice); }};
    REQUIRE(eventually([&] { return !rank.out_so_far().empty(); }));
    const json report = json_from({"doctor", std::to_string(rank.process().pid())}, alice, status);
    json stacks = json::array();
    for (const json& each : report["findings"])
        if (each["check"] == "stack")
            stacks.push_back(each);
    return stacks;
}

void check_stack(const json& found, const char* finding, const std::string& phrase) {
    check_fields(found, {{"finding", finding}});
    CHECK_THAT(found.dump(), contains(phrase));
}

void check_only_stack(const json& stacks, const char* finding, const std::string& phrase) {
    INFO(stacks.dump());
    REQUIRE(stacks.size() == 1);
    check_stack(stacks[0], finding, phrase);
}

/// In every MPICH since 3.4, whatever it was built with.
const std::string mpich_texts = "MPIR_CVAR_ \0**xpmem_make\0 xpmem_make failed\0"s;

} // namespace

TEST_CASE("doctor tells an Open MPI without XPMEM from one that has not selected it") {
    const std::string core = stand_in("ompi/libopen-pal.so.40", calls::neither);
    stand_in("ompi/openmpi/mca_btl_vader.so", calls::cma);
    check_only_stack(stacks_of_rank(core, {}, 1), "built-without", "xpmemctl run --preload -- mpirun");
    stand_in("ompi/openmpi/mca_btl_vader.so", calls::both);
    check_only_stack(stacks_of_rank(core, {"OMPI_MCA_btl_vader_single_copy_mechanism=cma"}, 1),
                     "not-selected", "--mca btl_vader_single_copy_mechanism xpmem");
}

TEST_CASE(
    "doctor takes no error message of MPICH for XPMEM, and prescribes no preload that carries nothing") {
    const json found = stacks_of_rank(stand_in("libmpi.so.12", calls::neither, mpich_texts), {}, 1);
    check_only_stack(found, "built-without", "the preload would carry nothing");
    check_fields(found[0], {{"fix", "build it with --with-xpmem"}});
}

TEST_CASE("doctor prescribes the preload to no rank that has it", "[slow]") {
    const std::string libraries = with_preload(stand_in("libopen-pal.so.80", calls::cma));
    const json carried = stacks_of_rank(libraries, {}, 0);
    check_only_stack(carried, "preloaded", "which the preload carries");
    check_fields(carried[0], {{"fix", nullptr}});
    const json idle = stacks_of_rank(libraries, {"OMPI_MCA_smsc=^cma"}, 1);
    check_only_stack(idle, "built-without",
                     "the preload carries nothing of it: the MCA parameter smsc is '^cma'");
    CHECK_THAT(idle.dump(), contains("--mca smsc cma") && !contains("--preload"));
}

TEST_CASE("doctor sees that the preload carries nothing for a rank that started without the device",
          "[slow]") {
    const std::string libraries = with_preload(stand_in("libopen-pal.so.80", calls::cma));
    command rank{{"env", "LD_PRELOAD=" + libraries, staged("cli-job"), "linger"}, [] {
                     must(unshare(CLONE_NEWNS), "unshare");
                     must(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
                     must(mount("/dev/null", XPMEM_DEV_PATH, nullptr, MS_BIND, nullptr), "hide the device");
                 }};
    REQUIRE(eventually([&] { return !rank.out_so_far().empty(); }));
    CHECK_THAT(text_from({"doctor", std::to_string(rank.process().pid())}, root, 1),
               contains("the preload carries nothing") && contains("with access to /dev/xpmem"));
}

TEST_CASE("doctor names the ptrace_scope at which MPICH 5.0.2 and UCX 1.22 give CMA up", "[slow]") {
    const std::string libraries = with_preload(
        stand_in("libmpi.so.12", calls::cma, mpich_texts + "ch4:ucx,ofi /proc/sys/kernel/yama/ptrace_scope") +
        ':' + stand_in("libuct.so.0", calls::neither));
    stand_in("ucx/libuct_cma.so.0", calls::cma);
    const auto at_scope = [&](int scope, const words& variables, int status) {
        const auto yama = sysctl("kernel/yama/ptrace_scope", scope);
        return stacks_of_rank(libraries, variables, status);
    };
    check_only_stack(at_scope(0, {}, 0), "preloaded", "MPICH");
    const json restricted = at_scope(1, {}, 1);
    check_stack(restricted.at(0), "built-without",
                "MPICH gives CMA up because kernel.yama.ptrace_scope is 1");
    check_stack(restricted.at(1), "built-without", "set MPIR_CVAR_NOLOCAL=1");
    check_stack(at_scope(1, {"MPIR_CVAR_NOLOCAL=1"}, 0).at(1), "preloaded", "UCX");
    check_stack(at_scope(2, {"MPIR_CVAR_NOLOCAL=1"}, 1).at(1), "built-without",
                "set kernel.yama.ptrace_scope=1");
}

TEST_CASE("doctor reads each stack's switch", "[slow]") {
    const std::string open_mpi = stand_in("five/lib/libopen-pal.so.80", calls::both);
    check_only_stack(stacks_of_rank(open_mpi, {"OMPI_MCA_smsc=^cma"}, 0), "selected", "Open MPI");
    check_only_stack(stacks_of_rank(open_mpi, {}, 1, "linger"), "not-selected", "has not set it up");
    file_in_stage("five/etc/openmpi-mca-params.conf", "# smsc = xpmem\nsmsc = cma # for now\n");
    check_only_stack(stacks_of_rank(open_mpi, {}, 1), "not-selected", "smsc is 'cma'");

    const std::string mpich = stand_in("libmpich.so.12", calls::both, mpich_texts);
    check_only_stack(stacks_of_rank(mpich, {}, 0), "selected", "MPICH");
    check_only_stack(stacks_of_rank(mpich, {"MPIR_CVAR_CH4_XPMEM_ENABLE=No"}, 1), "not-selected", "ENABLE=1");

    const std::string libfabric = stand_in("libfabric.so.1", calls::both);
    check_only_stack(stacks_of_rank(libfabric, {}, 1), "not-selected", "set FI_SHM_USE_XPMEM=1");
    check_only_stack(stacks_of_rank(libfabric, {"FI_SHM_USE_XPMEM=on", "FI_PROVIDER=shm"}, 0), "selected",
                     "libfabric");
}

TEST_CASE("doctor reads UCX_TLS where UCX 1.22 does", "[slow]") {
    const std::string ucx = stand_in("ucx/lib/libuct.so.0", calls::neither);
    stand_in("ucx/lib/ucx/libuct_xpmem.so.0", calls::both);
    check_only_stack(stacks_of_rank(ucx, {"UCX_TLS=^\033,xpmem"}, 1), "not-selected",
                     R"(UCX_TLS is '^\\x1b,xpmem')");
    file_in_stage("ucx/etc/ucx/ucx.conf", "; UCX_TLS=all\nUCX_TLS = rc,posix ; for now\n");
    check_only_stack(stacks_of_rank(ucx, {}, 1), "not-selected", "set UCX_TLS=rc,posix,xpmem");
    check_only_stack(stacks_of_rank(ucx, {"UCX_TLS=rc,sm"}, 0), "selected", "UCX");
    file_in_stage("home/ucx.conf", "[Grace Hopper]\nCPU model=Grace\nUCX_TLS=cma\n");
    check_only_stack(stacks_of_rank(ucx, {"HOME=" + staged("home")}, 0), "unknown", "some kinds of machine");
}

// Cray MPICH is closed, so this has only the variable that its jobs set and print.
TEST_CASE("doctor reads Cray's MPICH_SMP_SINGLE_COPY_MODE", "[slow]") {
    const std::string cray =
        stand_in("libmpi_gnu.so.12", calls::both, mpich_texts + "MPICH_SMP_SINGLE_COPY_MODE");
    check_only_stack(stacks_of_rank(cray, {"MPICH_SMP_SINGLE_COPY_MODE=xpmem"}, 0), "selected", "Cray MPICH");
    check_only_stack(stacks_of_rank(cray, {"MPICH_SMP_SINGLE_COPY_MODE=CMA"}, 1), "not-selected",
                     "set MPICH_SMP_SINGLE_COPY_MODE=XPMEM");
    check_only_stack(stacks_of_rank(cray, {}, 0), "unknown", "its default is the vendor's");
}

TEST_CASE("doctor says where it cannot know", "[slow]") {
    const std::string with_dlsym = stand_in("libmpi.so.12", calls::neither, mpich_texts + "\0xpmem_make\0"s);
    check_only_stack(stacks_of_rank(with_dlsym, {}, 0), "unknown", "may look for libxpmem while it runs");

    const std::string open_mpi = stand_in("libopen-pal.so.80", calls::both);
    mount_privately("devices", "/sys/class", "tmpfs");
    std::filesystem::create_directories("/sys/class/infiniband/mlx5_0");
    check_only_stack(stacks_of_rank(open_mpi, {}, 0), "unknown", "chooses by the network");
    check_only_stack(stacks_of_rank(open_mpi, {"OMPI_MCA_pml=ob1"}, 0), "selected", "Open MPI");
}

TEST_CASE("doctor survives a damaged plug-in", "[slow]") {
    const std::string core = stand_in("ompi/libopen-pal.so.40", calls::neither);
    const std::string whole = read_file(BUILT_STAND_IN);
    for (const std::string& damaged :
         {whole.substr(0, 100), whole.substr(0, 64) + std::string(whole.size(), '\xff')}) {
        file_in_stage("ompi/openmpi/mca_btl_vader.so", damaged);
        check_only_stack(stacks_of_rank(core, {}, 1), "built-without", "it has no CMA");
    }
}

} // namespace xpmem::test
