// SPDX-License-Identifier: LGPL-2.1-or-later
// Which job holds this?
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>

#include "machine.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

json rows_of(const std::string& cgroup, uid_t user = root) {
    return json_from({"list", "--cgroup", cgroup}, user).at("objects");
}

xpmem_region_id_t new_region(peer& creator) {
    return creator.run([] {
        xpmem_region region{};
        must(xpmem_region_create(pages(8), 0666, 0, &region), "xpmem_region_create");
        return region.id;
    });
}

void join(peer& member, xpmem_region_id_t id) {
    member.run([id] {
        xpmem_region region{};
        must(xpmem_region_join(id, XPMEM_RDWR, &region), "xpmem_region_join");
    });
}

} // namespace

TEST_CASE("list, stats and status keep to a job and what is below it") {
    const job_cgroup first{"/slurm/job_1/step_0"};
    const job_cgroup twelfth{"/slurm/job_12/step_0"};
    sharing hers{alice};
    const sharing his{bob};
    first.add({hers.owner.pid(), hers.reader.pid()});
    twelfth.add({his.owner.pid(), his.reader.pid()});

    const json rows = rows_of("/slurm/job_1");
    CHECK(rows.size() == 3);
    check_fields(row_with(rows, "kind", "attachment"),
                 {{"uid", alice}, {"cgroup", first.name()}, {"owner_cgroup", first.name()}});
    CHECK(rows_of("/slurm", bob).size() == 3);
    check_fields(json_from({"stats", "--cgroup", "job_1"}, alice),
                 {{"processes", 2}, {"attaches", 1}, {"mapped", pages(4)}});

    const command_result busy = xpmemctl({"status", "--cgroup", "job_1", "--require-idle", "--wait", "0"});
    CHECK(busy.status == 1);
    CHECK_THAT(busy.err, contains("cgroup job_1 is not idle: XPMEM is used by 2 processes") &&
                             contains("pid " + std::to_string(hers.owner.pid()) + ' '));
    hers.owner.kill();
    hers.reader.kill();
    check_fields(json_from({"status", "--cgroup", "job_1", "--require-idle"})["totals"], {{"idle", true}});
}

TEST_CASE("a cgroup may be typed in any of its usual forms", "[slow]") {
    const job_cgroup job{"/slurm/job_1/step_0"};
    const sharing pair;
    job.add({pair.owner.pid(), pair.reader.pid()});
    for (const char* typed :
         {"/", "/slurm//job_1/", "slurm/job_1", "/sys/fs/cgroup/slurm", "0::/slurm/job_1"})
        CHECK(rows_of(typed).size() == 3);
    for (const char* other : {"/job_1", "job_", "/slurm/job_1/step_0/task_0"})
        CHECK(rows_of(other).empty());
    check_refusal({"list", "--cgroup", ""}, 3, "'' is not a cgroup");
    check_refusal({"list", "--cgroup", std::string(300, 'x')}, 3, "only the first 255 bytes");
}

TEST_CASE("a cgroup that matches nothing is named, and changes no exit code") {
    const job_cgroup idle{"/slurm/job_1/step_0"};
    for (const char* name : {"list", "totals", "stats", "status", "events"}) {
        CAPTURE(name);
        const command_result result =
            xpmemctl({name, "--cgroup", "job_1", "--cgroup", "/job_1", "--cgroup", "/slurm/job_1"});
        CHECK(result.status == 0);
        // Before it, events may say that other cases have overrun their journals.
        CHECK(result.err.substr(result.err.find("xpmemctl: found no")) ==
              "xpmemctl: found no cgroup '/job_1': its job has ended, or it has another name\n");
    }
}

TEST_CASE("a job that Slurm names by its SLUID is one job, and the epilog finds it busy") {
    const job_cgroup batch{job_cgroup_by_sluid + "/step_batch/user/task_0"};
    const job_cgroup step{job_cgroup_by_sluid + "/step_0/user/task_0"};
    const sharing pair{alice};
    batch.add({pair.owner.pid()});
    step.add({pair.reader.pid()});
    check_fields(row_with(json_from({"totals"})["groups"], "name", job_cgroup_by_sluid), {{"processes", 2}});
    CHECK_THAT(run_epilog().err, contains("is not idle: XPMEM is used by 2 processes"));
}

