add_executable(fuzz_reader fuzz_reader.cpp)
target_link_libraries(fuzz_reader PRIVATE laptime_core)
target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)

if(LAPTIME_TESTS)
  add_test(NAME Fuzz.SeedsPass COMMAND fuzz_reader -runs=0 ${CMAKE_CURRENT_SOURCE_DIR}/seeds
                                       ${PROJECT_SOURCE_DIR}/tests/data/faults)
endif()
