# What a Python wheel holds: one flat folder. A wheel has no symbolic links, so the library is
# installed under the name that the program and the CUDA module ask for.
set_target_properties(iqflow PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(iqflow iqflow_program PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS iqflow iqflow_program RUNTIME DESTINATION native
                                      LIBRARY DESTINATION native NAMELINK_SKIP)
install(FILES models/modulation.safetensors DESTINATION native)
install(DIRECTORY configs DESTINATION native)

if(TARGET iqflow_cuda)
  set_property(TARGET iqflow_cuda PROPERTY INSTALL_RPATH $ORIGIN ${cuda_library_dir})
  install(TARGETS iqflow_cuda LIBRARY DESTINATION native)
endif()
