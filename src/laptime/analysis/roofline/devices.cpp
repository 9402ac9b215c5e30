#include "laptime/analysis/roofline/devices.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <functional>
#include <span>

#include "laptime/analysis/roofline/partitions.h"
#include "laptime/base/data.h"
#include "laptime/base/error.h"
#include "laptime/base/io/yaml.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// No device has a figure outside these bounds, and one there could overflow a time or a share.
constexpr double kMinRate = 1e-6;
constexpr double kMaxRate = 1e9;

RE2 name_pattern(const std::string& text) {
  RE2::Options options;
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  return {text, options};
}

double read_rate(const std::string& key, const YAML::Node& node) {
  const double value = parse_number<double>(trim(node.Scalar())).value_or(0);
  if (!(value >= kMinRate && value <= kMaxRate)) {
    throw_at_line(node,
                  fmt::format("{} is '{}'; write a positive number with no unit or separators, "
                              "such as 1307.4",
                              key, node.Scalar()));
  }
  return value;
}

double read_share(const std::string& key, const YAML::Node& node) {
  const double value = read_rate(key, node);
  if (value > 1) {
    throw_at_line(node, fmt::format("{} is '{}'; write a share up to 1", key, node.Scalar()));
  }
  return value;
}

int read_count(const std::string& key, const YAML::Node& node) {
  const int value = parse_number<int>(trim(node.Scalar())).value_or(0);
  if (value <= 0) {
    throw_at_line(node,
                  fmt::format("{} is '{}'; write a whole number from 1 up", key, node.Scalar()));
  }
  return value;
}

/// Returns the keys that a device's `tflops` may have.
std::vector<std::string> tflops_keys() {
  std::vector<std::string> keys;
  for (const std::string& key : peak_keys()) {
    keys.push_back(key);
    if (key == "fp32") keys.emplace_back(kFp32MatrixPeak);
  }
  return keys;
}

void read_member(const std::string& key, const YAML::Node& value, DeviceSpec& spec) {
  const auto read_peak = [&](const std::string& type, const YAML::Node& peak) {
    spec.tflops[type] = read_rate(type, peak);
  };
  if (key == "name") spec.name = trim(value.Scalar());
  if (key == "match") spec.match = value.Scalar();
  if (key == "memory_gbps") spec.memory_gbps = read_rate(key, value);
  if (key == "compute_units") spec.compute_units = read_count(key, value);
  if (key == "memory_gb") spec.memory_gb = read_rate(key, value);
  if (key == "mig_slices") spec.mig_slices = read_count(key, value);
  if (key == "xcds") spec.xcds = read_count(key, value);
  if (key == "hip_capability") spec.hip_capability = trim(value.Scalar());
  if (key == "matmul_share") spec.matmul_share = read_share(key, value);
  if (key == "link_gbps") spec.link_gbps = read_rate(key, value);
  if (key == "tflops") for_each_member(value, tflops_keys(), read_peak);
}

DeviceSpec read_device(const YAML::Node& node) {
  DeviceSpec spec;
  for_each_member(
      node,
      {"name", "match", "memory_gbps", "tflops", "compute_units", "memory_gb", "mig_slices", "xcds",
       "hip_capability", "matmul_share", "link_gbps"},
      [&](const std::string& key, const YAML::Node& value) { read_member(key, value, spec); });
  if (spec.name.empty()) throw_at_line(node, "a device needs a name");
  if (!spec.memory_gbps && spec.tflops.empty()) {
    throw_at_line(node, "a device needs memory_gbps or tflops");
  }
  if (spec.match.empty()) spec.match = "(^|\\W)" + RE2::QuoteMeta(spec.name) + "($|\\W)";
  return spec;
}

std::optional<double> positive_ceiling(const Value& value) {
  if (value.number() > 0) return value.number();
  return std::nullopt;
}

std::map<std::string, double, std::less<>> positive_ceilings(const Value& object) {
  std::map<std::string, double, std::less<>> ceilings;
  for (const Member& member : members_of(object)) {
    if (const auto value = positive_ceiling(member.value)) ceilings[member.key] = *value;
  }
  return ceilings;
}

/// Makes a device of the ceilings in the JSON of `laptime bench`.
DeviceSpec read_ceilings(const Value& bench) {
  const Value& ceilings = at(bench, "ceilings");
  const auto is_smoke = [](const Value& warning) {
    return text_of(at(warning, "code")) == "smoke";
  };
  const std::string name = text_of(at(ceilings, "device"));
  DeviceSpec spec{.name = name + " (measured)",
                  .match = "^" + RE2::QuoteMeta(name) + "$",
                  .memory_gbps = positive_ceiling(at(ceilings, "memory_gbps")),
                  .tflops = positive_ceilings(at(ceilings, "tflops")),
                  .measured = true,
                  .measured_on = name,
                  .from_smoke_run = std::ranges::any_of(items_of(at(bench, "warnings")), is_smoke),
                  .busbw_gbps = positive_ceilings(at(ceilings, "busbw_gbps")),
                  .dispatch_ns = positive_ceiling(at(ceilings, "dispatch_ns"))};
  if (!spec.memory_gbps && !spec.dispatch_ns && spec.tflops.empty() && spec.busbw_gbps.empty()) {
    throw Error("holds no ceiling; run `laptime bench --workloads copy,gemm`");
  }
  return spec;
}

