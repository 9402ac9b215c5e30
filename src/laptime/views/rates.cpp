#include "laptime/views/rates.h"

#include <fmt/format.h>

#include "laptime/base/units.h"

namespace laptime {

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
          {"peak_tflops", roofline.peak_tflops(step.dtype)},
          {"peak_gbps", device ? device->memory_gbps : std::nullopt},
          {"dispatch_ns",
           device && device->dispatch_ns ? Value(to_nanos(*device->dispatch_ns)) : Value()},
          {"mfu", step.mfu}};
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
