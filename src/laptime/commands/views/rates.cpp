#include "laptime/commands/views/rates.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/hues.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr std::size_t kMostRooflinePoints = 150;
constexpr std::size_t kFewestRooflinePoints = 10;
constexpr std::size_t kNamedRooflinePoints = 4;

/// Memory's slope up to the ridge, and the peak of the arithmetic after it.
std::optional<PlotSeries> roof(const Roofline& roofline, const std::string& type, double least,
                               double most) {
  const std::optional<double> peak = roofline.peak_tflops(type);
  if (!peak || !roofline.device()->memory_gbps) return std::nullopt;
  const double slope = *roofline.device()->memory_gbps / 1000;
  const double ridge = *peak / slope;
  least = std::min(least, ridge / 2);
  return PlotSeries{{fmt::format("{} peak, {} TFLOP/s", type, format_number(*peak))},
                    Stroke::kGuide,
                    {{least, least * slope}, {ridge, *peak}, {std::max(most, 2 * ridge), *peak}}};
}

}  // namespace

Object rates_data(const Line& line, const Roofline& roofline) {
  const std::optional<Utilisation> used = roofline.utilisation(line);
  return {{"flops", tidy(line.cost.flops)},
          {"bytes", tidy(line.cost.bytes)},
          {"tflops", achieved_tflops(line)},
          {"gbps", achieved_gbps(line)},
          {"bound", used ? Value(name_of(used->bound)) : Value()},
          {"utilisation", used ? Value(used->share) : Value()},
          {"above_peak", used ? Value(used->above_peak()) : Value()}};
}

Value peak_cell(const Line& line, const Roofline& roofline) {
  const std::optional<Utilisation> used = roofline.utilisation(line);
  if (!used) return {};
  return fmt::format("{} {}", format_percent(used->share),
                     used->above_peak() ? "over peak" : name_of(used->bound));
}

std::optional<double> link_share(const Traffic& traffic, const Roofline& roofline) {
  std::string workload = traffic.operation;
  std::ranges::replace(workload, '_', '-');
  const std::optional<DeviceSpec>& device = roofline.device();
  const std::optional<double> rate = traffic.bus_bandwidth();
  if (!rate || !device || !device->busbw_gbps.contains(workload)) return std::nullopt;
  return *rate / device->busbw_gbps.at(workload);
}

Object step_roofline_data(const Job& job, const Roofline& roofline) {
  const StepRoofline step = roofline.step(job.ledger);
  const std::optional<DeviceSpec>& device = roofline.device();
  return {{"device", device ? Value(device->name) : Value()},
          {"modelled", step.modelled},
          {"flops", tidy(step.flops)},
          {"tflops", step.tflops},
          {"dtype", or_null(step.dtype)},
          {"peak_tflops", step.peak_tflops},
          {"peak_gbps", device ? device->memory_gbps : std::nullopt},
          {"dispatch_ns",
           device && device->dispatch_ns ? Value(to_nanos(*device->dispatch_ns)) : Value()},
          {"mfu", step.mfu}};
}

std::optional<Chart> roofline_chart(const Job& job, const Roofline& roofline) {
  Plot plot{{.label = "FLOPs per byte moved", .log = true}, {.label = "TFLOP/s", .log = true}};
  for (const ChartKey& key : category_keys()) plot.series.push_back({key});
  std::set<std::string> types;
  std::vector<double> intensities;
  for (const Line& line : roll_up(job.ledger.lines, by_signature)) {
    const std::optional<double> tflops = achieved_tflops(line);
    // The rates of tiny operators lie so low that they would squash the others together.
    const bool matters =
        line.time >= job.ledger.step / 1000 || intensities.size() < kFewestRooflinePoints;
    if (!(tflops > 0 && line.cost.bytes > 0 && matters) ||
        intensities.size() == kMostRooflinePoints) {
      continue;
    }
    intensities.push_back(*line.cost.flops / *line.cost.bytes);
    types.insert(roofline.arithmetic_type(line));
    std::ranges::find(plot.series, hue_of(line.key), [](auto& series) { return series.key.hue; })
        ->points.push_back(
            {intensities.back(), *tflops,
             shorten(printable(label(line.key)), 120) + ", " + format_time(line.time),
             intensities.size() <= kNamedRooflinePoints});
  }
  if (intensities.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(intensities);
  constexpr std::array kRoofHues{Hue::kGrey, Hue::kOrange, Hue::kPink, Hue::kRed};
  std::size_t roofs = 0;
  for (const std::string& type : types) {
    if (std::optional<PlotSeries> series = roof(roofline, type, least, most)) {
      series->key.hue = kRoofHues.at(roofs++ % kRoofHues.size());
      plot.series.push_back(std::move(*series));
    }
  }
  return Chart{"Roofline" + (roofs > 0 ? " of " + roofline.device()->name : ""), std::move(plot),
               std::string("The longest operators and shapes whose FLOPs are known. ") +
                   (roofs > 0 ? "A cache can lift one above the slope."
                              : "For the ceilings, give the device's peaks with --device-spec.")};
}

std::optional<std::string> step_roofline_text(const Job& job, const Roofline& roofline) {
  const StepRoofline step = roofline.step(job.ledger);
  if (!step.flops) return std::nullopt;
  const std::string rate =
      fmt::format("{} TFLOP of matrix work per step, at {} TFLOP/s",
                  format_number(*step.flops / 1e12), format_number(*step.tflops));
  if (step.mfu) {
    return fmt::format("{}: {} MFU in {} on {}.", rate, format_percent(*step.mfu), step.dtype,
                       roofline.device()->name);
  }
  if (roofline.device() && roofline.device()->measured) {
    return fmt::format("{}; for MFU, the ceilings need a gemm in {}.", rate, step.dtype);
  }
  return rate + (job.host_only() ? "." : "; for MFU, give the device's peaks with --device-spec.");
}

}  // namespace laptime
