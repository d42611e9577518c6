# SPDX-License-Identifier: LGPL-2.1-or-later
find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)

# Builds test-NAME, which ctest runs in a guest unless it is the unit suite.
# Catch2 is slow to compile, so a suite is one unoptimised translation unit.
function(xpmem_add_suite name)
    add_executable(test-${name} ${ARGN})
    target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/suites)
    target_link_libraries(test-${name} PRIVATE xpmem_test_main xpmem::xpmem)
    target_compile_options(test-${name} PRIVATE -O0 -g1)
    set_target_properties(test-${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    if(NOT name STREQUAL unit)
        set(guest ${PROJECT_SOURCE_DIR}/tests/rig/vm/run --numa --timeout 1800)
    endif()
    add_test(NAME ${name} COMMAND ${guest} $<TARGET_FILE:test-${name}> "~[slow]")
endfunction()

set(parts rig/support suites/conformance suites/preload suites/stress)
if(BUILD_TESTING)
    list(APPEND parts suites/unit suites/integration suites/api suites/cli system/clients bench)
endif()
foreach(part ${parts})
    add_subdirectory(${part})
endforeach()

# What `xpmemctl qualify` runs. In a build, XPMEM_SUITES=BUILD/tests/qualify leads it to them.
set(qualifying test-conformance test-preload test-stress soak)
set(links ${CMAKE_CURRENT_BINARY_DIR}/qualify)
list(TRANSFORM qualifying REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE programs)
file(MAKE_DIRECTORY ${links})
add_custom_target(qualifying-suites ALL COMMAND ln -sf ${programs} ${links} VERBATIM)
add_dependencies(qualifying-suites ${qualifying})

if(XPMEM_INSTALL_TESTS)
    # As for xpmemctl, a private prefix is not in the dynamic linker's search path.
    if(NOT CMAKE_INSTALL_PREFIX MATCHES "^/(usr/?)?$" AND NOT CMAKE_INSTALL_RPATH)
        file(RELATIVE_PATH to_libdir ${CMAKE_INSTALL_FULL_LIBEXECDIR}/xpmem ${CMAKE_INSTALL_FULL_LIBDIR})
        set_target_properties(${qualifying} PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libdir}")
    endif()
    install(TARGETS ${qualifying} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/xpmem)
endif()
