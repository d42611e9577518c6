// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/job_sweep.hpp"

#include "base/text.hpp"
#include "system/poll.hpp"
#include "system/running_jobs.hpp"
#include "system/shm_directory.hpp"

#include <algorithm>
#include <sys/wait.h>
#include <unistd.h>

namespace xpmemctl {
namespace {

// Ranks outlive a killed launcher for a moment, and are our children then.
void await_orphans() {
    becomes_true(std::chrono::seconds{5}, [] {
        pid_t ended = 0;
        while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
        }
        return ended < 0;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds{50}); // running_jobs spares a file that is newer.
}

} // namespace

job_sweep::job_sweep() : earlier_{names_in(default_shm_directory)} {}

swept_files job_sweep::sweep() const {
    swept_files swept;
    try {
        await_orphans();
        sweep_into(swept);
    } catch (const std::runtime_error& error) {
        tell(error.what());
    }
    return swept;
}

// The user's shells would count as running jobs, so only processes with a communication library do.
void job_sweep::sweep_into(swept_files& swept) const {
    shm_directory directory{default_shm_directory, {}};
    const std::vector<std::string> names = directory.names();
    const running_jobs others{has_communication_library};
    for (const std::string& name : names) {
        std::optional<shm_file> file = directory.find(name);
        if (!file || file->status.st_uid != geteuid() || !known_.match(name, file->status))
            continue;
        const bool is_new = !std::binary_search(earlier_.begin(), earlier_.end(), name);
        if ((!is_new && age_of(*file) < default_least_age) || !directory.sweep(*file, true, &others))
            continue;
        if (file->state == file_state::error)
            tell(in_quotes(name) + ": " + file->error);
        if (file->state == file_state::deleted) {
            ++swept.count;
            swept.bytes += memory_of(*file);
        }
    }
}

} // namespace xpmemctl
