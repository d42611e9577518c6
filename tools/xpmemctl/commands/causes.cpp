// SPDX-License-Identifier: LGPL-2.1-or-later
#include "commands/causes.hpp"

#include <array>

namespace xpmemctl {
namespace {

constexpr cause of_signal(xpmem_ioc_reason code, const char* name, const char* explanation, const char* fix,
                          xpmem_ioc_reason refines = {}) {
    return {code, refines != xpmem_ioc_reason{} ? refines : code, "sigbus", name, explanation, fix};
}

constexpr cause of_denial(xpmem_ioc_reason code, const char* name, const char* explanation, const char* fix) {
    return {code, code, "denial", name, explanation, fix};
}

constexpr const char* fix_by_limit =
    "raise that in /sys/module/xpmem/parameters, unless the program leaks them";
constexpr const char* fix_by_memory = "give the job more memory, or make it use less";
constexpr const char* fix_by_outliving =
    "find out why the owner ended first; it must outlive its peers' accesses";

constexpr std::array cause_table{
    of_signal(XPMEM_IOC_REASON_HOLE, "hole", "the owner has nothing mapped there",
              "the owner must not free a buffer while peers use it"),
    of_signal(XPMEM_IOC_REASON_RECLAIMED, "reclaimed",
              "the owner unmapped the page, and memory was too short to let it linger", fix_by_memory,
              XPMEM_IOC_REASON_HOLE),
    of_signal(XPMEM_IOC_REASON_READ_ONLY, "read-only", "the owner's memory is read-only",
              "write only to buffers that their owner can write to"),
    of_signal(XPMEM_IOC_REASON_REMOVED, "removed", "the owner removed the segment",
              "the owner must call xpmem_remove only after its peers are done"),
    of_signal(XPMEM_IOC_REASON_OWNER_GONE, "owner-gone", "the owner is gone, and the page was not kept",
              fix_by_outliving),
    of_signal(XPMEM_IOC_REASON_UNTOUCHED, "untouched",
              "the owner is gone, and this process had never touched the page", fix_by_outliving,
              XPMEM_IOC_REASON_OWNER_GONE),
    of_signal(XPMEM_IOC_REASON_OOM_KILL, "oom-kill", "the OOM killer ended the owner, so nothing was kept",
              fix_by_memory, XPMEM_IOC_REASON_OWNER_GONE),
    of_signal(XPMEM_IOC_REASON_NO_MEMORY, "no-memory",
              "the owner is gone, and its cgroup or the node had no memory to keep the page", fix_by_memory,
              XPMEM_IOC_REASON_OWNER_GONE),
    of_signal(XPMEM_IOC_REASON_KEEP_LIMIT, "keep-limit",
              "the owner is gone, and keep_limit left no room for the page",
              "raise keep_limit in /sys/module/xpmem/parameters", XPMEM_IOC_REASON_OWNER_GONE),
    of_signal(XPMEM_IOC_REASON_NOT_KEEPABLE, "not-keepable",
              "the owner is gone, and the page was by then unmapped, in swap or of a file on disk",
              fix_by_outliving, XPMEM_IOC_REASON_OWNER_GONE),
    of_signal(XPMEM_IOC_REASON_DEVICE_MEMORY, "device-memory",
              "the owner has device memory, uncached memory or an attachment there",
              "copy the data into ordinary memory, or send it by another transport"),
    of_signal(XPMEM_IOC_REASON_NO_ACCESS, "no-access", "the owner's memory is PROT_NONE",
              "look for an overrun into a guard page, or for a freed buffer"),
    of_signal(XPMEM_IOC_REASON_SOURCE_FAULT, "source-fault", "the owner's memory could not supply the page",
              "look for an I/O or memory error in the kernel log, a full file system or huge page pool, or "
              "secret memory"),
    of_signal(XPMEM_IOC_REASON_PAST_END, "past-end", "the page is past the end of the owner's file",
              "extend the file before peers use it, and do not truncate it", XPMEM_IOC_REASON_SOURCE_FAULT),
    of_signal(XPMEM_IOC_REASON_TMPFS_FULL, "tmpfs-full", "the tmpfs of the owner's file is full",
              "run 'xpmemctl sweep --delete', or enlarge the tmpfs", XPMEM_IOC_REASON_SOURCE_FAULT),
    of_denial(XPMEM_IOC_REASON_MODE, "mode", "the mode of the segment or region forbids it",
              "run both as one user, or have the owner give a wider mode"),
    of_denial(XPMEM_IOC_REASON_WHOLE_SPACE, "whole-space",
              "another user's whole address space needs share_whole_space",
              "run both as one user, or have the owner export a range"),
    of_denial(XPMEM_IOC_REASON_SEGMENT_LIMIT, "segment-limit", "the process has max_segments segments",
              fix_by_limit),
    of_denial(XPMEM_IOC_REASON_PERMIT_LIMIT, "permit-limit", "the process has max_permits permits",
              fix_by_limit),
    of_denial(XPMEM_IOC_REASON_ATTACHMENT_LIMIT, "attachment-limit",
              "the process has max_attachments attachments", fix_by_limit),
    of_denial(XPMEM_IOC_REASON_REGION_LIMIT, "region-limit", "the process is in max_regions regions",
              fix_by_limit),
    of_denial(XPMEM_IOC_REASON_MAP_COUNT, "map-count", "the process has vm.max_map_count mappings",
              "raise vm.max_map_count, as 'xpmemctl doctor' shows"),
    cause{XPMEM_IOC_REASON_PLACEHOLDER, XPMEM_IOC_REASON_PLACEHOLDER, "notice", "placeholder",
          "the owner unmapped this shared page, and it is still served", ""},
};
static_assert(cause_table.size() == XPMEM_IOC_NR_REASONS - 2, "only 0 and LOST are no cause");

} // namespace

std::span<const cause> all_causes() {
    return cause_table;
}

const cause& cause_with(std::uint32_t code) {
    static constexpr cause unknown{{}, {}, "notice", "unknown", "the module is newer than this xpmemctl", ""};
    for (const cause& known : cause_table)
        if (known.code == code)
            return known;
    return unknown;
}

} // namespace xpmemctl
