// Reads torchtitan's lines:
//   step: 10  loss: 10.7  memory: 30.99GiB(32.62%)  tps: 7,034  tflops: 407.35  mfu: 41.19%
// They have no step time, so that comes from the logger's timestamps. A time and a rate together
// give the tokens in a step, which then time the lines that have no usable timestamps.
#include <cmath>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

// An interval this many times as long as its rate implies held something else, such as a wait in a
// queue.
constexpr int kMaxIntervalOverRate = 10;
// A damaged line must not become a device's name of any length.
constexpr std::size_t kMaxDeviceNameBytes = 100;

/// Returns the number after `key`, which may have commas between its thousands.
std::optional<double> titan_figure(std::string_view text, std::string_view key, double unit = 1) {
  return as_amount(number_after(text, key, Commas::kGroupThousands), unit);
}

class TorchtitanFormat final : public LineFormat {
 public:
  TorchtitanFormat() : LineFormat("torchtitan") { log().are_means = true; }

  void read(const LogLine& line) override {
    const std::size_t at = line.text.find("step:");
    if (at == std::string_view::npos || !contains_any(line.text, {" tps:", " wps:"})) {
      read_setting(line.text);
      return;
    }
    const std::string_view prefix = line.text.substr(0, at);
    const int rank = rank_in(prefix);
    if (contains(prefix, "validat")) {
      last_line_by_rank_.erase(rank);  // the time until the next line is not that of its steps
    } else {
      read_step(line, prefix, rank);
    }
  }

 private:
  struct StampedLine {
    std::int64_t step = 0;
    double seconds = 0;
  };

  void read_step(const LogLine& line, std::string_view prefix, int rank) {
    const std::string_view text = line.text;
    const auto number = as_step_number(number_after(text, "step:"));
    const auto token_rate = titan_figure(text, contains(text, " tps:") ? "tps:" : "wps:");
    // A whole line ends with its MFU.
    const bool is_cut = line.unterminated && !text.ends_with('%') && !text.ends_with("N/A");
    if (!number || !token_rate || is_cut) {
      note_damaged_line(line);
      return;
    }
    LoggedStep step{.number = *number,
                    .tflops = titan_figure(text, "tflops:"),
                    .tokens_per_second = token_rate,
                    .mfu = titan_figure(text, "mfu:", kPercentUnit),
                    .loss = number_after(text, "loss:"),
                    .peak_bytes = titan_figure(text, "memory:", kGibUnit)};
    // Each stage of a pipeline but the last prints -1, or a multiple of it.
    if (step.loss && *step.loss < 0) step.loss.reset();
    if (const std::optional<Timestamp> timestamp = last_timestamp(prefix)) {
      time_by_timestamp(*timestamp, rank, step);
    }
    if (const auto stated = as_duration(number_after(text, "step_time:"), 1s)) {
      step.duration = stated;
    }
    add_step(rank, std::move(step));
  }

  void time_by_timestamp(Timestamp timestamp, int rank, LoggedStep& step) {
    if (const auto found = last_line_by_rank_.find(rank); found != last_line_by_rank_.end()) {
      const StampedLine& last = found->second;
      if (step.number == last.step) return;  // another process printed the same step
      if (step.number > last.step) {
        const double seconds =
            (timestamp.seconds - last.seconds) / static_cast<double>(step.number - last.step);
        if (seconds >= 0) tokens_per_step_.push_back(seconds * step.tokens_per_second.value());
        // Doubles keep a date to a microsecond or so, and the logger writes milliseconds. So the
        // time is rounded to 10 microseconds.
        if (timestamp.has_fraction) {
          step.duration = as_duration(std::round(seconds * 1e5) * 10, 1us);
        }
      }
    }
    if (!timestamp.has_fraction) has_whole_seconds_ = true;
    last_line_by_rank_[rank] = {step.number, timestamp.seconds};
  }

  void read_setting(std::string_view text) {
    if (contains(text, "Training starts at step")) {
      note_process_start();
      last_line_by_rank_.clear();
    }
    if (!contains(text, "INFO")) return;
    if (const auto batch = as_amount(number_after(text, "global batch size"))) {
      log().setting.global_batch = batch;
    }
    // "CUDA capacity: NVIDIA H100 with 79.10GiB memory"
    if (contains(text, " capacity: ")) {
      const std::string_view name = text_after(text, " capacity: ");
      log().setting.device = name.substr(0, std::min(name.find(" with "), kMaxDeviceNameBytes));
    }
  }

  /// The errors of whole seconds cancel in a mean. Otherwise the median is safer against pauses.
  [[nodiscard]] double usual_tokens_per_step() const {
    if (has_whole_seconds_) return mean(tokens_per_step_).value_or(0);
    return median(tokens_per_step_).value_or(0);
  }

  /// Times a step by its rate if it has no interval of its own, or one that is far too long.
  static void time_by_rate(double tokens, LoggedStep& step) {
    const double rate = step.tokens_per_second.value_or(0);
    if (rate <= 0) return;
    const std::optional<Nanos> by_rate = as_duration(tokens / rate, 1s);
    if (!by_rate) return;
    if (!step.duration || *step.duration > kMaxIntervalOverRate * *by_rate) step.duration = by_rate;
  }

  void finalize() override {
    const double tokens = usual_tokens_per_step();
    if (tokens <= 0) return;
    for (auto& [rank, steps] : log().ranks) {
      for (LoggedStep& step : steps) time_by_rate(tokens, step);
    }
    if (!has_whole_seconds_) return;
    log().warnings.push_back(
        {"rounded-times",
         "its timestamps are whole seconds, so a short log gives only a rough step time"});
  }

  std::map<int, StampedLine> last_line_by_rank_;
  std::vector<double> tokens_per_step_;  // on each device, as each interval implies
  bool has_whole_seconds_ = false;       // some timestamp has no fraction
};

}  // namespace

std::unique_ptr<LineFormat> torchtitan_format() {
  return std::make_unique<TorchtitanFormat>();
}

}  // namespace laptime::logs
