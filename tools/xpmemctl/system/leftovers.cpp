// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/leftovers.hpp"

#include "base/posix.hpp"
#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <clocale>
#include <fnmatch.h>
#include <semaphore.h>

namespace xpmemctl {
namespace {

struct field {
    std::string_view name;
    const char* expression;
};

// {uid} and {uid:FORMAT} are the file's owner.
constexpr std::array shape_fields{
    field{"n", R"(\d{1,10})"},
    field{"pid", R"([1-9]\d{0,6})"},
    field{"hash", R"(-?\d{1,10})"},
    field{"x", "[0-9a-f]{1,16}"},
    field{"x2", "[0-9a-fA-F]{2}"},
    field{"x4", "[0-9a-f]{4}"},
    field{"x8", "[0-9a-f]{8}"},
    field{"x16", "[0-9a-f]{16}"},
    field{"x32", "[0-9a-f]{32}"},
    field{"uuid", "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"},
    // No later label is a number, so a host cannot swallow somebody else's uid.
    field{"host", R"(([\w-]+(\.\d*[A-Za-z_-][\w-]*)*|\d+\.\d+\.\d+\.\d+))"},
    field{"gid", "fe80:(:[0-9a-f]{1,4}){1,4}"},
    field{"job", "[0-9a-f]{1,8}"},
    field{"cid", R"((\d{1,10}|0x[0-9a-f]{9,32}))"}, // ompi_comm_print_cid()
    field{"attempt", R"(0[01]\d\d)"},               // Below OPAL_SHMEM_POSIX_MAX_ATTEMPTS.
    field{"key", "[0-9a-fA-F-]{32}"},               // The start of FI_OPX_UUID.
    field{"six", "[A-Za-z0-9]{6}"},
    // As mkstemp() makes them, without the 4% that read like "config", "Test01", "2nodes" or "README".
    field{"random6", R"((?!\d*([A-Z]?[a-z]*|[A-Z]*)\d*$)[A-Za-z0-9]{6})"},
    // Python's tempfile._RandomNameSequence, without the 8% that have no digit, like "training".
    field{"random8", R"((?=.*\d)[a-z0-9_]{8})"},
    field{"random32bit", R"([1-9]\d{6,9})"}, // Without the 0.02% that could be a version or a year.
    field{"ranks", R"(\[\d+(-\d+)*\])"},
    field{"text", "[^/]+"},
};

bool is_any(const struct stat&) {
    return true;
}

bool is_private(const struct stat& status) {
    return (status.st_mode & ALLPERMS) == (S_IRUSR | S_IWUSR);
}

bool is_semaphore(const struct stat& status) {
    return status.st_size == sizeof(sem_t);
}

struct shape {
    const char* maker;
    std::string_view name;
    bool (*fits)(const struct stat&) = is_any; // Where a person could well choose such a name.
};

// tests/suites/cli/leftovers.cpp names the source and version of each. sem_open() adds the "sem.".
// Python's psm_* is missing on purpose: a SharedMemory block may be meant to outlive its maker.
constexpr std::array known_shapes{
    shape{"Open MPI", "vader_segment.{host}.{job}.{n}"},
    shape{"Open MPI", "vader_segment.{host}.{uid}.{job}.{n}"},
    shape{"Open MPI", "sm_segment.{host}.{uid}.{job}.{n}"},
    shape{"Open MPI", "osc_sm.{host}.{job}.{n}.{cid}", is_private},
    shape{"Open MPI", "osc_ucx.{host}.{job}.{n}.{cid}", is_private},
    shape{"Open MPI", "osc_rdma.{host}.{job}.{n}", is_private},
    shape{"Open MPI", "osc_rdma.{host}.{job}.{cid}.{pid}", is_private},
    shape{"Open MPI", "xhc_shmem_seg.{uid}@{host}.{job}.{n}:{n}_cico:{n}:{n}"},
    shape{"Open MPI", "xhc_shmem_seg.{uid}@{host}.{job}.{n}:{n}_ctrl:{n}:{n}"},
    shape{"Open MPI", "acoll_coll_shmem_seg.{uid}.{job}.{n}:{n}-{n}"},
    shape{"Open MPI", "open_mpi.{attempt}", is_private},
    shape{"Open MPI", "sem.OMPIO_{text}", is_semaphore},
    shape{"MPICH", "mpich_shar_tmp{six}", is_private},
    shape{"MPICH", "mpich_shm_{job}_{n}", is_private},
    shape{"MPICH", "mpich_vci_{job}_{n}", is_private},
    shape{"Intel MPI", "Intel_MPI_{random6}", is_private},
    shape{"UCX", "ucx_shm_posix_{job}", is_private},
    shape{"libfabric", "{pid}:{uid}:{n}", is_private},
    shape{"EFA", "{gid}_{x4}_{x8}_{uid:04x}"},
    shape{"EFA", "{uid}_{gid}_{n}"},
    shape{"OPX", "opx.shm.{key}-{x2}.{x}"},
    shape{"OPX", "opx.shm.{key}-{x2}.{n}.{x}"},
    shape{"OPX", "opx.shm.{key}-{x2}.{pid}.{n}.{x}"},
    shape{"PSM", "psm_shm.{uuid}"},
    shape{"PSM2", "psm2_shm.{uid}{x16}{n}"},
    shape{"PSM2", "psm2_hfi_affinity_shm.{hash}"},
    shape{"PSM2", "sem.psm2_hfi_affinity_shm_rw_mutex.{hash}"},
    shape{"PSM3", "psm3_shm.{uid}{x16}{n}"},
    shape{"PSM3", "psm3_shm.{uid}.0x{x}:{x}:{x}.{n}"},
    shape{"PSM3", "psm3_nic_affinity_shm.{hash}"},
    shape{"PSM3", "sem.psm3_nic_affinity_shm_rw_mutex.{hash}"},
    shape{"NCCL", "nccl-{random6}", is_private},
    shape{"NCCL", "nccl-shm-send-{x}-{n}-{n}-{n}"},
    shape{"NCCL", "nccl-shm-recv-{x}-{n}-{n}-{n}"},
    shape{"NWChem", "cmx{uid:010}{n}{six}"},
    shape{"NWChem", "sem.cmx{uid:010}{n}{six}"},
    shape{"PyTorch", "torch_{pid}_{random32bit}", is_private},
    shape{"PyTorch", "torch_{pid}_{random32bit}_{n}", is_private},
    shape{"Python", "sem.mp-{random8}", is_semaphore},
    shape{"loky", "sem.loky-{pid}-{random8}", is_semaphore},
    shape{"DeepSpeed", "deepspeed_allreduce_buffer_{uid}_{host}_{n}"},
    shape{"DeepSpeed", "deepspeed_allreduce_buffer_{uid}_{host}_{n}_{n}"},
    shape{"DeepSpeed", "deepspeed_allreduce_buffer_{uid}___{n}"},
    shape{"vLLM", "vllm_offload_{uuid}.mmap"},
    shape{"vLLM", "VLLM_OBJECT_STORAGE_SHM_BUFFER_{x32}"},
    shape{"vLLM", "{text}-{ranks}-cpushm_{n}"},
};

std::string expression_for_field(std::string_view name, uid_t owner) {
    if (name.starts_with("uid"))
        return fmt::vformat(fmt::format("{{{}}}", name.substr(3)), fmt::make_format_args(owner));
    const auto* found = std::find_if(shape_fields.begin(), shape_fields.end(),
                                     [&](const field& each) { return each.name == name; });
    assert(found != shape_fields.end());
    return found->expression;
}

std::string expression_for(std::string_view shape, uid_t owner) {
    std::string expression;
    for (std::size_t next = 0; next < shape.size(); ++next) {
        if (shape[next] == '{') {
            const std::size_t end = shape.find('}', next);
            expression += expression_for_field(shape.substr(next + 1, end - next - 1), owner);
            next = end;
        } else {
            expression += shape[next] == '.' ? "\\." : shape.substr(next, 1);
        }
    }
    return expression;
}

std::vector<std::string> site_patterns() {
    const auto text = read_file(site_patterns_path);
    if (!text && errno != ENOENT)
        fail_with_errno(fmt::format("cannot read {}", site_patterns_path));
    std::vector<std::string> patterns;
    const std::string lines = text.value_or("");
    int number = 0;
    for (const std::string_view line : split(lines, '\n')) {
        ++number;
        const std::string_view pattern = trimmed(line.substr(0, line.find('#')));
        if (contains(pattern, "/"))
            throw std::runtime_error{
                fmt::format("{}, line {}: the pattern {} has a '/', but patterns match names",
                            site_patterns_path, number, in_quotes(pattern))};
        if (!pattern.empty())
            patterns.emplace_back(pattern);
    }
    return patterns;
}

} // namespace

leftover_names::leftover_names() : patterns_{site_patterns()} {}

bool leftover_names::has_known_shape(const std::string& name, const struct stat& status) const {
    return std::any_of(known_shapes.begin(), known_shapes.end(), [&](const shape& each) {
        if (!name.starts_with(each.name.substr(0, each.name.find('{'))) || !each.fits(status))
            return false;
        const std::string expression = expression_for(each.name, status.st_uid);
        return std::regex_match(name, compiled_.try_emplace(expression, expression).first->second);
    });
}

// Byte by byte: in a UTF-8 locale, some C libraries match no name that is invalid there.
bool leftover_names::match(const std::string& name, const struct stat& status) const {
    static const locale_t bytewise = newlocale(LC_ALL_MASK, "C", nullptr);
    const locale_t previous = uselocale(bytewise);
    const bool matched = std::any_of(patterns_.begin(), patterns_.end(), [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
    });
    uselocale(previous);
    return matched || has_known_shape(name, status);
}

// With the sharing strategy file_system, a worker unmaps a tensor once its name is in the queue.
bool may_await_a_reader(const std::string& name) {
    return name.starts_with("torch_");
}

std::string known_patterns_help() {
    std::string help = "Known names, where {uid} must be the file's owner:";
    std::string_view previous;
    for (const shape& each : known_shapes)
        help += fmt::format("\n  {:<16}{}",
                            std::exchange(previous, each.maker) == each.maker ? "" : each.maker, each.name);
    return help + fmt::format("\n  {:<16}each line of {}", "This site", site_patterns_path);
}

} // namespace xpmemctl
