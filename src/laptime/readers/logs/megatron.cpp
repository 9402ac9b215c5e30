// Reads the lines of Megatron-LM and Megatron-Bridge:
//   iteration 10/ 50 | ... | elapsed time per iteration (ms): 179.8 | ...
// Each time is a mean over the iterations since the line before.
//
// Newer versions print the first iteration without resetting their timer, so the second line's mean
// includes that slow iteration again. Older ones print the same words, so the timestamps or the
// later lines must show whether the second line needs correcting.
#include <cmath>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/moving_mean.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/segments.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kElapsedTime = "elapsed time per iteration (";

// Without timestamps, a second line is taken to include the first if it is this many times as slow
// as the later lines, which is more than noise,
constexpr double kMinSlowSecondLineRatio = 1.25;
// and if, once corrected, it is within this ratio of them, as a real second line would be.
constexpr double kMaxCorrectedLineRatio = 2;
// How far off a timestamp may be. Even with a fraction, printing a line takes some milliseconds.
constexpr Nanos kFineTimestampError = 10ms;
constexpr Nanos kCoarseTimestampError = 1s;

/// The first two lines of a process, and what the later ones show. Times are in nanoseconds.
struct OpeningLines {
  double first_time = 0;
  double second_time = 0;
  double steps_between = 0;
  double elapsed = 0;  ///< From the one line to the other by their timestamps, or 0 without those.
  double timestamp_error = 0;
  std::optional<double> later_time;  ///< The median of the later lines.
  bool is_off_interval = false;      ///< The first is not at a multiple of the logging interval.
};

bool second_includes_first(const OpeningLines& lines) {
  const double stated = lines.second_time;
  const double steps = lines.steps_between;
  const double corrected = (stated * (steps + 1) - lines.first_time) / steps;
  if (corrected <= 0) return false;
  const bool timestamps_decide =
      lines.elapsed > 0 && std::abs(corrected - stated) * steps > 2 * lines.timestamp_error;
  if (timestamps_decide) {
    const double measured = lines.elapsed / steps;
    return std::abs(measured - corrected) < std::abs(measured - stated);
  }
  if (!lines.later_time) return lines.is_off_interval;
  const double later = *lines.later_time;
  if (corrected * kMaxCorrectedLineRatio < later) return false;
  if (lines.is_off_interval) return true;
  return stated > kMinSlowSecondLineRatio * later && corrected < kMaxCorrectedLineRatio * later;
}

/// Tells whether the first line is an extra one, printed between two of the regular lines.
bool is_first_line_off_interval(std::span<const LoggedStep> steps,
                                const std::vector<std::size_t>& lines) {
  const std::int64_t first = steps[lines[0]].number;
  const std::int64_t second = steps[lines[1]].number;
  // Of only two lines, iteration 1 and then iteration N show an interval of N.
  if (lines.size() == 2) return first == 1 && second > 2;
  const std::int64_t interval = steps[lines[2]].number - second;
  return second - first < interval && second % interval == 0;
}

/// `steps` are those of one process, and `timestamps` are theirs.
void correct_second_line(std::span<LoggedStep> steps,
                         std::span<const std::optional<Timestamp>> timestamps) {
  CHECK(steps.size() == timestamps.size());
  std::vector<std::size_t> lines;  // indices, without the lines that another process printed again
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (lines.empty() || steps[i].number > steps[lines.back()].number) lines.push_back(i);
  }
  if (lines.size() < 2) return;
  LoggedStep& first = steps[0];
  LoggedStep& second = steps[lines[1]];
  const std::int64_t gap = second.number - first.number;
  const bool is_off_interval = is_first_line_off_interval(steps, lines);
  if (!is_off_interval && gap > 1) return;  // the first line is itself a mean of many iterations
  first.knows_covers = true;

  std::vector<double> later_times;
  for (const std::size_t i : std::span(lines).subspan(2)) {
    later_times.push_back(to_double(steps[i].duration.value_or(0ns)));
  }
  OpeningLines opening{.first_time = to_double(first.duration.value_or(0ns)),
                       .second_time = to_double(second.duration.value_or(0ns)),
                       .steps_between = static_cast<double>(gap),
                       .later_time = median(later_times),
                       .is_off_interval = is_off_interval};
  const std::optional<Timestamp>& from = timestamps[0];
  const std::optional<Timestamp>& to = timestamps[lines[1]];
  if (from && to) {
    opening.elapsed = (to->seconds - from->seconds) * 1e9;
    opening.timestamp_error =
        to_double(to->has_fraction ? kFineTimestampError : kCoarseTimestampError);
  }
  if (!second_includes_first(opening)) return;
  second.covers = gap;
  remove_first_from_mean(first, second);
}

