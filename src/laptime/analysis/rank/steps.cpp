#include "laptime/analysis/rank/steps.h"

#include <fmt/format.h>

#include <numeric>

#include "laptime/analysis/rank/step_uses.h"
#include "laptime/base/check.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// Moves each marker to the end of the device work that was launched before it.
std::vector<Nanos> device_boundaries(const Trace& trace, const Links& links, const Markers& markers,
                                     Warnings& warnings) {
  const std::vector<Nanos>& times = markers.times;
  std::vector<Nanos> boundaries = times;
  if (markers.source == StepSource::kWholeCapture) return boundaries;
  struct MarkedEnd {
    std::size_t marker;  // the one after the launch
    Nanos end;
  };
  PagedTable<MarkedEnd> ends(trace.pager());
  std::vector<bool> has_work(times.size() + 1);  // by marker
  for (std::size_t i = 0, next = 0; i < trace.work.size(); ++i) {
    next = upper_bound_near(times, next, links.launched[i]);
    if (next == times.size()) continue;
    ends.push_back({next, trace.work[i].end});
    has_work[next] = true;
  }
  stable_sort_by(ends, &MarkedEnd::marker);
  // Work that outlasts the whole of the next step, as a persistent kernel does, ends no step.
  std::size_t outlasting = 0;
  for (std::size_t i = ends.size(); i-- > 0;) {
    const auto [marker, end] = ends[i];
    if (has_work[marker + 1] && end >= boundaries[marker + 1]) {
      ++outlasting;
    } else {
      boundaries[marker] = std::max(boundaries[marker], end);
    }
  }
  if (outlasting > 0) {
    warnings.push_back({"outlasting-work", "steps do not wait for " +
                                               count_of(outlasting, "device event") +
                                               " that ran on past the whole of the next step"});
  }
  std::partial_sum(boundaries.begin(), boundaries.end(), boundaries.begin(),
                   [](Nanos a, Nanos b) { return std::max(a, b); });
  return boundaries;
}

/// A server's host runs a step ahead of its device. In a trace that was cut out of a longer one,
/// the first step's work then waits in the queue behind work that the trace lacks. Returns when
/// that wait ends, or else the step's start.
Nanos start_after_hidden_work(const Trace& trace, const Links& links, const Steps& steps) {
  // No launch takes this long to reach a device that is idle.
  constexpr Nanos kMinHiddenWork = 1ms;
  // What runs before the wait, as on another stream, is less of the step's work than this.
  constexpr double kMaxShareBefore = 0.05;
  PagedTable<Row> rows(trace.pager());
  Nanos all{};
  for (Row row = 0; row < trace.work.size() && trace.work[row].start < steps.boundaries[1]; ++row) {
    if (trace.work[row].end <= steps.boundaries[0]) continue;
    rows.push_back(row);
    all += trace.work[row].length();
  }
  Nanos start = steps.boundaries[0];
  Nanos busy_until = start;
  Nanos done{};
  for (const Row row : rows) {
    if (done > fraction_of(all, kMaxShareBefore) || links.launch[row] == kNoRow) break;
    const Work& work = trace.work[row];
    const Call& call = trace.calls[links.launch[row]];
    const Nanos queued = call.kind == CallKind::kBlockingCopy ? call.start : call.end;
    if (work.start - std::max(queued, busy_until) >= kMinHiddenWork) start = work.start;
    busy_until = std::max(busy_until, work.end);
    done += work.length();
  }
  return start;
}

/// A step after which a server had no request ends with its own work.
std::vector<Nanos> device_ends(const Trace& trace, const Links& links, const Steps& steps) {
  std::vector<Nanos> ends(steps.boundaries.begin() + 1, steps.boundaries.end());
  if (steps.markers.waits.empty()) return ends;
  for (const auto& [step, since] : steps.markers.waits) {
    ends[step] = std::max(since, steps.boundaries[step]);
  }
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (const auto step = steps.at(links.launched[row])) {
      ends[*step] = std::clamp(trace.work[row].end, ends[*step], steps.boundaries[*step + 1]);
    }
  }
  return ends;
}

