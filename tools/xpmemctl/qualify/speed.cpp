// SPDX-License-Identifier: LGPL-2.1-or-later
#include "qualify/speed.hpp"

#include "bench/exporter.hpp"
#include "qualify/node.hpp"
#include "system/device.hpp"
#include "system/library.hpp"

#include <fmt/format.h>

#include <dlfcn.h>
#include <filesystem>
#include <set>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace xpmemctl::qualify {
namespace {

namespace bench = xpmem::bench;
using namespace std::chrono_literals;
using wall_clock = std::chrono::steady_clock;

constexpr std::array<std::size_t, 2> sizes{64 * bench::kib, 4 * bench::mib};
constexpr auto sample_length = 20ms;
constexpr std::size_t fewest_samples = 5;

void say(const std::string& line) {
    put(stdout, line + '\n');
    flush(stdout);
}

// What one reader needs to fetch the owner's buffer.
struct route {
    pid_t owner;
    bench::remote_space space;
    bench::remote_span source;
    std::span<std::byte> attached;
    std::span<std::byte> destination;
    bench::readv_call preload;

    void fetch(way how, std::size_t size) const {
        switch (how) {
        case way::cma:
            return bench::copy_by_call(process_vm_readv, owner, source.first(size), destination.data());
        case way::attached:
            return static_cast<void>(std::memcpy(destination.data(), attached.data(), size));
        case way::first_use:
            return space.copy_through_new_attachment(source.first(size), destination.data());
        case way::checked:
            return space.copy_checked(source.first(size), destination.data());
        case way::preload:
            return bench::copy_by_call(preload, owner, source.first(size), destination.data());
        }
    }

    // Returns the errno of a refusal.
    [[nodiscard]] int try_out(way how) const try {
        std::memset(destination.data(), 0, destination.size());
        fetch(how, destination.size());
        bench::read_every(1, destination);
        return 0;
    } catch (const std::system_error& refusal) {
        return refusal.code().value();
    }
};

struct stint {
    std::size_t transfers;
    wall_clock::time_point start;
    wall_clock::time_point end;
};

stint fetch_for_a_while(const route& path, way how, std::size_t size, wall_clock::time_point start) {
    std::this_thread::sleep_until(start);
    stint done{0, wall_clock::now(), {}};
    do {
        path.fetch(how, size);
        ++done.transfers;
    } while ((done.end = wall_clock::now()) < start + sample_length);
    return done;
}

struct reader {
    bench::worker process;
    route path{};
};

// An owner on the first CPU, and a reader on each CPU. A lone reader is the one on the last.
class speed_fixture {
public:
    speed_fixture(const std::vector<unsigned>& cpus, bench::backing pages, bench::readv_call preload)
        : readers_(cpus.size()) {
        owner_.run([cpu = cpus.front()] {
            run_on(cpu);
            prctl(PR_SET_PTRACER, getppid()); // Or Yama would refuse process_vm_readv to its siblings.
        });
        const xpmem_segid_t segid = bench::export_all(owner_);
        const bench::remote_span source = bench::allocate_in(owner_, sizes.back(), pages);
        for (std::size_t index = 0; index < cpus.size(); ++index) {
            reader& each = readers_[index];
            each.path = each.process.run([=, cpu = cpus[index], owner = owner_.pid()] {
                run_on(cpu);
                const auto space = bench::remote_space::get(segid);
                const auto destination = bench::buffer{source.size(), pages}.release();
                return route{owner, space, source, space.attach_mapped(source), destination, preload};
            });
        }
    }

    [[nodiscard]] bool owner_has_huge_pages() const {
        return number_in(fmt::format("/proc/{}/smaps_rollup", owner_.pid()), "AnonHugePages") * bench::kib >=
               sizes.back();
    }

    // Why the way cannot be measured here, or nothing once it has brought every reader every byte.
    [[nodiscard]] std::string why_not(way how) const {
        if (how == way::preload && readers_.front().path.preload == nullptr)
            return "it cannot be loaded";
        for (const reader& each : readers_) {
            const auto copied = [] { return device{}.counters()[XPMEM_IOC_COUNT_COPIED_BYTES]; };
            const std::uint64_t before = copied();
            const int error = each.process.run([how, path = each.path] { return path.try_out(how); });
            if (error != 0 && how != way::cma)
                throw std::system_error{error, std::generic_category(), way_names.at(std::size_t(how))};
            if (error != 0)
                return std::string{"process_vm_readv is refused: "} + std::strerror(error);
            if (how == way::preload && copied() == before)
                return "it left the call to the kernel";
        }
        return {};
    }

