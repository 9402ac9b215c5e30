// Reads Hugging Face's trainer_state.json. Its history has a time only in its last entry,
// `train_runtime`, unless the run counted tokens; then each entry has that as a running total.
//
// After a resume the history is of the whole run, but the time is of the last process alone. Newer
// versions give that process's steps in `train_steps_per_second`. Older ones give the planned steps
// there, and show a resume only in `train_loss`: the last process's losses over all the steps.
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/logs/trainer.h"

namespace laptime::logs {
namespace {

// The Trainer keeps four decimals of a runtime and of a loss.
constexpr double kRuntimeTickSeconds = 1e-4;
constexpr double kLossRounding = 5e-5;
// Sums of losses in single precision differ by this share.
constexpr double kLossSumError = 1e-3;
// A resume that cannot be placed within this share of the steps gives no step time, since the time
// would be off by as much.
constexpr double kMaxStepCountError = 0.02;
// The whole file is held in memory. Real ones have some megabytes.
constexpr std::size_t kMaxStateBytes = std::size_t{1} << 30U;

/// Returns a member that is a number, or a string that holds one.
std::optional<double> state_figure(const Value& object, const char* key) {
  const Value& value = at(object, key);
  if (const auto* text = value.as<std::string>()) return parse_number<double>(*text);
  return value.number();
}

/// Returns null if the text is not JSON.
Value parse_state(Source& source) {
  static const RE2 not_finite(R"(([:,\[]\s*)(NaN|-?Infinity)\b)", RE2::Latin1);
  std::string text = read_all(source, kMaxStateBytes);
  strip_colours(text);
  // Text that was pasted may have other lines around it.
  text.erase(0, text.rfind('{', text.find("\":")));
  text.erase(text.rfind('}') + 1);
  // Python writes NaN and Infinity, which JSON lacks, so they become strings.
  RE2::GlobalReplace(&text, not_finite, R"(\1"\2")");
  return try_parse_json(text).value;
}

/// The mean loss of the steps after `start`, up to `end`.
struct LoggedLoss {
  double start = 0;
  double end = 0;
  double loss = 0;

  [[nodiscard]] double sum() const { return (end - start) * loss; }
};

struct LoggedEvaluation {
  double step = 0;
  double seconds = 0;
};

/// A step, and how far off it may be.
struct StepEstimate {
  double step = 0;
  double error = 0;
};

class TrainerHistory {
 public:
  explicit TrainerHistory(const Value& state) : state_(state) {
    for (const Value& entry : items_of(at(state, "log_history"))) {
      const std::optional<std::int64_t> step = as_step_number(state_figure(entry, "step"));
      if (step) read_entry(entry, *step);
    }
  }

  void add_steps(StepLog& log) {
    if (readings_.size() > 2) {
      add_clocked_steps(std::move(readings_), kRuntimeTickSeconds, 0, log);
    } else if (totals_ != nullptr) {
      add_whole_run(log);
    } else {
      log.why_no_steps =
          "is a Hugging Face Trainer's state from before the end of its run, as in a checkpoint, "
          "and has no time; read the one that trainer.save_state() writes at the end, the console "
          "log or the TensorBoard events";
    }
  }

 private:
  void read_entry(const Value& entry, std::int64_t number) {
    const auto step = static_cast<double>(number);
    const std::optional<double> loss = state_figure(entry, "loss");
    const std::optional<double> seconds = as_amount(state_figure(entry, "train_runtime"));
    logged_steps_.push_back(step);
    if (loss) {
      const double start = losses_.empty() ? 0 : losses_.back().end;
      losses_.push_back({start, step, *loss});
      totals_ = nullptr;  // they were those of an earlier process
      if (!seconds) return;
      if (losses_.size() == 1) readings_.emplace_back();  // the clock showed 0 at step 0
      readings_.push_back({{.number = number, .loss = loss}, *seconds});
    } else if (seconds && find(members_of(entry), "eval_runtime") == nullptr) {
      totals_ = &entry;
      last_step_ = step;
    }
    // An evaluation after the totals is not in them.
    const std::optional<double> evaluation = as_amount(state_figure(entry, "eval_runtime"));
    if (evaluation && totals_ == nullptr) evaluations_.push_back({step, *evaluation});
  }

  void add_whole_run(StepLog& log) const {
    const double seconds = state_figure(*totals_, "train_runtime").value_or(0);
    const std::optional<double> first = first_step(seconds);
    if (!first || !set_whole_run(seconds, last_step_ - *first, std::nullopt, log)) {
      log.why_no_steps =
          "is a Hugging Face Trainer's state after a resume, and does not show that any known "
          "number of steps ran in its train_runtime; read the console log or the TensorBoard "
          "events";
      return;
    }
    LoggedStep& step = log.ranks.at(0).front();
    step.number = static_cast<std::int64_t>(last_step_);
    if (!losses_.empty()) step.loss = losses_.back().loss;
    add_evaluation_stage(*first, step);
    if (*first == 0) return;
    log.warnings.push_back({"resumed", "the run was resumed at step " +
                                           std::to_string(step.number - step.covers) +
                                           ", and its time is that of the steps since"});
  }

