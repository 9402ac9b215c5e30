set(CMAKE_UNITY_BUILD OFF)  # each target has one source
add_library(fuzz_checks OBJECT checks.cpp)
target_link_libraries(fuzz_checks PUBLIC laptime_core)
target_link_options(fuzz_checks INTERFACE -fsanitize=fuzzer)

foreach(name text xplane nsight rocpd logs events)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_checks)
  if(LAPTIME_TESTS)
    add_test(NAME Fuzz.SeedsPass.${name} COMMAND fuzz_${name} -runs=0
      ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name} ${PROJECT_SOURCE_DIR}/tests/data/faults)
  endif()
endforeach()
