# Makes the folder src/laptime/NAME the target laptime_NAME.
#
#   laptime_layer(NAME [USES LAYER...] [LIBRARIES TARGET...])
#
# Its include path holds links to its own folder and to those of the layers that it uses, directly
# or through another. So an include of any other layer does not build.
function(laptime_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  set(target laptime_${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name}/src)
  file(MAKE_DIRECTORY ${view}/laptime)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/laptime/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/commands/(main|allocation).cpp$")  # the program's own
  add_library(${target} OBJECT ${sources})
  target_include_directories(${target} PUBLIC ${view})
  list(TRANSFORM layer_USES PREPEND laptime_)
  target_link_libraries(${target} PUBLIC laptime_prelude ${layer_USES} PRIVATE ${layer_LIBRARIES})
  laptime_group_by_folder(${target} ${sources})
  target_precompile_headers(${target} REUSE_FROM laptime_prelude)

  if(NOT LAPTIME_CORE)
    target_sources(laptime_core PRIVATE $<TARGET_OBJECTS:${target}>)
  else()
    set_target_properties(${target} laptime_prelude PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_link_libraries(laptime_core PRIVATE ${layer_LIBRARIES})
endfunction()
