// A profile keeps sketches of a few steps of each rank. This picks a step that most ranks have,
// lines the ranks up in time, and coarsens their sketches to fit the page.
#include "laptime/commands/views/timeline_chart.h"

#include <fmt/format.h>

#include "laptime/analysis/job/step_columns.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/hues.h"

namespace laptime {
namespace {

// This many devices are drawn in detail, which is as many as the page shows at first.
constexpr std::size_t kDevicesInDetail = 8;
// These bound the page's size. Those devices share the first, and all the others the second.
constexpr std::size_t kSlicesInDetail = 40'000;
constexpr std::size_t kOtherSlices = 32'000;

/// The step that is drawn for one rank.
struct DrawnStep {
  const RankProfile* rank;
  std::size_t sketch_index;
  std::size_t column;  ///< The step's number in the job.
  Nanos offset{};      ///< Where it starts in the chart.

  [[nodiscard]] const Sketch& sketch() const { return rank->sketches[sketch_index]; }
  [[nodiscard]] Nanos length() const { return rank->steps[sketch().step].duration; }
};

bool is_late(const Job& job, const RankProfile& rank) {
  return std::ranges::count(job.cross_rank.late_ranks, rank.rank) > 0;
}

/// Of the steps that the most ranks have sketched, returns the one whose time is nearest the
/// median.
std::optional<std::size_t> common_step(const Job& job, const StepColumns& columns) {
  std::map<std::size_t, std::vector<double>> times;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const Sketch& sketch : rank.sketches) {
      times[columns.of(rank, sketch.step)].push_back(to_double(rank.steps[sketch.step].duration));
    }
  }
  if (times.empty()) return std::nullopt;
  std::vector<double> steady;
  for (const Step& step : job.profile.ranks[0].steps) {
    if (step.use == StepUse::kSteady) steady.push_back(to_double(step.duration));
  }
  const double typical = median(steady).value();  // every rank has a steady step
  const auto most_ranks_then_nearest = [&](const auto& entry) {
    const std::vector<double>& of_ranks = entry.second;
    return std::pair(-std::ssize(of_ranks), std::abs(mean(of_ranks).value() - typical));
  };
  return std::ranges::min_element(times, {}, most_ranks_then_nearest)->first;
}

/// Offsets the ranks that show the step `column` as they were in time, where their clocks are
/// linked. The others begin at 0.
void align_ranks(const Job& job, std::size_t column, std::vector<DrawnStep>& steps) {
  // A rank that starts this many of its steps late would squash the chart, so it too begins at 0.
  constexpr int kMaxOffsetInSteps = 2;
  std::map<int, const RankClock*> clocks;
  for (const RankClock& clock : job.cross_rank.clocks) clocks[clock.rank] = &clock;
  const auto frame_of = [&](const DrawnStep& step) { return clocks.at(step.rank->rank)->frame; };
  const auto start_of = [&](const DrawnStep& step) {
    return clocks.at(step.rank->rank)->estimated_start + step.sketch().start;
  };
  std::map<std::uint32_t, Nanos> earliest_by_frame;
  for (const DrawnStep& step : steps) {
    if (step.column != column) continue;
    Nanos& earliest = earliest_by_frame.try_emplace(frame_of(step), start_of(step)).first->second;
    earliest = std::min(earliest, start_of(step));
  }
  for (DrawnStep& step : steps) {
    if (step.column != column) continue;
    const Nanos offset = start_of(step) - earliest_by_frame.at(frame_of(step));
    if (offset < kMaxOffsetInSteps * step.length()) step.offset = offset;
  }
}

/// Returns a step for each rank that has a sketch, stragglers first.
std::vector<DrawnStep> steps_to_draw(const Job& job) {
  const StepColumns columns(job.profile);
  const std::optional<std::size_t> wanted = common_step(job, columns);
  std::vector<DrawnStep> steps;
  for (const RankProfile& rank : job.profile.ranks) {
    if (rank.sketches.empty()) continue;
    std::size_t sketch = rank.sketches.size() - 1;
    if (columns.of(rank, rank.sketches[0].step) == wanted) sketch = 0;
    steps.push_back({&rank, sketch, columns.of(rank, rank.sketches[sketch].step)});
  }
  if (wanted) align_ranks(job, *wanted, steps);
  std::stable_partition(steps.begin(), steps.end(),
                        [&](const DrawnStep& step) { return is_late(job, *step.rank); });
  return steps;
}

/// Returns "B: rank 2 (straggler), device 1, step 3, 9.46 ms".
std::string lanes_heading(const NamedJob& run, const DrawnStep& step, std::size_t ledger) {
  const RankProfile& rank = *step.rank;
  std::string text = fmt::format("rank {}", rank.rank);
  if (!run.name.empty()) text = run.name + ": " + text;
  if (is_late(*run.job, rank)) text += " (straggler)";
  if (rank.devices.size() > 1) {
    const int device = rank.devices[ledger].index.value_or(static_cast<int>(ledger));
    text += fmt::format(", device {}", device);
  }
  if (run.job->has_steps()) {
    text += fmt::format(", step {}", step.column);
  } else {
    text += ", whole capture";
  }
  return text + ", " + format_time(step.length());
}

