// "completed step: 3, seconds: 36.016, TFLOP/s/device: 135.864, loss: 0.125", with any other
// fields.
#include "laptime/base/text.h"
#include "laptime/readers/logs/formats.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kCompleted = "completed step:";

void read_compile_time(std::string_view text, LogSetting& setting) {
  if (!contains(text, "ompile")) return;
  for (const char* key : {"Compile time:", "compile_time:"}) {
    if (!setting.compile) setting.compile = as_duration(number_after(text, key), 1s);
  }
}

class CompletedStepLines final : public LineFormat {
 public:
  CompletedStepLines() : LineFormat("maxdiffusion") { log().resolution = 1ms; }

  void read(const LogLine& line) override {
    std::string_view text = line.text;
    std::size_t at = text.find(kCompleted);
    if (at == std::string_view::npos) return read_setting(text);
    // Processes that share a pipe run their lines together.
    for (; at != std::string_view::npos; at = text.find(kCompleted)) {
      const int rank = rank_in(text.substr(0, at));
      text.remove_prefix(at + kCompleted.size());
      read_step(rank, text.substr(0, text.find(kCompleted)), line);
    }
  }

 private:
  void read_step(int rank, std::string_view fields, const LogLine& line) {
    const auto number = as_step_number(take_number(fields));
    std::string_view seconds = fields.substr(std::min(fields.find(", seconds:"), fields.size()));
    const auto duration =
        consume(seconds, ", seconds:") ? as_duration(take_number(seconds), 1s) : std::nullopt;
    const bool whole =
        (seconds.starts_with(',') && (seconds.size() == 1 || !is_digit(seconds[1]))) ||
        (trim(seconds).empty() && !line.unterminated) || seconds.starts_with('"');
    if (!number || !duration || !whole) return count_damaged(line);
    LoggedStep step{*number, duration};
    step.tflops = as_amount(number_after(fields, "TFLOP/s/device:"));
    if (!step.tflops) step.tflops = as_amount(number_after(fields, "TFLOP/s:"));
    step.tokens_per_second = as_amount(number_after(fields, "Tokens/s/device:"));
    step.loss = number_after(fields, "loss:");
    if (line.unterminated && !step.loss) step.tflops = step.tokens_per_second = std::nullopt;
    if (contains_any(fields, {"Tokens/s/device:", "total_weights:"})) log().format = "maxtext";
    add(rank, std::move(step));
  }

  void read_setting(std::string_view text) {
    if (contains_any(text,
                     {"* Running training *", "Calculated TFLOPs per pass:", "Total TFLOPs:"})) {
      note_start();
    }
    LogSetting& setting = log().setting;
    const auto note = [&](std::optional<double>& figure, std::string_view key) {
      if (const auto value = as_amount(number_after(text, key)); value > 0) figure = value;
    };
    note(setting.tflops_per_step, "Calculated TFLOPs per pass:");
    note(setting.tflops_per_step, "Total TFLOPs:");
    note(setting.devices, "Num_devices:");
    note(setting.global_batch, "Total train batch size (w. parallel & distributed) =");
    note(setting.global_batch, "Config param global_batch_size_to_train_on:");
    note(device_batch_, "Instantaneous batch size per device =");
    read_compile_time(text, setting);
  }

  /// MaxText gives no rates while it ramps the batch up, and those steps are less work.
  void mark_ramp() {
    for (auto& [rank, steps] : log().ranks) {
      const auto full =
          std::ranges::find_if(steps, [](auto& step) { return step.tflops.has_value(); });
      if (log().format != "maxtext" || steps.end() - full < 2) continue;
      std::for_each(steps.begin(), full, [](LoggedStep& step) { step.use = LogUse::kWarmup; });
    }
  }

  void settle() override {
    mark_ramp();
    LogSetting& setting = log().setting;
    if (setting.devices || !device_batch_ || !setting.global_batch) return;
    const double devices = *setting.global_batch / *device_batch_;
    if (as_step_number(devices) > 0) setting.devices = devices;
  }

  std::optional<double> device_batch_;
};

class GenerationLines final : public LineFormat {
 public:
  GenerationLines() : LineFormat("maxdiffusion-inference") {}

  void read(const LogLine& line) override {
    if (!contains(line.text, "_time:")) return;
    read_compile_time(line.text, log().setting);
    const auto duration = as_duration(number_after(line.text, "generation_time:"), 1s);
    if (!duration) return;
    std::vector<LoggedStep>& steps = log().ranks[rank_in(line.text)];
    steps.push_back({std::ssize(steps), duration});
    count_step();
  }
};

}  // namespace

std::unique_ptr<LineFormat> completed_step_lines() {
  return std::make_unique<CompletedStepLines>();
}

std::unique_ptr<LineFormat> generation_lines() {
  return std::make_unique<GenerationLines>();
}

}  // namespace laptime::logs
