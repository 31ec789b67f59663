cmake_minimum_required(VERSION 3.22)
project(iqflow VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Signal processing of I/Q streams on a GPU or CPU")

if(SKBUILD) # which is 2, and so would be OFF as the default of an option
  set(is_for_pip ON)
endif()
option(IQFLOW_CUDA "Build the CUDA module when nvcc is found" ON)
option(IQFLOW_NATIVE "Build the CUDA module only for the GPUs that are present" ${is_for_pip})
option(IQFLOW_QUICK_CUDA "Leave the kernels unoptimised, to check that they compile" OFF)
option(IQFLOW_WERROR "Treat warnings as errors" OFF)
option(IQFLOW_TESTS "Build the tests" OFF)
option(IQFLOW_FUZZ "Let libFuzzer follow the parsers, which needs Clang" OFF)
set(IQFLOW_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden) # but for what the public headers declare
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The program, the library, the CUDA module and the model lie side by side, and move as one.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

set(c_flags -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
            -Wno-missing-field-initializers -Wno-unused-parameter -fno-math-errno -fno-trapping-math)
if(CMAKE_C_COMPILER_ID MATCHES Clang) # which warns of a simd loop that a sanitizer keeps scalar
  list(APPEND c_flags -Wno-pass-failed)
endif()
if(IQFLOW_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(IQFLOW_SANITIZE)
  list(APPEND c_flags -fsanitize=${IQFLOW_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IQFLOW_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE> IQFLOW_VERSION="${PROJECT_VERSION}")

# The minimum versions are Debian 11's, on which scripts/portable builds and tests.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 10)
  message(FATAL_ERROR "iqflow needs GCC 10 or later, but this is ${CMAKE_C_COMPILER_VERSION}")
endif()
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)

# Makes the target PkgConfig::NAME. It asks pkg-config every time, since CMake orders cached flags
# differently, and a second configuring would then compile everything again.
function(find_modules name)
  unset(${name}_FOUND CACHE)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${ARGN})
endfunction()

find_modules(JANSSON jansson>=2.13)
find_modules(YAML yaml-0.1>=0.2.2)
find_modules(FFTW fftw3f>=3.3.8)
find_modules(ZMQ libzmq>=4.3.4)
find_modules(ARCHIVES libarchive>=3.4.3 zlib>=1.2.11)
find_modules(CAIRO cairo>=1.16)
find_modules(SOURCES hdf5>=1.10.6 SoapySDR>=0.7)
find_modules(AUDIO portaudio-2.0)
find_modules(VIEWERS libmicrohttpd>=0.9.72 ncurses>=6.2)

# These have no pkg-config file in Debian.
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_library(LIQUID_LIBRARY liquid REQUIRED)
find_file(LIQUID_HEADER liquid/liquid.h REQUIRED)
file(STRINGS ${LIQUID_HEADER} liquid_version REGEX "define +LIQUID_VERSION +\"")
if(liquid_version MATCHES "[0-9.]+" AND CMAKE_MATCH_0 VERSION_LESS 1.3.2)
  message(FATAL_ERROR "iqflow needs liquid-dsp 1.3.2 or later, but this is ${CMAKE_MATCH_0}")
endif()

# The layers, from the bottom up. Each sees only those that it is over, and what they see.
include(cmake/layers.cmake)
include(cmake/vectors.cmake)
iqflow_layer(base FOLDERS base PUBLIC base/include/iqflow_types.h READS_INPUT LIBRARIES
             PkgConfig::JANSSON PkgConfig::YAML ${UNISTRING_LIBRARY} OpenMP::OpenMP_C
             Threads::Threads ${CMAKE_DL_LIBS} m)

iqflow_layer(device FOLDERS kernels/device OVER base)
iqflow_layer(ops FOLDERS kernels/ops kernels/common OVER device LIBRARIES PkgConfig::FFTW)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES aarch64)
  # GCC 12 crashes there as it vectorises a reduction by fmax. This file runs only in planning.
  set_property(SOURCE kernels/ops/sound_tables.c PROPERTY COMPILE_OPTIONS -fno-tree-loop-vectorize)
endif()
iqflow_layer(cpu FOLDERS kernels/cpu kernels/survey kernels/propagation kernels/radar kernels/skim
             kernels/audio OVER ops
             EXPORTS kernels/cpu/cpu_api.h)