/// Warns if most device work is in no step. That happens to work that has no recorded launch, when
/// the host runs far ahead of it.
void warn_of_work_after_steps(const Trace& trace, const Links& links, const Steps& steps,
                              Warnings& warnings) {
  // The tail of the last step may run late, but it is not several times the work of all steps.
  constexpr int kMaxRatio = 4;
  double within = 0;
  double later = 0;
  for (Row row = 0; row < trace.work.size(); ++row) {
    const double length = to_double(trace.work[row].length());
    if (links.launched[row] < steps.markers.times.back()) {
      within += length;
    } else if (links.launch[row] == kNoRow) {
      later += length;
    }
  }
  if (later <= kMaxRatio * within) return;
  warnings.push_back(
      {"work-after-steps",
       "most device work has no recorded launch and runs after the last step, so "
       "step times are the host's alone; wait for the device at the end of each step"});
}

}  // namespace

std::size_t Steps::steady_count() const {
  return static_cast<std::size_t>(std::ranges::count(uses, StepUse::kSteady));
}

std::vector<std::size_t> Steps::steady_positions() const {
  std::vector<std::size_t> positions;
  for (std::size_t step = 0; step < size(); ++step) {
    if (uses[step] == StepUse::kSteady) positions.push_back(step);
  }
  return positions;
}

IntervalSet Steps::steady_windows() const {
  IntervalSet windows;
  for (const std::size_t step : steady_positions()) windows.add(window(step));
  return windows;
}

std::optional<std::size_t> Steps::at(Nanos time) const {
  if (markers.source == StepSource::kWholeCapture) return 0;
  std::size_t& next = last_found.mine();
  next = upper_bound_near(markers.times, next, time);
  if (next == 0 || next == markers.times.size()) return std::nullopt;
  if (time >= markers.end_of(next - 1)) return std::nullopt;
  return next - 1;
}

std::optional<std::size_t> Steps::steady_at(Nanos time) const {
  const auto step = at(time);
  if (step && uses[*step] != StepUse::kSteady) return std::nullopt;
  return step;
}

std::vector<Interval> Steps::split(Interval interval) const {
  std::vector<Interval> parts;
  for (auto cut = std::ranges::upper_bound(markers.times, interval.start);
       cut != markers.times.end() && *cut < interval.end; ++cut) {
    parts.push_back({interval.start, *cut});
    interval.start = *cut;
  }
  parts.push_back(interval);
  return parts;
}

Steps find_steps(const Trace& trace, const Links& links, const PagedTable<Category>& categories,
                 const StepOptions& options, Warnings& warnings) {
  Steps steps{find_markers(trace, links, categories, options.marker)};
  steps.boundaries = device_boundaries(trace, links, steps.markers, warnings);
  CHECK(steps.boundaries.size() >= 2);
  if (steps.markers.of_passes) steps.boundaries[0] = start_after_hidden_work(trace, links, steps);
  steps.ends = device_ends(trace, links, steps);
  mark_whole_steps(trace, links, steps, warnings);
  if (steps.markers.source == StepSource::kWholeCapture) {
    warnings.push_back({"no-steps",
                        "no steps are marked and the work does not repeat, so the whole capture is "
                        "one step; --step NAME takes an annotation as the step"});
  } else if (steps.markers.source == StepSource::kPeriod) {
    warnings.push_back(
        {"inferred-steps", fmt::format("no steps are marked; the work repeats {} times, and each "
                                       "repeat is taken as a step",
                                       steps.size())});
  } else if (steps.markers.source == StepSource::kPasses) {
    warnings.push_back(
        {"inferred-steps", fmt::format("no steps are marked; the model makes {} passes, and each "
                                       "is taken as a step",
                                       steps.size())});
  } else {
    warn_of_work_after_steps(trace, links, steps, warnings);
  }
  return steps;
}

}  // namespace laptime
