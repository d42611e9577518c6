// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: exchange COMMAND
// Passes large messages round a ring. Rank 0 then runs the shell command, whose $PPID is that rank.
#include <cstdlib>
#include <vector>

#include "../world.hpp"

int main(int argc, char** argv) {
    constexpr int size = 1 << 20;
    const xpmem::test::world job;
    const std::vector<char> sent(size, 1);
    std::vector<char> received(size);
    for (int round = 0; round < 4; ++round)
        MPI_Sendrecv(sent.data(), size, MPI_BYTE, job.next(), 0, received.data(), size, MPI_BYTE,
                     job.previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    // NOLINTNEXTLINE(cert-env33-c): running the caller's command is the point.
    const bool passed = argc == 2 && received == sent && (job.rank != 0 || std::system(argv[1]) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    return passed ? 0 : 1;
}
