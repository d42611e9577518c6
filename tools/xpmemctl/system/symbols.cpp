// SPDX-License-Identifier: LGPL-2.1-or-later
#include "system/symbols.hpp"

#include "base/posix.hpp"

#include <algorithm>
#include <elf.h>
#include <unistd.h>

namespace xpmemctl {
namespace {

// Empty unless it is all there. The sizes come from the file, which may be damaged.
template <typename Entry>
std::vector<Entry> elf_table(const descriptor& file, std::uint64_t offset, std::uint64_t bytes) {
    constexpr std::uint64_t largest_table = 64U << 20U;
    std::vector<Entry> entries(bytes <= largest_table ? bytes / sizeof(Entry) : 0);
    if (pread(file.get(), entries.data(), entries.size() * sizeof(Entry), static_cast<off_t>(offset)) !=
        static_cast<ssize_t>(bytes))
        entries.clear();
    return entries;
}

} // namespace

bool has_dynamic_symbol(const std::string& path, std::string_view name) {
    const descriptor file = open_regular_file(path);
    const auto header = elf_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
    if (header.empty() || !std::equal(header[0].e_ident, header[0].e_ident + SELFMAG, ELFMAG) ||
        header[0].e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    const auto sections =
        elf_table<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
    const auto table = std::find_if(sections.begin(), sections.end(),
                                    [](const Elf64_Shdr& each) { return each.sh_type == SHT_DYNSYM; });
    if (table == sections.end() || table->sh_link >= sections.size())
        return false;
    auto names = elf_table<char>(file, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
    names.push_back('\0');
    const auto symbols = elf_table<Elf64_Sym>(file, table->sh_offset, table->sh_size);
    return std::any_of(symbols.begin(), symbols.end(), [&](const Elf64_Sym& symbol) {
        return symbol.st_name < names.size() && &names[symbol.st_name] == name;
    });
}

} // namespace xpmemctl
