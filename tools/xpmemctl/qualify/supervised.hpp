// SPDX-License-Identifier: LGPL-2.1-or-later
// Work in a tree of processes that cannot outlive us.
#pragma once

#include "base/posix.hpp"

#include <functional>

namespace xpmemctl::qualify {

// A supervisor process adopts whatever the work starts. It kills all of that when the work returns,
// when it is told to, and when we die, even of SIGKILL.
class supervised {
public:
    explicit supervised(const std::function<int()>& work);
    supervised(const supervised&) = delete;
    supervised& operator=(const supervised&) = delete;
    ~supervised();

    // As a shell gives it. Nothing while any process of the work is left.
    std::optional<int> status();

    // Standard output and error so far.
    [[nodiscard]] std::string output() const;

    // Does not wait.
    void stop() const;

private:
    descriptor output_;
    pid_t supervisor_;
    std::optional<int> status_;
};

} // namespace xpmemctl::qualify
