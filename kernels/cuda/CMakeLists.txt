# The CUDA table, as a module that the library loads at run time.
include(${PROJECT_SOURCE_DIR}/cmake/architectures.cmake)

macro(leave_cuda_out reason)
  message(NOTICE "${reason}: building for the CPU alone, without CUDA")
  file(REMOVE ${PROJECT_BINARY_DIR}/libiqflow_cuda.so) # an earlier build's would go stale
  return()
endmacro()

# A chosen architecture outranks IQFLOW_NATIVE. These variables hide the cache and leave it as it
# is, so that one folder can serve the demo, the tests and the package in turn.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND IQFLOW_NATIVE)
  set(CMAKE_CUDA_ARCHITECTURES native)
endif()
if(CMAKE_CUDA_ARCHITECTURES STREQUAL native)
  find_present_architectures(present)
  if(NOT present)
    leave_cuda_out("No usable NVIDIA GPU was found")
  endif()
endif()

find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin
             PATHS /usr/local/cuda) # where JetPack leaves it, off the path
if(NOT CMAKE_CUDA_COMPILER)
  leave_cuda_out("nvcc was not found")
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12)
  leave_cuda_out("${CMAKE_CUDA_COMPILER} is older than CUDA 12")
endif()

if(present)
  choose_architectures(CMAKE_CUDA_ARCHITECTURES ${present})
  message(NOTICE "Building the CUDA module for this machine's GPU: ${CMAKE_CUDA_ARCHITECTURES}")
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real) # for CMake's trial of the compiler
  set(has_every_architecture ON)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
add_library(iqflow_cuda MODULE ${cuda_sources})
set_target_properties(iqflow_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
                                             CUDA_VISIBILITY_PRESET hidden)
target_compile_options(iqflow_cuda PRIVATE -lineinfo -Xcompiler=-Wall,-Wextra,-Wno-unused-parameter
                       -Xcompiler=-Wno-missing-field-initializers)
if(IQFLOW_QUICK_CUDA AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(iqflow_cuda PRIVATE --Ofast-compile=max)
endif()
if(has_every_architecture)
  target_every_architecture(iqflow_cuda)
endif()
if(IQFLOW_WERROR)
  target_compile_options(iqflow_cuda PRIVATE -Werror=all-warnings -Xcompiler=-Werror)
endif()

# It takes the few functions that it needs from the layers below it, and nothing from the library.
add_library(iqflow_cuda_support STATIC)
iqflow_link_layers(iqflow_cuda_support ops)
get_target_property(below iqflow_ops IQFLOW_VISIBLE)
iqflow_view(iqflow_cuda "${below};kernels/cuda;kernels/survey;kernels/propagation;kernels/radar;kernels/skim;kernels/audio")
target_link_options(iqflow_cuda PRIVATE LINKER:--exclude-libs,ALL,--as-needed,--no-undefined)
target_link_libraries(iqflow_cuda PRIVATE iqflow_cuda_support CUDA::cufft CUDA::cublas ${CMAKE_DL_LIBS})

# An installed module looks here for cuFFT and cuBLAS.
get_filename_component(cuda_library_dir ${CUDA_cufft_LIBRARY} DIRECTORY)
set(cuda_library_dir ${cuda_library_dir} PARENT_SCOPE)
