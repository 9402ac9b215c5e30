// llama.cpp's llama-bench, as Markdown, CSV, JSON or JSON lines: a result for each test.
//
// Reading a prompt and generating are different workloads, and each length and depth is a shape.
#include "laptime/readers/results/llama_bench.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/formats.h"

namespace laptime {
namespace {

// Files of one type of quantization may keep different tensors in more bits.
constexpr double kWeightsTolerance = 0.02;

struct LlamaTest {
  double prompt = 0;
  double generated = 0;
  double depth = 0;
};

std::optional<LlamaTest> parse_llama_test(std::string_view cell) {
  static const RE2 form(R"((?i)(?:pp ?(\d+))?(?: ?\+ ?)?(?:tg ?(\d+))?(?: *@ *d ?(\d+))?)");
  std::array<std::string, 3> parts;
  if (!RE2::FullMatch(cell, form, parts.data(), &parts[1], &parts[2])) return std::nullopt;
  if (parts[0].empty() && parts[1].empty()) return std::nullopt;
  const auto number = [&](std::size_t i) { return parse_number<double>(parts.at(i)).value_or(0); };
  return LlamaTest{number(0), number(1), number(2)};
}

void set_llama_test(const LlamaTest& test, Run& result) {
  std::vector<std::string> parts;
  std::vector<std::string> work;
  if (test.prompt > 0) {
    parts.push_back(fmt::format("pp{:.0f}", test.prompt));
    work.emplace_back("prefill");
  }
  if (test.generated > 0) {
    parts.push_back(fmt::format("tg{:.0f}", test.generated));
    work.emplace_back("decode");
  }
  const std::string depth = test.depth > 0 ? fmt::format(" @ d{:.0f}", test.depth) : "";
  result.facts["workload"] = {FactRole::kWorkload, join(work, " and ")};
  result.facts["test"] = {FactRole::kShape, join(parts, "+") + depth};
}

/// Reads the rows of all four forms, under the names that the Markdown has where it has any.
class LlamaRowReader {
 public:
  LlamaRowReader(const LlamaRow& row, const PrintedNumbers& numbers) : numbers_(numbers) {
    static const LlamaRow shorter{{"model_type", "model"},  {"backends", "backend"},
                                  {"n_gpu_layers", "ngl"},  {"split_mode", "sm"},
                                  {"n_threads", "threads"}, {"no_kv_offload", "nkvo"},
                                  {"flash_attn", "fa"},     {"use_mmap", "mmap"},
                                  {"embeddings", "embd"},   {"no_op_offload", "nopo"},
                                  {"no_host", "noh"},       {"devices", "dev"},
                                  {"tensor_split", "ts"},   {"tensor_buft_overrides", "ot"},
                                  {"load_mode", "lm"},      {"use_direct_io", "dio"},
                                  {"fit_target", "fitt"},   {"fit_min_ctx", "fitc"}};
    for (const auto& [key, value] : row) {
      const std::string name = contains(key, "depth") ? "n_depth" : key;
      row_[shorter.contains(name) ? shorter.at(name) : name] = value;
    }
  }

  std::optional<Run> read() && {
    std::optional<LlamaTest> test = parse_llama_test(take("test"));
    if (!test) test = {take_number("n_prompt"), take_number("n_gen"), take_number("n_depth")};
    const std::optional<Figure> rate = take_rate(test->prompt + test->generated);
    if (test->prompt + test->generated <= 0 || !rate || !(rate->value > 0)) return std::nullopt;
    result_.figures[Metric::kTokens] = *rate;
    set_llama_test(*test, result_);
    add_model();
    add_machine();
    add_settings();
    return std::move(result_);
  }

 private:
  std::string take(const std::string& key) {
    const auto node = row_.extract(key);
    return node.empty() ? "" : node.mapped();
  }

  double take_number(const std::string& key) { return numbers_.value(take(key)).value_or(0); }

  /// `avg_ts` is a mean of rates, which is a little above the tokens over the mean time.
  std::optional<Figure> take_rate(double tokens) {
    const std::optional<Figure> stated =
        numbers_.figure(row_.contains("t/s") ? take("t/s") : take("avg_ts"));
    const std::optional<Figure> time = numbers_.figure(take("avg_ns"));
    // A spreadsheet may have rounded the nanoseconds to "2.56E+09".
    if (!time || !(time->value > 0) || (time->rounding > 1 && stated)) return stated;
    Figure rate{tokens * 1e9 / time->value};
    if (stated) rate.rounding = std::abs(stated->value - rate.value) + stated->rounding;
    return rate;
  }