  /// Returns the step at which the last process began: 0 if the run was never resumed, and nothing
  /// if it was resumed at an unknown step.
  [[nodiscard]] std::optional<double> first_step(double seconds) const {
    if (const auto rate = as_amount(state_figure(*totals_, "train_steps_per_second"))) {
      const StepEstimate by_rate{last_step_ - *rate * seconds, step_count_error(seconds)};
      if (by_rate.step > by_rate.error) return checkpoint_near(by_rate);
    }
    const std::optional<double> mean_loss = state_figure(*totals_, "train_loss");
    if (!mean_loss || losses_.empty() || !std::isfinite(*mean_loss)) return 0;
    return first_step_by_losses(*mean_loss * last_step_);
  }

  /// `process_sum` is the sum of the losses of the last process. If the history holds clearly more
  /// loss than that, an earlier process ran its first steps.
  [[nodiscard]] std::optional<double> first_step_by_losses(double process_sum) const {
    if (process_sum == 0 && losses_.back().loss > 0) return std::nullopt;
    double history_sum = 0;
    double lowest = 0;
    for (const LoggedLoss& entry : losses_) {
      history_sum += entry.sum();
      lowest = std::min(lowest, entry.loss);
    }
    // The steps after the last entry add to the process's sum, unless losses can be negative.
    const double excess =
        std::abs(history_sum) - std::abs(process_sum) + 2 * lowest * unlogged_steps();
    const bool was_resumed =
        excess > kLossSumError * std::abs(history_sum) + kLossRounding * last_step_;
    if (!was_resumed) return 0;
    if (lowest < 0) return std::nullopt;
    return resume_step_by_losses(process_sum);
  }

  /// Goes back through the logged losses until they add up to `process_sum`.
  [[nodiscard]] std::optional<double> resume_step_by_losses(double process_sum) const {
    // The steps after the last entry are taken to have that entry's loss, give or take half.
    const double unlogged_sum = unlogged_steps() * losses_.back().loss;
    const double sum_error = unlogged_sum / 2 + kLossSumError * process_sum;
    double rest = process_sum - unlogged_sum;
    for (std::size_t i = losses_.size(); i > 0; --i) {
      const LoggedLoss& entry = losses_[i - 1];
      if (entry.loss > 0 && rest < entry.sum()) {
        const double step = entry.end - rest / entry.loss;
        const double error = (sum_error + kLossRounding * (last_step_ - step)) / entry.loss;
        return checkpoint_near({step, error + 0.5});  // half a step is for rounding
      }
      rest -= entry.sum();
    }
    return std::nullopt;
  }

  [[nodiscard]] double unlogged_steps() const { return last_step_ - losses_.back().end; }

  /// Returns the step near the estimate at which a checkpoint may have been saved. Returns nothing
  /// if there is none, or if there are several that lie far apart.
  [[nodiscard]] std::optional<double> checkpoint_near(StepEstimate estimate) const {
    std::vector<double> possible = logged_steps_;
    const double save_steps = state_figure(state_, "save_steps").value_or(0);
    const double epoch_steps = state_figure(state_, "max_steps").value_or(0) /
                               state_figure(state_, "num_train_epochs").value_or(1);
    for (const double period : {save_steps, epoch_steps}) {
      if (as_step_number(period) > 0) {
        possible.push_back(std::round(estimate.step / period) * period);
      }
    }
    const auto distance = [&](double step) { return std::abs(step - estimate.step); };
    std::vector<double> near;
    for (const double step : possible) {
      if (distance(step) <= estimate.error) near.push_back(step);
    }
    if (near.empty()) return std::nullopt;
    const auto [earliest, latest] = std::ranges::minmax(near);
    if (latest - earliest > kMaxStepCountError * (last_step_ - latest)) return std::nullopt;
    return std::ranges::min(near, {}, distance);
  }

  /// The runtime includes the evaluations after step `first`, so they are a stage of the mean step.
  void add_evaluation_stage(double first, LoggedStep& step) const {
    double seconds = 0;
    for (const LoggedEvaluation& evaluation : evaluations_) {
      if (evaluation.step > first) seconds += evaluation.seconds;
    }
    const Nanos each = as_duration(seconds / static_cast<double>(step.covers), 1s).value_or(0ns);
    if (each > 0ns && each < step.duration) step.stages["evaluation"] = each;
  }

  const Value& state_;
  const Value* totals_ = nullptr;  // the entry that ends the run
  double last_step_ = 0;           // of that entry
  std::vector<double> logged_steps_;
  std::vector<LoggedLoss> losses_;
  std::vector<LoggedEvaluation> evaluations_;
  std::vector<ClockReading> readings_;
};

}  // namespace

StepLog read_trainer_state(Source& source) {
  StepLog log{.format = kTrainerStateFormat};
  const Value state = parse_state(source);
  if (at(state, "log_history").as<List>() == nullptr) {
    log.why_no_steps =
        "begins as a Hugging Face Trainer's state, but is cut short or is not valid JSON; copy the "
        "whole file";
    return log;
  }
  TrainerHistory(state).add_steps(log);
  return log;
}

}  // namespace laptime::logs
