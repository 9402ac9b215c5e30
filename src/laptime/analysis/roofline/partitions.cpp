#include "laptime/analysis/roofline/partitions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/text.h"

namespace laptime {
namespace {

DeviceSpec part_of(DeviceSpec spec, std::string_view part, double compute_share,
                   std::optional<double> memory_share) {
  spec.name = fmt::format("{} ({})", spec.name, part);
  for (auto& [type, peak] : spec.tflops) peak *= compute_share;
  if (spec.memory_gbps && memory_share) {
    *spec.memory_gbps *= *memory_share;
  } else {
    spec.memory_gbps.reset();
  }
  return spec;
}

/// A slice has all of the memory, or a half, a quarter or an eighth. Its name gives that only
/// roughly: 18gb is an eighth of an H200's 141.
std::optional<double> memory_share_of(const MigSlice& slice, std::optional<double> whole_gb) {
  constexpr double kMaxHalvings = 3;
  if (!whole_gb) return std::nullopt;
  const double halvings = std::round(std::log2(*whole_gb / slice.memory_gb));
  if (halvings < 0 || halvings > kMaxHalvings) return std::nullopt;
  return std::exp2(-halvings);
}

}  // namespace

std::optional<MigSlice> mig_slice_in(const std::string& device_name) {
  static const RE2 form(
      R"((?i)(.+?)[ _-]MIG[ _-]((?:([1-9])c\.)?([1-9])g\.([1-9]\d{0,3})gb(?:[+-][\w.]+)*))");
  MigSlice slice;
  std::string of_compute_instance;
  if (!RE2::FullMatch(device_name, form, &slice.gpu, &slice.profile, &of_compute_instance,
                      &slice.compute_slices, &slice.memory_gb)) {
    return std::nullopt;
  }
  slice.compute_slices = parse_number<int>(of_compute_instance).value_or(slice.compute_slices);
  return slice;
}

std::optional<DeviceSpec> share_of_slice(const DeviceSpec& whole, const MigSlice& slice,
                                         std::optional<int> compute_units) {
  if (!whole.mig_slices || slice.compute_slices > *whole.mig_slices) return std::nullopt;
  double compute_share = static_cast<double>(slice.compute_slices) / *whole.mig_slices;
  // A count as high as the whole GPU's is that of the GPU, and not of the slice.
  if (compute_units && whole.compute_units && *compute_units < *whole.compute_units) {
    compute_share = static_cast<double>(*compute_units) / *whole.compute_units;
  }
  return part_of(whole, "MIG " + slice.profile, compute_share,
                 memory_share_of(slice, whole.memory_gb));
}

DeviceSpec share_of_units(const DeviceSpec& whole, std::optional<int> compute_units) {
  if (!compute_units || !whole.compute_units || *compute_units >= *whole.compute_units) {
    return whole;
  }
  const double share = static_cast<double>(*compute_units) / *whole.compute_units;
  const bool is_whole_dies =
      whole.xcds && std::int64_t{*compute_units} * *whole.xcds % *whole.compute_units == 0;
  std::optional<double> memory_share;
  if (is_whole_dies) memory_share = share;
  return part_of(whole, fmt::format("{} of {} compute units", *compute_units, *whole.compute_units),
                 share, memory_share);
}

}  // namespace laptime
