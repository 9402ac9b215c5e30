// What a trace says of a device besides its name.
#pragma once

#include <cstdint>
#include <optional>

namespace laptime {

/// These tell a partition from the whole device, and one device from another where ROCm names none.
struct DeviceProperties {
  std::optional<int> compute_units;  ///< SMs or CUs, as far as the program could use them.
  std::optional<std::int64_t> memory_bytes;
  /// The compute capability. HIP gives gfx942 as 9 and 4.
  std::optional<int> compute_major;
  std::optional<int> compute_minor;

  auto operator<=>(const DeviceProperties&) const = default;
};

/// Returns a count of compute units that was read from a file; or nothing, if it is impossible.
inline std::optional<int> as_compute_units(std::optional<std::int64_t> count) {
  constexpr std::int64_t kMaxComputeUnits = 1 << 20;  // real devices have hundreds
  if (!count || *count <= 0 || *count > kMaxComputeUnits) return std::nullopt;
  return static_cast<int>(*count);
}

}  // namespace laptime
