# Embeds files in a target, one after another, as `std::string_view laptime::data::NAME()`.
# JavaScript modules become one: each must follow those that it imports, and no two share a name.
function(laptime_embed target name)
  set(generated ${PROJECT_BINARY_DIR}/data/${name}.cpp)
  set(text "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${file} part)
    if(file MATCHES "\\.js$")
      string(REGEX REPLACE "\nimport [^;]*;" "" part "${part}")
      string(REPLACE "\nexport " "\n" part "${part}")
    endif()
    string(APPEND text "${part}")
  endforeach()
  file(CONFIGURE OUTPUT ${generated} @ONLY CONTENT [[
#include "laptime/base/data.h"
std::string_view laptime::data::@name@() { return R"table(@text@)table"; }
]])
  target_sources(${target} PRIVATE ${generated})
  set_source_files_properties(${generated} PROPERTIES UNITY_GROUP data)
endfunction()

# Embeds the files that match `pattern`, as `std::vector<File> laptime::data::NAME()`.
function(laptime_embed_files target name pattern)
  set(generated ${PROJECT_BINARY_DIR}/data/${name}.cpp)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file ${files})
    file(READ ${file} text)
    get_filename_component(file ${file} NAME)
    string(APPEND entries "{\"${file}\", R\"file(${text})file\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated} @ONLY CONTENT [[
#include "laptime/base/data.h"
std::vector<laptime::data::File> laptime::data::@name@() { return {@entries@}; }
]])
  target_sources(${target} PRIVATE ${generated})
  set_source_files_properties(${generated} PROPERTIES UNITY_GROUP data)
endfunction()
