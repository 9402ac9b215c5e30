// Reads the summaries that AIPerf and its forerunner GenAI-Perf export, as JSON and as CSV. A CSV
// is first turned into the JSON.
//
// Their "inter token latency" is a mean for each request, which vLLM calls TPOT; vLLM's ITL is
// their "inter chunk latency". Their "output tokens" leave out reasoning, so lengths are the
// sequence's.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/readers/results/cells.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/serving.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {
namespace {

/// Returns one statistic of a metric. A time is in seconds, whatever the file's unit, which was
/// nanoseconds in GenAI-Perf's first versions.
std::optional<double> aiperf_figure(const Value& document, const std::string& metric,
                                    const std::string& statistic = "avg") {
  const std::optional<double> number = at(document, {metric, statistic}).number();
  const std::optional<TypedUnit> unit = parse_unit(text_of(at(document, {metric, "unit"})));
  if (number && unit) return *number * unit->scale;
  return number;
}

/// Returns the mean of a metric that older versions have under another name.
std::optional<double> renamed_aiperf_figure(const Value& document, const char* metric,
                                            const char* old_name) {
  if (const std::optional<double> figure = aiperf_figure(document, metric)) return figure;
  return aiperf_figure(document, old_name);
}

std::string aiperf_model(const Value& config) {
  std::vector<std::string> names = texts_of(first_present(
      {at(config, {"endpoint", "model_names"}), at(config, "model_names"), at(config, "model")}));
  for (const Value& model : items_of(at(config, {"models", "items"}))) {
    names.push_back(text_of(at(model, "name")));
  }
  return join(names, ", ");
}

void add_aiperf_dataset(const Value& data, Object& keys) {
  const std::string name = text_of(first_present(
      {at(data, "dataset"), at(data, {"input", "public_dataset"}), at(data, "input_dataset")}));
  const std::string path = text_of(
      first_present({at(data, "path"), at(data, {"input", "file"}), at(data, "input_file")}));
  const std::string type = text_of(first_present({at(data, "type"), at(data, "prompt_source")}));
  if (type == "file" || (!path.empty() && path != ".")) {
    append(keys, {{"dataset_name", "file"}, {"dataset_file", last_path_part(path)}});
  } else if (name.empty()) {
    keys.push_back({"dataset_name", "random"});  // as vLLM calls its own made-up prompts
  } else {
    keys.push_back({"dataset_name", name});
  }
  const Value& prefix_length =
      first_present({at(data, {"prefix_prompts", "length"}),
                     at(data, {"input", "prompt", "prefix_prompt", "length"}),
                     at(data, {"input", "prefix_prompt", "length"})});
  const bool has_no_prefixes = at(data, {"input", "prefix_prompt", "num"}).number() == 0;
  if (prefix_length.number() > 0 && !has_no_prefixes) {
    keys.push_back({"prefix_tokens", prefix_length});
  }
}

void add_aiperf_load(const Value& config, Object& keys) {
  const Value* load =
      &first_present({at(config, "loadgen"), at(config, {"perf_analyzer", "stimulus"}), config});
  Value warmups = first_present({at(config, {"loadgen", "warmup_request_count"}),
                                 at(config, {"perf_analyzer", "warmup_request_count"}),
                                 at(config, "warmup_request_count")});
  // Newer versions run in phases, and the last that is no warm-up has the load.
  for (const Value& phase : items_of(at(config, "phases"))) {
    const bool* excluded = at(phase, "exclude_from_results").as<bool>();
    if ((excluded != nullptr && *excluded) || text_of(at(phase, "name")) == "warmup") {
      warmups = 1;
    } else {
      load = &phase;
    }
  }
  append(keys, {{"max_concurrency", at(*load, "concurrency")}, {"num_warmups", warmups}});
  const Value& rate = first_present({at(*load, "request_rate"), at(*load, "rate")});
  if (rate.number()) keys.push_back({"request_rate", rate});
}

void add_aiperf_latencies(const Value& document, Object& keys) {
  static const NameAliases latencies{{"request_latency", "e2el"},
                                     {"time_to_first_token", "ttft"},
                                     {"inter_token_latency", "tpot"},
                                     {"inter_chunk_latency", "itl"}};
  static const NameAliases statistics{
      {"avg", "mean"}, {"p50", "median"}, {"p95", "p95"}, {"p99", "p99"}, {"std", "std"}};
  for (const auto& [latency, vllm_latency] : latencies) {
    for (const auto& [statistic, vllm_statistic] : statistics) {
      if (const auto seconds = aiperf_figure(document, latency, statistic)) {
        keys.push_back({fmt::format("{}_{}_ms", vllm_statistic, vllm_latency), *seconds * 1e3});
      }
    }
  }
}

/// Returns the figures under vLLM's keys.
Object aiperf_figures(const Value& document) {
  const auto figure = [&](const char* metric) { return aiperf_figure(document, metric); };
  Object keys{{"request_throughput", figure("request_throughput")},
              {"output_throughput", figure("output_token_throughput")},
              {"total_token_throughput", figure("total_token_throughput")},
              {"request_goodput", renamed_aiperf_figure(document, "goodput", "request_goodput")},
              {"duration", figure("benchmark_duration")},
              {"total_input_tokens", figure("total_isl")},
              {"total_output_tokens", figure("total_osl")}};
  add_aiperf_latencies(document, keys);
  // Only AIPerf counts failures, and only it states a duration. It leaves out a count of none.
  std::optional<double> failed = figure("error_request_count");
  if (!failed && figure("benchmark_duration")) failed = 0;
  std::optional<double> completed = figure("request_count");
  if (!completed && failed > 0) completed = 0;
  append(keys, {{"completed", completed}, {"failed", failed}});
  return keys;
}

/// AIPerf's first versions kept their metrics under "records", one of them with a shorter tag.
Object with_records_at_top(const Value& document) {
  Object flat = members_of(at(document, "records"));
  append(flat, {{"time_to_first_token", at(document, {"records", "ttft"})},
                {"input_config", at(document, "input_config")},
                {"was_cancelled", at(document, "was_cancelled")}});
  return flat;
}

std::vector<Run> read_aiperf_json(const Value& document) {
  if (!at(document, {"records", "request_count"}).is_null()) {
    return read_aiperf_json(with_records_at_top(document));
  }
  if (!aiperf_figure(document, "request_throughput") &&
      !aiperf_figure(document, "error_request_count") &&
      !aiperf_figure(document, "request_latency")) {
    return {};
  }
  const Value& config = at(document, "input_config");
  Object keys = aiperf_figures(document);
  keys.push_back({"model_id", aiperf_model(config)});
  // Newer versions have a list of data sets, and older ones have the same settings at the top.
  if (const List& datasets = items_of(at(config, "datasets")); !datasets.empty()) {
    add_aiperf_dataset(datasets[0], keys);
  } else if (!config.is_null()) {
    add_aiperf_dataset(config, keys);
  }
  add_aiperf_load(config, keys);
  Run result = serving_result(keys);
  add_load_keys(keys, result);
  result.format = "aiperf";
  set_length(result, "input_tokens",
             renamed_aiperf_figure(document, "input_sequence_length", "num_input_token"));
  set_length(result, "output_tokens",
             renamed_aiperf_figure(document, "output_sequence_length", "num_output_token"));
  const std::string endpoint =
      text_of(first_present({at(config, {"endpoint", "type"}), at(config, "endpoint_type")}));
  if (contains_any(endpoint, {"embed", "rank", "image"})) {  // these generate no text
    set_fact(result.facts, "workload", endpoint);
    set_fact(result.facts, "output_tokens", "0", {.amount = 0});
  }
  if (text_of(at(document, "was_cancelled")) == "true" ||
      text_of(at(document, "is_complete")) == "false") {
    result.doubts.push_back({"interrupted", Severity::kWarning, "was stopped before its end"});
  }
  return {std::move(result)};
}

/// A row of the CSV: a metric's name, and then its statistics.
struct AiperfRow {
  std::vector<std::string> header;  ///< Of its section.
  std::vector<std::string> cells;
  std::size_t line = 0;
};

/// Returns the member that the JSON has for this row.
Member aiperf_member(const AiperfRow& row, const PrintedNumbers& numbers) {
  static const RE2 with_unit(R"((.*?) *\(([^()]*)\))");
  static const NameAliases tags{{"total_input_sequence_length", "total_isl"},
                                {"total_output_sequence_length", "total_osl"}};
  std::string name = row.cells[0];
  std::string unit;
  RE2::FullMatch(row.cells[0], with_unit, &name, &unit);
  // A rate for each user may have the same name as the rate of all.
  if (contains(lower_case(unit), "user")) name += " per user";
  Object statistics{{"unit", unit}};
  for (std::size_t i = 1; i < row.cells.size(); ++i) {
    if (is_blank_cell(row.cells[i])) continue;
    if (i >= row.header.size() || row.header[i].empty()) {
      throw Error(fmt::format(
          "line {}: has more cells than its header; put a number in quotes if it holds a comma",
          row.line));
    }
    std::string statistic = lower_case(row.header[i]);
    if (statistic == "value") statistic = "avg";
    statistics.push_back({statistic, numbers.value(row.cells[i])});
  }
  return {canonical_name(snake_case(lower_case(name)), tags), std::move(statistics)};
}

/// Returns the rows of figures of each export in the text. An export has a section of statistics,
/// whose header is "Metric,avg,...", and then one of single values, whose header is "Metric,Value".
std::vector<std::vector<AiperfRow>> find_aiperf_exports(const PastedText& pasted,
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

std::vector<Run> read_aiperf_csv(const PastedText& pasted, Warnings& /*warnings*/) {
  PrintedNumbers numbers(pasted.decimal_mark);
  const std::vector<std::vector<AiperfRow>> exports = find_aiperf_exports(pasted, numbers);
  std::vector<Run> results;
  for (const std::vector<AiperfRow>& rows : exports) {
    Object document;
    for (const AiperfRow& row : rows) document.push_back(aiperf_member(row, numbers));
    for (Run& result : read_aiperf_json(document)) {
      mark_as_summary(result);
      // The CSV does not state its load, so two in a file are not known to be repeats.
      if (exports.size() > 1) result.name = fmt::format("line {}", rows[0].line);
      results.push_back(std::move(result));
    }
  }
  return results;
}

}  // namespace

ResultFormat aiperf_format() {
  const char* csv_header = R"((?i)Metric[" ]*[,;\t][" ]*avg)";
  const char* csv_row = R"((?i)Request Latency \(|Error Request Count)";
  return {
      .key_pairs = {{"request_throughput", "request_latency"},
                    {"error_request_count", "input_config"}},
      .read_json = read_aiperf_json,
      .console_signatures = {{.patterns = {csv_header, csv_row}}},
      .read_console = read_aiperf_csv,
  };
}

}  // namespace laptime
