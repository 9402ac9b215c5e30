// Reads NeMo's `train_step_timing in s`, in each of the forms that it is printed in:
//   step lines    Training epoch 0, iteration 3/9 | global_step: 3 | train_step_timing in s: 4.01
//   progress bar  Epoch 0: 20%|#| 4/20 [01:54<07:38, global_step=3, train_step_timing in s=28.7]
//   DLLogger      DLL 2025-06-12 22:14:18.55 - 3 train_step_timing in s : 28.6812
//   delta timing  Step 3: train_step_timing in s=4.0123
// A log may hold several forms at once, so each is collected apart and the best is used.
//
// The figure is a mean over the last `buffer_size` steps: 1 by default, and 5 in most 1.x recipes.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/moving_mean.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/segments.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kStepTimingKey = "train_step_timing in s";

/// The forms, from the one that prints the most digits to the one that prints the fewest.
enum class NemoForm : std::uint8_t { kDlLogger, kDelta, kStepLine, kBar };

constexpr int kSignificantDigitsInBar = 3;
constexpr int kSignificantDigitsInStepLine = 4;

/// Returns the number after `key`, whichever of the forms' separators stands between them.
std::optional<double> nemo_figure(std::string_view text, std::string_view key) {
  for (const char* separator : {":", "=", " :", "\":"}) {
    if (const auto number = number_after(text, std::string(key).append(separator))) return number;
  }
  return std::nullopt;
}

/// Returns a step with the figures in `text`, but not yet its number.
LoggedStep nemo_step_in(std::string_view text) {
  std::optional<double> seconds = nemo_figure(text, kStepTimingKey);
  // The delta callback adds the unit a second time.
  if (!seconds) seconds = number_after(text, "train_step_timing in s in s=");
  return {.duration = as_duration(seconds, 1s),
          .tflops = as_amount(nemo_figure(text, "TFLOPS_per_GPU")),
          .tokens_per_second = as_amount(nemo_figure(text, "tokens_per_sec_per_gpu")),
          .loss = nemo_figure(text, "reduced_train_loss"),
          .peak_bytes = std::max(as_amount(nemo_figure(text, "peak_memory_usage")),
                                 as_amount(nemo_figure(text, "max_memory_reserved")))};
}

std::optional<std::int64_t> nemo_step_number(std::string_view text) {
  if (const auto number = as_step_number(nemo_figure(text, "global_step"))) return number;
  if (const auto number = as_step_number(number_after(text, "iteration "))) return number;
  if (const auto number = as_step_number(number_after(text, "Step "))) return number;
  return as_step_number(nemo_figure(text, "step"));
}

/// Returns the place value of the last digit, if `time` is printed with so many significant digits.
Nanos resolution_of(Nanos time, int digits) {
  return to_nanos(std::pow(10, std::floor(std::log10(to_double(time))) + 1 - digits));
}

bool is_gap_in_steps(const LoggedStep& before, const LoggedStep& after) {
  return after.restarts || after.number != before.number + 1;
}

/// The steps that one rank printed in one form.
struct NemoSeries {
  std::vector<LoggedStep> steps;
  std::size_t process_starts = 0;  ///< How many came before the last step.
  std::string last_bar_figures;
  std::int64_t last_bar_count = 0;

  /// Works out a step's number from how far the bar has advanced.
  [[nodiscard]] std::int64_t step_at_bar_count(std::int64_t count) const {
    if (steps.empty()) return std::max<std::int64_t>(count - 1, 0);
    return steps.back().number + std::max<std::int64_t>(count - last_bar_count, 1);
  }
};

using NemoSeriesByRank = std::map<int, NemoSeries>;

std::size_t max_step_count(const NemoSeriesByRank& ranks) {
  std::size_t count = 0;
  for (const auto& [rank, series] : ranks) count = std::max(count, series.steps.size());
  return count;
}

class NemoFormat final : public LineFormat {
 public:
  NemoFormat() : LineFormat("nemo") {}

  void read(const LogLine& line) override {
    std::string_view text = line.text;
    const std::size_t at = text.find(kStepTimingKey);
    if (at == std::string_view::npos) {
      read_setting(text);
      return;
    }
    const int rank = rank_in(text.substr(0, at));
    // A bar does not end its line, so DLLogger's text follows it there.
    if (const std::size_t dllogger = text.find("DLL"); dllogger != std::string_view::npos) {
      read_step(NemoForm::kDlLogger, rank, text.substr(dllogger), line);
      text = text.substr(0, dllogger);
    }
    if (contains(text, "%|")) {
      read_bar(rank, text.substr(text.rfind("%|")), line);
    } else if (contains(text, "| train_step_timing")) {
      read_step(NemoForm::kStepLine, rank, text, line);
    } else if (contains(text, "Step ")) {
      read_step(NemoForm::kDelta, rank, text, line);
    }
  }

 private:
  void add_to_series(NemoSeries& series, LoggedStep step, std::string_view text) {
    if (const auto batch = as_amount(nemo_figure(text, "global_batch_size"))) {
      log().setting.global_batch = batch;
    }
    if (!series.steps.empty() && series.steps.back().number == step.number) return;
    step.restarts = series.process_starts != process_starts_ && !series.steps.empty();
    series.process_starts = process_starts_;
    series.steps.push_back(std::move(step));
    count_step();
  }

