# SPDX-License-Identifier: LGPL-2.1-or-later
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENMPI QUIET IMPORTED_TARGET ompi-c)
if(NOT OPENMPI_FOUND)
    message(WARNING "Open MPI was not found, so the MPI test programs are not built")
    return()
endif()

foreach(program buffers collectives finalize latency)
    add_executable(mpi-${program} ${program}.cpp)
    target_compile_definitions(mpi-${program} PRIVATE OMPI_SKIP_MPICXX)
    target_link_libraries(mpi-${program} PRIVATE PkgConfig::OPENMPI xpmem_test_support)
endforeach()
target_link_libraries(mpi-finalize PRIVATE open-pal)
target_link_directories(mpi-finalize PRIVATE ${OPENMPI_LIBRARY_DIRS})

add_executable(mpi-teardown teardown.cpp)
target_compile_options(mpi-teardown PRIVATE -O0)
target_link_libraries(mpi-teardown PRIVATE xpmem_test_support)

add_executable(confine confine.cpp)
target_link_libraries(confine PRIVATE xpmem_test_support)
