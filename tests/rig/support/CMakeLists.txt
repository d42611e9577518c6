# SPDX-License-Identifier: LGPL-2.1-or-later

# Everything that needs no Catch2, for programs such as the soak as well as for the suites.
add_library(xpmem_test_support STATIC
    command.cpp files.cpp guarded.cpp memory.cpp node.cpp peer.cpp placement.cpp process.cpp
    reports.cpp settings.cpp site.cpp skip.cpp wait.cpp)
target_include_directories(xpmem_test_support PUBLIC ..)
target_compile_features(xpmem_test_support PUBLIC cxx_std_20)
target_compile_options(xpmem_test_support PRIVATE -O1 -g1)
target_link_libraries(xpmem_test_support PUBLIC xpmem_uapi Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(xpmem_test_support PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_library(xpmem_test_main STATIC isolation.cpp main.cpp)
target_compile_options(xpmem_test_main PRIVATE -O0 -g0)
target_link_libraries(xpmem_test_main PUBLIC xpmem_test_support Catch2::Catch2)