bool is_new_process(const LoggedStep& before, const LoggedStep& after) {
  return after.restarts || after.number < before.number;
}

class MegatronFormat final : public LineFormat {
 public:
  MegatronFormat() : LineFormat("megatron") { log().are_means = true; }

  void read(const LogLine& line) override {
    const std::size_t at = line.text.find(kElapsedTime);
    if (at == std::string_view::npos) {
      read_other_line(line.text);
    } else {
      read_iteration(line, at);
    }
  }

 private:
  /// `at` is the position of kElapsedTime in the line.
  void read_iteration(const LogLine& line, std::size_t at) {
    const std::string_view text = line.text;
    std::string_view rest = text.substr(at + kElapsedTime.size());
    std::optional<Nanos> duration;
    Nanos resolution = 100us;
    if (consume(rest, "ms):")) {
      duration = as_duration(take_number(rest), 1ms);
    } else if (consume(rest, "s):")) {  // as some forks print it
      duration = as_duration(take_number(rest), 1s);
      resolution = 10ms;
    }
    const auto number = as_step_number(number_after(text.substr(0, at), "iteration"));
    if (!duration || !number || (line.unterminated && rest.empty())) {
      note_damaged_line(line);
      return;
    }
    log().resolution = resolution;

    std::string_view fields = text;
    if (line.unterminated) fields = text.substr(0, text.rfind('|'));  // the last may be cut
    LoggedStep step{.number = *number, .duration = duration};
    step.tflops = as_amount(number_after(fields, "(TFLOP/s/GPU):"));
    if (!step.tflops) step.tflops = as_amount(number_after(fields, "TFLOPs:"));
    step.tokens_per_second = as_amount(number_after(fields, "(tokens/s/GPU):"));
    step.loss = number_after(fields, "lm loss:");
    if (!step.loss) step.loss = number_after(fields, "loss:");
    if (const auto batch = as_amount(number_after(fields, "global batch size:"))) {
      log().setting.global_batch = batch;
    }
    const std::string_view prefix = text.substr(0, text.find("iteration"));
    const int rank = rank_in(prefix);
    timestamps_by_rank_[rank].push_back(last_timestamp(prefix));
    add_step(rank, std::move(step));
  }

  /// Only Megatron-Bridge's last rank prints the iteration line. Its first rank prints
  ///   Step Time : 1.23s GPU utilization: 500.1MODEL_TFLOP/s/GPU
  void read_bridge_step(std::string_view text) {
    const auto duration = as_duration(number_after(text, "Step Time :"), 1s);
    if (!duration) return;
    const int rank = rank_in(text.substr(0, text.find("Step Time")));
    std::vector<LoggedStep>& steps = bridge_steps_by_rank_[rank];
    steps.push_back({.number = std::ssize(steps) + 1,
                     .duration = duration,
                     .tflops = as_amount(number_after(text, "GPU utilization:"))});
    count_step();
  }

  void read_other_line(std::string_view text) {
    if (contains(text, "TFLOP/s/GPU")) read_bridge_step(text);
    if (contains_any(text, {"using world size:", "before the start of training step",
                            "successfully loaded checkpoint"})) {
      note_process_start();
    }
    if (contains(text, "before the start of training step")) {
      log().why_no_steps =
          "is Megatron's log, but has no iteration line. The last rank prints those, every "
          "--log-interval steps; read the log of the last node";
    }
    if (const auto size = as_positive_amount(number_after(text, "using world size:"))) {
      log().setting.devices = size;
    }
    if (contains(text, "memory (MB)")) {
      const auto allocated = as_amount(number_after(text, "max allocated:"), kMibUnit);
      peak_bytes_ = std::max(peak_bytes_, allocated);
    }
  }

  void finalize() override {
    for (auto& [rank, steps] : log().ranks) {
      std::span timestamps(timestamps_by_rank_[rank]);
      CHECK(timestamps.size() == steps.size());
      for (const auto process : split_into_segments(std::span(steps), is_new_process)) {
        correct_second_line(process, timestamps.first(process.size()));
        timestamps = timestamps.subspan(process.size());
      }
    }
    if (log().ranks.empty() && !bridge_steps_by_rank_.empty()) {
      log().ranks = std::move(bridge_steps_by_rank_);
      log().resolution = 10ms;
    }
    for (auto& [rank, steps] : log().ranks) steps.front().peak_bytes = peak_bytes_;
  }

  std::map<int, std::vector<std::optional<Timestamp>>> timestamps_by_rank_;  // one for each step
  std::map<int, std::vector<LoggedStep>> bridge_steps_by_rank_;
  std::optional<double> peak_bytes_;
};

}  // namespace

std::unique_ptr<LineFormat> megatron_format() {
  return std::make_unique<MegatronFormat>();
}

}  // namespace laptime::logs
