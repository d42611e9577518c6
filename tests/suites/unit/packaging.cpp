// SPDX-License-Identifier: LGPL-2.1-or-later
// The library as a file, and as an installed prefix.
#include "support/test.hpp"

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <set>
#include <sstream>

namespace xpmem::test {
namespace {

constexpr const char* consumer_dir = SOURCE_DIR "/tests/suites/unit/consumer";
constexpr const char* c_client = SOURCE_DIR "/tests/suites/unit/consumer/classic.c";
constexpr const char* header_dir = SOURCE_DIR "/userspace/include";
// The system's own compiler may have no C++20.
constexpr const char* same_compiler = "-DCMAKE_CXX_COMPILER=" COMPILER;

// Each call with its version. A name leaves this list, or changes its version, only with a new soname.
std::set<std::string> versioned_calls() {
    return {"xpmem_attach",
            "xpmem_cache_attach@@XPMEM_2.9",
            "xpmem_cache_create@@XPMEM_2.9",
            "xpmem_cache_destroy@@XPMEM_2.9",
            "xpmem_cache_drop@@XPMEM_2.9",
            "xpmem_cache_release@@XPMEM_2.9",
            "xpmem_cache_statistics@@XPMEM_2.9",
            "xpmem_copy_blocks_from_segment@@XPMEM_2.9",
            "xpmem_copy_blocks_to_segment@@XPMEM_2.9",
            "xpmem_copy_from_segment@@XPMEM_2.8",
            "xpmem_copy_to_segment@@XPMEM_2.8",
            "xpmem_detach",
            "xpmem_error_cause@@XPMEM_2.9",
            "xpmem_features@@XPMEM_2.8",
            "xpmem_get",
            "xpmem_library_version@@XPMEM_2.8",
            "xpmem_make",
            "xpmem_prefault@@XPMEM_2.9",
            "xpmem_region_create@@XPMEM_2.8",
            "xpmem_region_join@@XPMEM_2.8",
            "xpmem_region_leave@@XPMEM_2.8",
            "xpmem_release",
            "xpmem_remove",
            "xpmem_segment_state@@XPMEM_2.8",
            "xpmem_segment_watch@@XPMEM_2.8",
            "xpmem_version",
            "xpmem_word_wait@@XPMEM_2.9",
            "xpmem_word_wake@@XPMEM_2.9"};
}

std::set<std::string> documented_calls() {
    std::set<std::string> calls;
    for (const std::string& call : versioned_calls()) {
        calls.insert(call.substr(0, call.find('@')));
    }
    return calls;
}

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream stream{text};
    return {std::istream_iterator<std::string>{stream}, {}};
}

std::set<std::string> exports_of(const std::string& library) {
    const auto found = words_of(must_run({"nm", "--dynamic", "--defined-only", "--just-symbols", library}));
    return {found.begin(), found.end()};
}

std::set<std::string> dynamic_entries(const std::string& library, const std::string& tag) {
    std::set<std::string> values;
    const auto words = words_of(must_run({"objdump", "--private-headers", library}));
    for (std::size_t index = 1; index < words.size(); ++index) {
        // The loader, which is part of libc, holds the stack protector's guard on arm64.
        if (words[index - 1] == tag && !words[index].starts_with("ld-")) {
            values.insert(words[index]);
        }
    }
    return values;
}

void check_runs_quietly(const std::string& program) {
    const auto result = run_command({program});
    CAPTURE(program);
    CHECK(result.status == 0);
    CHECK(result.out + result.err == "");
}

void check_pkg_config(const std::string& name, const std::string& prefix) {
    const auto ask = [&](const std::string& question) {
        return words_of(
            must_run({"env", "PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig", "pkg-config", question, name}));
    };
    CHECK(ask("--modversion").at(0) == PROJECT_VERSION);
    CHECK(ask("--variable=prefix").at(0) == prefix);

    const std::string client = prefix + "/" + name + "-client";
    std::vector<std::string> build{COMPILER, "-xc", c_client, "-o", client, "-Wl,-rpath," + prefix + "/lib"};
    for (const auto& flags : {ask("--cflags"), ask("--libs")}) {
        build.insert(build.end(), flags.begin(), flags.end());
    }
    must_run(build);
    check_runs_quietly(client);
}

void check_cmake_package(const std::string& prefix) {
    const std::string build = prefix + "/consumer";
    must_run(
        {CMAKE_PROGRAM, "-S", consumer_dir, "-B", build, same_compiler, "-DCMAKE_PREFIX_PATH=" + prefix});
    must_run({CMAKE_PROGRAM, "--build", build});
    check_runs_quietly(build + "/classic");
    check_runs_quietly(build + "/classic_static");
    CHECK(dynamic_entries(build + "/classic_static", "NEEDED") == std::set<std::string>{"libc.so.6"});
    check_runs_quietly(build + "/no_exceptions");
}

} // namespace

TEST_CASE("xpmem.h is valid C99, C17, C++98 and C++20") {
    const std::string standard = GENERATE("c99", "c17", "c++98", "c++20");
    const auto result = run_command({COMPILER, standard.starts_with("c++") ? "-xc++" : "-xc",
                                     "-std=" + standard, "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic",
                                     "-Werror", "-I", header_dir, c_client});
    CAPTURE(standard, result.err);
    CHECK(result.status == 0);
}

TEST_CASE("the library exports its calls, versioned beyond the classic nine, and nothing else") {
    auto expected = versioned_calls();
    expected.insert({"xpmem_init", "xpmem_ioctl", "XPMEM_2.8", "XPMEM_2.9"});
    CHECK(exports_of(LIBRARY_FILE) == expected);
}

