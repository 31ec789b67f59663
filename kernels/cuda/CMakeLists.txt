# The CUDA table, as a module that the library loads at run time.
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin
             PATHS /usr/local/cuda) # where JetPack leaves it, off the path
if(NOT CMAKE_CUDA_COMPILER)
  message(NOTICE "nvcc was not found: building for the CPU alone")
  return()
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
  message(NOTICE "${CMAKE_CUDA_COMPILER} is older than CUDA 12: building for the CPU alone")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Turing laptops, Jetson Orin and Hopper. The driver compiles the PTX for every other card.
  set(CMAKE_CUDA_ARCHITECTURES 75 87-real 90)
  set(has_default_architectures ON)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu)
add_library(iqflow_cuda MODULE ${cuda_sources})
set_target_properties(iqflow_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
                                             CUDA_VISIBILITY_PRESET hidden)
target_compile_options(iqflow_cuda PRIVATE -lineinfo -Xcompiler=-Wall,-Wextra,-Wno-unused-parameter
                       -Xcompiler=-Wno-missing-field-initializers)
if(IQFLOW_QUICK_CUDA AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(iqflow_cuda PRIVATE --Ofast-compile=max)
endif()
if(IQFLOW_QUICK_CUDA AND has_default_architectures)
  # The sources are the same for sm_87 and sm_90, so one translation to PTX serves both.
  set_target_properties(iqflow_cuda PROPERTIES CUDA_ARCHITECTURES 75)
  target_compile_options(iqflow_cuda PRIVATE "-gencode=arch=compute_87,code=[sm_87,sm_90]")
endif()
if(IQFLOW_WERROR)
  target_compile_options(iqflow_cuda PRIVATE -Werror=all-warnings -Xcompiler=-Werror)
endif()
target_link_libraries(iqflow_cuda PRIVATE iqflow CUDA::cufft CUDA::cublas ${CMAKE_DL_LIBS})

# An installed module looks here for cuFFT and cuBLAS.
get_filename_component(cuda_library_dir ${CUDA_cufft_LIBRARY} DIRECTORY)
set(cuda_library_dir ${cuda_library_dir} PARENT_SCOPE)
