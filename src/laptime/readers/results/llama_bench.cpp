// Makes a result of one test of llama-bench, and reads its JSON. llama_tables.cpp finds its tables.
//
// Reading a prompt and generating are different workloads, and each length and depth is a shape.
#include "laptime/readers/results/llama_bench.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"

namespace laptime {
namespace {

// Files of one type of quantization may keep different tensors in more bits.
constexpr double kWeightsTolerance = 0.02;

/// A test's sizes, in tokens.
struct LlamaTest {
  double prompt = 0;
  double generated = 0;
  double depth = 0;  ///< Already in the context when the test begins.

  [[nodiscard]] double tokens() const { return prompt + generated; }
};

std::optional<LlamaTest> parse_llama_test(std::string_view cell) {
  static const RE2 form(R"((?i)(?:pp ?(\d+))?(?: ?\+ ?)?(?:tg ?(\d+))?(?: *@ *d ?(\d+))?)");
  std::string prompt;
  std::string generated;
  std::string depth;
  if (!RE2::FullMatch(cell, form, &prompt, &generated, &depth)) return std::nullopt;
  if (prompt.empty() && generated.empty()) return std::nullopt;
  return LlamaTest{parse_number<double>(prompt).value_or(0),
                   parse_number<double>(generated).value_or(0),
                   parse_number<double>(depth).value_or(0)};
}

void set_llama_test(const LlamaTest& test, Run& result) {
  std::vector<std::string> sizes;
  std::vector<std::string> work;
  if (test.prompt > 0) {
    sizes.push_back(fmt::format("pp{:.0f}", test.prompt));
    work.emplace_back("prefill");
  }
  if (test.generated > 0) {
    sizes.push_back(fmt::format("tg{:.0f}", test.generated));
    work.emplace_back("decode");
  }
  std::string name = join(sizes, "+");
  if (test.depth > 0) name += fmt::format(" @ d{:.0f}", test.depth);
  result.facts["workload"] = {FactRole::kWorkload, join(work, " and ")};
  result.facts["test"] = {FactRole::kShape, name};
}

/// Returns the name that the Markdown has for a key of the other forms, if it has one.
std::string llama_column_name(const std::string& key) {
  static const NameAliases aliases{{"model_type", "model"},  {"backends", "backend"},
                                   {"n_gpu_layers", "ngl"},  {"split_mode", "sm"},
                                   {"n_threads", "threads"}, {"no_kv_offload", "nkvo"},
                                   {"flash_attn", "fa"},     {"use_mmap", "mmap"},
                                   {"embeddings", "embd"},   {"no_op_offload", "nopo"},
                                   {"no_host", "noh"},       {"devices", "dev"},
                                   {"tensor_split", "ts"},   {"tensor_buft_overrides", "ot"},
                                   {"load_mode", "lm"},      {"use_direct_io", "dio"},
                                   {"fit_target", "fitt"},   {"fit_min_ctx", "fitc"}};
  if (contains(key, "depth")) return "n_depth";
  return canonical_name(key, aliases);
}

/// Takes each cell out of the row as it is understood. The cells that are left are settings.
class LlamaRowReader {
 public:
  LlamaRowReader(const LlamaRow& row, const PrintedNumbers& numbers) : numbers_(numbers) {
    for (const auto& [key, value] : row) row_[llama_column_name(key)] = value;
  }

  std::optional<Run> read() && {
    const LlamaTest test = take_test();
    const std::optional<Figure> rate = take_rate(test.tokens());
    if (test.tokens() <= 0 || !rate || !(rate->value > 0)) return std::nullopt;
    result_.figures[Metric::kTokens] = *rate;
    set_llama_test(test, result_);
    add_model();
    add_model_size();
    add_cache_type();
    add_machine();
    add_settings();
    return std::move(result_);
  }

 private:
  /// Removes a cell and returns it. It is empty if the row has none of that name.
  std::string take(const std::string& key) {
    const auto node = row_.extract(key);
    if (node.empty()) return "";
    return node.mapped();
  }

  double take_number(const std::string& key) { return numbers_.value(take(key)).value_or(0); }

  LlamaTest take_test() {
    if (const std::optional<LlamaTest> test = parse_llama_test(take("test"))) return *test;
    return {take_number("n_prompt"), take_number("n_gen"), take_number("n_depth")};
  }

  /// The stated rate is a mean of rates, which is a little above the tokens over the mean time. So
  /// the time is used where there is one.
  std::optional<Figure> take_rate(double tokens) {
    const std::optional<Figure> stated =
        numbers_.figure(take(row_.contains("t/s") ? "t/s" : "avg_ts"));
    const std::optional<Figure> time = numbers_.figure(take("avg_ns"));
    // A spreadsheet may have rounded the nanoseconds to "2.56E+09".
    if (!time || !(time->value > 0) || (time->rounding > 1 && stated)) return stated;
    Figure rate{tokens * 1e9 / time->value};
    // It must still be recognised as the same run as a table that has only the stated rate.
    if (stated) rate.rounding = std::abs(stated->value - rate.value) + stated->rounding;
    return rate;
  }

