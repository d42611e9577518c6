# SPDX-License-Identifier: LGPL-2.1-or-later
# Everything but the module, which kbuild builds from kernel/.
cmake_minimum_required(VERSION 3.18)

set(XPMEM_UAPI_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/kernel/uapi/xpmem_ioctl.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${XPMEM_UAPI_HEADER})
file(STRINGS ${XPMEM_UAPI_HEADER} version_lines
     REGEX "^#define XPMEM_VERSION_(MAJOR|MINOR|PATCH)[ \t]")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version . version)

project(xpmem VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Map the memory of one process into another")

option(XPMEM_BUILD_TOOLS "Build xpmemctl" ON)
option(XPMEM_WERROR "Treat compiler warnings as errors" OFF)
option(XPMEM_INSTALL_TESTS "Build and install the suites that xpmemctl qualify runs" OFF)
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${XPMEM_WERROR}>:-Werror>)

include(GNUInstallDirs)

add_library(xpmem_uapi INTERFACE)
target_include_directories(xpmem_uapi INTERFACE ${PROJECT_SOURCE_DIR}/kernel/uapi)

add_subdirectory(userspace)

if(XPMEM_BUILD_TOOLS)
  add_subdirectory(tools/xpmemctl)
endif()

if(BUILD_TESTING)
  enable_testing()
endif()
if(BUILD_TESTING OR XPMEM_INSTALL_TESTS)
  add_subdirectory(tests)
endif()
