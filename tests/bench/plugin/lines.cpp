// SPDX-License-Identifier: LGPL-2.1-or-later
// A QEMU plugin that watches one CPU from its marker "begin" to its marker "end". It writes two numbers to
// the file in its argument "counts=PATH": the distinct cache lines of data that were touched, and the stores
// to lines that the measurement before this one stored to as well.
#include "markers.hpp"

#include <atomic>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

// Debian has no header for QEMU's plugin interface. This is version 1 of it, from QEMU 6.0 to 8.2.
extern "C" {
struct qemu_plugin_tb;
struct qemu_plugin_insn;
struct qemu_plugin_hwaddr;
extern const int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id, void (*)(std::uint64_t, qemu_plugin_tb*));
void qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_insn*, void (*)(unsigned, void*), int flags, void*);
void qemu_plugin_register_vcpu_mem_cb(qemu_plugin_insn*,
                                      void (*)(unsigned, std::uint32_t, std::uint64_t, void*), int flags,
                                      int accesses, void*);
std::size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb*);
qemu_plugin_insn* qemu_plugin_tb_get_insn(const qemu_plugin_tb*, std::size_t index);
const void* qemu_plugin_insn_data(const qemu_plugin_insn*);
std::size_t qemu_plugin_insn_size(const qemu_plugin_insn*);
bool qemu_plugin_mem_is_store(std::uint32_t access);
qemu_plugin_hwaddr* qemu_plugin_get_hwaddr(std::uint32_t access, std::uint64_t address);
std::uint64_t qemu_plugin_hwaddr_phys_addr(const qemu_plugin_hwaddr*);
}

namespace xpmem::bench {
namespace {

constexpr std::uint64_t line_size = 64;
constexpr int no_registers = 0;
constexpr int reads_and_writes = 3;

constexpr unsigned no_cpu = ~0U;

struct {
    std::string path;
    std::atomic<unsigned> cpu = no_cpu; // only that one uses the rest
    std::unordered_set<std::uint64_t> lines;
    std::unordered_set<std::uint64_t> written;
    std::unordered_set<std::uint64_t> written_before;
    std::size_t shared_stores = 0;
} state;

void begin(unsigned cpu, void* /*unused*/) {
    state.lines = {};
    state.written_before = std::exchange(state.written, {});
    state.shared_stores = 0;
    state.cpu = cpu;
}

void end(unsigned /*cpu*/, void* /*unused*/) {
    state.cpu = no_cpu;
    std::ofstream{state.path} << state.lines.size() << ' ' << state.shared_stores << '\n';
}

void touch(unsigned cpu, std::uint32_t access, std::uint64_t address, void* /*unused*/) {
    const auto* place = cpu == state.cpu ? qemu_plugin_get_hwaddr(access, address) : nullptr;
    if (place == nullptr) {
        return;
    }
    const std::uint64_t line = qemu_plugin_hwaddr_phys_addr(place) / line_size;
    state.lines.insert(line);
    if (qemu_plugin_mem_is_store(access)) {
        state.written.insert(line);
        state.shared_stores += state.written_before.count(line);
    }
}

bool is_marker(const qemu_plugin_insn* instruction, marker which) {
    constexpr std::string_view opcode = "\x0f\x1f\x80";
    const std::string_view bytes{static_cast<const char*>(qemu_plugin_insn_data(instruction)),
                                 qemu_plugin_insn_size(instruction)};
    return bytes.size() == opcode.size() + sizeof which && bytes.starts_with(opcode) &&
           std::memcmp(&bytes[opcode.size()], &which, sizeof which) == 0;
}

void instrument(std::uint64_t /*id*/, qemu_plugin_tb* block) {
    for (std::size_t index = 0; index < qemu_plugin_tb_n_insns(block); ++index) {
        qemu_plugin_insn* const instruction = qemu_plugin_tb_get_insn(block, index);
        if (is_marker(instruction, marker::begin)) {
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, begin, no_registers, nullptr);
        } else if (is_marker(instruction, marker::end)) {
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, end, no_registers, nullptr);
        } else {
            qemu_plugin_register_vcpu_mem_cb(instruction, touch, no_registers, reads_and_writes, nullptr);
        }
    }
}

} // namespace
} // namespace xpmem::bench

extern "C" int qemu_plugin_install(std::uint64_t id, const void* /*info*/, int argc, char** argv) {
    constexpr std::string_view key = "counts=";
    if (argc != 1 || !std::string_view{argv[0]}.starts_with(key)) {
        return -1;
    }
    xpmem::bench::state.path = argv[0] + key.size();
    qemu_plugin_register_vcpu_tb_trans_cb(id, xpmem::bench::instrument);
    return 0;
}
