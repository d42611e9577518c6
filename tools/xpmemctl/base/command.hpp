// SPDX-License-Identifier: LGPL-2.1-or-later
// What a subcommand tells the command line parser about itself.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace xpmemctl {

// The values of the monitoring plug-in convention, so that health checks need no wrapper.
enum exit_status : int {
    exit_ok = 0,
    exit_warning = 1,
    exit_failure = 2,
    exit_usage = 3,
    exit_job_not_run = 125, // As env(1): the low values belong to the job.
};

struct usage_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct option {
    enum class arity { flag, value, many_values };

    std::string names; // "-p,--pid"; a name without a dash makes it positional.
    arity takes;
    std::string value_name;
    std::string help;
    std::function<void(const std::string&)> accept; // Called for each value; may throw usage_error.
};

inline option flag(const char* names, const char* help, bool& target) {
    return {names, option::arity::flag, "", help, [&target](const std::string&) { target = true; }};
}

template <typename Accept>
option value(const char* names, const char* value_name, const char* help, Accept accept) {
    return {names, option::arity::value, value_name, help, std::move(accept)};
}

template <typename Accept>
option many_values(const char* name, const char* help, Accept accept) {
    return {name, option::arity::many_values, "", help, std::move(accept)};
}

struct syntax {
    std::string name;
    std::string summary;
    std::vector<option> options;
    std::string footer{};
    std::vector<std::string>* job = nullptr; // Receives, untouched, the words after the options.
};

class command {
public:
    command() = default;
    command(const command&) = delete;
    command& operator=(const command&) = delete;
    command(command&&) = delete;
    command& operator=(command&&) = delete;
    virtual ~command() = default;

    virtual syntax describe() = 0;
    virtual int run() = 0;
};

std::unique_ptr<command> make_status();
std::unique_ptr<command> make_list();
std::unique_ptr<command> make_totals();
std::unique_ptr<command> make_stats();
std::unique_ptr<command> make_run();
std::unique_ptr<command> make_events();
std::unique_ptr<command> make_doctor();
std::unique_ptr<command> make_selftest();
std::unique_ptr<command> make_bench();
std::unique_ptr<command> make_qualify();
std::unique_ptr<command> make_load();
std::unique_ptr<command> make_unload();
std::unique_ptr<command> make_sweep();

} // namespace xpmemctl
