// Reads the training lines of MaxText and MaxDiffusion, which StepProfiler prints too:
//   completed step: 3, seconds: 36.016, TFLOP/s/device: 135.864, loss: 0.125
// Fields are found by their keys, so a line may have others between them.
#include <algorithm>

#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kCompletedStep = "completed step:";
// A single step with rates is too few to measure by, so the steps before it are kept.
constexpr std::ptrdiff_t kMinStepsAfterRamp = 2;

/// Tells from the text after a number whether the number was printed in full.
bool ends_number(std::string_view rest, const LogLine& line) {
  // A digit after the comma would make it a decimal comma.
  if (rest.starts_with(',')) return rest.size() == 1 || !is_digit(rest[1]);
  if (rest.starts_with('"')) return true;  // the line is a string in JSON
  return trim(rest).empty() && !line.unterminated;
}

/// Sets `figure` if `text` has a positive number after `key`.
void read_stated_figure(std::string_view text, std::string_view key,
                        std::optional<double>& figure) {
  if (const auto value = as_positive_amount(number_after(text, key))) figure = value;
}

/// MaxText gives no rates while it ramps the batch size up, and those steps do less work.
void mark_batch_ramp_as_warmup(std::vector<LoggedStep>& steps) {
  const auto first_full =
      std::ranges::find_if(steps, [](const LoggedStep& step) { return step.tflops.has_value(); });
  if (steps.end() - first_full < kMinStepsAfterRamp) return;
  for (auto step = steps.begin(); step != first_full; ++step) step->use = LogUse::kWarmup;
}

class MaxTextFormat final : public LineFormat {
 public:
  // Both trainers print these lines. A log is taken for MaxText's once a field of its own shows.
  MaxTextFormat() : LineFormat("maxdiffusion") { log().resolution = 1ms; }

  void read(const LogLine& line) override {
    std::string_view text = line.text;
    std::size_t at = text.find(kCompletedStep);
    if (at == std::string_view::npos) read_setting(text);
    // Processes that share a pipe run their lines together.
    while (at != std::string_view::npos) {
      const int rank = rank_in(text.substr(0, at));
      text.remove_prefix(at + kCompletedStep.size());
      at = text.find(kCompletedStep);
      read_step(rank, text.substr(0, at), line);
    }
  }

 private:
  void read_step(int rank, std::string_view fields, const LogLine& line) {
    const auto number = as_step_number(take_number(fields));
    std::string_view rest = text_after(fields, ", seconds:");
    const auto duration = as_duration(take_number(rest), 1s);
    if (!number || !duration || !ends_number(rest, line)) {
      note_damaged_line(line);
      return;
    }
    LoggedStep step{.number = *number, .duration = duration, .loss = number_after(fields, "loss:")};
    // The loss comes last, so without it a cut line may have lost digits of a rate.
    if (step.loss || !line.unterminated) {
      step.tflops = as_amount(number_after(fields, "TFLOP/s/device:"));
      if (!step.tflops) step.tflops = as_amount(number_after(fields, "TFLOP/s:"));
      step.tokens_per_second = as_amount(number_after(fields, "Tokens/s/device:"));
    }
    if (contains_any(fields, {"Tokens/s/device:", "total_weights:"})) is_maxtext_ = true;
    add_step(rank, std::move(step));
  }

  void read_setting(std::string_view text) {
    if (contains_any(text,
                     {"* Running training *", "Calculated TFLOPs per pass:", "Total TFLOPs:"})) {
      note_process_start();
    }
    LoggedConfig& setting = log().setting;
    read_stated_figure(text, "Calculated TFLOPs per pass:", setting.tflops_per_step);
    read_stated_figure(text, "Total TFLOPs:", setting.tflops_per_step);
    read_stated_figure(text, "Num_devices:", setting.devices);
    read_stated_figure(
        text, "Total train batch size (w. parallel & distributed) =", setting.global_batch);
    read_stated_figure(text, "Config param global_batch_size_to_train_on:", setting.global_batch);
    read_stated_figure(text, "Instantaneous batch size per device =", device_batch_);
    if (!contains(text, "ompile")) return;
    for (const char* key : {"Compile time:", "compile_time:"}) {
      if (!setting.compile) setting.compile = as_duration(number_after(text, key), 1s);
    }
  }

  void finalize() override {
    if (is_maxtext_) {
      log().format = "maxtext";
      for (auto& [rank, steps] : log().ranks) mark_batch_ramp_as_warmup(steps);
    }
    // MaxDiffusion does not state its devices, but their number follows from its batch sizes.
    LoggedConfig& setting = log().setting;
    if (setting.devices || !device_batch_ || !setting.global_batch) return;
    const double devices = *setting.global_batch / *device_batch_;
    if (as_step_number(devices) > 0) setting.devices = devices;
  }

  std::optional<double> device_batch_;
  bool is_maxtext_ = false;  // a line had a field that MaxDiffusion does not print
};

}  // namespace

std::unique_ptr<LineFormat> maxtext_format() {
  return std::make_unique<MaxTextFormat>();
}

}  // namespace laptime::logs
