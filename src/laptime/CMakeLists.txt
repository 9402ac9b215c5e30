# The ten layers, and the program that is made of them.

# These folders do no work for each event of a trace, token of a stream or element of an array.
# At -O1 they compile in two thirds of the time. Of the commands, only `export` handles events.
file(GLOB cold RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} commands/*)
list(REMOVE_ITEM cold commands/export)
list(APPEND cold compare explain measure/bisect measure/machine measure/run measure/sweep
  readers/machine readers/results report)
list(JOIN cold "|" cold)
set(cold "^(${cold})(/|$)")

# The program's own sources are in no layer, and the demo has no command that measures.
set(left_out "^commands/(allocation|demo|main)\\.cpp")
if(LAPTIME_DEMO)
  string(APPEND left_out "|^measure/|^commands/(bisect|env|load|run|sweep)/"
    "|^commands/(measuring|bench/command|bench/options|bench/saving)\\.cpp")
endif()

# What every layer may use. The include folders are of libraries that are used as headers alone.
add_library(laptime_common INTERFACE)
target_link_libraries(laptime_common INTERFACE fmt::fmt PkgConfig::re2)
target_include_directories(laptime_common SYSTEM INTERFACE
  ${boost_INCLUDE_DIR} ${xxhash_INCLUDE_DIRS} ${protozero_INCLUDE_DIR} ${curl_INCLUDE_DIR})
target_compile_definitions(laptime_common INTERFACE LAPTIME_VERSION="${PROJECT_VERSION}")

# The targets that hold the precompiled headers.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
foreach(prelude laptime_prelude laptime_prelude_cold)
  add_library(${prelude} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${prelude} PRIVATE laptime_common)
  set_target_properties(${prelude} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  laptime_precompile(${prelude} <re2/re2.h>)
endforeach()
target_compile_options(laptime_prelude_cold PUBLIC -O1)

# Each layer may use only those that it names, and what they use.
add_library(laptime_libraries INTERFACE)
laptime_layer(base LIBRARIES LibArchive::LibArchive nlohmann_json::nlohmann_json
  PkgConfig::isal PkgConfig::utf8proc PkgConfig::yaml PkgConfig::zstd SQLite::SQLite3 TBB::tbb)
laptime_layer(model USES base)
laptime_layer(report USES base)
laptime_layer(readers USES model LIBRARIES simdjson::simdjson TBB::tbb)
laptime_layer(analysis USES model LIBRARIES PkgConfig::yaml)
laptime_layer(explain USES analysis)
laptime_layer(ingest USES readers explain LIBRARIES TBB::tbb)
laptime_layer(measure USES ingest report
  LIBRARIES PkgConfig::yaml simdjson::simdjson TBB::tbb ${CMAKE_DL_LIBS})
laptime_layer(compare USES ingest)
laptime_layer(commands USES compare measure)

# Every event passes through these. With the precompiled header, GCC would keep to its -O2.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  foreach(source base/pool.cpp readers/json/microseconds.cpp readers/json/skip.cpp
                 readers/kineto/batch.cpp readers/kineto/event_parser.cpp
                 readers/kineto/layouts.cpp)
    if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${source})
      message(FATAL_ERROR "${source} is to be compiled with -O3, but is not there")
    endif()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
endif()

laptime_embed(laptime_base devices data/devices.yaml)
laptime_embed(laptime_base kernels data/kernels.txt)
laptime_embed(laptime_base operators data/operators.txt)
set(page_modules dom canvas format axis tip bars waterfall plot lanes_drawing lanes heatmap tables main)
list(TRANSFORM page_modules REPLACE "(.+)" "src/page/\\1.js")
laptime_embed(laptime_base page_script ${page_modules})
laptime_embed(laptime_base page_style src/page/page.css)
laptime_embed_files(laptime_base hook python/laptime/_capture/*.py)

# All layers together, for the program, the Python module and the tests. Of the copies of an inline
# function, the linker keeps the first that it reads. So it reads the whole archive in order, and
# the more optimised objects come first.
set(archive ${LAPTIME_CORE})
if(NOT archive)
  get_property(hot_objects GLOBAL PROPERTY laptime_hot_objects)
  get_property(cold_objects GLOBAL PROPERTY laptime_cold_objects)
  set(archive laptime_archive)
  add_library(${archive} STATIC ${hot_objects} ${cold_objects})
  set_target_properties(${archive} PROPERTIES
    OUTPUT_NAME laptime_core ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
add_library(laptime_core INTERFACE)
target_include_directories(laptime_core INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(laptime_core INTERFACE
  -Wl,--whole-archive ${archive} -Wl,--no-whole-archive laptime_common $<LINK_ONLY:laptime_libraries>)

add_executable(laptime commands/main.cpp)
if(NOT LAPTIME_SANITIZE)  # which has an allocator of its own
  target_sources(laptime PRIVATE commands/allocation.cpp)
endif()
if(LAPTIME_DEMO)
  target_sources(laptime PRIVATE commands/demo.cpp)
endif()
target_sources(laptime_commands_alone PRIVATE commands/demo.cpp)
set_target_properties(laptime PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(laptime PRIVATE laptime_core CLI11::CLI11)
