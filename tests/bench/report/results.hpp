// SPDX-License-Identifier: LGPL-2.1-or-later
// The figures of one benchmark run.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace xpmem::bench {

using maybe_figure = std::optional<double>;

// The figures that one module gave by one meter.
class series {
public:
    void set(const std::string& name, double value) { figures_[name] = value; }
    maybe_figure operator[](const std::string& name) const;
    bool empty() const { return figures_.empty(); }

private:
    std::map<std::string, double> figures_;
};

struct meter {
    std::string unit;
    series ours;
    series rival;
};

struct results {
    // Reads lines of "METER ours|rival name value".
    static results read(const std::string& path);

    // Instructions repeat, but a native run has none.
    const meter& best() const { return instructions.ours.empty() ? wall : instructions; }

    meter instructions{"instructions", {}, {}};
    meter wall{"ns", {}, {}};
    meter lines{"lines", {}, {}};
    meter stores{"stores", {}, {}};
    meter flushes{"flushes", {}, {}};
    meter ipis{"IPIs", {}, {}};
};

maybe_figure ratio(maybe_figure numerator, maybe_figure denominator);

} // namespace xpmem::bench
