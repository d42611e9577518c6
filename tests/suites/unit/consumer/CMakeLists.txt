# SPDX-License-Identifier: LGPL-2.1-or-later
# A user's project, which the tests build against an installed prefix.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES C CXX)

find_package(xpmem REQUIRED)

add_executable(classic classic.c)
target_link_libraries(classic PRIVATE xpmem::xpmem)

add_executable(classic_static classic.c)
target_link_libraries(classic_static PRIVATE xpmem::xpmem_static)
# CMake names libstdc++ for any archive of C++, and not every linker drops an unused library by default.
target_link_options(classic_static PRIVATE LINKER:--as-needed)

add_executable(no_exceptions no_exceptions.cpp)
target_link_libraries(no_exceptions PRIVATE xpmem::xpmem)
target_compile_options(no_exceptions PRIVATE -fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Wshadow
                                             -Wconversion -Wsign-conversion -Werror)
set_target_properties(no_exceptions PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
