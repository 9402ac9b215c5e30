# Warnings and sanitizers, for every target of the project.

# Aggregates are initialised in part on purpose: their other members have defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options(-Wno-restrict)  # false alarms inside std::string: GCC bug 105329
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  add_compile_options(-Wno-subobject-linkage)  # it takes an included source for a header
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(--param=ggc-min-heapsize=800000)  # KiB; collecting sooner takes a tenth of the time
endif()
if(LAPTIME_WERROR)
  add_compile_options(-Werror)
endif()

if(LAPTIME_SANITIZE)
  add_compile_options(-fsanitize=${LAPTIME_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer-ignores.txt)
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LAPTIME_SANITIZE})
endif()

# ThreadSanitizer cannot see into oneTBB, so these headers of it are hidden behind a stand-in.
if(LAPTIME_SANITIZE STREQUAL "thread")
  foreach(header enumerable_thread_specific info parallel_for parallel_pipeline task_arena task_group)
    file(CONFIGURE OUTPUT stand_in/tbb/${header}.h
      CONTENT "#include \"${PROJECT_SOURCE_DIR}/tests/support/tbb_stand_in.h\"\n")
  endforeach()
  include_directories(${PROJECT_BINARY_DIR}/stand_in)
endif()
