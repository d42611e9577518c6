// SPDX-License-Identifier: LGPL-2.1-or-later
// Which MPI, UCX or libfabric a program has, and what its files and settings say about XPMEM.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xpmemctl {

// Both are printable text.
struct obstacle {
    std::string cause;
    std::string remedy; // Empty if there is none.
};

// One way for a stack to move the messages within a node.
struct mechanism {
    std::string file{}; // That makes the calls; empty if the stack was built without.
    std::vector<obstacle> obstacles{};

    [[nodiscard]] bool is_built() const { return !file.empty(); }
    [[nodiscard]] bool is_selected() const { return is_built() && obstacles.empty(); }
    void add(const std::optional<obstacle>& found);
};

struct stack {
    const char* name;
    std::string library;          // What identified it.
    const char* configure_option; // Null if a rebuild is no advice.
    mechanism xpmem{};
    mechanism cma{};        // What the preload can carry.
    std::string doubt{};    // Why it may not do what its files and settings say.
    bool is_opaque = false; // Its files do not even say how it was built.

    // To a library below it, whose finding then has the advice.
    void leave_messages(const std::string& cause);
};

// What an MPI leaves to UCX or to libfabric of the messages within a node.
struct delegation {
    bool is_possible = true;
    std::optional<obstacle> unless{};
    std::string doubt{};
};

struct mpi_stack {
    stack own;
    delegation to_ucx{};
    delegation to_libfabric{};
    std::optional<std::string> ucx_plug_in{};
};

using word_list = std::initializer_list<std::string_view>;

// A program as it would start, or a process as it did.
struct client {
    std::vector<std::string> libraries;
    std::map<std::string, std::string> environment;
    std::string root{};                  // Goes before every path.
    std::string working_directory = "."; // Needs no root before it.
    // For a program: the libraries that a plug-in would bring.
    std::function<std::vector<std::string>(const std::string&)> needs_of{};

    [[nodiscard]] std::optional<std::string> variable(const std::string& name) const;
    [[nodiscard]] std::optional<std::string> library_named(std::string_view prefix,
                                                           std::string_view marker = "") const;
    [[nodiscard]] bool mentions(const std::string& path, std::string_view text) const;
    // Through the first of these files that makes the calls.
    [[nodiscard]] mechanism xpmem_in(const std::vector<std::string>& paths) const;
    [[nodiscard]] mechanism cma_in(const std::vector<std::string>& paths) const;
};

std::map<std::string, std::string> environment_of(const std::string& process_directory);

// The MPI first, then the libraries below it that may get messages within a node.
std::vector<stack> stacks_of(client examined);

mpi_stack describe_open_mpi(const client& examined, const std::string& library);
mpi_stack describe_mpich(const client& examined, const std::string& library);
stack describe_ucx(const client& examined, const std::string& library);
stack describe_libfabric(const client& examined, const std::string& library);

std::string directory_of(const std::string& path);
bool is_one_of(std::string_view word, word_list words);
bool is_true(std::string_view setting);

// Open MPI, UCX and libfabric all take a list of what to use or, after '^', of what not to.
bool rules_out(const std::optional<std::string>& list, word_list names);

// If Yama's ptrace_scope is above the highest at which that stack uses CMA.
std::optional<obstacle> yama_obstacle(const char* stack_name, int highest_scope);

} // namespace xpmemctl
