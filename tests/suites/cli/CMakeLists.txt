# SPDX-License-Identifier: LGPL-2.1-or-later
if(NOT TARGET xpmemctl)
    return()
endif()
find_package(nlohmann_json REQUIRED)

add_executable(cli-job job/job.cpp)
target_link_libraries(cli-job PRIVATE xpmem_test_support xpmem::xpmem)
target_compile_options(cli-job PRIVATE -O0)
# So that doctor can be shown a program whose library is missing.
set_target_properties(cli-job PROPERTIES SKIP_BUILD_RPATH ON)

add_library(cli-stand-in MODULE job/stand_in.cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
xpmem_add_suite(cli ${sources})
add_dependencies(test-cli xpmemctl cli-job cli-stand-in)
target_link_libraries(test-cli PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test-cli PRIVATE
    BUILT_TOOL="$<TARGET_FILE:xpmemctl>"
    BUILT_JOB="$<TARGET_FILE:cli-job>"
    BUILT_LIBRARY="$<TARGET_FILE:xpmem>"
    BUILT_STAND_IN="$<TARGET_FILE:cli-stand-in>"
    PROJECT_VERSION="${PROJECT_VERSION}"
    SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")

add_executable(cli-cma-job job/cma.cpp)
add_executable(cli-cma-job-asan job/cma.cpp)
target_compile_options(cli-cma-job-asan PRIVATE -fsanitize=address)
target_link_options(cli-cma-job-asan PRIVATE -fsanitize=address)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
add_dependencies(test-cli cli-cma-job cli-cma-job-asan)
target_compile_definitions(test-cli PRIVATE
    BUILT_CMA_JOB="$<TARGET_FILE:cli-cma-job>"
    ASAN_RUNTIME="${asan_runtime}"
    BUILT_ASAN_JOB="$<TARGET_FILE:cli-cma-job-asan>"
    BUILT_PRELOAD="$<TARGET_FILE:xpmem-preload>")

add_dependencies(test-cli qualifying-suites)
target_compile_definitions(test-cli PRIVATE BUILT_SUITES="${PROJECT_BINARY_DIR}/tests/qualify")
