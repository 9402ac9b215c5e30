// Reads the JSON lines that StepProfiler and the hook write, which docs/logs.md describes: a header
// from each process, and then a line for each of its steps.
#include <simdjson.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::logs {
namespace {

// StepProfiler writes version 1. The hook writes 2, which also has lines that are no steps.
constexpr int kOwnLogVersion = 2;

using JsonLine = simdjson::dom::element;

std::optional<double> number_at(JsonLine object, const char* key) {
  double value = 0;
  if (object[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

std::string text_at(JsonLine object, const char* key) {
  std::string_view value;
  if (object[key].get(value) != simdjson::SUCCESS) return "";
  return std::string(value);
}

bool is_true_at(JsonLine object, const char* key) {
  bool value = false;
  return object[key].get(value) == simdjson::SUCCESS && value;
}

std::map<std::string, double> numbers_at(JsonLine object, const char* key) {
  std::map<std::string, double> numbers;
  simdjson::dom::object members;
  if (object[key].get(members) != simdjson::SUCCESS) return numbers;
  for (const simdjson::dom::key_value_pair member : members) {
    double value = 0;
    if (member.value.get(value) == simdjson::SUCCESS) numbers[std::string(member.key)] = value;
  }
  return numbers;
}

std::map<std::string, Nanos> stages_in(JsonLine object) {
  std::map<std::string, Nanos> stages;
  for (const auto& [name, time] : numbers_at(object, "stages_ns")) {
    if (const auto duration = as_duration(time, 1ns)) stages[name] = *duration;
  }
  return stages;
}

class OwnFormat final : public LineFormat {
 public:
  OwnFormat() : LineFormat(kOwnLogFormat) {}

  void read(const LogLine& line) override {
    if (trim(line.text).empty()) return;
    JsonLine object;
    if (parser_.parse(line.text.data(), line.text.size()).get(object) != simdjson::SUCCESS) {
      note_damaged_line(line);
    } else if (!text_at(object, "format").empty()) {
      read_header(object);
    } else if (const auto first = as_step_number(number_at(object, "steady_from"))) {
      steady_from_[rank_] = *first;
    } else if (const auto others = as_duration(number_at(object, "other_loops_ns"), 1ns)) {
      log().other_loops = *others;
      log().steps_for_each = numbers_at(object, "steps_for_each");
    } else {
      read_step(object, line);
    }
  }

 private:
  void read_header(JsonLine object) {
    const double version = number_at(object, "version").value_or(0);
    if (version < 1 || version > kOwnLogVersion) {
      throw Error("is a step log of another version than 1 or " + std::to_string(kOwnLogVersion) +
                  ", which are all that this laptime reads");
    }
    rank_ = as_rank(number_at(object, "rank")).value_or(0);
    note_process_start();
    log().steps_by = text_at(object, "steps_by");
    log().steps_are = text_at(object, "steps_are");
    log().setting = {.device = text_at(object, "device"),
                     .dtype = text_at(object, "dtype"),
                     .devices = as_amount(number_at(object, "devices")),
                     .tflops_per_step = as_amount(number_at(object, "tflops_per_step")),
                     .peak_tflops = as_amount(number_at(object, "peak_tflops"))};
  }

  void read_step(JsonLine object, const LogLine& line) {
    const auto number = as_step_number(number_at(object, "step"));
    const auto duration = as_duration(number_at(object, "duration_ns"), 1ns);
    if (!number || !duration) {
      note_damaged_line(line);
      return;
    }
    LoggedStep step{.number = *number,
                    .duration = duration,
                    .tflops = as_amount(number_at(object, "tflops_per_sec")),
                    .tokens_per_second = as_amount(number_at(object, "tokens_per_sec")),
                    .loss = number_at(object, "loss"),
                    .peak_bytes = as_amount(number_at(object, "peak_memory_bytes")),
                    .before = as_duration(number_at(object, "before_ns"), 1ns),
                    .stages = stages_in(object),
                    .input_size = as_amount(number_at(object, "input_size")),
                    .mark = text_at(object, "mark")};
    // JSON has no NaN, so such a loss is written as text.
    if (!step.loss) step.loss = parse_number<double>(text_at(object, "loss"));
    if (is_true_at(object, "after_trace")) step.use = LogUse::kAfterTrace;
    if (is_true_at(object, "profiled")) step.use = LogUse::kProfiled;
    add_step(rank_, std::move(step));
  }

  /// The hook knows only later which steps were warm-up.
  void finalize() override {
    for (auto& [rank, steps] : log().ranks) {
      for (LoggedStep& step : steps) {
        if (step.number >= steady_from_[rank]) break;
        step.use = LogUse::kWarmup;
        step.is_known_warmup = true;
      }
    }
  }

  /// The headers state the ranks, so no prefix can have been mistaken for one.
  void drop_other_runs(int /*last_rank*/) override {}

  simdjson::dom::parser parser_;
  std::map<int, std::int64_t> steady_from_;  // by rank
  int rank_ = 0;                             // of the last header
};

}  // namespace

std::unique_ptr<LineFormat> own_format() {
  return std::make_unique<OwnFormat>();
}

}  // namespace laptime::logs
