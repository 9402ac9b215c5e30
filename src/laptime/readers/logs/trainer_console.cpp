// Reads logs whose only clock is a progress bar, or the totals that Hugging Face's Trainer ends
// with:
//   {'train_runtime': 73.58, 'train_steps_per_second': 1.74, 'train_loss': 0.62}
// The bar is preferred, since it shows warm-up. The totals serve where it is absent or too short.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/logs/trainer.h"
#include "laptime/readers/logs/training_bar.h"

namespace laptime::logs {
namespace {

// tqdm shows whole seconds.
constexpr double kBarTickSeconds = 1;
// A shorter bar cannot tell warm-up from the rest by its whole seconds.
constexpr double kMinUsefulBarSeconds = 40;
// Losses are printed with four digits, and the last may be zeros.
constexpr double kMinShareOfLoggedLoss = 0.98;

/// Returns a number from Python's repr of a dict. Newer versions put the numbers in quotes.
std::optional<double> dict_figure(std::string_view text, std::string_view key) {
  std::string_view rest = text_after(text, std::string("'").append(key).append("': "));
  consume(rest, "'");
  const std::optional<double> number = take_number(rest);
  if (rest.empty()) return std::nullopt;  // the line was cut, perhaps inside the number
  return number;
}

/// Returns how many steps the last process ran, if the bar was drawn often enough to show that.
std::optional<double> steps_in_bar(const BarsByRank* bar) {
  if (bar == nullptr) return std::nullopt;
  const std::vector<ClockReading> readings = first_rank(*bar).readings(LaterBars::kAreRestarts);
  if (readings.size() <= 2) return std::nullopt;
  std::size_t start = readings.size() - 1;
  while (start > 0 && !readings[start].step.restarts) --start;
  return static_cast<double>(readings.back().step.number - readings[start].step.number);
}

struct TrainerTotals {
  double seconds = 0;
  double steps_per_second = 0;
  std::optional<double> loss;
  bool resumed_at_unknown_step = false;
};

class TrainerConsoleFormat final : public LineFormat {
 public:
  TrainerConsoleFormat() : LineFormat(kProgressBarFormat) {}

  void read(const LogLine& line) override {
    for (const BarDrawing& bar : bars_in(line.text)) {
      if (bars_.add(bar, rank_in(bar.prefix))) count_step();
    }
    if (contains(line.text, "': ")) read_dict(line.text);
    if (contains_any(line.text, {"train", "Total "})) read_setting(line.text);
  }

 private:
  void read_dict(std::string_view text) {
    const auto seconds = as_amount(dict_figure(text, "train_runtime"));
    const auto rate = as_amount(dict_figure(text, "train_steps_per_second"));
    if (seconds && rate) {
      add_totals({*seconds, *rate, dict_figure(text, "train_loss")});
      return;
    }
    if (!contains(text, "'epoch'")) return;
    if (const auto loss = dict_figure(text, "loss")) {
      if (losses_.empty() || losses_.back() != *loss) losses_.push_back(*loss);
      is_trainer_ = true;
      bars_.note_trainer_line();
    } else if (contains(text, "_runtime': ")) {
      bars_.note_trainer_line();  // an evaluation's, which may be run without any training
    }
  }

  void add_totals(TrainerTotals totals) {
    if (totals_) {
      if (losses_.empty()) return;  // another process prints the same totals
      has_earlier_runs_ = true;
    }
    totals.resumed_at_unknown_step = !resumed_at_ && lacks_earlier_losses(totals.loss);
    totals_ = totals;
    losses_.clear();
    is_trainer_ = true;
    count_step();
  }

  /// After a resume, older versions divide this process's losses by the steps of the whole run, so
  /// `mean_loss` is less than the logged losses allow. Their first line may be of one step, and the
  /// last steps may have no line.
  [[nodiscard]] bool lacks_earlier_losses(std::optional<double> mean_loss) const {
    if (!mean_loss || losses_.size() < 2 || std::ranges::min(losses_) < 0) return false;
    const double sum = std::accumulate(losses_.begin() + 1, losses_.end(), 0.0);
    return *mean_loss < kMinShareOfLoggedLoss * sum / static_cast<double>(losses_.size() + 1);
  }