    // The readers start together, and the time runs from the first one's start to the last one's end.
    [[nodiscard]] double sample(way how, std::size_t count, std::size_t size) const {
        const auto chosen = std::span{readers_}.last(count);
        // This warms what the previous way left cold.
        for (const reader& each : chosen)
            each.process.start([=, path = each.path] { path.fetch(how, size); });
        for (const reader& each : chosen)
            each.process.finish();

        const wall_clock::time_point start = wall_clock::now() + 1ms + 20us * count;
        for (const reader& each : chosen)
            each.process.start([=, path = each.path] { return fetch_for_a_while(path, how, size, start); });
        stint all{0, wall_clock::time_point::max(), start};
        for (const reader& each : chosen) {
            const auto one = each.process.finish<stint>();
            all = {all.transfers + one.transfers, std::min(all.start, one.start), std::max(all.end, one.end)};
        }
        return static_cast<double>(all.transfers * size) / duration{all.end - all.start}.count();
    }

private:
    bench::worker owner_;
    std::vector<reader> readers_;
};

rate rate_of(std::vector<double> samples) {
    std::ranges::sort(samples);
    const std::size_t last = samples.size() - 1;
    return {samples.size(), samples[last / 4], samples[last / 2], samples[last - last / 4]};
}

// Ways and rows take turns, so that a change in the node's load or clock meets them all alike.
void measure_rows(const speed_fixture& all, std::span<speed_row> rows, const char* pages, duration length) {
    const auto end = wall_clock::now() + length;
    std::vector<std::size_t> ways;
    for (std::size_t how = 0; how < way_names.size(); ++how) {
        if (const std::string reason = all.why_not(way(how)); reason.empty())
            ways.push_back(how);
        else
            say(fmt::format("SKIP {} on {}: {}", way_names.at(how), pages, reason));
    }
    std::vector<std::array<std::vector<double>, way_names.size()>> samples(rows.size());
    for (std::size_t round = 0; round < fewest_samples || wall_clock::now() < end; ++round)
        for (std::size_t row = 0; row < rows.size(); ++row)
            for (const std::size_t how : ways)
                samples[row].at(how).push_back(all.sample(way(how), rows[row].readers, rows[row].size));
    for (const std::size_t how : ways) {
        for (std::size_t row = 0; row < rows.size(); ++row)
            rows[row].rates.at(how) = rate_of(samples[row].at(how));
        say(fmt::format("PASS {} on {}", way_names.at(how), pages));
    }
}

// For this process and those that it forks, as LD_PRELOAD would, but beside the C library's function.
bench::readv_call load_preload() {
    std::filesystem::path path = real_path(path_of_own_library());
    void* const library = dlopen(path.replace_filename("libxpmem-preload.so").c_str(), RTLD_NOW);
    return library != nullptr ? reinterpret_cast<bench::readv_call>(dlsym(library, "process_vm_readv"))
                              : nullptr;
}

} // namespace

void measure_speed(const std::vector<unsigned>& cpus, duration length, speed_table& table) {
    // Each reader takes a descriptor.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    const bench::readv_call preload = load_preload();
    for (const bool huge : {false, true}) {
        const speed_fixture all{cpus, huge ? bench::backing::huge_pages : bench::backing::base_pages,
                                preload};
        if (huge && !all.owner_has_huge_pages())
            return say("SKIP huge pages: the kernel gave no transparent huge pages for a buffer of 4M");
        std::size_t count = table.count;
        for (const std::size_t readers : std::set<std::size_t>{1, cpus.size()})
            for (const std::size_t size : sizes)
                table.rows.at(count++) = {huge, readers, size, {}};
        measure_rows(all, std::span{table.rows}.first(count).subspan(table.count),
                     huge ? "huge pages" : "base pages", length / 2);
        table.count = count;
    }
}

} // namespace xpmemctl::qualify
