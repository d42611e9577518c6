// SPDX-License-Identifier: LGPL-2.1-or-later
#include "machine.hpp"
#include "tool.hpp"

namespace xpmem::test {

TEST_CASE("stats counts for the node, and for a process that the reader may see") {
    const sharing pair{alice};
    const std::string reader = std::to_string(pair.reader.pid());
    check_fields(json_from({"stats"}, bob),
                 {{"processes", 2}, {"attaches", counter(XPMEM_IOC_COUNT_ATTACHES)}});
    check_fields(json_from({"stats", "--pid", reader}, alice),
                 {{"attaches", 1}, {"gets", 1}, {"makes", 0}, {"base_pages", 4}, {"mapped", pages(4)}});
    CHECK(words_in(text_from({"stats", "-p", reader, "-no", "gets"})) ==
          words{"gets", "1", "permits", "granted"});
    check_refusal({"stats", "--pid", reader}, 2, "has not used XPMEM, or is another user's", bob);
}

TEST_CASE("stats at intervals prints changes, and ends with its process") {
    sharing pair;
    const std::string reader = std::to_string(pair.reader.pid());
    CHECK(words_in(text_from({"stats", "-p", reader, "-o", "attaches,attachments", "10ms", "3"})) ==
          words{"ATTACHES", "ATTACHMENTS", "1", "1", "0", "1", "0", "1"});

    command watching{tool_with({"stats", "--pid", reader, "--interval", "0.05", "--json"})};
    REQUIRE(eventually([&] { return !watching.out_so_far().empty(); }));
    pair.reader.run([source = pair.source] { return attach_all(source); });
    // A sample may fall within the attach, and show its attachment before it is counted. The next cannot.
    REQUIRE(eventually([&] {
        const std::string out = watching.out_so_far();
        return out.find("\"attachments\": 2") != out.rfind("\"attachments\": 2");
    }));
    pair.reader.kill();
    const command_result result = watching.finish();
    CHECK(result.status == 0);
    int attaches = 0;
    for (const std::string& line : lines_in(result.out))
        attaches += json::parse(line).at("attaches").get<int>();
    CHECK(attaches == 2);
}

TEST_CASE("stats writes Prometheus text") {
    const sharing pair;
    const std::string reader = std::to_string(pair.reader.pid());
    const std::string node = text_from({"stats", "--prometheus"});
    CHECK_THAT(node, contains("\nxpmem_up 1\n") && contains("\nxpmem_info{version=\"" PROJECT_VERSION "\"") &&
                         contains("\nxpmem_parameter{name=\"share_whole_space\"} 0\n"));
    CHECK_THAT(node, contains("# TYPE xpmem_mapped_bytes gauge\nxpmem_mapped_bytes " +
                              std::to_string(pages(4)) + '\n'));
    CHECK_THAT(
        text_from({"stats", "--prometheus", "--pid", reader}),
        contains("# TYPE xpmem_attaches_total counter\nxpmem_attaches_total{pid=\"" + reader + "\"} 1\n"));
}

TEST_CASE("Prometheus learns of a missing module, and of each cause") {
    {
        const without_module absent;
        CHECK(lines_in(text_from({"stats", "--prometheus"}, alice)).back() == "xpmem_up 0");
    }
    sharing pair{alice};
    pair.owner.run([segid = pair.source.segid] { return xpmem_remove(segid); });
    REQUIRE(pair.reader.run([window = pair.window] { return read_byte(window); }) == -SIGBUS);
    REQUIRE(pair.owner.run([] { return get_error(export_filled(pages(1), 1, 0).segid); }) == EACCES);
    CHECK_THAT(text_from({"stats", "--prometheus"}, bob),
               contains("xpmem_signals_by_reason_total{reason=\"removed\",cause=\"removed\"} 1\n") &&
                   contains("xpmem_signals_by_reason_total{reason=\"owner-gone\",cause=\"oom-kill\"} 0\n") &&
                   contains("xpmem_denials_by_reason_total{reason=\"mode\",cause=\"mode\"} 1\n"));
}

} // namespace xpmem::test
