// SPDX-License-Identifier: LGPL-2.1-or-later
// confine [--no-cma] COMMAND...: runs it under Docker's default seccomp filter, or under one that also
// refuses process_vm_readv and process_vm_writev.
#include <cstdio>
#include <string_view>

#include "support/seccomp.hpp"

int main(int, char** argv) try {
    char** command = argv + 1;
    if (*command != nullptr && *command == std::string_view{"--no-cma"}) {
        xpmem::test::refuse_cma();
        ++command;
    }
    if (*command == nullptr)
        throw std::runtime_error{"no command given"};
    xpmem::test::confine_as_docker();
    return xpmem::test::must(execvp(*command, command), *command);
} catch (const std::exception& error) {
    std::fprintf(stderr, "confine: %s\n", error.what());
    return 125;
}
