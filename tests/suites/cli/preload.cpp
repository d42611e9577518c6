// SPDX-License-Identifier: LGPL-2.1-or-later
#include "machine.hpp"
#include "tool.hpp"

#include <sys/syscall.h>

#include <filesystem>

namespace xpmem::test {
namespace {

// Puts the preload beside the staged library, for the object's lifetime.
class staged_preload {
public:
    staged_preload() { std::filesystem::copy_file(BUILT_PRELOAD, path); }
    staged_preload(const staged_preload&) = delete;
    staged_preload& operator=(const staged_preload&) = delete;
    ~staged_preload() { unlink(path.c_str()); }

    std::string path = staged("libxpmem-preload.so");
};

command_result run_preloaded(words job) {
    job.insert(job.begin(), {"run", "--preload"});
    return xpmemctl(job);
}

json report_on_steps(words steps) {
    steps.insert(steps.begin(), {"--json", BUILT_CMA_JOB});
    const command_result result = run_preloaded(steps);
    CAPTURE(result.err);
    REQUIRE(result.status == 0);
    return documented_json(result.err);
}

} // namespace

TEST_CASE("run --preload carries a job's calls, and says how much") {
    const staged_preload library;
    check_fields(report_on_steps({"message", "message", "message"}), {{"used", true},
                                                                      {"preload_calls", 3},
                                                                      {"preload_bytes", 3_MiB},
                                                                      {"kernel_calls", 0},
                                                                      {"kernel_cause", nullptr}});
    CHECK_THAT(run_preloaded({BUILT_CMA_JOB, "message", "message"}).err,
               StartsWith("xpmemctl: the job used XPMEM: 2 processes copied 2M\n") &&
                   contains("carried 2M in 2 calls\n") && !contains("kernel"));
    check_fields(json::parse(xpmemctl({"run", "--json", BUILT_CMA_JOB, "message"}).err),
                 {{"used", false}, {"preload_bytes", nullptr}, {"kernel_bytes", nullptr}});
}

TEST_CASE("run --preload takes probes for no use of XPMEM, and says what went through the kernel and why") {
    const staged_preload library;
    check_fields(report_on_steps({"probe", "probe", "outsider", "invalid"}), {{"used", false},
                                                                              {"preload_bytes", 16},
                                                                              {"kernel_calls", 2},
                                                                              {"kernel_bytes", 1_MiB},
                                                                              {"kernel_cause", "no-offer"}});
    CHECK_THAT(run_preloaded({BUILT_CMA_JOB, "probe", "outsider", "invalid"}).err,
               StartsWith("xpmemctl: the job did not use XPMEM") && contains("none larger than a probe") &&
                   contains("1M in 1 call went through the kernel: the peer is not under the preload") &&
                   contains("went through the kernel: the arguments were invalid"));
}

TEST_CASE("under the preload AddressSanitizer starts, and still finds an overrun") {
    const staged_preload library;
    const command_result sound = run_preloaded({"--json", BUILT_ASAN_JOB, "message"});
    REQUIRE(sound.status == 0);
    check_fields(json::parse(sound.err), {{"kernel_calls", 1}, {"kernel_cause", "checker"}});
    // Without xpmemctl, and with the runtime after the library or before it.
    for (const std::string& libraries : {library.path, ASAN_RUNTIME ":" + library.path})
        CHECK_THAT(run_command({"env", "LD_PRELOAD=" + libraries, "ASAN_OPTIONS=symbolize=0", BUILT_ASAN_JOB,
                                "overrun"})
                       .err,
                   contains("heap-buffer-overflow"));
}

TEST_CASE("under the preload Valgrind still finds an overrun, and says nothing else", "[slow]") {
    const staged_preload library;
    const std::string report = staged("report");
    CHECK(run_preloaded({"--json", "-r", report, "valgrind", "-q", BUILT_CMA_JOB, "message"}).err == "");
    check_fields(json::parse(read_file(report)), {{"kernel_bytes", 1_MiB}, {"kernel_cause", "checker"}});
    CHECK_THAT(run_preloaded({"valgrind", "-q", BUILT_CMA_JOB, "overrun"}).err,
               contains("process_vm_readv(lvec[...]) points to unaddressable byte"));
}

TEST_CASE("run --preload keeps other preloads, and names a library that is missing") {
    check_refusal({"run", "--preload", "true"}, 125, "libxpmem-preload.so': it is not installed");
    const staged_preload library;
    setenv("LD_PRELOAD", "libc.so.6", 1);
    const command_result result = xpmemctl({"run", "--preload", "printenv", "LD_PRELOAD"});
    CHECK(result.out == "libc.so.6:" + library.path + "\n");
    CHECK_THAT(result.err, contains("the preload counted no message"));
}

TEST_CASE("run --preload denies no message that it could not count, as in a container") {
    const staged_preload library;
    CHECK_THAT(run_preloaded({"unshare", "--ipc", BUILT_CMA_JOB, "message"}).err,
               contains("copied 1M") && contains("cannot count ranks") && contains("IPC namespaces"));
}

TEST_CASE("run --preload measures the system calls without the module, or with another XPMEM's") {
    const staged_preload library;
    const without_module absent;
    const json report = report_on_steps({"message", "message"});
    check_fields(report, {{"used", false},
                          {"preload_bytes", nullptr},
                          {"kernel_calls", 2},
                          {"kernel_bytes", 2_MiB},
                          {"kernel_cause", "no-module"}});
    CHECK((report["kernel_percent"] > 0 && report["kernel_percent"] < 100));
    CHECK_THAT(run_preloaded({BUILT_CMA_JOB, "message"}).err,
               contains("1M in 1 call went through the kernel") && contains("% of the job's processor time"));
    const std::string other = other_module();
    must(syscall(SYS_init_module, other.data(), other.size(), ""), "init_module");
    const command_result result = run_preloaded({"-r", "/dev/null", BUILT_CMA_JOB, "message"});
    CHECK(result.status == 0);
    CHECK(result.out + result.err == "");
}

} // namespace xpmem::test
