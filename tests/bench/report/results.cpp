// SPDX-License-Identifier: LGPL-2.1-or-later
#include "results.hpp"

#include "support/files.hpp"

#include <fmt/format.h>

#include <sstream>
#include <stdexcept>

namespace xpmem::bench {

maybe_figure series::operator[](const std::string& name) const {
    const auto found = figures_.find(name);
    return found == figures_.end() ? maybe_figure{} : found->second;
}

results results::read(const std::string& path) {
    results all;
    const std::map<std::string, meter*> meters{{"instructions", &all.instructions},
                                               {"wall", &all.wall},
                                               {"lines", &all.lines},
                                               {"stores", &all.stores},
                                               {"flushes", &all.flushes},
                                               {"ipis", &all.ipis}};
    std::istringstream lines{test::read_file(path)};
    for (std::string line; std::getline(lines, line);) {
        std::string meter_name;
        std::string module_name;
        std::string name;
        double value = 0;
        std::istringstream fields{line};
        if (!(fields >> meter_name >> module_name >> name >> value) || !meters.contains(meter_name) ||
            (module_name != "ours" && module_name != "rival")) {
            throw std::runtime_error(fmt::format("{} has a line that is no figure: {}", path, line));
        }
        meter& by = *meters.at(meter_name);
        (module_name == "rival" ? by.rival : by.ours).set(name, value);
    }
    return all;
}

maybe_figure ratio(maybe_figure numerator, maybe_figure denominator) {
    if (!numerator || !denominator || *denominator == 0) {
        return {};
    }
    return *numerator / *denominator;
}

} // namespace xpmem::bench
