pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_executable(iqflow_batch batch.c)
target_link_libraries(iqflow_batch PRIVATE iqflow_commands)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  # The API's test sees what a user's program sees. The others reach inside.
  if(name STREQUAL test_api)
    target_link_libraries(${name} PRIVATE iqflow PkgConfig::JANSSON PkgConfig::CMOCKA m)
  else()
    target_link_libraries(${name} PRIVATE iqflow_core PkgConfig::CMOCKA)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
endforeach()
