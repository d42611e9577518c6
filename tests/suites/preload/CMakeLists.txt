# SPDX-License-Identifier: LGPL-2.1-or-later
xpmem_add_suite(preload answers.cpp memory.cpp other_calls.cpp processes.cpp reach.cpp)
target_include_directories(test-preload PRIVATE ${PROJECT_SOURCE_DIR}/userspace)
target_link_libraries(test-preload PRIVATE ${CMAKE_DL_LIBS})
# This suite is installed too, and `xpmemctl qualify` runs its cases tagged [differential] on real nodes.
target_compile_options(test-preload PRIVATE "-DPRELOAD_FILE=xpmem::test::preload_file()")