  void read_step(NemoForm form, int rank, std::string_view text, const LogLine& line) {
    if (!contains(text, kStepTimingKey)) return;
    // A cut line may have lost digits of its time, unless something follows that.
    const bool may_be_cut = line.unterminated && !contains_any(text_after(text, kStepTimingKey),
                                                               {"|", ",", "epoch", "}"});
    LoggedStep step = nemo_step_in(text);
    const std::optional<std::int64_t> number = nemo_step_number(text);
    if (!number || !step.duration || may_be_cut) {
      note_damaged_line(line);
      return;
    }
    step.number = *number;
    add_to_series(forms_[form][rank], std::move(step), text);
  }

  void read_bar(int rank, std::string_view text, const LogLine& line) {
    static const RE2 pattern(R"(\| *(\d{1,15})/\d+ \[[^,]*,(?:[^,=]*,)?([^\]]*)\])", RE2::Latin1);
    static const RE2 exact_step(R"(\bglobal_step=(\d{1,15})(?:\.0*)?(?:,|$))", RE2::Latin1);
    // Without these it is not Megatron's loop, and the timer may not wait for data or the GPU.
    if (!contains_any(text, {"global_step=", "reduced_train_loss="})) return;
    std::int64_t count = 0;
    std::string figures;
    if (!RE2::PartialMatch(text, pattern, &count, &figures)) return;
    LoggedStep step = nemo_step_in(figures);
    if (!step.duration) {
      note_damaged_line(line);
      return;
    }
    NemoSeries& series = forms_[NemoForm::kBar][rank];
    // A bar is drawn once with the new count and the old figures, and again with the new figures.
    if (figures == series.last_bar_figures) return;
    // A large step number is rounded, as in "1.23e+5".
    if (!RE2::PartialMatch(figures, exact_step, &step.number)) {
      step.number = series.step_at_bar_count(count);
    }
    series.last_bar_count = count;
    series.last_bar_figures = figures;
    add_to_series(series, std::move(step), figures);
  }

  void read_setting(std::string_view text) {
    if (const auto size = as_positive_amount(number_after(text, "registered. Starting with"))) {
      log().setting.devices = size;
      ++process_starts_;
    }
    if (const auto batch = as_positive_amount(number_after(text, " global_batch_size:"))) {
      log().setting.global_batch = batch;
    }
    // The settings are printed as YAML, where other sections have a buffer_size too.
    if (trim_back(text).ends_with(" step_timing_kwargs:")) {
      in_timer_settings_ = true;
    } else if (in_timer_settings_) {
      const std::int64_t size = as_step_number(number_after(text, "buffer_size:")).value_or(0);
      if (size > 0) stated_window_ = static_cast<std::size_t>(size);
      in_timer_settings_ = contains_any(text, {"sync_cuda:", "reduction:"});
    }
  }

  /// Returns the window of the moving mean in a process's first lines. Warns if it was inferred.
  std::size_t window_of(std::span<const LoggedStep> steps) {
    if (stated_window_) return *stated_window_;
    const std::size_t window = inferred_window(steps);
    if (window > 1) {
      add_new_warnings(
          log().warnings,
          {{"inferred-window",
            fmt::format("its times behave as means of the last {0} steps, though it states no "
                        "buffer_size; one line in {0} is used",
                        window)}});
    }
    return window;
  }

  /// Keeps only means that do not overlap. That can be done from the start of each process, for as
  /// long as it has a line for every step.
  std::vector<LoggedStep> without_overlap(std::span<const LoggedStep> steps) {
    std::vector<LoggedStep> kept;
    for (const auto segment : split_into_segments(steps, is_gap_in_steps)) {
      const bool begins_process =
          kept.empty() || segment[0].restarts || segment[0].number < kept.back().number;
      std::size_t window = 1;
      if (begins_process && segment.size() > 1) window = window_of(segment);
      if (window > 1) {
        std::ranges::move(whole_windows(segment, window), std::back_inserter(kept));
      } else {
        kept.insert(kept.end(), segment.begin(), segment.end());
      }
    }
    return kept;
  }

  void add_rank(NemoForm form, int rank, std::vector<LoggedStep> steps) {
    if (form != NemoForm::kDelta) steps = without_overlap(steps);
    const bool skips_steps = steps.back().number - steps[0].number >= std::ssize(steps);
    if (skips_steps) log().are_means = true;
    if (const Nanos time = steps.back().duration.value_or(0ns); time > 0ns) {
      if (form == NemoForm::kBar) {
        log().resolution = resolution_of(time, kSignificantDigitsInBar);
      } else if (form == NemoForm::kStepLine) {
        log().resolution = resolution_of(time, kSignificantDigitsInStepLine);
      }
    }
    log().ranks[rank] = std::move(steps);
  }

  /// Uses the form with the most digits, of those that have at least half as many steps as any.
  void finalize() override {
    std::size_t max_count = 0;
    for (const auto& [form, ranks] : forms_) max_count = std::max(max_count, max_step_count(ranks));
    for (auto& [form, ranks] : forms_) {
      if (2 * max_step_count(ranks) < max_count) continue;
      for (auto& [rank, series] : ranks) {
        if (!series.steps.empty()) add_rank(form, rank, std::move(series.steps));
      }
      return;
    }
  }

  std::map<NemoForm, NemoSeriesByRank> forms_;
  std::size_t process_starts_ = 0;
  std::optional<std::size_t> stated_window_;
  bool in_timer_settings_ = false;
};

}  // namespace

std::unique_ptr<LineFormat> nemo_format() {
  return std::make_unique<NemoFormat>();
}

}  // namespace laptime::logs