  /// Splits "llama 7B Q4_0" into the model and its quantization.
  void add_model() {
    static const RE2 with_type(R"((.+?) +(?:mostly |all )?((?:[A-Z]?Q\d|B?F\d\d|[A-Z]{2}FP\d).*))");
    const std::string cell = take("model");
    std::string model = cell;
    if (std::string type; RE2::FullMatch(cell, with_type, &model, &type)) {
      set_fact(result_.facts, "quantization", type);
    }
    set_fact(result_.facts, "model", model);
    set_fact(result_.facts, "dataset", "random");
  }

  /// The Markdown has "3.56 GiB" and "6.74 B" where the other forms have plain numbers.
  void add_model_size() {
    static const RE2 with_scale(R"((.*\d) *([BM]))");
    const std::string size = take("size");
    double bytes = take_number("model_size");
    if (const auto unit = unit_in(size)) bytes = numbers_.value(size).value_or(0) * unit->scale;
    if (bytes > 0) {
      const std::string text = fmt::format("{:.2f} GiB", bytes / logs::kGibUnit);
      result_.facts["weights"] = {FactRole::kPrecision, text, bytes, kWeightsTolerance};
    }
    double parameters = take_number("model_n_params");
    std::string digits;
    std::string scale;
    if (RE2::FullMatch(take("params"), with_scale, &digits, &scale)) {
      parameters = numbers_.value(digits).value_or(0) * (scale == "B" ? 1e9 : 1e6);
    }
    if (parameters > 0) {
      const std::string text = fmt::format("{:.2f} B", parameters / 1e9);
      result_.facts["model_size"] = {FactRole::kModel, text, parameters, kWeightsTolerance};
    }
  }

  /// The Markdown has these columns only where they are not the default, f16.
  void add_cache_type() {
    std::string keys = take("type_k");
    std::string values = take("type_v");
    if (keys.empty()) keys = "f16";
    if (values.empty()) values = "f16";
    std::string type = keys;
    if (values != keys) type += "/" + values;
    set_fact(result_.facts, "kv_cache_dtype", type);
  }

  void add_machine() {
    const std::string backend = take("backend");
    const std::string gpus = take("gpu_info");
    const std::string cpu = take("cpu_info");
    const bool on_gpu = !gpus.empty() && backend != "CPU" && row_["ngl"] != "0";
    const std::string device = on_gpu ? gpus : cpu;
    if (!device.empty()) result_.facts["device"] = {FactRole::kDevice, device};
    // llama-bench lists the devices that it found, and not those that it used. So their number is
    // known only if it found one.
    if (on_gpu && !contains(gpus, ",") && !contains(backend, "RPC")) {
      set_fact(result_.facts, "devices", "1");
    }
    std::string engine = "llama.cpp";
    if (const double build = take_number("build_number"); build > 0) {
      engine += fmt::format(" b{:.0f}", build);
    }
    if (!backend.empty()) engine += " " + backend;
    set_fact(result_.facts, "engine", engine);
  }

  /// Returns a setting as all four forms would spell it alike.
  [[nodiscard]] std::string normalised_setting(const std::string& value) const {
    if (lower_case(value) == "true") return "1";
    if (lower_case(value) == "false") return "0";
    const std::optional<double> number = numbers_.value(value);
    if (number && !unit_in(value)) return text_of(*number);
    return value;
  }

  void add_settings() {
    static const RE2 no_fact("|build_commit|test_time|timestamp|(stddev|samples)_[nt]s");
    const std::string path = take("model_filename");
    row_["file"] = path.substr(path.find_last_of("/\\") + 1);
    for (const auto& [name, value] : row_) {
      if (RE2::FullMatch(name, no_fact)) continue;
      set_fact(result_.facts, name, redact(name, normalised_setting(value)));
    }
  }

  LlamaRow row_;
  const PrintedNumbers& numbers_;
  Run result_{
      .format = "llama-bench", .headline = Metric::kTokens, .item = "test", .knows_settings = true};
};

std::vector<Run> read_llama_bench_json(const Value& document) {
  if (!at(document, "n_prompt").number() || !at(document, "n_gen").number()) return {};
  LlamaRow row;
  for (const auto& [key, value] : members_of(document)) {
    if (is_json_scalar(value)) row[key] = text_of(value);
  }
  std::optional<Run> result = llama_result(row, PrintedNumbers('.'));
  if (!result) return {};
  const std::vector<double> samples = positive_numbers_in(at(document, "samples_ns"));
  if (!samples.empty()) {
    const Figure time = figure_of(samples);
    Figure& rate = result->figures.at(Metric::kTokens);
    rate.count = time.count;
    if (time.error) rate.error = rate.value * *time.error / time.value;
  }
  return {std::move(*result)};
}

}  // namespace

std::optional<Run> llama_result(const LlamaRow& row, const PrintedNumbers& numbers) {
  return LlamaRowReader(row, numbers).read();
}

bool is_llama_test(std::string_view cell) {
  return parse_llama_test(cell).has_value();
}

ResultFormat llama_bench_format() {
  return {.key_pairs = {{"avg_ts", "n_gen"}}, .read_json = read_llama_bench_json};
}

}  // namespace laptime
