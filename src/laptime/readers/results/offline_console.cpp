// Reads the lines that offline benchmarks print:
//   vllm bench latency     Avg latency: 1.52 seconds
//   vllm bench throughput  Throughput: 7.15 requests/s, 4656.00 total tokens/s, ...
//   bench_one_batch        Total. latency: 0.512 s, throughput: 2500.00 token/s
// They state no lengths, so those come from the command above them or from their figures.
#include <re2/re2.h>

#include <cmath>
#include <utility>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/offline.h"
#include "laptime/readers/results/repeats.h"
#include "laptime/readers/results/serving.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {
namespace {

// A length that follows from rounded figures counts as exact within this share, which is less than
// the tolerance of lengths.
constexpr double kMaxErrorOfExactLength = 0.04;
// With a greater error than this, as from "0.01 requests/s", it says nothing.
constexpr double kMaxErrorOfUsefulLength = 0.2;

std::optional<double> number_argument(const BenchmarkArguments& arguments, const char* name) {
  if (!arguments.contains(name)) return std::nullopt;
  return parse_number<double>(arguments.at(name));
}

/// With no server, the benchmark's own arguments are the engine's settings.
void add_engine_arguments(const BenchmarkArguments& arguments, Run& result) {
  static const RE2 no_fact(
      "(.*_)?(json|dir|path|file|filename|port|seed|len|function|token|tokenizer|device|backend)|"
      "subparser|bench_type|num_iters.*|batch_size|dataset|num_prompts|"
      "(hf|random|sonnet|prefix_repetition)_.*");
  for (const auto& [name, value] : arguments) {
    const bool is_fact =
        name == "attention_backend" || name == "max_model_len" || !RE2::FullMatch(name, no_fact);
    if (is_fact && value != "auto") set_fact(result.facts, name, redact(name, value));
  }
  if (const auto warmups = number_argument(arguments, "num_iters_warmup")) {
    result.warmed_up = *warmups > 0;
  }
}

/// Sets the lengths that the rates imply. `total` is the tokens of a prompt and its reply, and may
/// be off by the share `error`.
void add_implied_lengths(double total, double error, Run& result) {
  if (error > kMaxErrorOfExactLength) set_token_mix(result);
  if (error > kMaxErrorOfUsefulLength) return;
  set_total_length(result, total);
  if (const std::optional<double> rate = result.value(Metric::kTokens)) {
    const double output = *rate / result.figures.at(Metric::kItems).value;
    set_length(result, "input_tokens", total - output);
    set_length(result, "output_tokens", output);
  }
  if (error <= kMaxErrorOfExactLength) return;
  for (const char* name : {"input_tokens", "output_tokens", "total_tokens"}) {
    // Each of two runs that are compared may be off by that much.
    if (result.facts.contains(name)) result.facts.at(name).tolerance += 2 * error;
  }
}

/// The data set may override the lengths in the arguments, so those count only if the rates agree.
void add_throughput_lengths(const BenchmarkArguments& arguments, Run& result) {
  const std::optional<double> token_rate = result.value(Metric::kTotalTokens);
  if (!token_rate || !result.value(Metric::kItems)) {
    set_token_mix(result);
    return;
  }
  const Figure& prompt_rate = result.figures.at(Metric::kItems);
  const double total = *token_rate / prompt_rate.value;
  const double error = prompt_rate.rounding / prompt_rate.value;
  const std::optional<double> input = number_argument(arguments, "input_len");
  const std::optional<double> output = number_argument(arguments, "output_len");
  if (input && output &&
      std::abs((*input + *output) / total - 1) <= error + kMaxErrorOfExactLength) {
    set_total_length(result, *input + *output);
    set_length(result, "input_tokens", input);
    set_length(result, "output_tokens", output);
  } else {
    add_implied_lengths(total, error, result);
  }
}

/// One line of bench_one_batch. Its time and its rate multiply to the tokens that it covers.
struct BatchPhase {
  Figure time;
  double tokens = 0;
};

/// A decoding step makes one token for each prompt, so its tokens are the batch size.
void add_shape_of_phases(const BatchPhase& prefill, const BatchPhase& decode,
                         const BatchPhase& total, Run& result) {
  const double batch = std::max(std::round(decode.tokens), 1.0);
  const double input = std::round(prefill.tokens / batch);
  const double output = std::round(total.tokens / batch - input);
  const double error = total.tokens / batch * total.time.rounding / total.time.value;
  std::optional<double> exact_output;
  // An error below half a token is rounded away.
  if (error <= std::max(kMaxErrorOfExactLength * output, 0.5)) exact_output = output;
  set_batch_shape(result, batch, input, exact_output);
}

class OfflineConsoleReader {
 public:
  explicit OfflineConsoleReader(std::optional<char> decimal_mark) : numbers_(decimal_mark) {}

