# With CMAKE_UNITY_BUILD, compiles each folder of a target as one unit. clang-tidy and the sanitizers
# spend most of their time on the standard headers, which are then read once for the folder.
function(laptime_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${CMAKE_CURRENT_SOURCE_DIR} ${folder})
    string(REGEX REPLACE "/bench/[a-z]+$" "/bench" folder ${folder})  # its parts are small
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
