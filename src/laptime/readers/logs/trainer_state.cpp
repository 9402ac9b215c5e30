// Hugging Face's trainer_state.json. Its history has a time only in its last entry,
// `train_runtime`, unless the run counted tokens; then each entry has that as a running total.
//
// After a resume the history is of the whole run, but the time is of the last process alone. Newer
// versions give that process's steps in `train_steps_per_second`. Older ones give the planned steps
// there, and show a resume only in `train_loss`: the last process's losses over all the steps.
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/formats.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::logs {
namespace {

using State = nlohmann::json;

// Half of the last digit that the Trainer keeps.
constexpr double kRateRounding = 5e-4;
constexpr double kLossRounding = 5e-5;
// Sums of losses in single precision differ by this share.
constexpr double kLossSumError = 1e-3;
// A resume that cannot be placed within this share of the steps gives no step time.
constexpr double kMostDoubtOfSteps = 0.02;

std::optional<double> state_figure(const State& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return std::nullopt;
  if (found->is_string()) return parse_number<double>(found->get_ref<const std::string&>());
  return found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
}

/// Python writes NaN, which JSON lacks. Text that was pasted may have other lines around it.
State parse_state(Source& source) {
  static const RE2 not_finite(R"(([:,\[]\s*)(NaN|-?Infinity)\b)", RE2::Latin1);
  std::string text = read_all(source, std::size_t{1} << 30U);
  strip_colours(text);
  text.erase(0, text.rfind('{', text.find("\":")));
  text.erase(text.rfind('}') + 1);
  RE2::GlobalReplace(&text, not_finite, R"(\1"\2")");
  return State::parse(text, nullptr, false);
}

/// Steps up to `end` had this mean loss.
struct LoggedLoss {
  double end = 0;
  double loss = 0;
};

/// A step, and how far off it may be.
struct StepEstimate {
  double step = 0;
  double doubt = 0;
};

class TrainerHistory {
 public:
  explicit TrainerHistory(const State& state) : state_(state) {
    for (const State& entry : state.at("log_history")) {
      const std::optional<std::int64_t> step = as_step_number(state_figure(entry, "step"));
      if (step) read_entry(entry, *step);
    }
  }

  void add_steps(StepLog& log) {
    if (readings_.size() > 2) return add_clocked_steps(std::move(readings_), 1e-4, 0, log);
    if (totals_ == nullptr) {
      log.why_no_steps =
          "is a Hugging Face Trainer's state from before the end of its run, as in a checkpoint, "
          "and "
          "has no time; read the one that trainer.save_state() writes at the end, the console log "
          "or the TensorBoard events";
      return;
    }
    const double seconds = state_figure(*totals_, "train_runtime").value_or(0);
    const std::optional<double> first = first_step(seconds);
    if (!first || !set_whole_run(seconds, last_ - *first, std::nullopt, log)) {
      log.why_no_steps =
          "is a Hugging Face Trainer's state after a resume, and does not show that any known "
          "number "
          "of steps ran in its train_runtime; read the console log or the TensorBoard events";
      return;
    }
    LoggedStep& step = log.ranks.begin()->second[0];
    step.number = static_cast<std::int64_t>(last_);
    if (!losses_.empty()) step.loss = losses_.back().loss;
    add_evaluation(*first, step);
    if (*first == 0) return;
    log.warnings.push_back({"resumed", "the run was resumed at step " +
                                           std::to_string(step.number - step.covers) +
                                           ", and its time is that of the steps since"});
  }

 private:
  void read_entry(const State& entry, std::int64_t number) {
    const auto step = static_cast<double>(number);
    const std::optional<double> loss = state_figure(entry, "loss");
    const std::optional<double> seconds = as_amount(state_figure(entry, "train_runtime"));
    logged_steps_.push_back(step);
    if (loss) {
      losses_.push_back({step, *loss});
      totals_ = nullptr;  // they were those of an earlier process
      if (!seconds) return;
      if (losses_.size() == 1) readings_.emplace_back();
      readings_.push_back({{.number = number, .loss = loss}, *seconds});
    } else if (seconds && !entry.contains("eval_runtime")) {
      totals_ = &entry;
      last_ = step;
    }
    // An evaluation after the totals is not in them.
    const std::optional<double> evaluation = as_amount(state_figure(entry, "eval_runtime"));
    if (evaluation && totals_ == nullptr) evaluations_.emplace_back(step, *evaluation);
  }

  /// The step at which the last process began.
  [[nodiscard]] std::optional<double> first_step(double seconds) const {
    if (const auto rate = as_amount(state_figure(*totals_, "train_steps_per_second"))) {
      const StepEstimate by_rate{last_ - *rate * seconds, kRateRounding * seconds + 0.5};
      if (by_rate.step > by_rate.doubt) return checkpoint_at(by_rate);
    }
    const std::optional<double> mean = state_figure(*totals_, "train_loss");
    if (!mean || losses_.empty() || !std::isfinite(*mean)) return 0;
    return first_step_by_losses(*mean * last_);
  }

  /// Goes back through the logged losses until they add up to `sum`.
  [[nodiscard]] std::optional<double> first_step_by_losses(double sum) const {
    if (sum == 0 && losses_.back().loss > 0) return std::nullopt;
    const auto start_of = [&](std::size_t i) { return i == 0 ? 0 : losses_[i - 1].end; };
    double logged = 0;
    double lowest = 0;
    for (std::size_t i = 0; i < losses_.size(); ++i) {
      logged += (losses_[i].end - start_of(i)) * losses_[i].loss;
      lowest = std::min(lowest, losses_[i].loss);
    }
    // The steps after the last entry add to the sum, unless losses can be negative.
    const double unlogged_steps = last_ - losses_.back().end;
    const double lacking = std::abs(logged) - std::abs(sum) + 2 * lowest * unlogged_steps;
    if (!(lacking > kLossSumError * std::abs(logged) + kLossRounding * last_)) return 0;
    if (lowest < 0) return std::nullopt;
    // They are taken to have the last entry's loss, give or take half.
    const double unlogged = unlogged_steps * losses_.back().loss;
    const double error = unlogged / 2 + kLossSumError * sum;
    double rest = sum - unlogged;
    for (std::size_t i = losses_.size(); i-- > 0;) {
      const auto [end, loss] = losses_[i];
      if (loss > 0 && rest < (end - start_of(i)) * loss) {
        const double step = end - rest / loss;
        return checkpoint_at({step, (error + kLossRounding * (last_ - step)) / loss + 0.5});
      }
      rest -= (end - start_of(i)) * loss;
    }
    return std::nullopt;
  }

  /// The one step near the estimate at which a checkpoint may have been saved.
  [[nodiscard]] std::optional<double> checkpoint_at(StepEstimate estimate) const {
    std::vector<double> candidates = logged_steps_;
    const double epoch = state_figure(state_, "max_steps").value_or(0) /
                         state_figure(state_, "num_train_epochs").value_or(1);
    for (const double period : {state_figure(state_, "save_steps").value_or(0), epoch}) {
      if (as_step_number(period) > 0) {
        candidates.push_back(std::round(estimate.step / period) * period);
      }
    }
    const auto distance = [&](double step) { return std::abs(step - estimate.step); };
    std::erase_if(candidates, [&](double step) { return !(distance(step) <= estimate.doubt); });
    if (candidates.empty()) return std::nullopt;
    const auto [earliest, latest] = std::ranges::minmax(candidates);
    if (latest - earliest > kMostDoubtOfSteps * (last_ - latest)) return std::nullopt;
    return std::ranges::min(candidates, {}, distance);
  }

  void add_evaluation(double first, LoggedStep& step) const {
    double seconds = 0;
    for (const auto& [number, time] : evaluations_) seconds += number > first ? time : 0;
    const auto each = as_duration(seconds / static_cast<double>(step.covers), 1s);
    if (each && each > 0ns && each < step.duration) step.stages["evaluation"] = *each;
  }

  const State& state_;
  const State* totals_ = nullptr;
  double last_ = 0;  // the step of the totals
  std::vector<double> logged_steps_;
  std::vector<LoggedLoss> losses_;
  std::vector<std::pair<double, double>> evaluations_;  // step and seconds
  std::vector<ClockReading> readings_;
};

}  // namespace

StepLog read_trainer_state(Source& source) {
  StepLog log{.format = kTrainerStateFormat};
  const State state = parse_state(source);
  if (!state.contains("log_history") || !state.at("log_history").is_array()) {
    log.why_no_steps =
        "begins as a Hugging Face Trainer's state, but is cut short or is not valid JSON; copy the "
        "whole file";
    return log;
  }
  TrainerHistory(state).add_steps(log);
  return log;
}

}  // namespace laptime::logs