  /// Each of the functions that this tries returns whether the line was its own.
  void read(const PastedLine& line) {
    if (read_latency(line) || read_percentile(line)) return;
    if (read_throughput(line) || read_token_total(line)) return;
    if (read_batch_marker(line) || read_batch_phase(line)) return;
    preamble_.read(line);
  }

  std::vector<PastedRun> finish() && { return std::move(runs_); }

 private:
  Run& begin_run(Run result, const PastedLine& line) {
    // One command of SGLang's runs a batch of each size. Others' figures may follow one another.
    const TextAbove above = preamble_.text_above(line);
    const bool follows_directly =
        last_run(result.format) != nullptr && above.lines.empty() && above.commands.empty();
    const bool may_share_command = follows_directly || result.format == "sglang-batch";
    const BenchmarkArguments arguments = preamble_.arguments();
    if (!may_share_command || !arguments.empty()) arguments_ = arguments;
    add_engine_arguments(arguments_, result);
    result.is_summary = true;
    runs_.push_back({std::move(result), line.place(), above});
    preamble_ = {};
    return runs_.back().result;
  }

  /// Returns the last run if it has this format, and otherwise null.
  Run* last_run(std::string_view format) {
    if (runs_.empty() || runs_.back().result.format != format) return nullptr;
    return &runs_.back().result;
  }

  void set_printed(Run& result, Metric metric, const std::string& printed) {
    numbers_.learn_from(printed);
    const std::optional<Figure> figure = numbers_.figure(printed);
    if (figure && figure->value > 0) result.figures[metric] = *figure;
  }

  bool read_latency(const PastedLine& line) {
    static const RE2 mean(R"((?i)Avg latency: *(\d[\d.,e-]*) seconds)");
    std::string seconds;
    if (!RE2::PartialMatch(line.text, mean, &seconds)) return false;
    Run& result = begin_run(batch_result("vllm-latency"), line);
    set_printed(result, Metric::kTime, seconds);
    set_batch_shape(result, number_argument(arguments_, "batch_size"),
                    number_argument(arguments_, "input_len"),
                    number_argument(arguments_, "output_len"));
    return true;
  }

  bool read_percentile(const PastedLine& line) {
    static const RE2 percentile(R"((?i)(\d+)% percentile latency: *(\d[\d.,e-]*) seconds)");
    int percent = 0;
    std::string seconds;
    Run* result = last_run("vllm-latency");
    if (result == nullptr || !RE2::PartialMatch(line.text, percentile, &percent, &seconds)) {
      return false;
    }
    if (percent == 50) set_printed(*result, Metric::kMedianTime, seconds);
    if (percent == 99) set_printed(*result, Metric::kP99Time, seconds);
    return true;
  }

