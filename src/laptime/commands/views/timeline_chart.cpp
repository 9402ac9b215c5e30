#include "laptime/commands/views/timeline_chart.h"

#include <fmt/format.h>

#include "laptime/analysis/job/step_columns.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/hues.h"

namespace laptime {
namespace {

constexpr std::size_t kGroupsInDetail = 8;  // as many as the page shows at first
constexpr std::size_t kSlicesInDetail = 40'000;
constexpr std::size_t kOtherSlices = 32'000;

struct Drawn {
  const RankProfile* rank;
  std::size_t sketch;
  std::size_t column;
  Nanos offset{};

  [[nodiscard]] Nanos length() const { return rank->steps[rank->sketches[sketch].step].duration; }
};

/// Of the steps that the most ranks have sketched, the one whose time is nearest the median.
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
  const double usual = *median(steady);
  return std::ranges::min_element(times, {},
                                  [&](const auto& one) {
                                    return std::pair(-std::ssize(one.second),
                                                     std::abs(*mean(one.second) - usual));
                                  })
      ->first;
}

/// Ranks keep their places in time where their clocks are linked. Others begin at 0.
void align(const Job& job, std::size_t column, std::vector<Drawn>& ranks) {
  std::map<int, const RankClock*> clocks;
  for (const RankClock& clock : job.cross_rank.clocks) clocks[clock.rank] = &clock;
  const auto start_of = [&](const Drawn& one) {
    return clocks.at(one.rank->rank)->estimated_start + one.rank->sketches[one.sketch].start;
  };
  std::map<std::uint32_t, Nanos> earliest;
  for (const Drawn& one : ranks) {
    if (one.column != column) continue;
    Nanos& first =
        earliest.try_emplace(clocks.at(one.rank->rank)->frame, start_of(one)).first->second;
    first = std::min(first, start_of(one));
  }
  for (Drawn& one : ranks) {
    if (one.column != column) continue;
    const Nanos offset = start_of(one) - earliest.at(clocks.at(one.rank->rank)->frame);
    if (offset < 2 * one.length()) one.offset = offset;
  }
}

std::vector<Drawn> ranks_to_draw(const Job& job) {
  const StepColumns columns(job.profile);
  const std::optional<std::size_t> wanted = common_step(job, columns);
  std::vector<Drawn> ranks;
  for (const RankProfile& rank : job.profile.ranks) {
    if (rank.sketches.empty()) continue;
    const std::size_t sketch =
        columns.of(rank, rank.sketches[0].step) == wanted ? 0 : rank.sketches.size() - 1;
    ranks.push_back({&rank, sketch, columns.of(rank, rank.sketches[sketch].step)});
  }
  if (wanted) align(job, *wanted, ranks);
  std::stable_partition(ranks.begin(), ranks.end(), [&](const Drawn& one) {
    return std::ranges::count(job.cross_rank.late_ranks, one.rank->rank) > 0;
  });
  return ranks;
}

class LanesBuilder {
 public:
  explicit LanesBuilder(std::size_t runs) : runs_(runs) {
    lanes_.keys = category_keys();
    lanes_.keys.push_back({"annotation", Hue::kPale});
  }

  void add(const NamedJob& run) {
    const std::vector<Drawn> ranks = ranks_to_draw(*run.job);
    if (ranks.size() < run.job->profile.ranks.size()) {
      notes_.push_back(run.job->name +
                       " was saved without a timeline; save it again from its traces.");
    }
    if (std::ranges::any_of(ranks,
                            [&](const Drawn& one) { return one.column != ranks[0].column; })) {
      notes_.push_back("Not all ranks of " + run.job->name + " show the same step.");
    }
    if (!run.job->repeats.empty()) {
      notes_.push_back(run.job->name + " is shown by the run nearest its mean.");
    }
    std::size_t groups = 0;
    for (const Drawn& one : ranks) groups += one.rank->ledgers.size();
    const std::size_t in_detail = std::min(groups, kGroupsInDetail / runs_);
    std::vector<LaneGroup>& added = lanes_.runs.emplace_back();
    for (const Drawn& one : ranks) {
      lanes_.length = std::max(lanes_.length, one.offset + one.length());
      for (std::uint32_t ledger = 0; ledger < one.rank->ledgers.size(); ++ledger) {
        const std::size_t share = added.size() < in_detail ? kSlicesInDetail / in_detail
                                                           : kOtherSlices / (groups - in_detail);
        added.push_back({heading(run, one, ledger), one.rank->rank,
                         lanes_of(*run.job, one, ledger, share / runs_)});
      }
    }
    many_ranks_ = many_ranks_ || groups > in_detail;
  }

