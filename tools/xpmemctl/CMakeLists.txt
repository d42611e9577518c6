# SPDX-License-Identifier: LGPL-2.1-or-later
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(kmod REQUIRED IMPORTED_TARGET libkmod)
pkg_check_modules(smartcols REQUIRED IMPORTED_TARGET smartcols)

add_subdirectory(bench)

file(GLOB sources CONFIGURE_DEPENDS main.cpp base/*.cpp commands/*.cpp doctor/*.cpp output/*.cpp
     qualify/*.cpp system/*.cpp)
add_executable(xpmemctl ${sources})
target_include_directories(xpmemctl PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/userspace)
target_link_libraries(xpmemctl PRIVATE xpmem::xpmem xpmem_uapi xpmem_bench_core fmt::fmt CLI11::CLI11
                                       nlohmann_json::nlohmann_json PkgConfig::kmod PkgConfig::smartcols
                                       ${CMAKE_DL_LIBS})

file(RELATIVE_PATH to_suites ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/xpmem)
target_compile_definitions(xpmemctl PRIVATE SUITES_FROM_BINDIR="${to_suites}")

# Optimised no more than _FORTIFY_SOURCE needs. CLI11 and nlohmann-json are slow to compile, and stay apart.
set_target_properties(xpmemctl PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(xpmemctl PRIVATE -O1)
set_source_files_properties(main.cpp base/units.cpp output/json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A private prefix is not in the dynamic linker's search path.
if(NOT CMAKE_INSTALL_PREFIX MATCHES "^/(usr/?)?$" AND NOT CMAKE_INSTALL_RPATH)
  file(RELATIVE_PATH to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(xpmemctl PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libdir}")
endif()

install(TARGETS xpmemctl RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME xpmemctl)
install(FILES ${PROJECT_SOURCE_DIR}/docs/xpmemctl.md ${PROJECT_SOURCE_DIR}/docs/qualify.md
              ${PROJECT_SOURCE_DIR}/packaging/slurm/xpmem-epilog
              ${PROJECT_SOURCE_DIR}/packaging/prometheus/xpmem-alerts.yml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/xpmemctl)
# systemd looks in lib, also where libraries are in lib64.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/packaging/systemd/ DESTINATION lib/systemd/system)

find_program(SCDOC scdoc)
if(SCDOC)
  set(page_source ${CMAKE_CURRENT_SOURCE_DIR}/xpmemctl.1.scd)
  add_custom_command(OUTPUT xpmemctl.1 COMMAND ${SCDOC} < ${page_source} > xpmemctl.1
                     DEPENDS ${page_source} VERBATIM)
  add_custom_target(xpmemctl-man-page ALL DEPENDS xpmemctl.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/xpmemctl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
