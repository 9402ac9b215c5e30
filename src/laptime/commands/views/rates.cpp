#include "laptime/commands/views/rates.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/hues.h"
#include "laptime/explain/amounts.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// More points, or more names beside them, could not be told apart.
constexpr std::size_t kMaxRooflinePoints = 150;
constexpr std::size_t kNamedRooflinePoints = 4;
constexpr std::size_t kMaxPointLabelWidth = 120;
// The rates of operators below this share of the step lie so low that they would squash the others
// together. They are plotted only while there are fewer than `kMinRooflinePoints`.
constexpr double kMinPlottedShare = 0.001;
constexpr std::size_t kMinRooflinePoints = 10;

/// Returns the ceiling for one type: memory's slope up to the ridge, and the arithmetic's peak
/// after it. It spans at least the intensities from `left` to `right`.
std::optional<PlotSeries> ceiling_series(const Roofline& roofline, const std::string& type,
                                         double left, double right) {
  const std::optional<DeviceSpec>& device = roofline.device();
  const std::optional<double> peak = roofline.peak_tflops(type);
  if (!peak || !device || !device->memory_gbps) return std::nullopt;
  const double slope = *device->memory_gbps / 1000;
  const double ridge = *peak / slope;
  // Some of each part is drawn, wherever the points lie.
  left = std::min(left, ridge / 2);
  right = std::max(right, 2 * ridge);
  return PlotSeries{{fmt::format("{} peak, {} TFLOP/s", type, format_number(*peak))},
                    Stroke::kGuide,
                    {{left, left * slope}, {ridge, *peak}, {right, *peak}}};
}

PlotSeries& series_of_hue(Plot& plot, Hue hue) {
  const auto found =
      std::ranges::find(plot.series, hue, [](const PlotSeries& series) { return series.key.hue; });
  CHECK(found != plot.series.end());
  return *found;
}

}  // namespace

Object rates_data(const Line& line, const Roofline& roofline) {
  Value bound;
  Value utilisation;
  Value above_peak;
  if (const std::optional<Utilisation> used = roofline.utilisation(line)) {
    bound = name_of(used->bound);
    utilisation = used->share;
    above_peak = used->above_peak();
  }
  return {{"flops", integer_if_whole(line.cost.flops)},
          {"bytes", integer_if_whole(line.cost.bytes)},
          {"tflops", achieved_tflops(line)},
          {"gbps", achieved_gbps(line)},
          {"bound", bound},
          {"utilisation", utilisation},
          {"above_peak", above_peak}};
}

Value peak_cell(const Line& line, const Roofline& roofline) {
  const std::optional<Utilisation> used = roofline.utilisation(line);
  if (!used) return {};
  if (used->above_peak()) return format_percent(used->share) + " over peak";
  return fmt::format("{} {}", format_percent(used->share), name_of(used->bound));
}

Object step_roofline_data(const Job& job, const Roofline& roofline) {
  const StepRoofline step = roofline.step(job.ledger);
  const DeviceSpec device = roofline.device().value_or(DeviceSpec{});
  return {{"device", value_if(roofline.device().has_value(), device.name)},
          {"modelled", step.modelled},
          {"flops", integer_if_whole(step.flops)},
          {"tflops", step.tflops},
          {"dtype", null_if_empty(step.dtype)},
          {"peak_tflops", step.peak_tflops},
          {"peak_gbps", device.memory_gbps},
          {"dispatch_ns", time_cell(device.dispatch_ns)},
          {"mfu", step.mfu}};
}

std::optional<Chart> roofline_chart(const Job& job, const Roofline& roofline) {
  Plot plot{{.label = "FLOPs per byte moved", .log = true}, {.label = "TFLOP/s", .log = true}};
  for (const LegendEntry& key : category_keys()) plot.series.push_back({key});
  std::set<std::string> types;
  std::vector<double> intensities;
  for (const Line& line : roll_up(job.ledger.lines, by_signature)) {
    if (intensities.size() == kMaxRooflinePoints) break;
    const double tflops = achieved_tflops(line).value_or(0);
    const double bytes = line.cost.bytes.value_or(0);
    const bool is_tiny = line.time < fraction_of(job.ledger.step, kMinPlottedShare);
    if (!(tflops > 0 && bytes > 0)) continue;
    if (is_tiny && intensities.size() >= kMinRooflinePoints) continue;
    intensities.push_back(line.cost.flops.value() / bytes);
    types.insert(roofline.arithmetic_type(line));
    const std::string name =
        shorten(printable(label(line.key)), kMaxPointLabelWidth) + ", " + format_time(line.time);
    const bool is_named = intensities.size() <= kNamedRooflinePoints;
    series_of_hue(plot, hue_of(line.key))
        .points.push_back({intensities.back(), tflops, name, is_named});
  }
  if (intensities.empty()) return std::nullopt;

  const auto [left, right] = std::ranges::minmax(intensities);
  constexpr std::array kCeilingHues{Hue::kGrey, Hue::kOrange, Hue::kPink, Hue::kRed};
  std::size_t ceilings = 0;
  for (const std::string& type : types) {
    if (std::optional<PlotSeries> series = ceiling_series(roofline, type, left, right)) {
      series->key.hue = kCeilingHues.at(ceilings % kCeilingHues.size());
      plot.series.push_back(std::move(*series));
      ++ceilings;
    }
  }
  const std::string note = "The longest operators and shapes whose FLOPs are known. ";
  if (ceilings == 0) {
    return Chart{"Roofline", std::move(plot),
                 note + "For the ceilings, give the device's peaks with --device-spec."};
  }
  return Chart{"Roofline of " + roofline.device().value().name, std::move(plot),
               note + "A cache can lift one above the slope."};
}

std::optional<std::string> step_roofline_text(const Job& job, const Roofline& roofline) {
  const StepRoofline step = roofline.step(job.ledger);
  if (!step.flops || !step.tflops) return std::nullopt;
  const std::string rate =
      fmt::format("{} TFLOP of matrix work per step, at {} TFLOP/s",
                  format_number(*step.flops / 1e12), format_number(*step.tflops));
  const std::optional<DeviceSpec>& device = roofline.device();
  if (device && step.mfu) {
    return fmt::format("{}: {} MFU in {} on {}.", rate, format_percent(*step.mfu), step.dtype,
                       device->name);
  }
  if (device && device->measured) {
    return fmt::format("{}; for MFU, the ceilings need a gemm in {}.", rate, step.dtype);
  }
  if (job.host_only()) return rate + ".";
  return rate + "; for MFU, give the device's peaks with --device-spec.";
}

}  // namespace laptime
