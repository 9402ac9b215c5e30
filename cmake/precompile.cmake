# Reads the libraries' headers that nearly every unit needs, and any that follow `target`, only once.
function(laptime_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional>
    <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h> ${ARGN})
endfunction()
