// Follows a loop's tqdm bars from drawing to drawing, and reads them as a clock. The printed rate
// is a moving average, so the count and the elapsed time are used instead.
#pragma once

#include <set>

#include "laptime/readers/logs/bar_drawing.h"
#include "laptime/readers/logs/clock.h"

namespace laptime::logs {

/// How much else a process had printed when it drew a bar.
struct BarContext {
  std::size_t bars_begun = 0;
  std::size_t trainer_lines = 0;  ///< The lines of losses that Hugging Face's Trainer prints.
};

/// Says what the second and later bars of a series are.
enum class LaterBars : std::uint8_t {
  kAreEpochs,    ///< Each goes on from the one before.
  kAreRestarts,  ///< Each is a run of its own.
};

/// One process's bars of one name and length, such as those of successive epochs.
class BarSeries {
 public:
  /// Returns whether the bar has advanced. A bar that begins is counted in `context`.
  bool add(const BarDrawing& drawing, BarContext& context);
  /// A Trainer's evaluation draws bars that look like its training bar. But each of those begins
  /// and ends between two of the Trainer's lines.
  void drop_bars_between_trainer_lines();

  /// Returns the strongest evidence of training in any drawing.
  [[nodiscard]] BarKind kind() const { return kind_; }
  [[nodiscard]] bool may_count_epochs() const;
  /// Returns the epochs in which a bar advanced.
  [[nodiscard]] const std::set<std::int64_t>& epochs() const { return epochs_; }
  /// Returns how often a bar went on after a Trainer's line.
  [[nodiscard]] std::size_t advances_past_trainer_lines() const;
  [[nodiscard]] std::size_t bar_count() const { return bars_.size(); }
  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] double total_seconds() const;
  [[nodiscard]] double seconds_of_last_bar() const;
  /// Returns the elapsed time in the last drawing, which may be long after the last step.
  [[nodiscard]] double seconds_at_close() const { return seconds_at_close_; }

  [[nodiscard]] std::vector<ClockReading> readings(LaterBars later_bars) const;

 private:
  struct Bar {
    std::vector<ClockReading> readings;  ///< Never empty. The count rises from each to the next.
    double end_seconds = 0;  ///< Of the last reading, with the fraction that its rate shows.
    BarContext context;      ///< At the last reading.
    std::size_t advances_past_trainer_lines = 0;
  };

  [[nodiscard]] bool is_other_epoch(const BarDrawing& drawing) const;
  [[nodiscard]] bool begins_new_bar(const BarDrawing& drawing) const;
  [[nodiscard]] bool returns_to_outer_bar(const BarDrawing& drawing) const;

  std::vector<Bar> bars_;
  std::int64_t total_ = 0;
  BarKind kind_ = BarKind::kUnknown;
  bool names_steps_ = false;
  double seconds_at_close_ = 0;
  std::optional<std::int64_t> last_epoch_;
  std::set<std::int64_t> epochs_;
  std::size_t advances_ = 0;
  std::size_t advances_to_other_epoch_ = 0;
  std::size_t advances_past_other_bars_ = 0;
};

}  // namespace laptime::logs
