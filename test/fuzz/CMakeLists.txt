# Every build compiles these, so that they keep up with the readers. One with libFuzzer's
# instrumentation, as tools/fuzz.sh makes, links them too.
function(tilec_fuzzer name)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

tilec_fuzzer(config tilec_config)
tilec_fuzzer(manifest tilec_manifest)
tilec_fuzzer(npy tilec_arrays)
tilec_fuzzer(ptx tilec_emulator)
