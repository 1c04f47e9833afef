# The installed tree. Its parts find one another by relative paths, so it can be moved, and its
# folders' names are fixed. The component `runtime` is all that an application needs.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compiler)
set_target_properties(tilec_runtime PROPERTIES EXPORT_NAME runtime)
install(TARGETS tilec_runtime EXPORT tilec LIBRARY DESTINATION lib COMPONENT runtime
        INCLUDES DESTINATION include)
install(DIRECTORY include/tilec DESTINATION include COMPONENT runtime)

if(TILEC_COMPILER)
  set_target_properties(tilec_compiler PROPERTIES EXPORT_NAME compiler)
  install(TARGETS tilec_compiler tilec tile-opt tilec-embed EXPORT tilec
          LIBRARY DESTINATION lib RUNTIME DESTINATION bin INCLUDES DESTINATION include)
  install(TARGETS tilec-worker RUNTIME DESTINATION bin)
  install(DIRECTORY kernels DESTINATION share/tilec PATTERN *.tuning EXCLUDE)
  install(DIRECTORY docs/ DESTINATION share/doc/tilec)
endif()

write_basic_package_version_file(tilecConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tilec NAMESPACE tilec:: FILE tilecTargets.cmake DESTINATION lib/cmake/tilec)
install(FILES cmake/tilecConfig.cmake ${PROJECT_BINARY_DIR}/tilecConfigVersion.cmake
        DESTINATION lib/cmake/tilec)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
include(CPack)
