// SPDX-License-Identifier: LGPL-2.1-or-later
// The two sides of a share. But for the checked copy they use the classic calls, so any XPMEM can be
// measured.
#pragma once

#include "measure.hpp"
#include "memory.hpp"
#include "worker.hpp"

#include <xpmem.h>

#include <sys/mman.h>
#include <sys/uio.h>

#include <span>

namespace xpmem::bench {

// Bytes in another address space.
using remote_span = std::span<std::byte>;

// A permit for another process's whole address space, as a plain value that tasks can capture.
struct remote_space {
    static remote_space get(xpmem_segid_t segid);

    xpmem_addr address_of(remote_span source) const { return {apid, reinterpret_cast<off_t>(source.data())}; }

    std::span<std::byte> attach(remote_span source) const {
        void* window = xpmem_attach(address_of(source), source.size(), nullptr);
        check_call(window != MAP_FAILED, "xpmem_attach");
        return {static_cast<std::byte*>(window), source.size()};
    }

    // Also reads every page.
    std::span<std::byte> attach_mapped(remote_span source) const {
        const auto window = attach(source);
        read_every(page_size(), window);
        return window;
    }

    void copy_through_new_attachment(remote_span source, std::byte* destination) const;
    void copy_checked(remote_span source, std::byte* destination) const;

    xpmem_apid_t apid;
};

// process_vm_readv, or the preload's.
using readv_call = decltype(&process_vm_readv);

void copy_by_call(readv_call call, pid_t owner, remote_span source, std::byte* destination);

inline void detach(std::span<std::byte> window) {
    check_call(xpmem_detach(window.data()) == 0, "xpmem_detach");
}

// Exports the worker's whole address space, as MPI ranks do.
xpmem_segid_t export_all(const worker& process);

remote_span allocate_in(const worker& process, std::size_t size, backing kind = backing::base_pages);

// An exporting child, and the caller's permit for it.
class exporter {
public:
    exporter();
    exporter(const exporter&) = delete;
    exporter& operator=(const exporter&) = delete;
    ~exporter();

    const worker& process() const { return process_; }
    const remote_space& space() const { return space_; }

private:
    worker process_;
    remote_space space_;
};

} // namespace xpmem::bench
