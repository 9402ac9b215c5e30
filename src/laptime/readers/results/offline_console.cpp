// The lines that `vllm bench latency` and `throughput`, and SGLang's bench_one_batch, print.
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/offline.h"
#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// A length that follows from rounded figures counts as exact within this.
constexpr double kMostLengthError = 0.04;
// With a greater error, as from "0.01 requests/s", it says nothing.
constexpr double kUselessLengthError = 0.2;

using Arguments = std::map<std::string, std::string>;

std::optional<double> number_argument(const Arguments& arguments, const char* name) {
  return arguments.contains(name) ? parse_number<double>(arguments.at(name)) : std::nullopt;
}

/// With no server, the benchmark's own arguments are the engine's settings.
void add_engine_arguments(const Arguments& arguments, Run& result) {
  static const RE2 incidental(
      "(.*_)?(json|dir|path|file|filename|port|seed|len|function|token|tokenizer|device|backend)|"
      "subparser|bench_type|num_iters.*|batch_size|dataset|num_prompts|(hf|random|sonnet|prefix_"
      "repetition)_.*");
  for (const auto& [name, value] : arguments) {
    const bool is_kept = name == "attention_backend" || name == "max_model_len";
    if (value == "auto" || (RE2::FullMatch(name, incidental) && !is_kept)) continue;
    set_fact(result.facts, name, redact(name, value));
  }
  if (const auto warmups = number_argument(arguments, "num_iters_warmup")) {
    result.warmed_up = *warmups > 0;
  }
}

class OfflineConsole {
 public:
  explicit OfflineConsole(const Pasted& pasted) : numbers_(pasted.decimal_mark) {
    for (const PastedLine& line : pasted.lines) {
      if (!read_latency(line) && !read_throughput(line) && !read_batch(line)) preamble_.read(line);
    }
  }

  std::vector<PastedRun> runs;

 private:
  Run& begin_run(Run result, const PastedLine& line) {
    // One command of SGLang's runs a batch of each size. Others' figures may follow one another.
    const TextAbove above = preamble_.text_above(line);
    const bool follows =
        last_run(result.format) != nullptr && above.lines.empty() && above.commands.empty();
    if (!(follows || result.format == "sglang-batch") || !preamble_.arguments().empty()) {
      arguments_ = preamble_.arguments();
    }
    add_engine_arguments(arguments_, result);
    result.is_summary = true;
    runs.push_back({std::move(result), line.place(), above});
    preamble_ = {};
    return runs.back().result;
  }

  Run* last_run(std::string_view format) {
    return !runs.empty() && runs.back().result.format == format ? &runs.back().result : nullptr;
  }

  void set(Run& result, Metric metric, const std::string& printed) {
    numbers_.learn_from(printed);
    const std::optional<Figure> figure = numbers_.figure(printed);
    if (figure && figure->value > 0) result.figures[metric] = *figure;
  }

  bool read_latency(const PastedLine& line) {
    static const RE2 mean(R"((?i)Avg latency: *(\d[\d.,e-]*) seconds)");
    static const RE2 percentile(R"((?i)(\d+)% percentile latency: *(\d[\d.,e-]*) seconds)");
    std::string seconds;
    if (RE2::PartialMatch(line.text, mean, &seconds)) {
      Run& result = begin_run(batch_result("vllm-latency"), line);
      set(result, Metric::kTime, seconds);
      set_batch_shape(result, number_argument(arguments_, "batch_size"),
                      number_argument(arguments_, "input_len"),
                      number_argument(arguments_, "output_len"));
      return true;
    }
    int percent = 0;
    Run* result = last_run("vllm-latency");
    if (result == nullptr || !RE2::PartialMatch(line.text, percentile, &percent, &seconds)) {
      return false;
    }
    if (percent == 50) set(*result, Metric::kMedianTime, seconds);
    if (percent == 99) set(*result, Metric::kP99Time, seconds);
    return true;
  }

  /// Lengths come from what was run, since the data set may override the arguments.
  void add_lengths_of_rates(Run& result) const {
    if (!result.value(Metric::kItems) || !result.value(Metric::kTotalTokens)) {
      return set_token_mix(result);
    }
    const Figure& prompts = result.figures.at(Metric::kItems);
    const double total = *result.value(Metric::kTotalTokens) / prompts.value;
    const double error = prompts.rounding / prompts.value;
    std::optional<double> input = number_argument(arguments_, "input_len");
    std::optional<double> output = number_argument(arguments_, "output_len");
    const bool is_as_asked =
        input && output && std::abs((*input + *output) / total - 1) <= error + kMostLengthError;
    if (!is_as_asked) {
      if (error > kMostLengthError) set_token_mix(result);
      if (error > kUselessLengthError) return;
      input = output = std::nullopt;
      if (const auto rate = result.value(Metric::kTokens)) {
        output = *rate / prompts.value;
        input = total - *output;
      }
    }
    set_total_length(result, is_as_asked ? *input + *output : total);
    set_length(result, "input_tokens", input);
    set_length(result, "output_tokens", output);
    if (is_as_asked || error <= kMostLengthError) return;
    for (const char* name : {"input_tokens", "output_tokens", "total_tokens"}) {
      // Both of two runs may be off by that much.
      if (result.facts.contains(name)) result.facts.at(name).tolerance += 2 * error;
    }
  }

