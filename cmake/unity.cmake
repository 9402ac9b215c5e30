# With CMAKE_UNITY_BUILD, compiles each folder of a target as one unit, or with LAPTIME_LARGE_UNITS
# each layer. Most of a compiler's time goes to templates of the standard library, which are
# instantiated once in each unit. Larger units make a first build quicker, and a rebuild slower.
function(laptime_group_into_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    if(IS_ABSOLUTE ${source})  # it is generated
      continue()
    endif()
    get_filename_component(folder ${source} DIRECTORY)
    if(LAPTIME_LARGE_UNITS)
      string(REGEX REPLACE "/.*" "" folder ${folder})
    else()
      string(REGEX REPLACE "/bench/[a-z]+$" "/bench" folder ${folder})  # its parts are small
    endif()
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A unit or a precompiled header can hide a missing include. The target `alone` parses each source,
# and each header that has no source of its name, with neither.
add_custom_target(alone)

# Adds SOURCES and the headers in FOLDER to `alone`, with the settings of `target`. The commands
# for that stand in compile_commands.json in place of the units', since editors need one per file.
function(laptime_add_alone target)
  cmake_parse_arguments(PARSE_ARGV 1 alone "" FOLDER SOURCES)
  get_filename_component(folder ${alone_FOLDER} ABSOLUTE)
  file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.h)
  foreach(header ${headers})
    string(REGEX REPLACE "h$" cpp source ${header})
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${source})
      set(stub ${PROJECT_BINARY_DIR}/alone/${source})
      file(CONFIGURE OUTPUT ${stub} CONTENT "#include \"${PROJECT_SOURCE_DIR}/${header}\"\n")
      set_source_files_properties(${stub} PROPERTIES COMPILE_OPTIONS -w)  # of unused constants
      list(APPEND alone_SOURCES ${stub})
    endif()
  endforeach()
  if(NOT alone_SOURCES)
    return()
  endif()

  add_library(${target}_alone OBJECT EXCLUDE_FROM_ALL ${alone_SOURCES})
  add_dependencies(alone ${target}_alone)
  set_target_properties(${target}_alone PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${target}_alone PRIVATE -fsyntax-only)
  target_include_directories(${target}_alone PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target}_alone PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  if(LAPTIME_EXPORT_UNITS)
    set_target_properties(${target}_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  else()
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    if(TARGET ${target}_cold)
      set_target_properties(${target}_cold PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
  endif()
endfunction()