TEST_CASE("a dead job's memory is shown with its holder, after its cgroup is gone") {
    const job_cgroup living{"/job_2/step_0"};
    sharing pair{alice};
    living.add({pair.reader.pid()});
    {
        const job_cgroup dead{"/job_1/step_0"};
        dead.add({pair.owner.pid()});
        join(pair.reader, new_region(pair.owner));
        pair.owner.kill();
    }
    REQUIRE(eventually([] { return counter(XPMEM_IOC_LEVEL_PROCESSES) == 1; }));
    check_fields(row_with(rows_of("/job_1", alice), "kind", "attachment"),
                 {{"pid", pair.reader.pid()}, {"kept", pages(4)}, {"owner_cgroup", "/job_1/step_0"}});
    const json jobs = json_from({"totals"})["groups"];
    check_fields(row_with(jobs, "name", "/job_1"), {{"processes", 0}, {"left", pages(4 + 8)}});
    check_fields(row_with(jobs, "name", "/job_2"), {{"kept", pages(4)}, {"regions", pages(8)}, {"left", 0}});
    const command_result held = xpmemctl({"status", "--cgroup", "/job_1", "--require-idle", "--wait", "0"});
    CHECK(held.status == 1);
    CHECK_THAT(held.err, !contains("found no cgroup"));
    CHECK_THAT(held.err,
               contains(std::to_string(pair.reader.pid()) + " (test-cli, user 61001) holds what it left"));
}

TEST_CASE("totals add up by user, count a region once, and sort") {
    sharing hers{alice};
    const sharing his{bob};
    join(hers.reader, new_region(hers.owner));
    check_fields(json_from({"stats"}, bob), {{"regions", pages(8)}, {"region_members", 2}});
    const json users = json_from({"totals", "--by", "user", "--sort", "regions"})["groups"];
    REQUIRE(users.size() == 2);
    check_fields(users[0], {{"name", "61002"}, {"processes", 2}, {"mapped", pages(4)}, {"regions", 0}});
    check_fields(users[1], {{"name", "61001"}, {"region_members", 2}, {"regions", pages(8)}, {"left", 0}});
    CHECK(words_in(text_from({"totals", "user", "-no", "name"}, bob)) == words{"61002"});
    CHECK(words_in(text_from({"list", "-nk", "region,segment", "-o", "kind,uid", "--sort", "-size,-uid"})) ==
          words{"region", "61001", "region", "61001", "segment", "61002", "segment", "61001"});
}

TEST_CASE("under cgroup v1 the scheduler's hierarchy names the job") {
    const std::string mount_point = staged("v1");
    mkdir(mount_point.c_str(), 0755);
    mount_privately("v1", mount_point, "tmpfs");
    if (mount("cgroup", mount_point.c_str(), "cgroup", 0, "freezer") != 0 &&
        mount("cgroup", mount_point.c_str(), "cgroup", 0, "pids") != 0)
        skip("this kernel has no cgroup v1 hierarchy to spare");
    const job_cgroup service{"/slurmd.service"};
    const job_cgroup job{"/slurm/uid_61001/job_7/step_0", mount_point};
    const sharing pair{alice};
    service.add({pair.owner.pid(), pair.reader.pid()});
    job.add({pair.reader.pid()});
    check_fields(row_with(rows_of(mount_point + "/slurm/uid_61001/job_7", alice), "kind", "attachment"),
                 {{"cgroup", job.name()}, {"owner_cgroup", service.name()}});
}

TEST_CASE("a hostile or long cgroup name stays text", "[slow]") {
    const job_cgroup odd{"/\"\033[31m\\\xff"};
    const job_cgroup deep{"/long/" + std::string(200, 'a') + '/' + std::string(200, 'b')};
    const sharing pair;
    odd.add({pair.owner.pid()});
    deep.add({pair.reader.pid()});
    check_fields(row_with(rows_of("/long"), "kind", "attachment"),
                 {{"cgroup", deep.name().substr(0, 255)}, {"owner_cgroup", R"(/"\x1b[31m\x5c\xff)"}});
    CHECK_THAT(text_from({"totals"}), contains(R"(/"\x1b[31m\x5c\xff)"));
    CHECK_THAT(text_from({"stats", "--prometheus", "--cgroup", odd.name()}),
               contains(R"(xpmem_segments{cgroup="/\"\\x1b[31m\\x5c\\xff"} 1)"));
}

TEST_CASE("cgroups are those of the reader's namespace", "[slow]") {
    const job_cgroup container{"/pod"};
    const job_cgroup inside{"/pod/job"};
    const job_cgroup outside{"/pod2"};
    const sharing pair;
    inside.add({pair.reader.pid()});
    outside.add({pair.owner.pid()});
    const command_result listed = run_command(tool_with({"list", "--json"}), [&] {
        container.add({getpid()});
        must(unshare(CLONE_NEWCGROUP), "unshare");
    });
    check_fields(row_with(json::parse(listed.out)["objects"], "kind", "attachment"),
                 {{"cgroup", "/job"}, {"owner_cgroup", nullptr}});
}

} // namespace xpmem::test