std::vector<DeviceSpec> read_devices(const std::string& text) {
  if (trim_front(text).starts_with('{') && contains(text, "\"laptime_bench\"")) {
    return {read_ceilings(parse_json(text))};
  }
  if (contains(text.substr(0, text.find('\n')), "laptime_bench")) {
    throw Error("the CSV of `laptime bench` has no ceilings; give its JSON");
  }
  std::vector<DeviceSpec> specs;
  try {
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (document.IsNull()) continue;
      for_each_member(document, {"devices"}, [&](const std::string&, const YAML::Node& list) {
        if (!list.IsSequence()) throw_at_line(list, "devices is not a list");
        for (const YAML::Node& node : list) specs.push_back(read_device(node));
      });
    }
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("line {}: not valid YAML or JSON: {}", error.mark.line + 1, error.msg));
  }
  if (specs.empty()) throw Error("lists no devices");
  return specs;
}

const std::vector<DeviceSpec>& built_in_devices() {
  static const std::vector<DeviceSpec> devices = read_devices(std::string(data::devices()));
  return devices;
}

bool has_name(const DeviceSpec& spec, const std::string& name) {
  return RE2::PartialMatch(name, name_pattern(spec.match));
}

/// ROCm takes names from a list in libdrm, and gives one of these for a GPU that is not on it.
bool is_unnamed(const std::string& name) {
  static const RE2 generic(R"((?i)|N/A|AMD Radeon Graphics|gfx[0-9a-f]+(:.*)?)");
  return RE2::FullMatch(name, generic);
}

bool has_properties(const DeviceSpec& spec, const DeviceProperties& seen) {
  // The driver keeps a little memory. Products that differ only in memory do so by a third.
  constexpr double kMemoryTolerance = 0.1;
  constexpr double kGibibyte = 1 << 30;
  if (!seen.compute_major || !seen.compute_minor || !seen.compute_units) return false;
  if (spec.hip_capability != fmt::format("{}.{}", *seen.compute_major, *seen.compute_minor)) {
    return false;
  }
  if (spec.compute_units != seen.compute_units) return false;
  if (!spec.memory_gb || !seen.memory_bytes) return true;
  const double ratio = static_cast<double>(*seen.memory_bytes) / kGibibyte / *spec.memory_gb;
  return std::abs(ratio - 1) < kMemoryTolerance;
}

/// Returns the device's peaks if `spec` describes it, or describes the GPU that it is a part of.
std::optional<DeviceSpec> peaks_from_spec(const DeviceSpec& spec, const std::string& name,
                                          const DeviceProperties& seen) {
  const std::optional<MigSlice> slice = mig_slice_in(name);
  if (slice && spec.mig_slices && has_name(spec, slice->gpu)) {
    return share_of_slice(spec, *slice, seen.compute_units);
  }
  if (has_name(spec, name)) return share_of_units(spec, seen.compute_units);
  if (is_unnamed(name) && has_properties(spec, seen)) return spec;
  return std::nullopt;
}

/// Returns only the figures that hold whichever of the `candidates` the device is.
std::optional<DeviceSpec> common_peaks(const std::vector<DeviceSpec>& candidates) {
  if (candidates.empty()) return std::nullopt;
  DeviceSpec common = candidates.front();
  for (const DeviceSpec& other : std::span(candidates).subspan(1)) {
    common.name += fmt::format(" or {}", other.name);
    if (common.memory_gbps != other.memory_gbps) common.memory_gbps.reset();
    std::erase_if(common.tflops,
                  [&](const auto& entry) { return other.peak(entry.first) != entry.second; });
  }
  if (!common.memory_gbps && common.tflops.empty()) return std::nullopt;
  return common;
}

}  // namespace

DeviceTable::DeviceTable(const std::string& extra) : added_(read_devices(extra)) {
  for (const DeviceSpec& spec : added_) {
    if (const RE2 match = name_pattern(spec.match); !match.ok()) {
      throw Error(fmt::format("the match of '{}': {}", spec.name, match.error()));
    }
  }
}

std::vector<DeviceSpec> DeviceTable::all() const {
  std::vector<DeviceSpec> specs = added_;
  specs.insert(specs.end(), built_in_devices().begin(), built_in_devices().end());
  return specs;
}

std::optional<DeviceSpec> DeviceTable::find(const std::string& device_name,
                                            const DeviceProperties& properties) const {
  const std::string name(trim(device_name));
  for (const DeviceSpec& spec : added_) {
    if (std::optional<DeviceSpec> peaks = peaks_from_spec(spec, name, properties)) return peaks;
  }
  std::vector<DeviceSpec> candidates;
  for (const DeviceSpec& spec : built_in_devices()) {
    if (auto peaks = peaks_from_spec(spec, name, properties)) {
      candidates.push_back(std::move(*peaks));
    }
  }
  // ROCm calls two products "MI250X/MI250". Their counts of compute units tell them apart.
  const auto is_whole = [&](const DeviceSpec& spec) {
    return spec.compute_units == properties.compute_units;
  };
  if (properties.compute_units && std::ranges::any_of(candidates, is_whole)) {
    std::erase_if(candidates, std::not_fn(is_whole));
  }
  return common_peaks(candidates);
}

}  // namespace laptime