  bool read_throughput(const PastedLine& line) {
    static const RE2 rates(
        R"((?i)Throughput: *([\d.,]+) requests/s[,;"\t ]+([\d.,]+) (?:total )?tokens/s(?:[,;"\t ]+([\d.,]+) output tokens/s)?)");
    static const RE2 totals(R"((?i)Total num (prompt|output) tokens: *(\d[\d.,]*\d|\d))");
    std::string prompts;
    std::string total;
    std::string output;
    if (RE2::PartialMatch(line.text, rates, &prompts, &total, &output)) {
      Run& result = begin_run(prompts_result("vllm-throughput"), line);
      set(result, Metric::kItems, prompts);
      set(result, Metric::kTotalTokens, total);
      set(result, Metric::kTokens, output);
      result.completed = number_argument(arguments_, "num_prompts");
      set_fact(result.facts, "num_prompts", text_of(result.completed));
      add_lengths_of_rates(result);
      return true;
    }
    std::string side;
    Run* result = last_run("vllm-throughput");
    if (result == nullptr || !RE2::PartialMatch(line.text, totals, &side, &total)) return false;
    const std::optional<double> tokens = numbers_.value(total);
    const std::string name = lower_case(side) == "prompt" ? "input_tokens" : "output_tokens";
    if (!tokens) return true;
    if (result->completed > 0) {
      set_length(*result, name, *tokens / *result->completed);
    } else {
      result->facts["all_" + name] = {FactRole::kLoad, text_of(tokens)};  // more prompts, or fewer
    }
    return true;
  }

  /// Each line has a time and a rate, whose product is the tokens that it covers.
  bool read_batch(const PastedLine& line) {
    static const RE2 phase(
        R"((Prefill|Decode|Total)(?: \d+)?\. +(?:Batch size: \d+, )?(median )?latency: *([\d.,]+) s[,;"\t ]+(?:median )?throughput: *([\d.,]+) token/s)");
    static const RE2 marker(R"((Warmup|Benchmark) \.\.\.)");
    std::string name;
    if (RE2::PartialMatch(line.text, marker, &name)) {
      // What came before "Benchmark ..." was the warm-up, even if its own marker was not copied.
      if (name == "Benchmark" && last_run("sglang-batch") != nullptr && !in_warm_up_) {
        runs.pop_back();
      }
      in_warm_up_ = name == "Warmup";
      return true;
    }
    std::string median;
    std::string seconds;
    std::string rate;
    if (!RE2::PartialMatch(line.text, phase, &name, &median, &seconds, &rate)) return false;
    numbers_.learn_from(rate);
    const std::optional<Figure> time = numbers_.figure(seconds);
    const std::optional<double> per_second = numbers_.value(rate);
    if (in_warm_up_ || !time || !per_second) return true;
    if (name == "Prefill") phases_.clear();
    if (name != "Decode" || !median.empty()) phases_[name] = {*time, time->value * *per_second};
    if (name == "Total") finish_batch(line);
    return true;
  }

  void finish_batch(const PastedLine& line) {
    Run& result = begin_run(batch_result("sglang-batch"), line);
    for (const auto& [name, metric] : {std::pair("Total", Metric::kTime),
                                       {"Prefill", Metric::kTtft},
                                       {"Decode", Metric::kMedianTpot}}) {
      if (phases_.contains(name)) result.figures[metric] = phases_.at(name).time;
    }
    const Phase total = phases_.at("Total");
    if (phases_.contains("Prefill") && phases_.contains("Decode")) {
      const double batch = std::max(std::round(phases_.at("Decode").tokens), 1.0);
      const double input = std::round(phases_.at("Prefill").tokens / batch);
      const double output = std::round(total.tokens / batch - input);
      const double error = total.tokens / batch * total.time.rounding / total.time.value;
      const bool is_exact = error <= std::max(kMostLengthError * output, 0.5);
      set_batch_shape(result, batch, input, is_exact ? std::optional(output) : std::nullopt);
    }
    if (!result.number("output_tokens")) {
      result.facts["batch_tokens"] = {FactRole::kShape, text_of(std::round(total.tokens)),
                                      total.tokens, kMostLengthError};
    }
    phases_.clear();
  }

  struct Phase {
    Figure time;
    double tokens = 0;
  };

  PrintedNumbers numbers_;
  Preamble preamble_;
  Arguments arguments_;  // of the last run
  std::map<std::string, Phase> phases_;
  bool in_warm_up_ = false;
};

}  // namespace

std::vector<Run> read_offline_console(const Pasted& pasted) {
  return tell_runs_apart(OfflineConsole(pasted).runs);
}

}  // namespace laptime