TEST_CASE("a program that was linked without versions, as with 2.8.0 and 2.9.0, finds every call") {
    const std::string work = PROGRAM_DIR "/unversioned";
    std::filesystem::create_directories(work);
    std::string definitions;
    std::string program = "int main(void) { return 0; }\n";
    for (const std::string& call : documented_calls()) {
        definitions += "void " + call + "(void) {}\n";
        program.append("void ").append(call).append("(void);\n");
        program.append("void (*uses_").append(call).append(")(void) = ").append(call).append(";\n");
    }
    write_file(work + "/old.c", definitions);
    write_file(work + "/program.c", program);
    must_run(
        {"cc", "-shared", "-fPIC", "-Wl,-soname,libxpmem.so.0", work + "/old.c", "-o", work + "/old.so"});
    must_run({"cc", work + "/program.c", work + "/old.so", "-o", work + "/program", "-Wl,-z,now",
              "-Wl,-rpath," + std::filesystem::path{LIBRARY_FILE}.parent_path().string()});
    check_runs_quietly(work + "/program");
}

TEST_CASE("a program that makes only classic calls asks for no version") {
    const std::string program = PROGRAM_DIR "/classic-only";
    must_run({"cc", c_client, "-I", header_dir, LIBRARY_FILE, "-o", program});
    CHECK_THAT(must_run({"objdump", "--private-headers", program}),
               contains("libxpmem.so.0") && !contains("XPMEM_"));
}

TEST_CASE("the man pages define each structure of xpmem.h") {
    std::string pages;
    for (const auto& page : std::filesystem::directory_iterator{SOURCE_DIR "/userspace/man"}) {
        pages += read_file(page.path());
    }
    std::istringstream header{read_file(std::string{header_dir} + "/xpmem.h")};
    for (std::string line; std::getline(header, line);) {
        if (line.starts_with("struct ") && line.ends_with(" {") && line.find('(') == std::string::npos) {
            CAPTURE(line);
            CHECK(pages.find(line) != std::string::npos);
        }
    }
}

TEST_CASE("each call has a man page") {
    const std::string aliases = read_file(SOURCE_DIR "/userspace/man/CMakeLists.txt");
    for (const std::string& call : documented_calls()) {
        CAPTURE(call);
        CHECK((exists(SOURCE_DIR "/userspace/man/" + call + ".3.scd") ||
               aliases.find("alias(" + call + " ") != std::string::npos));
    }
}

TEST_CASE("libxpmem.so.0 needs only libc, and has no constructor") {
    CHECK(dynamic_entries(LIBRARY_FILE, "NEEDED") == std::set<std::string>{"libc.so.6"});
    CHECK(dynamic_entries(LIBRARY_FILE, "SONAME") == std::set<std::string>{"libxpmem.so.0"});
    CHECK_THAT(must_run({"nm", LIBRARY_FILE}), !contains("_GLOBAL__sub_I"));
}

TEST_CASE("the preload needs only libc, and exports only what it replaces") {
    CHECK(dynamic_entries(PRELOAD_FILE, "NEEDED") == std::set<std::string>{"libc.so.6"});
    CHECK(exports_of(PRELOAD_FILE) == std::set<std::string>{"__asan_default_options", "process_vm_readv",
                                                            "process_vm_writev", "syscall"});
}

TEST_CASE("the library and the preload need nothing of a glibc after 2.28") {
    const std::string library = GENERATE(LIBRARY_FILE, PRELOAD_FILE);
    int versions = 0;
    for (const std::string& word : words_of(must_run({"objdump", "--private-headers", library}))) {
        if (word.starts_with("GLIBC_")) {
            CAPTURE(library, word);
            CHECK((word.starts_with("GLIBC_2.") && std::stoi(word.substr(std::strlen("GLIBC_2."))) <= 28));
            ++versions;
        }
    }
    CHECK(versions > 0);
}

TEST_CASE("xpmem.hpp under an older standard gives one error, which names the right one") {
    const std::string standard = GENERATE("-std=c++11", "-std=c++17");
    const std::string errors = run_command({COMPILER, standard, "-fsyntax-only", "-I", header_dir, "-include",
                                            "xpmem/xpmem.hpp", "-xc++", "/dev/null"})
                                   .err;
    CHECK_THAT(errors, contains("needs C++20"));
    CHECK(errors.find("error: ") == errors.rfind("error: "));
}

TEST_CASE("the library alone builds without other packages, and its prefix serves pkg-config and CMake") {
    const std::string work = PROGRAM_DIR "/alone";
    const std::string prefix = work + "/prefix";
    std::filesystem::remove_all(work);

    // Rooting every search in an empty directory hides all packages, headers and libraries.
    must_run({CMAKE_PROGRAM, "-S", SOURCE_DIR, "-B", work, same_compiler, "-DBUILD_TESTING=OFF",
              "-DXPMEM_BUILD_TOOLS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib", "-DCMAKE_FIND_ROOT_PATH=" + prefix,
              "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
              "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"});
    must_run({CMAKE_PROGRAM, "--build", work});
    must_run({"env", "-u", "DESTDIR", CMAKE_PROGRAM, "--install", work, "--prefix", prefix});

    check_pkg_config("xpmem", prefix);
    check_pkg_config("cray-xpmem", prefix);
    check_cmake_package(prefix);
    // All of the archive, and no C++ runtime.
    must_run({"cc", c_client, "-I", header_dir, "-o", work + "/whole", "-Wl,--whole-archive",
              prefix + "/lib/libxpmem.a", "-Wl,--no-whole-archive"});
    check_runs_quietly(work + "/whole");
    CHECK(exists(prefix + "/lib/libxpmem-preload.so"));
    CHECK_THAT(read_file(work + "/install_manifest.txt"), contains(prefix + "/lib/pkgconfig/cray-xpmem.pc"));
}

} // namespace xpmem::test