  void add_model() {
    static const RE2 typed(R"((.+?) +(?:mostly |all )?((?:[A-Z]?Q\d|B?F\d\d|[A-Z]{2}FP\d).*))");
    std::string model = take("model");
    if (std::string type; RE2::FullMatch(std::string(model), typed, &model, &type)) {
      set_fact(result_.facts, "quantization", type);
    }
    set_fact(result_.facts, "model", model);
    set_fact(result_.facts, "dataset", "random");
    const std::string size = take("size");
    double bytes = take_number("model_size");
    if (const auto unit = unit_in(size)) bytes = numbers_.value(size).value_or(0) * unit->scale;
    if (bytes > 0) {
      result_.facts["weights"] = {FactRole::kPrecision, fmt::format("{:.2f} GiB", bytes / 0x1p30),
                                  bytes, kWeightsTolerance};
    }
    double count = take_number("model_n_params");
    std::string digits;
    if (std::string scale; RE2::FullMatch(take("params"), R"((.*\d) *([BM]))", &digits, &scale)) {
      count = numbers_.value(digits).value_or(0) * (scale == "B" ? 1e9 : 1e6);
    }
    if (count > 0) {
      result_.facts["model_size"] = {FactRole::kModel, fmt::format("{:.2f} B", count / 1e9), count,
                                     kWeightsTolerance};
    }
    // The Markdown has these columns only where they are not the default.
    std::array cache{take("type_k"), take("type_v")};
    std::ranges::replace(cache, "", "f16");
    set_fact(result_.facts, "kv_cache_dtype",
             cache[0] == cache[1] ? cache[0] : cache[0] + "/" + cache[1]);
  }

  void add_machine() {
    const std::string backend = take("backend");
    const std::string gpus = take("gpu_info");
    const std::string cpu = take("cpu_info");
    const bool on_gpu = !gpus.empty() && backend != "CPU" && row_["ngl"] != "0";
    const std::string device = on_gpu ? gpus : cpu;
    if (!device.empty()) result_.facts["device"] = {FactRole::kDevice, device};
    // It lists the devices that it found, and not those that it used.
    if (on_gpu && !contains(gpus, ",") && !contains(backend, "RPC")) {
      set_fact(result_.facts, "devices", "1");
    }
    const double build = take_number("build_number");
    std::vector<std::string> engine{"llama.cpp", build > 0 ? fmt::format("b{:.0f}", build) : "",
                                    backend};
    std::erase(engine, "");
    set_fact(result_.facts, "engine", join(engine, " "));
  }

  void add_settings() {
    static const RE2 incidental("|build_commit|test_time|timestamp|(stddev|samples)_[nt]s");
    const std::string file = take("model_filename");
    row_["file"] = file.substr(file.find_last_of("/\\") + 1);
    for (auto [name, value] : row_) {
      if (RE2::FullMatch(name, incidental)) continue;
      if (const std::string word = lower_case(value); word == "true" || word == "false") {
        value = word == "true" ? "1" : "0";
      } else if (const auto number = numbers_.value(value); number && !unit_in(value)) {
        value = text_of(*number);
      }
      set_fact(result_.facts, name, redact(name, value));
    }
  }

  LlamaRow row_;
  const PrintedNumbers& numbers_;
  Run result_{
      .format = "llama-bench", .headline = Metric::kTokens, .item = "test", .knows_settings = true};
};

}  // namespace

std::optional<Run> llama_result(const LlamaRow& row, const PrintedNumbers& numbers) {
  return LlamaRowReader(row, numbers).read();
}

bool is_llama_test(std::string_view cell) {
  return parse_llama_test(cell).has_value();
}

std::optional<Run> read_llama_bench(const Value& document) {
  if (!at(document, "n_prompt").number() || !at(document, "n_gen").number()) return std::nullopt;
  LlamaRow row;
  for (const auto& [key, value] : members_of(document)) {
    if (value.as<Object>() == nullptr && value.as<List>() == nullptr) row[key] = text_of(value);
  }
  std::optional<Run> result = llama_result(row, PrintedNumbers('.'));
  std::vector<double> samples;
  for (const Value& sample : items_of(at(document, "samples_ns"))) {
    if (sample.number() > 0) samples.push_back(*sample.number());
  }
  if (!result || samples.empty()) return result;
  const Figure time = figure_of(samples);
  Figure& rate = result->figures.at(Metric::kTokens);
  rate.count = time.count;
  if (time.error) rate.error = rate.value * *time.error / time.value;
  return result;
}

}  // namespace laptime
