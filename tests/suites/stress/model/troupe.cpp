// SPDX-License-Identifier: LGPL-2.1-or-later
#include "troupe.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "support/files.hpp"
#include "support/memory.hpp"
#include "support/placement.hpp"
#include "support/wait.hpp"

namespace stress::model {

using namespace xpmem::test;

troupe::troupe() : mailboxes_{reinterpret_cast<mailbox*>(map_shared(size * sizeof(mailbox)))} {}

troupe::~troupe() {
    for (std::size_t actor = 0; actor < size; ++actor) {
        if (pids_.at(actor) != 0) {
            ::kill(pids_.at(actor), SIGKILL);
            eventually([&] { return has_ended(actor); });
        }
    }
    munmap(mailboxes_, size * sizeof(mailbox));
}

void troupe::start(std::size_t actor) {
    pids_.at(actor) = clone_actor(mailboxes_[actor], 0);
    run(actor, [=] { spread(actor); });
}

void troupe::fork(std::size_t parent, std::size_t actor) {
    // CLONE_PARENT leaves the reaping to the director.
    pids_.at(actor) = run(parent, [box = &mailboxes_[actor]] { return clone_actor(*box, CLONE_PARENT); });
    run(actor, [=] { spread(actor); });
}

void troupe::exit(std::size_t actor) {
    send(actor, [] { _exit(0); });
    reap(actor);
}

void troupe::kill(std::size_t actor) {
    must(::kill(pids_.at(actor), SIGKILL), "kill");
    reap(actor);
}

pid_t troupe::clone_actor(mailbox& box, unsigned long flags) {
    new (&box) mailbox;
    if (const auto pid = must(syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0), "clone"); pid != 0)
        return static_cast<pid_t>(pid);
    try {
        for (;;) {
            box.asked.wait();
            box.perform(box);
            box.answered.post();
        }
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "%s\n", error.what());
    }
    _exit(1);
}

void troupe::await(std::size_t actor) {
    bool ended = false;
    const bool settled = eventually([&] {
        if (mailboxes_[actor].answered.wait_for(1s))
            return true;
        return ended = has_ended(actor);
    });
    if (ended || !settled)
        throw std::runtime_error{"process " + std::to_string(actor) + (ended ? " died" : " is stuck")};
}

bool troupe::has_ended(std::size_t actor) {
    if (waitpid(pids_.at(actor), nullptr, WNOHANG) == 0)
        return false;
    pids_.at(actor) = 0;
    return true;
}

void troupe::reap(std::size_t actor) {
    if (!eventually([&] { return has_ended(actor); }))
        throw std::runtime_error{"process " + std::to_string(actor) + " does not end"};
}

} // namespace stress::model
