# Embeds data/NAME.ENDING in a target as `std::string_view laptime::data::NAME()`.
function(laptime_embed target file)
  get_filename_component(name ${file} NAME_WE)
  set(source ${PROJECT_SOURCE_DIR}/data/${file})
  set(generated ${PROJECT_BINARY_DIR}/data/${name}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${generated} @ONLY CONTENT [[
#include "laptime/base/data.h"
std::string_view laptime::data::@name@() { return R"table(@text@)table"; }
]])
  target_sources(${target} PRIVATE ${generated})
endfunction()
