// The block of "Label: value" lines that the serving benchmarks of vLLM, vLLM-Omni and SGLang
// print.
#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/console_labels.h"
#include "laptime/readers/results/grid.h"
#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

bool is_load_key(const std::string& key) {
  return key == "max_concurrency" || key == "request_rate" || key == "burstiness";
}

struct ConsoleBlock {
  const PastedLine* first = nullptr;
  Preamble preamble;
  std::vector<LabelledLine> lines;
  bool is_offline = false;

  [[nodiscard]] bool has(const std::string& key) const {
    return std::ranges::count(lines, key, &LabelledLine::key) > 0;
  }
};

std::vector<ConsoleBlock> find_console_blocks(const Pasted& pasted) {
  static const RE2 banner("(?i)(Serving|Offline Throughput|Stage) Benchmark Result");
  static const RE2 rule(R"(={20}\W*$)");
  static const RE2 part_of_block(R"(^\W*-{3}\w|= .* Result =|[:;,|\t][\s"]*[\d.,]+\W*$)");
  std::vector<ConsoleBlock> blocks;
  ConsoleBlock next;  // what has come since the last block
  bool is_open = false;
  const auto open = [&](const PastedLine& line, bool is_offline) {
    next.first = &line;
    next.is_offline = is_offline;
    blocks.push_back(std::exchange(next, {}));
    is_open = true;
  };
  for (const PastedLine& line : pasted.lines) {
    if (std::string kind; RE2::PartialMatch(line.text, banner, &kind)) {
      is_open = false;  // vLLM-Omni's stages repeat the labels of the whole
      if (lower_case(kind) != "stage") open(line, contains(kind, " "));
      continue;
    }
    const std::optional<LabelledLine> found = labelled_line(line);
    const bool is_load = found && is_load_key(found->key);
    const bool counts = found && found->key == "completed";
    if (is_open && blocks.back().has("completed") && blocks.back().has("duration")) {
      // The closing rule may not have been copied.
      const bool is_rule = RE2::PartialMatch(line.text, rule) && !contains(line.text, " Result ");
      is_open = !(is_rule || is_load || counts || Preamble::begins_run(line));
    }
    if (counts && !is_open) open(line, false);
    if (found && is_open) {
      blocks.back().lines.push_back(*found);
    } else if (is_load) {
      std::erase_if(next.lines, [&](const LabelledLine& old) { return old.key == found->key; });
      next.lines.push_back(*found);
    } else if (!is_open || !RE2::PartialMatch(line.text, part_of_block)) {
      next.preamble.read(line);
    }
  }
  return blocks;
}

/// A diff of two outputs holds a block for each side.
std::vector<ConsoleBlock> with_diffs_split(std::vector<ConsoleBlock> blocks) {
  const auto sign_of = [](const LabelledLine& line) { return diff_sign(*line.line); };
  std::vector<ConsoleBlock> sides;
  for (ConsoleBlock& block : blocks) {
    const auto removed = std::ranges::find(block.lines, '-', sign_of);
    const auto added = std::ranges::find(block.lines, '+', sign_of);
    if (removed == block.lines.end() || added == block.lines.end()) {
      sides.push_back(std::move(block));
      continue;
    }
    for (const char left_out : {'+', '-'}) {
      ConsoleBlock& side = sides.emplace_back(block);
      side.first = (left_out == '+' ? removed : added)->line;
      std::erase_if(side.lines, [&](const auto& line) { return sign_of(line) == left_out; });
    }
  }
  return sides;
}

/// Turns a block into the JSON that its tool would have saved.
class BlockDocument {
 public:
  BlockDocument(const ConsoleBlock& block, std::optional<char> decimal_mark)
      : numbers_(decimal_mark) {
    for (const LabelledLine& line : block.lines) numbers_.learn_from(line.value);
    for (const LabelledLine& line : block.lines) add_line(line);
    add_arguments(block.preamble);
  }

  Object members;
  std::string fault;  ///< The first line whose value could not be read.

 private:
  void add(const std::string& key, Value value) {
    if (find(members, key) == nullptr) members.push_back({key, std::move(value)});
  }

