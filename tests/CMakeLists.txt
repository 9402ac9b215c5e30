find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX ^fuzz/)
if(LAPTIME_TESTS_IN)
  separate_arguments(paths UNIX_COMMAND ${LAPTIME_TESTS_IN})
  set(all_sources ${sources})
  list(FILTER sources INCLUDE REGEX ^support/)
  foreach(path ${paths})
    string(REGEX REPLACE "^(\\./)?tests/" "" start ${path})
    set(chosen ${all_sources})
    list(FILTER chosen INCLUDE REGEX "^${start}")
    list(FILTER chosen INCLUDE REGEX "_test\\.cpp$")
    if(NOT chosen)
      message(FATAL_ERROR "${path} has no C++ tests; give a file or a folder under tests/")
    endif()
    list(APPEND sources ${chosen})
  endforeach()
endif()
add_executable(laptime_tests ${sources})
set(LAPTIME_LARGE_UNITS OFF)  # so tests' private names need be unique only in their folder
laptime_group_into_units(laptime_tests ${sources})
laptime_precompile(laptime_tests <gtest/gtest.h>)
target_include_directories(laptime_tests PRIVATE . ..)
target_compile_options(laptime_tests PRIVATE -O0)  # they build in half the time
target_compile_definitions(laptime_tests PRIVATE
  LAPTIME_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LAPTIME_PROGRAM="${PROJECT_BINARY_DIR}/laptime")
target_link_libraries(laptime_tests PRIVATE
  laptime_core GTest::gtest_main nlohmann_json::nlohmann_json rapidcheck)
laptime_add_alone(laptime_tests FOLDER . SOURCES ${sources})
add_dependencies(laptime_tests laptime)
gtest_discover_tests(laptime_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_test(NAME Install.GivesAProgramThatRuns COMMAND sh -c
  "'${CMAKE_COMMAND}' --install '${PROJECT_BINARY_DIR}' --prefix installed && installed/bin/laptime --version")

# No layer can include a later one, and some cannot include an earlier one either.
set(later base model report readers analysis explain ingest measure compare commands)
set(kept_from_report model)
set(kept_from_readers report)
set(kept_from_analysis readers)
while(later)
  list(POP_FRONT later layer)
  add_test(NAME Layers.AnIncludeAgainstTheOrderFails.${layer}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/laptime
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${CMAKE_CXX_COMPILER}
            "$<JOIN:$<TARGET_PROPERTY:laptime_${layer},INCLUDE_DIRECTORIES>,:>"
            ${layer} ${later} ${kept_from_${layer}})
endwhile()