  bool read_throughput(const PastedLine& line) {
    static const RE2 rates(
        R"((?i)Throughput: *([\d.,]+) requests/s[,;"\t ]+([\d.,]+) (?:total )?tokens/s)"
        R"((?:[,;"\t ]+([\d.,]+) output tokens/s)?)");
    std::string prompts;
    std::string total;
    std::string output;
    if (!RE2::PartialMatch(line.text, rates, &prompts, &total, &output)) return false;
    Run& result = begin_run(prompts_result("vllm-throughput"), line);
    set_printed(result, Metric::kItems, prompts);
    set_printed(result, Metric::kTotalTokens, total);
    set_printed(result, Metric::kTokens, output);
    result.completed = number_argument(arguments_, "num_prompts");
    set_fact(result.facts, "num_prompts", text_of(result.completed));
    add_throughput_lengths(arguments_, result);
    return true;
  }

  bool read_token_total(const PastedLine& line) {
    static const RE2 token_total(R"((?i)Total num (prompt|output) tokens: *(\d[\d.,]*\d|\d))");
    std::string side;
    std::string total;
    Run* result = last_run("vllm-throughput");
    if (result == nullptr || !RE2::PartialMatch(line.text, token_total, &side, &total)) {
      return false;
    }
    const std::optional<double> tokens = numbers_.value(total);
    if (!tokens) return true;
    const std::string name = lower_case(side) == "prompt" ? "input_tokens" : "output_tokens";
    const double prompts = result->completed.value_or(0);
    if (prompts > 0) {
      set_length(*result, name, *tokens / prompts);
    } else {
      // Another total may merely be of more prompts, so it counts as load and not as work.
      result->facts["all_" + name] = {FactRole::kLoad, text_of(tokens)};
    }
    return true;
  }

  bool read_batch_marker(const PastedLine& line) {
    static const RE2 marker(R"((Warmup|Benchmark) \.\.\.)");
    std::string name;
    if (!RE2::PartialMatch(line.text, marker, &name)) return false;
    // What came before "Benchmark ..." was the warm-up, even if its own marker was not copied.
    if (name == "Benchmark" && last_run("sglang-batch") != nullptr && !in_warmup_) runs_.pop_back();
    in_warmup_ = name == "Warmup";
    return true;
  }

  bool read_batch_phase(const PastedLine& line) {
    static const RE2 phase(
        R"((Prefill|Decode|Total)(?: \d+)?\. +(?:Batch size: \d+, )?(median )?)"
        R"(latency: *([\d.,]+) s[,;"\t ]+(?:median )?throughput: *([\d.,]+) token/s)");
    std::string name;
    std::string median;
    std::string seconds;
    std::string printed_rate;
    if (!RE2::PartialMatch(line.text, phase, &name, &median, &seconds, &printed_rate)) return false;
    numbers_.learn_from(printed_rate);
    const std::optional<Figure> time = numbers_.figure(seconds);
    const std::optional<double> rate = numbers_.value(printed_rate);
    if (in_warmup_ || !time || !rate) return true;
    const BatchPhase measured{*time, time->value * *rate};
    if (name == "Prefill") {
      prefill_ = measured;
      decode_.reset();
    } else if (name == "Total") {
      add_batch(measured, line);
    } else if (!median.empty()) {  // the first few steps have lines of their own too
      decode_ = measured;
    }
    return true;
  }

  void add_batch(const BatchPhase& total, const PastedLine& line) {
    Run& result = begin_run(batch_result("sglang-batch"), line);
    const std::optional<BatchPhase> prefill = std::exchange(prefill_, std::nullopt);
    const std::optional<BatchPhase> decode = std::exchange(decode_, std::nullopt);
    result.figures[Metric::kTime] = total.time;
    if (prefill) result.figures[Metric::kTtft] = prefill->time;
    if (decode) result.figures[Metric::kMedianTpot] = decode->time;
    if (prefill && decode) add_shape_of_phases(*prefill, *decode, total, result);
    if (!result.number("output_tokens")) {
      result.facts["batch_tokens"] = {FactRole::kShape, text_of(std::round(total.tokens)),
                                      total.tokens, kMaxErrorOfExactLength};
    }
  }

  std::vector<PastedRun> runs_;
  PrintedNumbers numbers_;
  Preamble preamble_;                  // since the last run
  BenchmarkArguments arguments_;       // of the last run
  std::optional<BatchPhase> prefill_;  // of the batch whose lines are being read
  std::optional<BatchPhase> decode_;
  bool in_warmup_ = false;
};

std::vector<Run> read_offline_console(const PastedText& pasted, Warnings& /*warnings*/) {
  OfflineConsoleReader reader(pasted.decimal_mark);
  for (const PastedLine& line : pasted.lines) reader.read(line);
  return tell_runs_apart(std::move(reader).finish());
}

}  // namespace

ResultFormat offline_console_format() {
  const char* any_line = R"((?i)Avg latency: *[\d.,e-]+ seconds|)"
                         R"(Throughput: *[\d.,]+ requests/s.* tokens/s|)"
                         R"(Total\. +latency: .* token/s)";
  return {.console_signatures = {{.patterns = {any_line}}}, .read_console = read_offline_console};
}

}  // namespace laptime