  void add_line(const LabelledLine& line) {
    static const RE2 word_key("backend|model|dataset|task");
    static const RE2 whole_figure(R"(.*([.,]\d\d|s))");
    const std::string& key = line.key;
    std::string value = line.value;
    if (RE2::FullMatch(key, word_key)) return add(key, redact(value));
    if (key == "request_rate" && lower_case(value) == "inf") return add(key, "inf");
    if (is_load_key(key) && !is_quantity(value)) return;  // "not set", "None"
    if (double sent = 0;
        key == "completed" && RE2::FullMatch(line.value, R"((\d+)/(\d+))", &value, &sent)) {
      add("num_prompts", sent);
    }
    const std::optional<double> number = numbers_.value(value);
    const bool is_cut = line.line->unterminated && !RE2::FullMatch(value, whole_figure);
    if (!number || is_cut) {
      if (fault.empty() && !is_blank_cell(value)) {
        fault = fmt::format("line {}: '{}' {}", line.line->number, shorten(printable(value), 40),
                            number ? "may be cut short" : "is not one number");
      }
      return;
    }
    if (fault.empty() && key == "output_throughput" && find(members, key) != nullptr) {
      fault = fmt::format("line {}: the block has a second throughput", line.line->number);
    }
    // vLLM's first versions put units after the values, and the first token's time into TPOT.
    if (unit_in(value) && contains(key, "tpot")) return;
    const std::optional<TypedUnit> unit = line.unit ? line.unit : unit_in(value);
    double scale = unit ? unit->scale : 1;
    if (unit && key.ends_with("_ms")) scale *= 1e3;
    add(key, *number * scale);
  }

  void add_arguments(const Preamble& preamble) {
    const std::map<std::string, std::string> arguments = preamble.arguments();
    const auto text = [&](const char* name) {
      return arguments.contains(name) ? redact(arguments.at(name)) : "";
    };
    const Value counts = members;
    if (at(counts, "completed").number() && at(counts, "failed").number()) {
      add("num_prompts", *at(counts, "completed").number() + *at(counts, "failed").number());
    }
    if (preamble.requests_sent() && text("num_prompts").empty()) {
      add("num_prompts", preamble.requests_sent());
    }
    for (const char* name :
         {"num_prompts", "max_concurrency", "request_rate", "burstiness", "num_warmups"}) {
      const std::optional<double> number = parse_number<double>(text(name));
      if (number) add(name, std::isfinite(*number) ? Value(*number) : Value("inf"));
    }
    for (const char* name : {"dataset_name", "backend", "label", "tag"}) {
      if (!text(name).empty()) add(name, text(name));
    }
    if (!text("model").empty()) add("model", text("model"));
    const bool is_made_up = text("dataset_name").starts_with("random");
    if (const std::string path = text("dataset_path"); !path.empty() && !is_made_up) {
      add("dataset_file", path.substr(path.rfind('/') + 1));
    }
    if (const auto prefix = parse_number<double>(text("random_prefix_len"));
        prefix > 0 && is_made_up) {
      add("prefix_tokens", prefix);
    }
  }

  PrintedNumbers numbers_;
};

/// The diffusion benchmarks print the same banner, and save other keys.
Run diffusion_block_result(Object members) {
  const Value printed = members;
  const std::optional<double> completed = at(printed, "completed").number();
  const std::optional<double> sent = at(printed, "num_prompts").number();
  append(members, {{"completed_requests", completed.value_or(0)},
                   {"failed_requests", sent && completed ? Value(*sent - *completed) : Value()},
                   {"throughput_qps", at(printed, "request_throughput")},
                   {"benchmark_params", Object{{"max_concurrency", at(printed, "max_concurrency")},
                                               {"request_rate", at(printed, "request_rate")}}}});
  return read_diffusion_serving(members).value();
}

Run block_result(const ConsoleBlock& block, const Object& members) {
  Run result =
      block.has("latency_mean") ? diffusion_block_result(members) : serving_result(members);
  if (block.is_offline) result = as_offline_throughput(std::move(result));
  add_load_keys(members, result);
  mark_as_summary(result);
  return result;
}

}  // namespace

std::vector<Run> read_serving_console(const Pasted& pasted, Warnings& warnings) {
  std::vector<PastedRun> runs;
  std::string first_fault;
  for (const ConsoleBlock& block : with_diffs_split(find_console_blocks(pasted))) {
    BlockDocument document(block, pasted.decimal_mark);
    Run result = block_result(block, document.members);
    const bool is_usable = !result.figures.empty() || result.completed == 0;
    if (!is_usable && block.lines.empty()) continue;  // the banner's words, in a sentence
    if (!is_usable && document.fault.empty()) {
      document.fault =
          fmt::format("line {}: the block has no throughput or latency", block.first->number);
    }
    if (!document.fault.empty()) {
      warnings.push_back({"rows-skipped", fmt::format("{}, so {} is left out", document.fault,
                                                      is_usable ? "it" : "its block")});
    }
    if (first_fault.empty()) first_fault = document.fault;
    if (is_usable) {
      runs.push_back(
          {std::move(result), block.first->place(), block.preamble.text_above(*block.first)});
    }
  }
  if (runs.empty() && !first_fault.empty()) {
    throw Error("is a serving benchmark's output with no figures to rank; " + first_fault);
  }
  return tell_runs_apart(std::move(runs));
}

}  // namespace laptime