iqflow_compile_for_each_width(cpu kernels/cpu/vector)
iqflow_layer(loader FOLDERS kernels/loader OVER cpu)
iqflow_layer(models FOLDERS models OVER ops READS_INPUT)
set(detect_weights ${PROJECT_SOURCE_DIR}/models/detect.safetensors)
set_source_files_properties(models/detect_networks.c PROPERTIES OBJECT_DEPENDS ${detect_weights}
                            COMPILE_DEFINITIONS DETECT_WEIGHTS="${detect_weights}")

iqflow_layer(io FOLDERS io/core OVER base READS_INPUT LIBRARIES PkgConfig::ZMQ)
iqflow_layer(formats FOLDERS io/formats OVER io READS_INPUT
             LIBRARIES PkgConfig::ARCHIVES ${CSV_LIBRARY})
iqflow_layer(plot FOLDERS io/plot OVER base LIBRARIES PkgConfig::CAIRO)
iqflow_layer(messages FOLDERS io/messages OVER ops READS_INPUT)
iqflow_layer(scene FOLDERS io/scene OVER formats messages READS_INPUT LIBRARIES ${LIQUID_LIBRARY})
iqflow_layer(sources FOLDERS io/sources OVER scene READS_INPUT LIBRARIES PkgConfig::SOURCES)
iqflow_layer(sinks FOLDERS io/sinks OVER formats plot ops LIBRARIES PkgConfig::AUDIO)

# The engine is the layers over this one. It sees the interface of a stage, and no stage.
file(GLOB stage_interface CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} pipeline/stages/*.h)
iqflow_layer(stages FOLDERS pipeline/stages OVER models scene EXPORTS ${stage_interface}
             READS_INPUT)
iqflow_layer(config FOLDERS pipeline/config OVER stages sources PUBLIC pipeline/include/iqflow.h
             READS_INPUT)
iqflow_layer(input FOLDERS pipeline/input OVER config READS_INPUT)
iqflow_layer(graph FOLDERS pipeline/graph OVER input READS_INPUT)
iqflow_layer(host FOLDERS pipeline/host OVER graph)
iqflow_layer(output FOLDERS pipeline/output OVER host sinks READS_INPUT)
iqflow_layer(telemetry FOLDERS pipeline/telemetry OVER output loader)
iqflow_layer(runtime FOLDERS pipeline/runtime OVER telemetry READS_INPUT)
iqflow_layer(api FOLDERS pipeline/api OVER runtime READS_INPUT)
iqflow_layer(apps FOLDERS apps OVER api READS_INPUT)

add_library(iqflow SHARED)
iqflow_link_layers(iqflow apps)
target_link_options(iqflow PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/pipeline/api/exports.map)
set_target_properties(iqflow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
configure_file(models/modulation.safetensors modulation.safetensors COPYONLY)

# The benchmark reaches inside the engine, so the program holds the layers itself. Its commands see
# the public headers alone.
add_subdirectory(web)
iqflow_layer(bench FOLDERS bench OVER api)
iqflow_layer(terminal FOLDERS cli/terminal LIBRARIES PkgConfig::JANSSON m
             PUBLIC base/include/iqflow_types.h pipeline/include/iqflow.h bench/bench.h)
iqflow_layer(viewers FOLDERS cli/viewers OVER terminal
             LIBRARIES iqflow_assets PkgConfig::VIEWERS PkgConfig::ZMQ)
iqflow_layer(commands FOLDERS cli/commands OVER viewers)

add_executable(iqflow_program cli/main.c)
iqflow_view(iqflow_program "cli;base/include/iqflow_types.h;pipeline/include/iqflow.h")
iqflow_link_layers(iqflow_program commands bench apps)
set_target_properties(iqflow_program PROPERTIES OUTPUT_NAME iqflow)

if(IQFLOW_CUDA)
  add_subdirectory(kernels/cuda)
endif()

if(IQFLOW_TESTS)
  add_library(iqflow_tile_steps MODULE kernels/training/tile_steps.c) # for models/train
  iqflow_view(iqflow_tile_steps "base;base/include/iqflow_types.h;kernels")
  iqflow_link_layers(iqflow_tile_steps loader)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
