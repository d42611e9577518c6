// SPDX-License-Identifier: LGPL-2.1-or-later
#include "exporter.hpp"

namespace xpmem::bench {

remote_space remote_space::get(xpmem_segid_t segid) {
    const xpmem_apid_t apid = xpmem_get(segid, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr);
    check_call(apid > 0, "xpmem_get");
    return {apid};
}

void remote_space::copy_through_new_attachment(remote_span source, std::byte* destination) const {
    const auto attachment = attach(source);
    std::memcpy(destination, attachment.data(), attachment.size());
    detach(attachment);
}

void remote_space::copy_checked(remote_span source, std::byte* destination) const {
    check_call(xpmem_copy_from_segment(destination, address_of(source), source.size(), nullptr) == 0,
               "xpmem_copy_from_segment");
}

void copy_by_call(readv_call call, pid_t owner, remote_span source, std::byte* destination) {
    const iovec to{destination, source.size()};
    const iovec from{source.data(), source.size()};
    check_call(call(owner, &to, 1, &from, 1, 0) == std::ssize(source), "process_vm_readv");
}

xpmem_segid_t export_all(const worker& process) {
    return process.run([] {
        const auto segid =
            xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, reinterpret_cast<void*>(0600));
        check_call(segid > 0, "xpmem_make");
        return segid;
    });
}

remote_span allocate_in(const worker& process, std::size_t size, backing kind) {
    return process.run([size, kind] { return buffer{size, kind}.release(); });
}

exporter::exporter() : space_(remote_space::get(export_all(process_))) {}

exporter::~exporter() {
    xpmem_release(space_.apid);
}

} // namespace xpmem::bench
