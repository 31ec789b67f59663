cmake_minimum_required(VERSION 3.22)
project(iqflow VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Signal processing of I/Q streams on a GPU or CPU")

option(IQFLOW_CUDA "Build the CUDA module when nvcc is found" ON)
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
include_directories(${PROJECT_SOURCE_DIR} base/include pipeline/include)

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET cairo fftw3f hdf5 libarchive libzmq openblas
                  SoapySDR yaml-0.1 zlib)
find_library(LIQUID_LIBRARY liquid REQUIRED) # Debian's package has no pkg-config file

file(GLOB core_sources CONFIGURE_DEPENDS base/*.c kernels/*.c kernels/cpu/*.c models/*.c io/*.c
     io/*/*.c pipeline/*.c pipeline/stages/*.c bench/*.c)
add_library(iqflow_core OBJECT ${core_sources})
target_compile_options(iqflow_core PRIVATE -fno-semantic-interposition)
target_link_libraries(iqflow_core PUBLIC PkgConfig::JANSSON PkgConfig::LIBRARIES ${LIQUID_LIBRARY}
                      OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)
if(IQFLOW_FUZZ) # What reads no input is left out, so that the same build can run the tests.
  list(FILTER core_sources EXCLUDE REGEX "/(kernels(/cpu)?|bench|io/sinks|io/plot)/[^/]*$")
  set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()

add_library(iqflow SHARED)
target_link_libraries(iqflow PRIVATE iqflow_core)
target_link_options(iqflow PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/pipeline/exports.map)
set_target_properties(iqflow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
configure_file(models/modulation.safetensors modulation.safetensors COPYONLY)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c cli/viewers/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(iqflow_commands OBJECT ${command_sources})
add_subdirectory(web)
pkg_check_modules(VIEWERS REQUIRED IMPORTED_TARGET libmicrohttpd libzmq ncurses)
target_link_libraries(iqflow_commands PUBLIC iqflow iqflow_assets PkgConfig::JANSSON PkgConfig::VIEWERS m)

add_executable(iqflow_program cli/main.c)
target_link_libraries(iqflow_program PRIVATE iqflow_commands ${CMAKE_DL_LIBS})
set_target_properties(iqflow_program PROPERTIES OUTPUT_NAME iqflow)

if(IQFLOW_CUDA)
  add_subdirectory(kernels/cuda)
endif()

if(IQFLOW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
