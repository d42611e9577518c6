// SPDX-License-Identifier: LGPL-2.1-or-later
// Which files sweep takes for a dead job's. tests/system/clients also kills real MPI jobs.
#include <semaphore.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "machine.hpp"
#include "shm.hpp"
#include "tool.hpp"

namespace xpmem::test {
namespace {

struct sample {
    const char* source;
    std::string name; ///< Of a file of alice, whose uid is 61001 or 0xee49.
    words near_misses{};
};

const std::vector<sample> samples{
    {"Open MPI 4.0.5, btl_vader_component.c", "vader_segment.n1.a1b20001.0", {"vader_segment.notes"}},
    {"Open MPI 4.1.4, btl_vader_component.c",
     "vader_segment.n1.example.org.61001.a1b20001.0",
     {"vader_segment.n1.61002.a1b20001.0", "vader_segment.0"}},
    {"Open MPI 5.0.10, btl_sm_component.c",
     "sm_segment.10.0.0.7.61001.a1b20001.3",
     {"sm_segment.n1.1000.a1b20001.3", "sm_segment.c"}},
    {"Open MPI 4.1.4, osc_sm_component.c", "osc_sm.n1.a1b20001.0.4", {"osc_sm.patch", "osc_sm.run.1.log"}},
    {"Open MPI 5.0.10, osc_sm_component.c", "osc_sm.n1.a1b20001.0.0x100000000"},
    {"Open MPI 5.0.10, osc_ucx_component.c", "osc_ucx.n1.a1b20001.0.4", {"osc_ucx.h"}},
    {"Open MPI 4.1.4, osc_rdma_component.c", "osc_rdma.n1.a1b20001.4", {"osc_rdma.tar.gz"}},
    {"Open MPI 5.0.10, osc_rdma_component.c", "osc_rdma.n1.a1b20001.4.4242"},
    {"Open MPI 6.1 (8efebee), coll/xhc",
     "xhc_shmem_seg.61001@n1.a1b20001.0:0_ctrl:2:1",
     {"xhc_shmem_seg.0@n1.a1b20001.0:0_ctrl:2:1"}},
    {"Open MPI 6.1 (8efebee), coll/xhc",
     "xhc_shmem_seg.61001@n1.a1b20001.0:0_cico:0:0",
     {"xhc_shmem_seg.txt"}},
    {"Open MPI 6.1 (8efebee), coll/acoll",
     "acoll_coll_shmem_seg.61001.a1b20001.0:0-8",
     {"acoll_coll_shmem_seg.1.a1b20001.0:0-8"}},
    {"Open MPI 5.0.10, shmem_posix_common_utils.c", "open_mpi.0127", {"open_mpi.tar.gz", "open_mpi.2026"}},
    {"MPICH 3.4.3 to 5.0.1, mpl_shm_mmap.c",
     "mpich_shar_tmpMCilHL",
     {"mpich_shar_tmp", "mpich_shar_tmp.notes"}},
    {"MPICH 5.0.1, posix_init.c", "mpich_shm_5a3f_0", {"mpich_shm_bench_2", "mpich_shm_5a3f"}},
    {"MPICH 5.0.1, posix_init.c", "mpich_vci_5a3f_0", {"mpich_vci_results.csv"}},
    {"Intel MPI 2021.17, the template in libmpi.so.12",
     "Intel_MPI_pPjbqK",
     {"Intel_MPI_Benchmarks.tar.gz", "Intel_MPI_backup", "Intel_MPI_202117", "Intel_MPI_README",
      "Intel_MPI_4nodes"}},
    {"UCX 1.13.1 and 1.22.0, mm_posix.c", "ucx_shm_posix_1f2e3d", {"ucx_shm_posix_test", "ucx_shm_posix_"}},
    {"libfabric 1.17.0 and 2.6.0, smr_endpoint_name()",
     "4242:61001:0",
     {"2026:12:5", "12:30:45", "1:2:3.log", "4242:61002:0", "0:61001:0"}},
    {"libfabric 1.15.2 to 2.6.0, efa_shm_ep_name_construct()",
     "fe80::8a5:28ff:fe98:1f35_0001_12918366_ee49",
     {"fe80::8a5:28ff:fe98:1f35_0001_12918366_03e8", "data_0001_20261229_ee49"}},
    {"libfabric 1.12.1, prov/efa", "61001_fe80::8a5:28ff:fe98:1f35_1", {"61001_12:30:45_1"}},
    {"libfabric 1.15.2, prov/opx", "opx.shm.00112233445566778899aabbccddeeff-00.0a", {"opx.shm.log"}},
    {"libfabric 1.17.0, prov/opx", "opx.shm.00112233445566778899aabbccddeeff-00.4242.0.0a"},
    {"libfabric 2.6.0, prov/opx", "opx.shm.00112233445566778899aabbccddeeff-00.0.258", {"opx.shm.run-01.1"}},
    {"PSM 3.3, am_reqrep_shmem.c", "psm_shm.0fff0fff-0000-0000-0000-0fff0fff0fff", {"psm_shm.out"}},
    {"PSM2 12.0.1, am_reqrep_shmem.c", "psm2_shm.610010000000000b020200", {"psm2_shm.10000000000000b020200"}},
    {"PSM2 12.0.1, psm_context.c", "psm2_hfi_affinity_shm.-17", {"psm2_hfi_affinity.sh"}},
    {"PSM2 12.0.1, psm.c", "sem.psm2_hfi_affinity_shm_rw_mutex.17"},
    {"libfabric 1.12.1, prov/psm3", "psm3_shm.610010000000000b020200"},
    {"libfabric 1.17.0 and 2.6.0, prov/psm3",
     "psm3_shm.61001.0xb02:fe80:0.0",
     {"psm3_shm.1000.0xb02:fe80:0.0", "psm3_shm.trace"}},
    {"libfabric 2.6.0, prov/psm3", "psm3_nic_affinity_shm.17", {"psm3_nic_affinity.txt"}},
    {"libfabric 2.6.0, prov/psm3", "sem.psm3_nic_affinity_shm_rw_mutex.17"},
    {"NCCL 2.12.12 to 2.30.7, mkstemp()",
     "nccl-vzIpS6",
     {"nccl-topo.xml", "nccl-debug.node1.log", "nccl-tests", "nccl-config", "nccl-Test01", "nccl-2.30.7",
      "nccl-2nodes", "nccl-16GPUS"}},
    {"NCCL 2.4.8 to 2.11.4, shm.cc", "nccl-shm-send-5b1f0c6e2a9d7e13-0-1-2", {"nccl-shm-send-test"}},
    {"NCCL 2.4.8 to 2.11.4, shm.cc", "nccl-shm-recv-5b1f0c6e2a9d7e13-0-1-2"},
    {"Global Arrays 5.9.2, src-mpi-pr/comex.c",
     "cmx0000061001000000424200000a",
     {"cmxfile", "cmx3600.edl", "cmx0000001000000000424200000a"}},
    {"Global Arrays 5.9.2, src-mpi-pr/comex.c", "sem.cmx00000610010000004242000001"},
    {"PyTorch 1.3, StorageSharing.cpp",
     "torch_30417_1951398734",
     {"torch_2_1", "torch_1_2026", "torch_cache"}},
    {"PyTorch 2, NewProcessWideShmHandle()", "torch_4242_2897416291_0", {"torch_2_1_0", "torch_2026_12_29"}},
    {"Python 3.11, multiprocessing/synchronize.py",
     "sem.mp-k3_x9qzt",
     {"sem.mp-lock", "sem.mp-training", "sem.mp-job_lock", "psm_1a2b3c4d"}},
    {"loky 3.5.6, backend/synchronize.py", "sem.loky-4242-tlnvagi8", {"sem.loky-mine"}},
    {"Open MPI 3.1.6 to 5.0.10, sharedfp_sm_file_open.c", "sem.OMPIO_any name.dat", {"OMPIO_notes"}},
    {"DeepSpeed 0.19.5, cpu/comm/shm.cpp",
     "deepspeed_allreduce_buffer_61001_127.0.0.1_29500_3",
     {"deepspeed_allreduce_buffer_0_127.0.0.1_29500_3", "deepspeed_allreduce_buffer.pt"}},
    {"DeepSpeed 0.19.5, without MASTER_ADDR and MASTER_PORT", "deepspeed_allreduce_buffer_61001___0"},
    {"DeepSpeed 0.13.0, cpu/comm/ccl.cpp", "deepspeed_allreduce_buffer_61001_node-1_29500"},
    {"vLLM 0.26, shared_offload_region.py",
     "vllm_offload_2510ed76-7d9e-4474-a959-ed83bc66582c.mmap",
     {"vllm_offload_my-engine.mmap"}},
    {"vLLM, envs.py",
     "VLLM_OBJECT_STORAGE_SHM_BUFFER_2510ed767d9e4474a959ed83bc66582c",
     {"VLLM_OBJECT_STORAGE_SHM_BUFFER_mine"}},
    {"vLLM, cpu_communicator.py", "40213-tp:0-[0-1]-cpushm_1", {"bench-cpushm_1"}},
};

/// With the mode that the makers ask for, and the size of a semaphore.
void leave_as_maker(const std::string& name) {
    leave_file(name, alice, 1h, std::string(sizeof(sem_t), 'x'));
    must(chmod(name.c_str(), 0600), "chmod");
}

} // namespace

TEST_CASE("sweep deletes each maker's files when told to, and no near miss, without the module") {
    const without_module absent;
    use_private_shm();
    names others{"PostgreSQL.1804289383", ".hidden"};
    for (const sample& each : samples) {
        leave_as_maker(each.name);
        others.insert(each.near_misses.begin(), each.near_misses.end());
        others.insert({"my " + each.name + ".bak", "my." + each.name + "~", each.name + ".txt"});
    }
    others.erase("sem.OMPIO_any name.dat.txt"); // MPI_File_open() may be given that.
    for (const std::string& name : others)
        leave_as_maker(name);
    // A person's files that only their mode or size tells apart.
    for (const char* name :
         {"nccl-8xA100", "Intel_MPI_2021u6", "torch_1_20261229", "sem.OMPIO_notes", "open_mpi.0001",
          "osc_rdma.results.2026.12", "osc_rdma.run.1.2.3", "osc_sm.run.1.2.3", "osc_ucx.run.1.2.3",
          "mpich_shar_tmp_notes", "mpich_shar_tmpbackup", "mpich_shm_2026_12", "mpich_vci_4_1",
          "ucx_shm_posix_1", "12:61001:30"}) {
        leave_file(name, alice);
        must(chmod(name, 0644), "chmod");
        others.insert(name);
    }
    sleep_for(50ms); // A file that is newer may be that of a job that has just started.

    check_fields(json_from({"sweep"})["totals"], {{"stale", samples.size()},
                                                  {"deleted", 0},
                                                  {"size", pages(samples.size())},
                                                  {"passed_over", others.size()},
                                                  {"passed_over_size", pages(others.size())}});
    CHECK(files_left().size() == samples.size() + others.size());
    CHECK_THAT(text_from({"sweep", "--delete", "--summary"}),
               StartsWith("Deleted " + std::to_string(samples.size()) + " stale files") &&
                   contains("Passed over " + std::to_string(others.size()) + " other files") &&
                   contains("--all takes every unused file"));
    for (const sample& each : samples) {
        CAPTURE(each.source, each.name);
        CHECK(!exists(each.name));
    }
    for (const std::string& name : others) {
        CAPTURE(name);
        CHECK(exists(name));
    }
    const descriptor held = open_file(".hidden", O_RDWR);
    text_from({"sweep", "--delete", "--all"});
    CHECK(files_left() == names{".hidden"});
}

TEST_CASE("sweep never opens a file whose name it does not know") {
    use_private_shm();
    leave_file("results");
    leave_as_maker("open_mpi.0000");
    const descriptor opens{must(inotify_init1(IN_NONBLOCK), "inotify_init1")};
    must(inotify_add_watch(opens.get(), "results", IN_OPEN), "inotify_add_watch");
    const auto was_opened = [&] {
        inotify_event event{};
        return read(opens.get(), &event, sizeof event) > 0;
    };
    text_from({"sweep"});
    text_from({"sweep", "--delete", "--ended"});
    CHECK(!was_opened());
    text_from({"sweep", "--pattern", "results"});
    CHECK(was_opened());
}

TEST_CASE("sweep spares a tensor that waits in the queue of a running PyTorch job") {
    use_private_shm();
    const std::string library = public_file("libtorch.so", read_file(BUILT_STAND_IN));
    command job{{"env", "LD_PRELOAD=" + library, staged("cli-job"), "linger"}, [] { become(alice); }};
    REQUIRE(eventually([&] { return !job.out_so_far().empty(); }));
    leave_as_maker("torch_4242_2897416291_0");
    leave_as_maker("open_mpi.0000");
    sleep_for(50ms);
    check_fields(json_from({"sweep", "--delete"})["totals"], {{"running", 1}, {"deleted", 1}});
    must(kill(job.process().pid(), SIGKILL), "kill");
    job.finish();
    text_from({"sweep", "--delete"});
    CHECK(files_left().empty());
}

TEST_CASE("sweep takes the lock that a killed Python job leaves, and not its shared memory", "[slow]") {
    use_private_shm();
    const command_result job = run_command({"setsid", "python3", "-c", R"(
import multiprocessing, multiprocessing.shared_memory, os, re
while not re.search("[0-9]", (lock := multiprocessing.get_context("spawn").Lock())._semlock.name):
    pass
block = multiprocessing.shared_memory.SharedMemory(create=True, size=1)
print(block.name, end="", flush=True)
os.killpg(0, 9))"});
    if (job.status == 127)
        skip("python3 is not installed");
    REQUIRE(files_left().size() == 2);
    REQUIRE(eventually([] {
        return json_from({"sweep", "--delete", "--min-age", "0"})["totals"]["deleted"] == 1;
    }));
    CHECK(files_left() == names{job.out});
}

} // namespace xpmem::test
