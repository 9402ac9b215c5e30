cmake_minimum_required(VERSION 3.22)
project(laptime VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Tells why one accelerator run is slower than another")

option(LAPTIME_TESTS "Build the tests" OFF)
option(LAPTIME_PYTHON "Build the Python package in place (needs nanobind)" OFF)
option(LAPTIME_FUZZ "Build the fuzz targets (needs Clang)" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit, in half the time" ON)
option(LAPTIME_WERROR "Treat compiler warnings as errors" OFF)
set(LAPTIME_CORE "" CACHE FILEPATH "A liblaptime_core.a of these sources, to use in place of a new one")
set(LAPTIME_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The core is linked into the Python module too. Hidden symbols keep that from costing any speed.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_CXX_FLAGS_CHECKED)
  set(CMAKE_CXX_FLAGS_CHECKED "-O0 -g1")  # for sanitizers: optimising takes longer than it saves
endif()

include(GNUInstallDirs)
include(cmake/compile_options.cmake)
include(cmake/embed.cmake)
include(cmake/precompile.cmake)
include(cmake/unity.cmake)

if(SKBUILD)
  # pip shows no prompt, so this installs only for root. For others it names what is missing.
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-packages.sh --no-sudo build)
endif()

find_package(Boost REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)  # for its header; it is loaded on first use
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(protozero_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(xxhash REQUIRED libxxhash)  # used as a header alone
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/laptime/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/cli/(main|allocation).cpp$")

if(LAPTIME_CORE)
  set(core_sources src/laptime/base/version.cpp)
endif()

add_library(laptime_core STATIC ${core_sources})
target_include_directories(laptime_core PUBLIC src)
target_include_directories(laptime_core SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS} ${protozero_INCLUDE_DIR}
  ${CURL_INCLUDE_DIRS})
target_link_libraries(laptime_core
  PUBLIC ${LAPTIME_CORE} fmt::fmt
  PRIVATE Boost::headers LibArchive::LibArchive nlohmann_json::nlohmann_json simdjson::simdjson
          SQLite::SQLite3 TBB::tbb PkgConfig::isal PkgConfig::re2 PkgConfig::yaml PkgConfig::zstd
          ${CMAKE_DL_LIBS})
set_source_files_properties(src/laptime/base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS LAPTIME_VERSION="${PROJECT_VERSION}")
# Every event passes through these.
set_source_files_properties(
  src/laptime/base/pool.cpp src/laptime/readers/json/microseconds.cpp
  src/laptime/readers/kineto/batch.cpp src/laptime/readers/kineto/event_parser.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
laptime_group_by_folder(laptime_core ${core_sources})
laptime_precompile(laptime_core)
laptime_embed(laptime_core devices data/devices.yaml)
laptime_embed(laptime_core kernels data/kernels.txt)
laptime_embed(laptime_core operators data/operators.txt)
set(page_modules dom canvas format axis tip bars waterfall plot lanes_drawing lanes heatmap tables main)
list(TRANSFORM page_modules REPLACE "(.+)" "src/page/\\1.js")
laptime_embed(laptime_core page_script ${page_modules})
laptime_embed(laptime_core page_style src/page/page.css)

add_executable(laptime src/laptime/cli/main.cpp)
if(NOT LAPTIME_SANITIZE)  # which has an allocator of its own
  target_sources(laptime PRIVATE src/laptime/cli/allocation.cpp)
endif()
set_target_properties(laptime PROPERTIES UNITY_BUILD OFF)
target_link_libraries(laptime PRIVATE laptime_core CLI11::CLI11)

if(SKBUILD)
  install(TARGETS laptime DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS laptime)
  install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
endif()

add_subdirectory(backends)
if(SKBUILD OR LAPTIME_PYTHON)
  add_subdirectory(python)
endif()
if(LAPTIME_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LAPTIME_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
