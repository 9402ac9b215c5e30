find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /fuzz/[^/]*$)
add_executable(laptime_tests ${sources})
laptime_group_by_folder(laptime_tests ${sources})
laptime_precompile(laptime_tests <gtest/gtest.h>)
target_include_directories(laptime_tests PRIVATE . ..)
target_compile_options(laptime_tests PRIVATE -O0)  # they build in half the time
target_compile_definitions(laptime_tests PRIVATE
  LAPTIME_PROPERTY_CASES=$<IF:$<CONFIG:Checked>,25,200>  # each takes 20 times as long there
  LAPTIME_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LAPTIME_PROGRAM="$<TARGET_FILE:laptime>")
target_link_libraries(laptime_tests PRIVATE
  laptime_core GTest::gtest_main nlohmann_json::nlohmann_json rapidcheck)
add_dependencies(laptime_tests laptime)
gtest_discover_tests(laptime_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_test(NAME Install.GivesAProgramThatRuns COMMAND sh -c
  "'${CMAKE_COMMAND}' --install '${PROJECT_BINARY_DIR}' --prefix installed && installed/bin/laptime --version")
