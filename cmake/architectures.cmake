# Which GPUs the CUDA module is built for.

# The architectures of the GPUs in this machine that iqflow can use. CMake's own `native` needs
# CMake 3.24, and fails without a GPU.
function(find_present_architectures result)
  set(found "")
  if(NOT CMAKE_CROSSCOMPILING)
    try_run(status is_compiled ${CMAKE_CURRENT_BINARY_DIR}
            ${PROJECT_SOURCE_DIR}/kernels/cuda/list_gpus.c
            LINK_LIBRARIES ${CMAKE_DL_LIBS} RUN_OUTPUT_VARIABLE printed)
    string(REGEX MATCHALL "sm_[0-9]+" printed "${printed}")
    string(REPLACE sm_ "" printed "${printed}")
  endif()
  foreach(architecture ${printed})
    if(architecture LESS 75)
      message(NOTICE "A GPU is sm_${architecture}, but iqflow needs sm_75 or later")
    else()
      list(APPEND found ${architecture})
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# The architectures for which nvcc can assemble.
function(find_known_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE printed)
  string(REGEX MATCHALL "[0-9]+" known "${printed}")
  set(${result} ${known} PARENT_SCOPE)
endfunction()

# A value of CUDA_ARCHITECTURES for these GPUs. One that is newer than nvcc gets PTX, which its
# driver compiles.
function(choose_architectures result)
  find_known_architectures(known)
  foreach(architecture ${ARGN})
    if(architecture IN_LIST known)
      list(APPEND chosen ${architecture}-real)
    else()
      list(APPEND chosen 80-virtual)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Code for every card, and PTX for later ones. The source is the same from sm_80 on, so one
# translation to PTX is assembled for all of those, which CUDA_ARCHITECTURES cannot express.
function(target_every_architecture target)
  find_known_architectures(known)
  set(codes sm_80,sm_86,sm_87,sm_89,sm_90)
  if(120 IN_LIST known)
    string(APPEND codes ,sm_120)
  endif()
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 75-real)
  target_compile_options(${target} PRIVATE "-gencode=arch=compute_80,code=[${codes},compute_80]"
                                           -Xfatbin=-compress-all)
endfunction()