  void read_setting(std::string_view text) {
    const auto figure = [&](const char* key) {
      return as_amount(number_after(text, key, Commas::kGroupThousands));
    };
    if (const auto batch = figure("(w. parallel, distributed & accumulation) =")) {
      log().setting.global_batch = batch;
    }
    if (const auto step = figure("Continuing training from global step")) resumed_at_ = step;
    if (const auto steps = figure("Total optimization steps =")) {
      planned_steps_ = steps;
      is_trainer_ = true;
    }
    if (contains(text, "\"train_steps_per_second\"")) {
      log().why_no_steps =
          "has a Hugging Face Trainer's totals, which do not show whether the run was resumed; "
          "read the trainer_state.json beside it";
    }
  }

  /// Returns null if it is not plain which bar counts the training steps.
  const BarsByRank* find_training_bar() {
    if (!is_trainer_) return bars_.find_by_description();
    TrainerHints hints{.planned_steps = planned_steps_};
    if (totals_) hints.runtime = totals_->seconds;
    return bars_.find_trainers_bar(hints);
  }

  /// Replaces any steps with one mean over the whole run.
  void use_totals(const TrainerTotals& totals, const BarsByRank* bar) {
    double steps = 0;
    double step_error = 0;
    // Older versions work out the rate from the steps that were planned, so a bar's count is
    // better.
    if (const std::optional<double> counted = steps_in_bar(bar)) {
      steps = *counted;
    } else if (!totals.resumed_at_unknown_step) {
      steps = std::round(totals.seconds * totals.steps_per_second) - resumed_at_.value_or(0);
      step_error = std::floor(step_count_error(totals.seconds));
    }
    log().ranks.clear();
    if (!set_whole_run(totals.seconds, steps, totals.loss, log())) {
      log().why_no_steps =
          "has a Hugging Face Trainer's total time, but not how many steps ran in it, as after a "
          "resume; read its trainer_state.json, or a log that has its progress bar";
      return;
    }
    // The count may be off in either direction.
    log().resolution =
        as_duration(2 * step_error * totals.seconds / steps / steps, 1s).value_or(0ns);
    if (has_earlier_runs_) {
      log().warnings.push_back(
          {"several-runs", "has the totals of several runs; the last is used"});
    }
  }

  void explain_lack_of_steps() {
    if (bars_.has_candidates()) {
      log().why_no_steps =
          R"(has progress bars, but it is not plain that one of them times the training steps; )"
          R"(to read one, use --pattern '(?P<step>\d+)/TOTAL \[(?P<total_seconds>[\d:]+)<' )"
          R"(with its length for TOTAL, and its description in front if another is as long)";
    } else if (is_trainer_) {
      log().why_no_steps =
          "has a Hugging Face Trainer's losses, but neither its progress bar nor its "
          "train_runtime; keep standard error in the log (2>&1), or read its TensorBoard events";
    }
  }

  void finalize() override {
    if (bars_.has_trainers_bar()) is_trainer_ = true;
    if (is_trainer_) log().format = kTrainerFormat;
    const BarsByRank* bar = find_training_bar();
    if (bar != nullptr) {
      // A Trainer has one bar for all of its epochs.
      const LaterBars later_bars = is_trainer_ ? LaterBars::kAreRestarts : LaterBars::kAreEpochs;
      for (const auto& [rank, series] : *bar) {
        add_clocked_steps(series.readings(later_bars), kBarTickSeconds, rank, log());
      }
    }
    const bool bar_shows_steps = !log().ranks.empty() && !log().is_whole_run;
    if (totals_ && (!bar_shows_steps || totals_->seconds < kMinUsefulBarSeconds)) {
      use_totals(*totals_, bar);
    } else if (log().ranks.empty()) {
      explain_lack_of_steps();
    }
  }

  LoggedBars bars_;
  std::optional<double> planned_steps_;
  std::optional<TrainerTotals> totals_;
  std::vector<double> losses_;  // since the last totals
  std::optional<double> resumed_at_;
  bool has_earlier_runs_ = false;
  bool is_trainer_ = false;
};

}  // namespace

std::unique_ptr<LineFormat> trainer_console_format() {
  return std::make_unique<TrainerConsoleFormat>();
}

}  // namespace laptime::logs
