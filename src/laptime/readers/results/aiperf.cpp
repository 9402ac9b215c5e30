// The summaries that AIPerf and its forerunner GenAI-Perf export, as JSON and as CSV.
//
// Their "inter token latency" is a mean for each request, which vLLM calls TPOT; vLLM's ITL is
// their "inter chunk latency". Their "output tokens" leave out reasoning, so lengths are the
// sequence's.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/grid.h"
#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

/// In seconds, if it is a time. GenAI-Perf's first versions wrote nanoseconds.
std::optional<double> aiperf_figure(const Value& document, const char* metric,
                                    const char* statistic = "avg") {
  const std::optional<double> number = at(document, {metric, statistic}).number();
  const std::optional<TypedUnit> unit = parse_unit(text_of(at(document, {metric, "unit"})));
  return number ? std::optional(*number * (unit ? unit->scale : 1)) : std::nullopt;
}

/// The first of these places that holds anything. Each version keeps its settings elsewhere.
const Value& first_stated(const Value& config,
                          std::initializer_list<std::initializer_list<std::string_view>> paths) {
  static const Value none;
  for (const auto& path : paths) {
    if (!at(config, path).is_null()) return at(config, path);
  }
  return none;
}

std::string aiperf_model(const Value& config) {
  std::vector<std::string> names =
      texts_of(first_stated(config, {{"endpoint", "model_names"}, {"model_names"}, {"model"}}));
  for (const Value& model : items_of(at(config, {"models", "items"}))) {
    names.push_back(text_of(at(model, "name")));
  }
  return join(names, ", ");
}

/// Made-up prompts are called "random", as vLLM calls its own.
void add_aiperf_dataset(const Value& config, Object& keys) {
  if (config.is_null()) return;
  const List& datasets = items_of(at(config, "datasets"));
  const Value& data = datasets.empty() ? config : datasets[0];
  const std::string name =
      text_of(first_stated(data, {{"dataset"}, {"input", "public_dataset"}, {"input_dataset"}}));
  const std::string path =
      text_of(first_stated(data, {{"path"}, {"input", "file"}, {"input_file"}}));
  const bool is_file = (!path.empty() && path != ".") ||
                       text_of(first_stated(data, {{"type"}, {"prompt_source"}})) == "file";
  if (is_file) {
    append(keys, {{"dataset_name", "file"}, {"dataset_file", path.substr(path.rfind('/') + 1)}});
  } else {
    keys.push_back({"dataset_name", name.empty() ? "random" : name});
  }
  const Value& prefix = first_stated(data, {{"prefix_prompts", "length"},
                                            {"input", "prompt", "prefix_prompt", "length"},
                                            {"input", "prefix_prompt", "length"}});
  const bool has_none = at(data, {"input", "prefix_prompt", "num"}).number() == 0;
  if (prefix.number() > 0 && !has_none) keys.push_back({"prefix_tokens", prefix});
}

void add_aiperf_load(const Value& config, Object& keys) {
  const Value* load = &first_stated(config, {{"loadgen"}, {"perf_analyzer", "stimulus"}});
  if (load->is_null()) load = &config;
  Value warmups = first_stated(config, {{"loadgen", "warmup_request_count"},
                                        {"perf_analyzer", "warmup_request_count"},
                                        {"warmup_request_count"}});
  for (const Value& phase : items_of(at(config, "phases"))) {
    const bool* excluded = at(phase, "exclude_from_results").as<bool>();
    if ((excluded != nullptr && *excluded) || text_of(at(phase, "name")) == "warmup") {
      warmups = 1;
    } else {
      load = &phase;
    }
  }
  append(keys, {{"max_concurrency", at(*load, "concurrency")}, {"num_warmups", warmups}});
  if (const Value& rate = first_stated(*load, {{"request_rate"}, {"rate"}}); rate.number()) {
    keys.push_back({"request_rate", rate});
  }
}

Object aiperf_figures(const Value& document) {
  const auto figure = [&](const char* metric) { return aiperf_figure(document, metric); };
  Object keys{
      {"request_throughput", figure("request_throughput")},
      {"output_throughput", figure("output_token_throughput")},
      {"total_token_throughput", figure("total_token_throughput")},
      {"request_goodput", figure("goodput") ? figure("goodput") : figure("request_goodput")},
      {"duration", figure("benchmark_duration")},
      {"total_input_tokens", figure("total_isl")},
      {"total_output_tokens", figure("total_osl")}};
  for (const auto& [metric, name] : {std::pair("request_latency", "e2el"),
                                     {"time_to_first_token", "ttft"},
                                     {"inter_token_latency", "tpot"},
                                     {"inter_chunk_latency", "itl"}}) {
    for (const auto& [statistic, prefix] : {std::pair("avg", "mean"),
                                            {"p50", "median"},
                                            {"p95", "p95"},
                                            {"p99", "p99"},
                                            {"std", "std"}}) {
      if (const auto seconds = aiperf_figure(document, metric, statistic)) {
        keys.push_back({fmt::format("{}_{}_ms", prefix, name), *seconds * 1e3});
      }
    }
  }
  // Only AIPerf counts failures, and it leaves out a count of none.
  std::optional<double> failed = figure("error_request_count");
  if (!failed && figure("benchmark_duration")) failed = 0;
  std::optional<double> completed = figure("request_count");
  if (!completed && failed > 0) completed = 0;
  append(keys, {{"completed", completed}, {"failed", failed}});
  return keys;
}

