#include "laptime/analysis/roofline/roofline.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

// A step's FLOPs are given only if this share of its matrix time has a cost, or MFU would be too
// low.
constexpr double kMinModelledShare = 0.9;
// A line ran in TF32 if such kernels took more than its time divided by this. Casts and reductions
// that belong to the operator may take the rest.
constexpr int kTf32TimeDivisor = 3;

/// Returns a line's rate, given an `amount` for each of its calls.
std::optional<double> per_nanosecond(const Line& line, std::optional<double> amount) {
  if (!amount || line.busy <= 0ns) return std::nullopt;
  return *amount * line.calls / to_double(line.busy);
}

}  // namespace

std::optional<DeviceSpec> common_device(const Job& job, const DeviceTable& devices) {
  std::set<std::pair<std::string, DeviceProperties>> kinds;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const DeviceProfile& device : rank.devices) kinds.emplace(device.name, device.properties);
  }
  std::optional<DeviceSpec> common;
  for (const auto& [name, properties] : kinds) {
    const std::optional<DeviceSpec> spec = devices.find(name, properties);
    if (!spec && name.empty()) continue;  // one rank's trace may not say what the others do
    if (!spec || (common && common->name != spec->name)) return std::nullopt;
    common = spec;
  }
  return common;
}

std::optional<double> achieved_tflops(const Line& line) {
  const std::optional<double> rate = per_nanosecond(line, line.cost.flops);
  if (!rate) return std::nullopt;
  return *rate / 1000;
}

std::optional<double> achieved_gbps(const Line& line) {
  return per_nanosecond(line, line.cost.bytes);
}

bool runs_in_tf32(const Line& line) {
  Nanos time{};
  for (const Part& kernel : line.kernels) {
    if (dtype_in_name(kernel.name) == "tf32") time += kernel.time;
  }
  return (line.key.dtype == "fp32" || line.key.dtype.empty()) &&
         time > line.time / kTf32TimeDivisor;
}

Roofline::Roofline(const Job& job, const DeviceTable& devices)
    : device_(common_device(job, devices)) {
  if (device_ && device_->from_smoke_run) {
    warnings_.push_back(
        {"smoke",
         "the ceilings in --device-spec are those of --smoke, so shares of them mean little"});
  }
  const bool wants_measured = std::ranges::any_of(devices.added(), &DeviceSpec::measured);
  if (!devices.added().empty() && (!device_ || device_->measured != wants_measured) &&
      !job.host_only()) {
    const std::vector<std::string> names = device_names(job);
    warnings_.push_back(
        {"unknown-device", fmt::format("{}: no one device in --device-spec matches '{}'", job.name,
                                       join(names, "' and '"))});
  }
  if (!devices.added().empty() && job.host_only()) {
    warnings_.push_back(
        {"unknown-device", job.name + ": has no device work, so --device-spec does not apply"});
  }
  std::vector<std::string> impossible;
  for (const Line& line : job.ledger.lines) {
    const auto used = utilisation(line);
    if (used && used->compute_share > 1) impossible.push_back(label(line.key));
  }
  if (impossible.empty() || !device_) return;
  if (device_->measured) return;  // a better kernel may beat what was measured
  warnings_.push_back(
      {"above-peak", fmt::format("{}: {} ran above the peak FLOP/s of {}, so its cost, its times "
                                 "or that peak is wrong",
                                 job.name, list_in_words(impossible, 1), device_->name)});
}

std::optional<double> Roofline::peak_tflops(std::string_view dtype) const {
  if (!device_) return std::nullopt;
  return device_->peak(dtype);
}

std::string Roofline::arithmetic_type(const Line& line) const {
  if (!is_matrix(line.key.category)) return "fp32";  // the vector units, whatever is stored
  if (line.key.dtype != "fp32") return line.key.dtype;
  // Not every kernel's name tells of TF32, but a rate beyond fp32's does.
  const auto plain = peak_tflops("fp32_matrix");
  const bool too_fast = plain && peak_tflops("tf32") && achieved_tflops(line) > plain;
  if (runs_in_tf32(line) || too_fast) return "tf32";
  return "fp32_matrix";
}

std::optional<Utilisation> Roofline::utilisation(const Line& line) const {
  const auto gbps = achieved_gbps(line);
  if (!device_ || !device_->memory_gbps || !gbps || tier_of(line.key.category) != Tier::kCompute) {
    return std::nullopt;
  }
  const auto tflops = achieved_tflops(line);
  const auto peak = peak_tflops(arithmetic_type(line));
  if (is_matrix(line.key.category) && (!tflops || !peak)) return std::nullopt;
  double compute = 0;
  if (tflops && peak) compute = *tflops / *peak;
  const double memory = *gbps / *device_->memory_gbps;
  if (compute > memory) return Utilisation{Bound::kCompute, compute, compute};
  return Utilisation{Bound::kMemory, std::max(compute, memory), compute};
}

StepRoofline Roofline::step(const Ledger& ledger) const {
  Nanos compute{};
  Nanos modelled{};
  Nanos matrix{};
  Nanos matrix_modelled{};
  std::map<std::string, double> flops_by_type;
  for (const Line& line : ledger.lines) {
    if (tier_of(line.key.category) != Tier::kCompute) continue;
    compute += line.time;
    if (line.cost.bytes) modelled += line.time;
    if (!is_matrix(line.key.category) || line.key.phase == Phase::kRecompute) continue;
    matrix += line.time;
    if (!line.cost.flops) continue;
    matrix_modelled += line.time;
    flops_by_type[arithmetic_type(line)] += *line.cost.flops * line.calls;
  }
  StepRoofline result{share(modelled, compute)};
  if (share(matrix_modelled, matrix) < kMinModelledShare) return result;
  result.flops = 0;
  for (const auto& [type, flops] : flops_by_type) *result.flops += flops;
  result.tflops = *result.flops / to_double(ledger.step) / 1000;
  const std::string& type =
      std::ranges::max_element(flops_by_type, {}, [](const auto& e) { return e.second; })->first;
  result.peak_tflops = peak_tflops(type);
  if (result.peak_tflops) result.mfu = *result.tflops / *result.peak_tflops;
  result.dtype = type == "fp32_matrix" ? "fp32" : type;
  return result;
}

}  // namespace laptime
