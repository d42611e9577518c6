# SPDX-License-Identifier: LGPL-2.1-or-later
find_package(fmt QUIET)
if(NOT fmt_FOUND)
    return()
endif()
if(NOT TARGET xpmem_bench_core)
    add_subdirectory(${PROJECT_SOURCE_DIR}/tools/xpmemctl/bench core EXCLUDE_FROM_ALL)
endif()

add_executable(xpmem-bench EXCLUDE_FROM_ALL
    measure/bookkeeping.cpp measure/broadcast.cpp measure/collectives.cpp measure/copy.cpp measure/cost.cpp
    measure/cycle.cpp measure/exits.cpp measure/exporter_cost.cpp measure/growth.cpp measure/main.cpp
    measure/patterns.cpp measure/scale.cpp)
target_link_libraries(xpmem-bench PRIVATE xpmem_bench_core xpmem_test_support)
target_compile_options(xpmem-bench PRIVATE -O2)

add_library(xpmem-bench-lines MODULE EXCLUDE_FROM_ALL plugin/lines.cpp)
target_compile_options(xpmem-bench-lines PRIVATE -O2)

add_executable(xpmem-bench-report EXCLUDE_FROM_ALL
    report/chart.cpp report/main.cpp report/results.cpp report/sections.cpp report/table.cpp)
target_link_libraries(xpmem-bench-report PRIVATE xpmem_bench_core xpmem_test_support fmt::fmt)
target_compile_options(xpmem-bench-report PRIVATE -O0)

set_target_properties(xpmem-bench xpmem-bench-report PROPERTIES UNITY_BUILD ON)
