// SPDX-License-Identifier: LGPL-2.1-or-later
#include "support/peer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>
#include <stdexcept>
#include <thread>

#include "support/placement.hpp"
#include "support/skip.hpp"

namespace xpmem::test {
namespace {

constexpr char returned = 'r';
constexpr char threw = 't';
constexpr char gave_up = 's';

/// In a peer, its end of the channel.
int served_channel = -1;

void send_message(int channel, const std::string& body) {
    const std::size_t size = body.size();
    const std::string message = std::string{reinterpret_cast<const char*>(&size), sizeof size} + body;
    for (std::size_t done = 0; done < message.size();) {
        const auto sent =
            TEMP_FAILURE_RETRY(send(channel, &message[done], message.size() - done, MSG_NOSIGNAL));
        done += static_cast<std::size_t>(must(sent, "send to a peer"));
    }
}

bool receive_all(int channel, void* buffer, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        const auto got = TEMP_FAILURE_RETRY(read(channel, static_cast<char*>(buffer) + done, size - done));
        if (got <= 0)
            return false;
        done += static_cast<std::size_t>(got);
    }
    return true;
}

std::optional<std::string> receive_message(int channel) {
    std::size_t size = 0;
    if (!receive_all(channel, &size, sizeof size))
        return {};
    std::string body(size, '\0');
    if (!receive_all(channel, body.data(), size))
        return {};
    return body;
}

} // namespace

peer::peer(pid_namespace pids) {
    std::array<int, 2> ends{};
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    channel_ = descriptor{ends[0]};
    const descriptor far_end{ends[1]};

    descriptor home;
    if (pids == pid_namespace::own) {
        home = open_file("/proc/self/ns/pid", O_RDONLY);
        must(unshare(CLONE_NEWPID), "unshare");
    }
    static std::size_t peers_made = 0;
    ++peers_made;
    process_ = std::make_unique<child_process>([&] {
        spread(peers_made);
        close(channel_.release());
        // A peer's own peer must not hide its death by holding its channel open.
        close(std::exchange(served_channel, far_end.get()));
        return serve(served_channel);
    });
    if (pids == pid_namespace::own)
        must(setns(home.get(), CLONE_NEWPID), "setns");
}

peer::peer(uid_t user) : peer{} {
    run([user] { become(user); });
}

int peer::exit(int code) {
    start([code] { _exit(code); });
    return wait();
}

void peer::exec() {
    start([] { must(execlp("sleep", "sleep", "3600", nullptr), "exec sleep"); });
    if (!answers(patience()) || receive_message(channel_.get()) ||
        !eventually([this] { return read_file(proc_path(pid(), "comm")) == "sleep\n"; }))
        throw std::runtime_error{"the peer did not exec"};
}

void peer::end_main_thread() {
    start([] {
        std::thread{[] { _exit(serve(served_channel)); }}.detach();
        syscall(SYS_exit, 0); // pthread_exit would unwind into the handlers around this task
    });
    if (!eventually([this] { return process_state(pid()) == 'Z'; }))
        throw std::runtime_error{"the peer's main thread did not end"};
}

int peer::serve(int channel) {
    on_skip(nullptr);
    while (const auto message = receive_message(channel)) {
        std::string reply;
        try {
            reply = returned + decode<invoker>(*message)(message->substr(sizeof(invoker)));
        } catch (const skipped& why) {
            reply = gave_up + std::string{why.what()};
        } catch (const std::exception& error) {
            reply = threw + std::string{error.what()};
        }
        send_message(channel, reply);
    }
    return 0;
}

void peer::request(invoker function, const std::string& task) {
    send_message(channel_.get(), encode(function) + task);
}

bool peer::answers(duration limit) const {
    pollfd channel{channel_.get(), POLLIN, 0};
    return TEMP_FAILURE_RETRY(poll(&channel, 1, static_cast<int>(limit.count()))) > 0;
}

std::string peer::answer(duration limit) {
    const std::string name = "peer " + std::to_string(pid());
    if (!answers(limit))
        throw std::runtime_error{name + " does not answer; its state is " + process_state(pid())};
    const auto reply = receive_message(channel_.get());
    if (!reply)
        throw std::runtime_error{name + " ended with status " + std::to_string(wait())};
    if (reply->front() == gave_up)
        skip(reply->substr(1));
    if (reply->front() == threw)
        throw std::runtime_error{name + ": " + reply->substr(1)};
    return reply->substr(1);
}

} // namespace xpmem::test
