# SPDX-License-Identifier: LGPL-2.1-or-later

# Every MPI rank loads these libraries and may bring its own C++ runtime, so they need libc only.
add_library(xpmem_internals INTERFACE)
target_include_directories(xpmem_internals INTERFACE include src)
target_link_libraries(xpmem_internals INTERFACE xpmem_uapi)
target_compile_options(xpmem_internals INTERFACE -fno-exceptions -fno-rtti -fno-plt -U_GLIBCXX_ASSERTIONS
                                                 -fvisibility-inlines-hidden)

add_library(xpmem_objects OBJECT src/cache/cache.cpp src/causes.cpp src/classic.cpp src/device.cpp
                                 src/extensions.cpp src/region.cpp src/word.cpp)
target_link_libraries(xpmem_objects PRIVATE xpmem_internals)
set_target_properties(xpmem_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A library that is built here may run in a container with glibc 2.28, which cannot read packed relocations.
# Some toolchains make those by default.
include(CheckLinkerFlag)
check_linker_flag(CXX "LINKER:--fatal-warnings,-z,nopack-relative-relocs" XPMEM_CAN_UNPACK_RELOCATIONS)
if(XPMEM_CAN_UNPACK_RELOCATIONS)
  add_link_options(LINKER:-z,nopack-relative-relocs)
endif()

function(xpmem_export_only target exports)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:-z,defs LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

add_library(xpmem SHARED $<TARGET_OBJECTS:xpmem_objects>)
xpmem_export_only(xpmem src/exports.map)
set_target_properties(xpmem PROPERTIES SOVERSION 0 VERSION 0.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(xpmem_static STATIC $<TARGET_OBJECTS:xpmem_objects>)
set_target_properties(xpmem_static PROPERTIES OUTPUT_NAME xpmem)

foreach(library xpmem xpmem_static)
  add_library(xpmem::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()

add_library(xpmem-preload SHARED preload/interpose.cpp)
target_link_libraries(xpmem-preload PRIVATE xpmem_internals)
xpmem_export_only(xpmem-preload preload/exports.map)
# Its syscall() must have no stack frame, whatever the build's flags are.
target_compile_options(xpmem-preload PRIVATE -O2 -fomit-frame-pointer -fno-stack-protector)
# Each mapping of a library costs every fork.
target_link_options(xpmem-preload PRIVATE LINKER:-z,noseparate-code)
# So that building the library is enough to install it.
add_dependencies(xpmem xpmem-preload)

# `cmake --install --component xpmem-library` installs what programs build and run with.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME xpmem-library)
include(cmake/install.cmake)
add_subdirectory(man)