  Chart finish() && {
    if (merged_) {
      notes_.push_back(
          std::string("Runs of short events are merged, and paler where they are sparse.") +
          (many_ranks_ ? " --rank N gives any rank in more detail." : ""));
    }
    Chart chart{"A typical step", {}, join(notes_, " ")};
    if (lanes_.length > 0ns) chart.marks = std::move(lanes_);
    return chart;
  }

 private:
  static std::string heading(const NamedJob& run, const Drawn& one, std::size_t ledger) {
    const RankProfile& rank = *one.rank;
    const bool late = std::ranges::count(run.job->cross_rank.late_ranks, rank.rank) > 0;
    std::string text = fmt::format("{}{}rank {}{}", run.name, run.name.empty() ? "" : ": ",
                                   rank.rank, late ? " (straggler)" : "");
    if (rank.devices.size() > 1) {
      text +=
          fmt::format(", device {}", rank.devices[ledger].index.value_or(static_cast<int>(ledger)));
    }
    return text +
           (run.job->has_steps() ? fmt::format(", step {}, ", one.column) : ", whole capture, ") +
           format_time(one.length());
  }

  std::size_t number(const TimelineName& name) {
    const auto [found, is_new] = numbers_.try_emplace(name, numbers_.size());
    if (is_new) lanes_.names.push_back(name);
    return found->second;
  }

  /// Waiting has a lane of its own, and the name after the sketch's last.
  static std::vector<SketchLane> sketched_lanes(const Job& job, const Drawn& one,
                                                std::uint32_t ledger) {
    const Sketch& sketch = one.rank->sketches[one.sketch];
    std::vector<SketchLane> lanes;
    std::ranges::copy_if(sketch.lanes, std::back_inserter(lanes),
                         [&](const SketchLane& lane) { return lane.ledger == ledger; });
    SketchLane waiting{ledger, "waiting"};
    for (const RankWaits::Wait& wait :
         job.cross_rank.waits.at(one.rank->rank).sketched[one.sketch]) {
      if (wait.ledger != ledger) continue;
      waiting.slices.push_back(
          {wait, static_cast<std::uint32_t>(sketch.names.size()), 1, wait.length()});
    }
    if (!waiting.slices.empty()) lanes.push_back(std::move(waiting));
    return lanes;
  }

  static TimelineName timeline_name(const std::vector<SketchName>& names, std::size_t i) {
    if (i == names.size()) return {"waiting for other ranks", "", kWaitingHue};
    const auto& [category, label, detail] = names[i];
    return {label, detail, category ? hue_of(*category) : Hue::kPale};
  }

  std::vector<TimelineLane> lanes_of(const Job& job, const Drawn& one, std::uint32_t ledger,
                                     std::size_t most_slices) {
    std::vector<SketchLane> sketched = sketched_lanes(job, one, ledger);
    coarsen(sketched, most_slices);
    const std::vector<SketchName>& names = one.rank->sketches[one.sketch].names;
    std::vector<std::optional<std::size_t>> numbers(names.size() + 1);
    std::vector<TimelineLane> lanes;
    for (const SketchLane& source : sketched) {
      TimelineLane& lane = lanes.emplace_back(TimelineLane{source.name});
      for (const SketchSlice& slice : source.slices) {
        std::optional<std::size_t>& name = numbers[slice.name];
        if (!name) name = number(timeline_name(names, slice.name));
        lane.slices.push_back(
            {{slice.start + one.offset, slice.end + one.offset}, *name, slice.count, slice.busy});
        merged_ = merged_ || slice.count > 1;
      }
    }
    return lanes;
  }

  std::size_t runs_;
  Lanes lanes_;
  std::map<TimelineName, std::size_t> numbers_;
  std::vector<std::string> notes_;
  bool merged_ = false;
  bool many_ranks_ = false;
};

}  // namespace

Chart timeline_chart(const std::vector<NamedJob>& jobs) {
  LanesBuilder builder(jobs.size());
  for (const NamedJob& run : jobs) builder.add(run);
  return std::move(builder).finish();
}

}  // namespace laptime