/// The tag that a row's heading has in the JSON.
std::string aiperf_tag(const std::string& heading) {
  static const std::map<std::string, std::string> tags{
      {"total_input_sequence_length", "total_isl"}, {"total_output_sequence_length", "total_osl"}};
  const std::string name = snake_case(lower_case(heading));
  return tags.contains(name) ? tags.at(name) : name;
}

/// A row of the CSV, as the member that the JSON has for it.
Member aiperf_row(const std::vector<std::string>& header, const std::vector<std::string>& cells,
                  const PrintedNumbers& numbers, std::size_t line) {
  static const RE2 with_unit(R"((.*?) *\(([^()]*)\))");
  std::string name = cells[0];
  std::string unit;
  RE2::FullMatch(cells[0], with_unit, &name, &unit);
  if (contains(lower_case(unit), "user")) name += " per user";
  Object statistics{{"unit", unit}};
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (is_blank_cell(cells[i])) continue;
    if (i >= header.size() || header[i].empty()) {
      throw Error(
          fmt::format("line {}: has more cells than its header; put a number in quotes if "
                      "it holds a comma",
                      line));
    }
    const std::string statistic = lower_case(header[i]);
    statistics.push_back({statistic == "value" ? "avg" : statistic, numbers.value(cells[i])});
  }
  return {aiperf_tag(name), std::move(statistics)};
}

struct AiperfRow {
  std::vector<std::string> header;
  std::vector<std::string> cells;
  std::size_t line;
};

/// The rows of figures of each export in the text. An export has several sections.
std::vector<std::vector<AiperfRow>> find_aiperf_exports(const Pasted& pasted,
                                                        PrintedNumbers& numbers) {
  static const RE2 section(R"((?i)^[" ]*Metric[" ]*([,;\t|])[" ]*(avg|value)\b)");
  std::vector<std::vector<AiperfRow>> exports;
  std::vector<std::string> header;
  std::string delimiter;
  for (const PastedLine& line : pasted.lines) {
    if (std::string first; RE2::PartialMatch(line.text, section, &delimiter, &first)) {
      header = cells_of(line.text, delimiter[0]);
      if (lower_case(first) == "avg" || exports.empty()) exports.emplace_back();
      continue;
    }
    if (header.empty()) continue;
    std::vector<std::string> cells = cells_of(line.text, delimiter[0]);
    if (cells.size() < 2 || cells[0].empty() || is_blank_cell(cells[1])) continue;
    if (!is_quantity(cells[1])) {
      // The GPUs' telemetry follows, under a header of its own.
      if (std::ranges::count(cells, "Metric") > 0) header.clear();
      continue;
    }
    for (const std::string& cell : cells) numbers.learn_from(cell);
    exports.back().push_back({header, std::move(cells), line.number});
  }
  return exports;
}

}  // namespace

std::optional<Run> read_aiperf(const Value& document) {
  // AIPerf's first versions kept their metrics together, one of them under a shorter tag.
  if (!at(document, {"records", "request_count"}).is_null()) {
    Object flat = members_of(at(document, "records"));
    append(flat, {{"time_to_first_token", at(document, {"records", "ttft"})},
                  {"input_config", at(document, "input_config")},
                  {"was_cancelled", at(document, "was_cancelled")}});
    return read_aiperf(flat);
  }
  const auto figure = [&](const char* metric) { return aiperf_figure(document, metric); };
  if (!figure("request_throughput") && !figure("error_request_count") &&
      !figure("request_latency")) {
    return std::nullopt;
  }
  const Value& config = at(document, "input_config");
  Object keys = aiperf_figures(document);
  keys.push_back({"model_id", aiperf_model(config)});
  add_aiperf_dataset(config, keys);
  add_aiperf_load(config, keys);
  Run result = serving_result(keys);
  add_load_keys(keys, result);
  result.format = "aiperf";
  for (const auto& [name, metric, oldest] :
       {std::tuple("input_tokens", "input_sequence_length", "num_input_token"),
        {"output_tokens", "output_sequence_length", "num_output_token"}}) {
    set_length(result, name, figure(metric) ? figure(metric) : figure(oldest));
  }
  const std::string endpoint =
      text_of(first_stated(config, {{"endpoint", "type"}, {"endpoint_type"}}));
  if (contains_any(endpoint, {"embed", "rank", "image"})) {
    set_fact(result.facts, "workload", endpoint);
    set_fact(result.facts, "output_tokens", "0", {.amount = 0});
  }
  if (text_of(at(document, "was_cancelled")) == "true" ||
      text_of(at(document, "is_complete")) == "false") {
    result.doubts.push_back({"interrupted", Severity::kWarning, "was stopped before its end"});
  }
  return result;
}

std::vector<Run> read_aiperf_csv(const Pasted& pasted) {
  PrintedNumbers numbers(pasted.decimal_mark);
  const std::vector<std::vector<AiperfRow>> exports = find_aiperf_exports(pasted, numbers);
  std::vector<Run> results;
  for (const std::vector<AiperfRow>& rows : exports) {
    Object document;
    for (const AiperfRow& row : rows) {
      document.push_back(aiperf_row(row.header, row.cells, numbers, row.line));
    }
    std::optional<Run> result = read_aiperf(document);
    if (!result) continue;
    mark_as_summary(*result);
    // It does not say its load, so two in a file are not known to be repeats.
    if (exports.size() > 1) result->name = fmt::format("line {}", rows[0].line);
    results.push_back(std::move(*result));
  }
  return results;
}

}  // namespace laptime
