# Makes the folder src/laptime/NAME the target laptime_NAME.
#
#   laptime_layer(NAME [USES LAYER...] [LIBRARIES TARGET...])
#
# Its include path holds links to its own folder and to those of the layers that it uses, directly
# or through another. So an include of any other layer does not build.
#
# It reads two regular expressions on paths. Sources that match `left_out` are not compiled. In a
# release, those that match `cold` are optimised less, as the target laptime_NAME_cold. They need a
# target and a precompiled header of their own, since GCC takes the level from that header.
function(laptime_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  set(target laptime_${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name}/src)
  file(MAKE_DIRECTORY ${view}/laptime)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/laptime/${name} SYMBOLIC)

  list(TRANSFORM layer_USES REPLACE "(.+)" "laptime_\\1_headers")
  add_library(${target}_headers INTERFACE)
  target_include_directories(${target}_headers INTERFACE ${view})
  target_link_libraries(${target}_headers INTERFACE laptime_common ${layer_USES})
  target_link_libraries(laptime_libraries INTERFACE ${layer_LIBRARIES})
  set(uses ${target}_headers ${layer_LIBRARIES})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "${left_out}")
  set(cold_sources "")
  if(CMAKE_BUILD_TYPE STREQUAL "Release")
    set(cold_sources ${sources})
    list(FILTER cold_sources INCLUDE REGEX "${cold}")
    list(FILTER sources EXCLUDE REGEX "${cold}")
  endif()

  laptime_add_objects(${target} PRELUDE laptime_prelude SOURCES ${sources} USES ${uses})
  set_property(GLOBAL APPEND PROPERTY laptime_hot_objects $<TARGET_OBJECTS:${target}>)
  if(cold_sources)
    laptime_add_objects(${target}_cold PRELUDE laptime_prelude_cold SOURCES ${cold_sources} USES ${uses})
    add_dependencies(${target} ${target}_cold)
    set_property(GLOBAL APPEND PROPERTY laptime_cold_objects $<TARGET_OBJECTS:${target}_cold>)
  endif()
  laptime_add_alone(${target} FOLDER ${name} SOURCES ${sources} ${cold_sources})
endfunction()

# Makes an object library that is compiled with the options and the precompiled header of PRELUDE.
function(laptime_add_objects target)
  cmake_parse_arguments(PARSE_ARGV 1 objects "" PRELUDE "SOURCES;USES")
  if(NOT objects_SOURCES)
    set(objects_SOURCES ${PROJECT_BINARY_DIR}/empty.cpp)
  endif()
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${objects_SOURCES})
  target_link_libraries(${target} PRIVATE ${objects_PRELUDE} ${objects_USES})
  target_precompile_headers(${target} REUSE_FROM ${objects_PRELUDE})
  laptime_group_into_units(${target} ${objects_SOURCES})
endfunction()