/// Returns the sketch's lanes for one ledger, and one more for waiting in collectives. The slices
/// of that lane have the name just past the sketch's last.
std::vector<SketchLane> sketched_lanes(const Job& job, const DrawnStep& step,
                                       std::uint32_t ledger) {
  const Sketch& sketch = step.sketch();
  std::vector<SketchLane> lanes;
  std::ranges::copy_if(sketch.lanes, std::back_inserter(lanes),
                       [&](const SketchLane& lane) { return lane.ledger == ledger; });
  SketchLane waiting{ledger, "waiting"};
  const auto waiting_name = static_cast<std::uint32_t>(sketch.names.size());
  const RankWaits& waits = job.cross_rank.waits.at(step.rank->rank);
  for (const RankWaits::Wait& wait : waits.sketched[step.sketch_index]) {
    if (wait.ledger == ledger) waiting.slices.push_back({wait, waiting_name, 1, wait.length()});
  }
  if (!waiting.slices.empty()) lanes.push_back(std::move(waiting));
  return lanes;
}

TimelineName timeline_name(const std::vector<SketchName>& names, std::size_t index) {
  if (index == names.size()) return {"waiting for other ranks", "", kWaitingHue};
  const SketchName& name = names[index];
  if (!name.category) return {name.label, name.detail, Hue::kPale};  // an annotation
  return {name.label, name.detail, hue_of(*name.category)};
}

class LanesBuilder {
 public:
  explicit LanesBuilder(std::size_t run_count) : run_count_(run_count) {
    lanes_.keys = category_keys();
    lanes_.keys.push_back({"annotation", Hue::kPale});
  }

  void add(const NamedJob& run) {
    const std::vector<DrawnStep> steps = steps_to_draw(*run.job);
    add_notes(*run.job, steps);
    std::size_t devices = 0;
    for (const DrawnStep& step : steps) devices += step.rank->ledgers.size();
    const std::size_t in_detail = std::min(devices, kDevicesInDetail / run_count_);
    if (devices > in_detail) has_coarse_devices_ = true;
    std::vector<LaneGroup>& groups = lanes_.runs.emplace_back();
    for (const DrawnStep& step : steps) {
      lanes_.length = std::max(lanes_.length, step.offset + step.length());
      for (std::uint32_t ledger = 0; ledger < step.rank->ledgers.size(); ++ledger) {
        std::size_t max_slices = 0;
        if (groups.size() < in_detail) {
          max_slices = kSlicesInDetail / in_detail / run_count_;
        } else {
          max_slices = kOtherSlices / (devices - in_detail) / run_count_;
        }
        groups.push_back({lanes_heading(run, step, ledger), step.rank->rank,
                          lanes_of(*run.job, step, ledger, max_slices)});
      }
    }
  }

  Chart finish() && {
    if (has_merged_slices_) {
      notes_.emplace_back("Runs of short events are merged, and paler where they are sparse.");
      if (has_coarse_devices_) notes_.emplace_back("--rank N gives any rank in more detail.");
    }
    Chart chart{"A typical step", {}, join(notes_, " ")};
    if (lanes_.length > 0ns) chart.marks = std::move(lanes_);
    return chart;
  }

 private:
  void add_notes(const Job& job, const std::vector<DrawnStep>& steps) {
    if (steps.size() < job.profile.ranks.size()) {
      notes_.push_back(job.name + " was saved without a timeline; save it again from its traces.");
    }
    const auto is_other_step = [&](const DrawnStep& step) {
      return step.column != steps[0].column;
    };
    if (std::ranges::any_of(steps, is_other_step)) {
      notes_.push_back("Not all ranks of " + job.name + " show the same step.");
    }
    if (!job.repeats.empty()) notes_.push_back(job.name + " is shown by the run nearest its mean.");
  }

  /// Returns the name's index in the chart's table of names, to which it is added if it is new.
  std::size_t intern(const TimelineName& name) {
    const auto [found, is_new] = name_indices_.try_emplace(name, name_indices_.size());
    if (is_new) lanes_.names.push_back(name);
    return found->second;
  }

  std::vector<TimelineLane> lanes_of(const Job& job, const DrawnStep& step, std::uint32_t ledger,
                                     std::size_t max_slices) {
    std::vector<SketchLane> sketched = sketched_lanes(job, step, ledger);
    coarsen(sketched, max_slices);
    const std::vector<SketchName>& names = step.sketch().names;
    std::vector<std::optional<std::size_t>> interned(names.size() + 1);
    std::vector<TimelineLane> lanes;
    for (const SketchLane& source : sketched) {
      TimelineLane& lane = lanes.emplace_back(TimelineLane{source.name});
      for (const SketchSlice& slice : source.slices) {
        std::optional<std::size_t>& name = interned[slice.name];
        if (!name) name = intern(timeline_name(names, slice.name));
        const Interval times{slice.start + step.offset, slice.end + step.offset};
        lane.slices.push_back({times, *name, slice.count, slice.busy});
        if (slice.count > 1) has_merged_slices_ = true;
      }
    }
    return lanes;
  }

  std::size_t run_count_;
  Lanes lanes_;
  std::map<TimelineName, std::size_t> name_indices_;
  std::vector<std::string> notes_;
  bool has_merged_slices_ = false;
  bool has_coarse_devices_ = false;
};

}  // namespace

Chart timeline_chart(const std::vector<NamedJob>& jobs) {
  LanesBuilder builder(jobs.size());
  for (const NamedJob& run : jobs) builder.add(run);
  return std::move(builder).finish();
}

}  // namespace laptime
