// Collects all the progress bars in a log, and picks the training loop's. A bar is weak evidence,
// so where it is not plain which one that is, none is picked.
#pragma once

#include <map>

#include "laptime/readers/logs/progress_bars.h"

namespace laptime::logs {

using BarsByRank = std::map<int, BarSeries>;

/// Returns the series of the lowest rank, by which a loop is judged. There must be one.
const BarSeries& first_rank(const BarsByRank& ranks);

/// What the log of a Hugging Face Trainer states that helps to find its bar.
struct TrainerHints {
  std::optional<double> runtime;
  std::optional<double> planned_steps;
};

class LoggedBars {
 public:
  /// Returns whether a bar that may be the training loop's has advanced.
  bool add(const BarDrawing& drawing, int rank);
  void note_trainer_line() { ++trainer_lines_; }

  /// Tells whether there is any bar that is not plainly of other work.
  [[nodiscard]] bool has_candidates() const;
  /// Tells whether an unnamed bar went on past a Trainer's lines, as only its training bar does.
  [[nodiscard]] bool has_trainers_bar() const;

  /// Finds a Trainer's bar, which has no description, by the lines around it. May return null.
  const BarsByRank* find_trainers_bar(const TrainerHints& hints);
  /// Finds the bar whose own words show that it counts training steps. May return null.
  [[nodiscard]] const BarsByRank* find_by_description() const;

 private:
  /// Bars that agree in all of these are taken to be of one loop.
  struct LoopKey {
    std::string name;
    std::int64_t total = 0;
    bool is_other_work = false;

    auto operator<=>(const LoopKey&) const = default;
  };

  std::map<LoopKey, BarsByRank> loops_;
  std::map<int, BarContext> context_by_rank_;
  std::size_t trainer_lines_ = 0;
};

}  // namespace laptime::logs
