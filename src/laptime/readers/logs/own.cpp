// Reads the JSON lines that StepProfiler writes, which docs/logs.md describes: a header from each
// process, and then a line for each of its steps.
#include <simdjson.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::logs {
namespace {

constexpr int kOwnLogVersion = 1;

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

std::map<std::string, Nanos> stages_in(JsonLine object) {
  std::map<std::string, Nanos> stages;
  simdjson::dom::object members;
  if (object["stages_ns"].get(members) != simdjson::SUCCESS) return stages;
  for (const simdjson::dom::key_value_pair member : members) {
    double time = 0;
    if (member.value.get(time) != simdjson::SUCCESS) continue;
    if (const auto duration = as_duration(time, 1ns)) stages[std::string(member.key)] = *duration;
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
    } else {
      read_step(object, line);
    }
  }

 private:
  void read_header(JsonLine object) {
    if (number_at(object, "version") != kOwnLogVersion) {
      throw Error("is a step log of another version than " + std::to_string(kOwnLogVersion) +
                  ", which is all that this laptime reads");
    }
    rank_ = as_rank(number_at(object, "rank")).value_or(0);
    note_process_start();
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
                    .stages = stages_in(object)};
    // JSON has no NaN, so such a loss is written as text.
    if (!step.loss) step.loss = parse_number<double>(text_at(object, "loss"));
    if (is_true_at(object, "profiled")) step.use = LogUse::kProfiled;
    add_step(rank_, std::move(step));
  }

  /// The headers state the ranks, so no prefix can have been mistaken for one.
  void drop_other_runs(int /*last_rank*/) override {}

  simdjson::dom::parser parser_;
  int rank_ = 0;  // of the last header
};

}  // namespace

std::unique_ptr<LineFormat> own_format() {
  return std::make_unique<OwnFormat>();
}

}  // namespace laptime::logs
