#include "laptime/readers/logs/training_bar.h"

#include <algorithm>
#include <cmath>

#include "laptime/base/check.h"

namespace laptime::logs {
namespace {

// The training bar closes with the run, after any best checkpoint has been loaded. So its time is
// the Trainer's runtime, within this share of it and these seconds.
constexpr double kRuntimeMarginShare = 0.1;
constexpr double kRuntimeMarginSeconds = 3;
// A bar with less of another's time does not compete with it, as when a loop renames its bar after
// its first step.
constexpr double kMinShareOfCompetingBar = 0.1;

bool fits_runtime(const BarSeries& series, double runtime) {
  const double margin = kRuntimeMarginShare * runtime + kRuntimeMarginSeconds;
  const double last_step = series.seconds_of_last_bar();
  if (last_step > runtime + margin) return false;
  if (last_step >= runtime - margin) return true;
  // A last evaluation and saving come after the last step, and count in the runtime.
  if (series.bar_count() > 1) return false;
  return std::abs(series.seconds_at_close() - runtime) <= margin ||
         (series.is_finished() && series.advances_past_trainer_lines() > 0);
}

/// Epochs may differ in length, and are one loop all the same. Two bars in one epoch are not.
bool are_in_different_epochs(const BarSeries& a, const BarSeries& b) {
  if (a.epochs().empty() || b.epochs().empty()) return false;
  return std::ranges::none_of(a.epochs(),
                              [&](std::int64_t epoch) { return b.epochs().contains(epoch); });
}

/// A loop that may be the training loop.
struct CandidateLoop {
  std::string_view name;
  const BarsByRank* ranks = nullptr;

  [[nodiscard]] const BarSeries& series() const { return first_rank(*ranks); }
};

/// Tells whether `other` could just as well be the training loop as `best`.
bool competes_with(const CandidateLoop& other, const CandidateLoop& best) {
  if (other.ranks == best.ranks || other.series().kind() != best.series().kind()) return false;
  if (other.name == best.name && are_in_different_epochs(best.series(), other.series())) {
    return false;
  }
  return other.series().total_seconds() >= kMinShareOfCompetingBar * best.series().total_seconds();
}

}  // namespace

const BarSeries& first_rank(const BarsByRank& ranks) {
  CHECK(!ranks.empty());
  return ranks.begin()->second;
}

bool LoggedBars::add(const BarDrawing& drawing, int rank) {
  const bool is_other_work = classify_bar(drawing) == BarKind::kOtherWork;
  BarContext& context = context_by_rank_[rank];
  context.trainer_lines = trainer_lines_;
  BarSeries& series = loops_[{drawing.name, drawing.total, is_other_work}][rank];
  const bool has_advanced = series.add(drawing, context);
  return has_advanced && !is_other_work;
}

bool LoggedBars::has_candidates() const {
  return std::ranges::any_of(loops_, [](const auto& loop) { return !loop.first.is_other_work; });
}

bool LoggedBars::has_trainers_bar() const {
  return std::ranges::any_of(loops_, [](const auto& loop) {
    const auto& [key, ranks] = loop;
    return key.name.empty() && !key.is_other_work &&
           first_rank(ranks).advances_past_trainer_lines() > 0;
  });
}

const BarsByRank* LoggedBars::find_trainers_bar(const TrainerHints& hints) {
  std::vector<CandidateLoop> candidates;
  std::vector<CandidateLoop> unnamed;
  for (auto& [key, ranks] : loops_) {
    for (auto& [rank, series] : ranks) series.drop_bars_between_trainer_lines();
    const BarSeries& series = first_rank(ranks);
    if (key.is_other_work || (hints.runtime && !fits_runtime(series, *hints.runtime))) continue;
    const bool may_train = key.name.empty() || series.kind() == BarKind::kTraining;
    const bool has_planned_length = hints.planned_steps == static_cast<double>(key.total);
    if (hints.runtime || (may_train && has_planned_length) ||
        series.advances_past_trainer_lines() > 0) {
      candidates.push_back({key.name, &ranks});
    }
    if (key.name.empty()) unnamed.push_back({key.name, &ranks});
  }
  if (!candidates.empty()) {
    const auto score = [](const CandidateLoop& loop) {
      return std::pair(loop.series().advances_past_trainer_lines(), loop.series().total_seconds());
    };
    return std::ranges::max(candidates, {}, score).ranks;
  }
  if (hints.runtime) return nullptr;
  // Other loops print as a Trainer does, and name their bars.
  if (const BarsByRank* named = find_by_description()) return named;
  // Where stdout and stderr were saved one after the other, no line falls within a bar. Without the
  // totals the run did not end, so its bar must be unfinished.
  if (unnamed.size() == 1 && !hints.planned_steps && !unnamed[0].series().is_finished()) {
    return unnamed[0].ranks;
  }
  return nullptr;
}

const BarsByRank* LoggedBars::find_by_description() const {
  std::vector<CandidateLoop> candidates;
  for (const auto& [key, ranks] : loops_) {
    const BarSeries& series = first_rank(ranks);
    if (!key.is_other_work && series.kind() > BarKind::kUnknown && series.total_seconds() > 0 &&
        !series.may_count_epochs()) {
      candidates.push_back({key.name, &ranks});
    }
  }
  if (candidates.empty()) return nullptr;
  const CandidateLoop best = std::ranges::max(candidates, {}, [](const CandidateLoop& loop) {
    return std::pair(loop.series().kind(), loop.series().total_seconds());
  });
  for (const CandidateLoop& other : candidates) {
    if (competes_with(other, best)) return nullptr;
  }
  return best.ranks;
}

}  // namespace laptime::logs
