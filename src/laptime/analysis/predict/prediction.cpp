#include "laptime/analysis/predict/prediction.h"

#include <fmt/format.h>

#include "laptime/analysis/predict/collective_times.h"
#include "laptime/analysis/predict/kernel_changes.h"
#include "laptime/analysis/predict/layout_changes.h"
#include "laptime/analysis/predict/predicted_ledger.h"
#include "laptime/base/error.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

Forecaster forecaster_of(const Job& job) {
  if (const std::optional<std::string> why = why_no_replay(job)) {
    throw Error(fmt::format("{}: cannot be predicted from: {}", job.name, *why));
  }
  return Forecaster(job);
}

/// What is allocated throughout is taken to be parameters. What comes and goes is activations if
/// the peak falls in or just after the forward pass, and otherwise gradients.
std::optional<double> peak_bytes(const Draft& draft) {
  constexpr double kMinActivationShare = 1.0 / 3;
  const MemoryProfile* memory = peak_memory(draft.job);
  if (memory == nullptr || memory->over_time.empty()) return std::nullopt;
  const auto peak = static_cast<double>(memory->peak_allocated);

  double held = 0;
  double in_forward = 0;
  double after_forward = 0;
  for (const MemoryHolder& holder : memory->holders) {
    held += static_cast<double>(holder.bytes);
    if (holder.phase == Phase::kForward) in_forward += static_cast<double>(holder.bytes);
    if (holder.phase > Phase::kForward) after_forward += static_cast<double>(holder.bytes);
  }
  const auto least = std::ranges::min(memory->over_time, {}, &MemoryPoint::allocated).allocated;
  const double lasting = std::clamp(peak - held, 0.0, static_cast<double>(least));
  const double parameters = draft.factors.parameters();
  const double activations = draft.factors.activations();
  if (!draft.sizes.trains) return lasting * parameters + (peak - lasting) * activations;
  if (in_forward >= kMinActivationShare * held) {
    // With few activations, the peak moves to where the gradients are, which are at least 16 bits.
    const double gradients = std::min(2 * draft.sizes.parameters, peak - lasting);
    return lasting * parameters + std::max((peak - lasting) * activations, gradients * parameters);
  }
  // More activations could move the peak to a time whose use the profile does not hold; and fewer
  // might lower it, if it is not known to be of gradients.
  if (activations > parameters || (activations < parameters && after_forward <= held / 2)) {
    return std::nullopt;
  }
  return peak * parameters;
}

std::optional<bool> fits(std::optional<double> peak, const Draft& draft, const Changes& changes) {
  // The allocator's spare blocks and the libraries' own memory take the rest.
  constexpr double kUsableShare = 0.92;
  constexpr double kGibibyte = 1 << 30;
  std::optional<double> bytes;
  if (const std::optional<double> gb = draft.rates.peaks.memory_gb) bytes = *gb * kGibibyte;
  const DeviceProperties& own = draft.job.profile.ranks.front().devices.at(0).properties;
  if (!changes.device && own.memory_bytes) bytes = static_cast<double>(*own.memory_bytes);
  if (!peak || !bytes) return std::nullopt;
  return *peak <= kUsableShare * *bytes;
}

void apply_changes(const Changes& changes, const DeviceTable& devices, Draft& draft) {
  const Job& job = draft.job;
  const auto [traced, why_none] = traced_layout(job);
  if (changes.layout && why_none) throw Error(job.name + ": " + *why_none);
  const Layout layout = changes.layout.value_or(traced);
  if (changes.layout || changes.batch != 1) {
    draft.require_shapes(changes.layout ? "--layout" : "--batch");
    if (const auto why = why_not_laid_out(draft.sizes, traced, layout, changes.batch);
        why && changes.layout) {
      throw Error(fmt::format("{}: cannot be laid out as {}: {}", job.name, layout.text(), *why));
    }
    divide_compute(draft, traced, layout, changes.batch);
  }
  if (changes.device) change_device(draft, rates_named(*changes.device, devices));
  if (changes.dtype) change_type(draft, *changes.dtype);
  const bool moves_data = changes.layout || changes.batch != 1 || changes.device || changes.dtype;
  if (moves_data && why_none) {
    keep_collectives(draft);
  } else if (moves_data && std::max(traced.devices(), layout.devices()) > 1) {
    change_collectives(draft, traced, layout, changes);
  }
  for (const SpeedUp& change : changes.speed_ups) speed_up(draft, change);
  if (changes.graphs) use_graphs(draft);
}

std::string profiler_assumption(const Job& job) {
  if (job.unprofiled_step) {
    return "The profiler's cost is fitted to the step that was timed without it.";
  }
  if (!has_host_calls(job)) {
    return "The host was not recorded, so the gaps between kernels stay as traced.";
  }
  return "The profiler's cost is estimated from the events that it recorded, and taken out.";
}

}  // namespace

Predictor::Predictor(const Job& job, const DeviceTable& devices)
    : job_(job),
      devices_(devices),
      forecaster_(forecaster_of(job)),
      now_(forecaster_.estimate({})),
      ledger_now_(predicted_ledger(job, forecaster_, {}, {}, now_.time)) {}

Prediction Predictor::predict(const Changes& changes) const {
  Draft draft(job_, devices_);
  apply_changes(changes, devices_, draft);
  const Scenario scenario = draft.finished();
  Prediction prediction{.step = forecaster_.estimate(scenario),
                        .limit = forecaster_.limit(scenario),
                        .peak_bytes = peak_bytes(draft),
                        .device = draft.rates.name(),
                        .layout = changes.layout,
                        .batch = changes.batch,
                        .assumptions = std::move(draft.assumptions)};
  prediction.fits = fits(prediction.peak_bytes, draft, changes);
  prediction.assumptions.push_back(profiler_assumption(job_));
  if (!job_.has_steps()) {
    prediction.assumptions.emplace_back("No steps were found, so the whole capture counts as one.");
  }
  std::map<LineKey, PredictedLine> lines;
  for (const auto& [key, time] : ledger_now_) lines[key].now = time;
  for (const auto& [key, time] :
       predicted_ledger(job_, forecaster_, scenario, draft.added, prediction.step.time)) {
    lines[key].then = time;
  }
  for (auto& [key, line] : lines) {
    if (line.now > 0ns || line.then > 0ns) prediction.lines.push_back({key, line.now, line.then});
  }
  std::ranges::stable_sort(prediction.lines, std::greater(), &PredictedLine::then);
  return prediction;
}

std::vector<Prediction> Predictor::rank_layouts(Changes changes, int devices) const {
  const auto [traced, why_none] = traced_layout(job_);
  if (why_none) throw Error(job_.name + ": " + *why_none);
  const Draft draft(job_, devices_);
  draft.require_shapes("--layout");

  std::vector<Prediction> ranked;
  for (const Layout& layout : layouts_of(devices)) {
    if (why_not_laid_out(draft.sizes, traced, layout, changes.batch)) continue;
    changes.layout = layout;
    ranked.push_back(predict(changes));
  }
  if (ranked.empty()) {
    Layout plain;
    plain[ParallelAxis::kData] = devices;
    throw Error(fmt::format("{}: has no layout on {}: {}", job_.name, count_of(devices, "GPU"),
                            why_not_laid_out(draft.sizes, traced, plain, changes.batch).value()));
  }
  std::ranges::stable_sort(ranked, {}, [](const Prediction& one) {
    return std::pair(!one.fits.value_or(true), one.step.time);
  });
  return ranked;
}

}  // namespace laptime
