// Reads the block of "Label: value" lines that the serving benchmarks of vLLM, vLLM-Omni and SGLang
// print. Each block is turned into the JSON that its tool would have saved, and is read as that.
#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/cells.h"
#include "laptime/readers/results/console_blocks.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/offline.h"
#include "laptime/readers/results/repeats.h"
#include "laptime/readers/results/serving.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {
namespace {

/// Turns a block into the JSON that its tool would have saved.
class BlockDocument {
 public:
  BlockDocument(const ConsoleBlock& block, std::optional<char> decimal_mark)
      : numbers_(decimal_mark) {
    for (const LabelledLine& line : block.lines) numbers_.learn_from(line.value);
    for (const LabelledLine& line : block.lines) add_line(line);
    add_arguments(block.preamble);
  }

  [[nodiscard]] const Object& members() const { return members_; }
  /// Describes the first line whose value could not be read. It is empty if there is none.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  /// The first value of a key counts, so the block's own lines come before the arguments.
  void add(const std::string& key, Value value) {
    if (find(members_, key) == nullptr) members_.push_back({key, std::move(value)});
  }

  [[nodiscard]] std::optional<double> number_of(std::string_view key) const {
    const Value* value = find(members_, key);
    if (value == nullptr) return std::nullopt;
    return value->number();
  }

  void note_problem(const LabelledLine& line, const std::string& what) {
    if (problem_.empty()) problem_ = line.line->place() + ": " + what;
  }

  void add_line(const LabelledLine& line) {
    static const RE2 text_key("backend|model|dataset|task");
    static const RE2 out_of(R"((\d+)/(\d+))");
    std::string completed;
    double sent = 0;
    if (RE2::FullMatch(line.key, text_key)) {
      add(line.key, redact(line.value));
    } else if (line.key == "request_rate" && lower_case(line.value) == "inf") {
      add(line.key, "inf");
    } else if (line.key == "completed" && RE2::FullMatch(line.value, out_of, &completed, &sent)) {
      add("num_prompts", sent);
      add_number(line, completed);
    } else if (!states_load(line) || is_quantity(line.value)) {  // a load may be "not set"
      add_number(line, line.value);
    }
  }

  void add_number(const LabelledLine& line, const std::string& value) {
    static const RE2 whole_figure(R"(.*([.,]\d\d|s))");  // two decimals, or a unit
    const std::optional<double> number = numbers_.value(value);
    if (!number) {
      if (is_blank_cell(value)) return;
      note_problem(line, fmt::format("'{}' is not one number", cell_in_message(value)));
      return;
    }
    if (line.line->unterminated && !RE2::FullMatch(value, whole_figure)) {
      note_problem(line, fmt::format("'{}' may be cut short", cell_in_message(value)));
      return;
    }
    if (line.key == "output_throughput" && find(members_, line.key) != nullptr) {
      note_problem(line, "the block has a second throughput");
    }
    std::optional<TypedUnit> unit = unit_in(value);
    // vLLM's first versions put units after the values, and the first token's time into TPOT.
    if (unit && contains(line.key, "tpot")) return;
    if (line.unit) unit = line.unit;
    double scale = 1;
    if (unit) scale = unit->scale;
    if (unit && line.key.ends_with("_ms")) scale *= 1e3;
    add(line.key, *number * scale);
  }

  /// Adds what the block does not state, from the command and the progress bar above it.
  void add_arguments(const Preamble& preamble) {
    const BenchmarkArguments arguments = preamble.arguments();
    const auto text = [&](const char* name) -> std::string {
      if (!arguments.contains(name)) return "";
      return redact(arguments.at(name));
    };
    const std::optional<double> completed = number_of("completed");
    const std::optional<double> failed = number_of("failed");
    if (completed && failed) add("num_prompts", *completed + *failed);
    if (preamble.requests_sent() && text("num_prompts").empty()) {
      add("num_prompts", preamble.requests_sent());
    }
    for (const char* name :
         {"num_prompts", "max_concurrency", "request_rate", "burstiness", "num_warmups"}) {
      const std::optional<double> number = parse_number<double>(text(name));
      if (!number) continue;
      if (std::isfinite(*number)) {
        add(name, *number);
      } else {
        add(name, "inf");
      }
    }
    for (const char* name : {"dataset_name", "backend", "label", "tag", "model"}) {
      if (!text(name).empty()) add(name, text(name));
    }
    if (text("dataset_name").starts_with("random")) {
      const std::optional<double> prefix = parse_number<double>(text("random_prefix_len"));
      if (prefix > 0) add("prefix_tokens", prefix);
    } else if (!text("dataset_path").empty()) {
      add("dataset_file", last_path_part(text("dataset_path")));
    }
  }

  PrintedNumbers numbers_;
  Object members_;
  std::string problem_;
};

/// The diffusion benchmarks print the same banner, but save other keys.
Run diffusion_block_result(Object members) {
  const Value printed = members;
  const std::optional<double> completed = at(printed, "completed").number();
  const std::optional<double> sent = at(printed, "num_prompts").number();
  Value failed;
  if (sent && completed) failed = *sent - *completed;
  append(members, {{"completed_requests", completed.value_or(0)},
                   {"failed_requests", failed},
                   {"throughput_qps", at(printed, "request_throughput")},
                   {"benchmark_params", Object{{"max_concurrency", at(printed, "max_concurrency")},
                                               {"request_rate", at(printed, "request_rate")}}}});
  return diffusion_result(members);
}

Run block_result(const ConsoleBlock& block, const Object& members) {
  Run result;
  if (block.has("latency_mean")) {
    result = diffusion_block_result(members);
  } else {
    result = serving_result(members);
  }
  if (block.is_offline) result = as_sglang_offline(std::move(result));
  add_load_keys(members, result);
  mark_as_summary(result);
  return result;
}

std::vector<Run> read_serving_console(const PastedText& pasted, Warnings& warnings) {
  std::vector<PastedRun> runs;
  std::string first_problem;
  for (const ConsoleBlock& block : find_console_blocks(pasted)) {
    const BlockDocument document(block, pasted.decimal_mark);
    Run result = block_result(block, document.members());
    // A run in which every request failed has no figures, and is a result all the same.
    const bool is_usable = !result.figures.empty() || result.completed == 0;
    if (!is_usable && block.lines.empty()) continue;  // the banner's words, in a sentence
    std::string problem = document.problem();
    if (!is_usable && problem.empty()) {
      problem = block.first->place() + ": the block has no throughput or latency";
    }
    if (!problem.empty()) {
      const char* left_out = is_usable ? "it" : "its block";
      warnings.push_back({"rows-skipped", fmt::format("{}, so {} is left out", problem, left_out)});
    }
    if (first_problem.empty()) first_problem = problem;
    if (!is_usable) continue;
    runs.push_back(
        {std::move(result), block.first->place(), block.preamble.text_above(*block.first)});
  }
  if (runs.empty() && !first_problem.empty()) {
    throw Error("is a serving benchmark's output with no figures to rank; " + first_problem);
  }
  return tell_runs_apart(std::move(runs));
}

}  // namespace

ResultFormat serving_console_format() {
  const char* banner = R"((?i)=[ \x1b\[\d;m]*(Serving|Offline Throughput) Benchmark Result)";
  const char* first_labels = R"((?i)Successful requests:.*\n(.*\n){0,4}.*Benchmark duration)";
  return {
      .console_signatures = {{.patterns = {banner}}, {.patterns = {first_labels}}},
      .read_console = read_serving_console,
  };
}

}  // namespace laptime
