# Embeds data/NAME.txt in a target as `std::string_view laptime::data::NAME()`.
function(laptime_embed target name)
  set(source ${PROJECT_SOURCE_DIR}/data/${name}.txt)
  set(generated ${PROJECT_BINARY_DIR}/data/${name}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${generated} @ONLY CONTENT [[
#include "laptime/base/data.h"
std::string_view laptime::data::@name@() { return R"table(@text@)table"; }
]])
  target_sources(${target} PRIVATE ${generated})
endfunction()
