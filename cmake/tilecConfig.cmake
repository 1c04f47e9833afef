# find_package(tilec) gives tilec::runtime, tilec::compiler, tilec_add_kernel, and in
# tilec_KERNELS the folder of the shipped kernels.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)

include("${CMAKE_CURRENT_LIST_DIR}/tilecTargets.cmake")
get_filename_component(tilec_KERNELS "${CMAKE_CURRENT_LIST_DIR}/../../../share/tilec/kernels" ABSOLUTE)

# tilec_add_kernel(TARGET SOURCE file [KERNEL name] [ARCH target...] [SET "K=64,V=64"...]
#                  [CONFIG file])
#
# Compiles a kernel whenever it or a header that it includes changes, and links it into TARGET,
# whose sources may then include NAME.h. NAME is KERNEL, or else the file's name. Each value of SET
# adds variants of its own.
function(tilec_add_kernel target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "SOURCE;KERNEL;CONFIG" "ARCH;SET")
  if(NOT ARG_SOURCE OR ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: tilec_add_kernel(TARGET SOURCE file [KERNEL name] [ARCH target...] "
                        "[SET name=value,...] [CONFIG file])")
  endif()
  cmake_path(ABSOLUTE_PATH ARG_SOURCE NORMALIZE)
  cmake_path(GET ARG_SOURCE STEM LAST_ONLY name)
  list(TRANSFORM ARG_ARCH PREPEND --arch=)
  list(TRANSFORM ARG_SET PREPEND --set=)
  set(flags ${ARG_ARCH} ${ARG_SET})
  if(DEFINED ARG_KERNEL)
    set(name ${ARG_KERNEL})
    list(APPEND flags --kernel=${ARG_KERNEL})
  endif()
  if(DEFINED ARG_CONFIG)
    cmake_path(ABSOLUTE_PATH ARG_CONFIG NORMALIZE)
    list(APPEND flags --config=${ARG_CONFIG})
  endif()
  # The first tuning makes a table, which no earlier build can have listed as an input.
  cmake_path(REPLACE_EXTENSION ARG_SOURCE LAST_ONLY .configs.json OUTPUT_VARIABLE table)
  # A glob reads [, ], * and ? as a pattern unless each is in brackets of its own.
  string(REGEX REPLACE "[][*?]" "[\\0]" pattern "${table}")
  file(GLOB table CONFIGURE_DEPENDS "${pattern}")

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/tilec/${target})
  set(stem ${folder}/${name})
  # Makefiles do not notice that a command has changed, only that a file has.
  string(SHA1 request "${ARG_SOURCE};${flags};${table}")
  file(CONFIGURE OUTPUT ${stem}.request CONTENT ${request})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
    COMMAND tilec::tilec-embed ${ARG_SOURCE} ${flags} -o ${stem}
    DEPENDS ${ARG_SOURCE} ${stem}.request tilec::tilec-embed $<TARGET_FILE:tilec::compiler>
    DEPFILE ${stem}.d
    COMMENT "Compiling the kernel ${name}"
    VERBATIM)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set_source_files_properties(${stem}.c PROPERTIES LANGUAGE CXX)
  endif()
  target_sources(${target} PRIVATE ${stem}.c ${stem}.h)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  # Unlike target_link_libraries, these suit a target whichever of that command's forms it uses.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES tilec::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES tilec::runtime)
endfunction()

cmake_policy(POP)
