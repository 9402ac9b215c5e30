# With GCC, reads the libraries' headers that nearly every unit needs, and any that follow `target`,
# only once. Clang's build goes without, for clang-tidy's sake and so that a missing include shows.
function(laptime_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT LAPTIME_CORE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional>
      <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
  endif()
endfunction()
