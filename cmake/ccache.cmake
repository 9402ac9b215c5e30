# Compiles through ccache where it is installed, unless another launcher, or an empty one, is given.
find_program(LAPTIME_CCACHE ccache)
if(LAPTIME_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache refuses precompiled headers without the first two. The others let it take files that
  # CMake wrote a moment ago. In depend mode, a miss does not run the preprocessor as well.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${LAPTIME_CCACHE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Otherwise a cached header is out of date in a new clone.
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()
