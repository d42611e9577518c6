// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cost.hpp"

#include "../plugin/markers.hpp"
#include "bench/measure.hpp"
#include "support/files.hpp"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string_view>
#include <thread>

namespace xpmem::bench {
namespace {

std::string_view meter() {
    const char* const name = std::getenv("XPMEM_METER");
    return name != nullptr ? name : "";
}

double counted_by_plugin(const std::function<void()>& work) {
    const char* const path = std::getenv("XPMEM_LINES_FILE");
    check_call(path != nullptr, "XPMEM_LINES_FILE");
    mark<marker::begin>();
    work();
    mark<marker::end>();
    double lines = 0;
    double stores = 0;
    check_call(static_cast<bool>(std::ifstream{path} >> lines >> stores), path);
    return meter() == "lines" ? lines : stores;
}

// The reasons are those of enum tlb_flush_reason.
double flushes_by(const std::function<void()>& work, const char* reasons) {
    perf_event_attr event{};
    event.type = PERF_TYPE_TRACEPOINT;
    event.size = sizeof event;
    event.config = test::read_number("/sys/kernel/tracing/events/tlb/tlb_flush/id");
    event.disabled = 1;
    const test::descriptor counter{
        static_cast<int>(test::must(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0), "perf_event_open"))};
    test::must(ioctl(counter.get(), PERF_EVENT_IOC_SET_FILTER, reasons), "filtering tlb_flush");
    test::must(ioctl(counter.get(), PERF_EVENT_IOC_ENABLE, 0), "enabling tlb_flush");
    work();
    std::uint64_t count = 0;
    test::must(read(counter.get(), &count, sizeof count), "reading tlb_flush");
    return static_cast<double>(count);
}

} // namespace

double cost_of(const std::function<void()>& work) {
    if (meter() == "lines" || meter() == "stores") {
        return counted_by_plugin(work);
    }
    if (meter() == "flushes") {
        return flushes_by(work, "reason == 2 || reason == 3");
    }
    return meter() == "ipis" ? flushes_by(work, "reason == 4") : time_of(work);
}

void stay_on(unsigned cpu) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    test::must(sched_setaffinity(0, sizeof only, &only), "sched_setaffinity");
}

void stay_busy_on(unsigned cpu) {
    if (meter() != "flushes" && meter() != "ipis") {
        return;
    }
    stay_on(cpu);
    std::thread{[] {
        const sched_param lowest{};
        sched_setscheduler(0, SCHED_IDLE, &lowest);
        for (;;) {
            asm volatile("");
        }
    }}.detach();
}

} // namespace xpmem::bench
