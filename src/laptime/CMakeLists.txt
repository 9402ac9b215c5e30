# The ten layers. Each may use only those that it names, and what they use.

# What every layer may use. It also holds the precompiled header.
file(CONFIGURE OUTPUT prelude.cpp CONTENT "")
add_library(laptime_prelude OBJECT ${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp)
target_link_libraries(laptime_prelude PUBLIC fmt::fmt PkgConfig::re2)
laptime_precompile(laptime_prelude)

# All layers together, for the program, the Python module and the tests.
add_library(laptime_core STATIC ${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp)
set_target_properties(laptime_core PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(laptime_core PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(laptime_core PUBLIC ${LAPTIME_CORE} fmt::fmt PRIVATE PkgConfig::re2)

laptime_layer(base LIBRARIES Boost::headers LibArchive::LibArchive nlohmann_json::nlohmann_json
  PkgConfig::isal PkgConfig::utf8proc PkgConfig::yaml PkgConfig::zstd SQLite::SQLite3)
laptime_layer(model USES base)
laptime_layer(report USES base)
laptime_layer(readers USES model LIBRARIES nlohmann_json::nlohmann_json simdjson::simdjson TBB::tbb)
laptime_layer(analysis USES model LIBRARIES PkgConfig::yaml)
laptime_layer(explain USES analysis)
laptime_layer(ingest USES readers explain LIBRARIES TBB::tbb)
laptime_layer(measure USES ingest report
  LIBRARIES Boost::headers PkgConfig::yaml simdjson::simdjson TBB::tbb ${CMAKE_DL_LIBS})
laptime_layer(compare USES ingest)
laptime_layer(commands USES compare measure LIBRARIES nlohmann_json::nlohmann_json)

# Libraries that are used as headers alone.
target_include_directories(laptime_prelude SYSTEM PUBLIC
  ${xxhash_INCLUDE_DIRS} ${protozero_INCLUDE_DIR} ${CURL_INCLUDE_DIRS})

set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS LAPTIME_VERSION="${PROJECT_VERSION}")
# Every event passes through these.
set_source_files_properties(
  base/pool.cpp readers/json/microseconds.cpp readers/kineto/batch.cpp readers/kineto/event_parser.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

laptime_embed(laptime_base devices data/devices.yaml)
laptime_embed(laptime_base kernels data/kernels.txt)
laptime_embed(laptime_base operators data/operators.txt)
set(page_modules dom canvas format axis tip bars waterfall plot lanes_drawing lanes heatmap tables main)
list(TRANSFORM page_modules REPLACE "(.+)" "src/page/\\1.js")
laptime_embed(laptime_base page_script ${page_modules})
laptime_embed(laptime_base page_style src/page/page.css)

add_executable(laptime commands/main.cpp)
if(NOT LAPTIME_SANITIZE)  # which has an allocator of its own
  target_sources(laptime PRIVATE commands/allocation.cpp)
endif()
set_target_properties(laptime PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(laptime PRIVATE laptime_core CLI11::CLI11)
