#include "laptime/readers/results/formats.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/grid.h"
#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

constexpr std::size_t kMostResults = 20'000;

std::vector<Run> results_in_object(const Value& document) {
  if (at(document, "laptime_load").number() > 1) {
    throw Error("is of a later version than this laptime reads; upgrade it");
  }
  for (const auto read : {read_diffusion_serving, read_text_serving}) {
    if (std::optional<Run> result = read(document)) {
      add_load_keys(document, *result);
      return {std::move(*result)};
    }
  }
  for (const auto read : {read_offline, read_aiperf, read_llama_bench}) {
    if (std::optional<Run> result = read(document)) return {std::move(*result)};
  }
  std::vector<Run> results = read_guidellm(document);
  return results.empty() ? read_rl_kernel(document) : results;
}

std::vector<Run> results_in_json(const List& documents, Warnings& warnings) {
  std::vector<Run> results;
  std::size_t others = 0;
  const auto add = [&](const Value& document) {
    const std::vector<Run> rows = results_in_object(document);
    results.insert(results.end(), rows.begin(), rows.end());
    if (rows.empty()) ++others;
  };
  for (const Value& document : documents) {
    if (!at(document, "laptime_bench").is_null()) return read_bench_run(document);
    const List& points = items_of(at(document, "points"));  // of a report of `laptime load`
    if (document.as<List>() == nullptr && points.empty()) add(document);
    for (const Value& point : points) add(point);
    for (const Value& item : items_of(document)) add(item);
  }
  if (others > 0 && !results.empty()) {
    warnings.push_back({"not-a-result", count_of(others, "object") + " in it held no result"});
  }
  return results.size() > kMostResults ? results : tell_entries_apart(std::move(results));
}

/// The braces that a line opens, less those that it closes.
int brace_balance(std::string_view line) {
  int balance = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && (line[i] == '{' || line[i] == '}')) {
      balance += line[i] == '{' ? 1 : -1;
    }
  }
  return balance;
}

/// The results among the JSON objects that begin a line. Throws if one of those is damaged.
List objects_among(const Pasted& pasted) {
  List documents;
  for (auto line = pasted.lines.begin(); line != pasted.lines.end();) {
    const std::size_t number = line->number;
    if (!line->text.starts_with('{') && !line->text.starts_with("[{")) {
      ++line;
      continue;
    }
    std::string json;
    for (int depth = 0; line != pasted.lines.end() && (json.empty() || depth > 0); ++line) {
      depth += brace_balance(line->text);
      json += line->text;
    }
    if (!has_result_keys(json)) continue;
    if (json.starts_with('{')) json.erase(json.rfind('}') + 1);  // a comma, or the next prompt
    try {
      documents.push_back(parse_json(json));
    } catch (const Error&) {
      throw Error(
          fmt::format("line {}: the JSON that begins here is cut short or damaged", number));
    }
  }
  return documents;
}

/// A terminal shows one run in two forms if a tool was asked for both.
std::vector<Run> results_in_pasted(const Pasted& pasted, Warnings& warnings) {
  std::vector<Run> results = results_in_json(objects_among(pasted), warnings);
  for (std::vector<Run> more :
       {read_serving_console(pasted, warnings), read_offline_console(pasted),
        read_llama_bench_tables(pasted, warnings), read_aiperf_csv(pasted)}) {
    std::ranges::move(more, std::back_inserter(results));
  }
  Warnings expected;
  merge_summaries(results, expected);
  for (Run& result : results) result.is_summary = true;  // it may have been saved as well
  return results;
}

/// Scripts keep a tool's output in a string, and notebooks in a list of its lines.
void append_strings(const Value& value, std::string& text) {
  if (const auto* string = value.as<std::string>(); string != nullptr && contains(*string, "\n")) {
    text += *string + "\n";
  }
  for (const Value& item : items_of(value)) {
    if (const auto* line = item.as<std::string>()) {
      text += *line;
      if (!line->ends_with('\n')) text += '\n';
    } else {
      append_strings(item, text);
    }
  }
  // A notebook saves a cell's command after its output.
  if (const Value* source = find(members_of(value), "source")) append_strings(*source, text);
  for (const Member& member : members_of(value)) {
    if (member.key != "source") append_strings(member.value, text);
  }
}

/// What begins as JSON may go on as a terminal's other output.
std::vector<Run> results_in_text(const std::string& text, const TableOptions& options,
                                 Warnings& warnings) {
  if (!begins_as_json(text)) return results_in_pasted(Pasted(text, options), warnings);
  List documents;
  try {
    documents = parse_json_values(text);
  } catch (const Error& error) {
    if (contains(error.what(), "cut short")) throw;
    std::vector<Run> results = results_in_pasted(Pasted(text, options), warnings);
    if (results.empty()) throw;
    return results;
  }
  std::vector<Run> results = results_in_json(documents, warnings);
  if (!results.empty()) return results;
  std::string strings;
  for (const Value& document : documents) append_strings(document, strings);
  return results_in_pasted(Pasted(strings, options), warnings);
}

}  // namespace

std::vector<Run> read_result_file(const std::string& text, Warnings& warnings,
                                  const TableOptions& options) {
  std::vector<Run> results;
  if (is_nccl_tests(text)) {
    results = read_nccl_tests(text, warnings);
  } else if (is_rl_kernel_csv(text)) {
    const Grid grid(text, options, warnings);
    const bool is_ours = contains(lower_case(text.substr(0, 4096)), "laptime_bench");
    results = is_ours ? read_bench_csv(grid) : read_rl_kernel_csv(grid);
  } else {
    results = results_in_text(text, options, warnings);
  }
  if (results.empty()) {
    throw Error(why_not_read(text).value_or("begins as a benchmark's result does, but holds none"));
  }
  if (results.size() > kMostResults) throw Error("holds over 20,000 results");
  return results;
}

}  // namespace laptime
