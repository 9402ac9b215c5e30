// Finds the results in a file, whatever holds them, and gives each to the formats in the table.
//
// A file is one format's own, or JSON, or text that was copied from a terminal. The last two may
// hold one another: a terminal shows JSON, and a notebook keeps a terminal's output in its strings.
#include "laptime/readers/results/reader.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/recognise.h"
#include "laptime/readers/results/repeats.h"

namespace laptime {
namespace {

// Telling repeats apart takes time that grows with the square of the number of results.
constexpr std::size_t kMaxResults = 20'000;
// The newest version of `laptime load`'s results that this reads.
constexpr int kLoadResultVersion = 1;

std::vector<Run> results_in_object(const Value& object) {
  if (at(object, "laptime_load").number() > kLoadResultVersion) {
    throw Error("is of a later version than this laptime reads; upgrade it");
  }
  for (const ResultFormat& format : result_formats()) {
    if (format.read_json == nullptr) continue;
    std::vector<Run> results = format.read_json(object);
    if (!results.empty()) return results;
  }
  return {};
}

/// Returns the objects in a document that may each hold results.
std::span<const Value> objects_in(const Value& document) {
  if (document.as<List>() != nullptr) return items_of(document);
  const List& points = items_of(at(document, "points"));  // of a report of `laptime load`
  if (!points.empty()) return points;
  return {&document, 1};
}

std::vector<Run> results_in_json(const List& documents, const TableOptions& options,
                                 Warnings& warnings) {
  std::vector<Run> results;
  std::size_t other_objects = 0;
  for (const Value& document : documents) {
    // The rows of `laptime bench` are told apart already, and stay together as one bench run.
    if (!at(document, "laptime_bench").is_null()) return read_bench_run(document);
    for (const Value& object : objects_in(document)) {
      std::vector<Run> found = results_in_object(object);
      if (found.empty()) ++other_objects;
      std::ranges::move(found, std::back_inserter(results));
    }
  }
  if (other_objects > 0 && !results.empty()) {
    warnings.push_back(
        {"not-a-result", count_of(other_objects, "object") + " in it held no result"});
  }
  if (results.size() > kMaxResults) return results;  // read_result_file() refuses them
  return tell_entries_apart(std::move(results), options.keeps_repeats);
}

/// Returns the number of braces that a line opens, less the number that it closes.
int brace_balance(std::string_view line) {
  int balance = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && line[i] == '{') {
      ++balance;
    } else if (!in_string && line[i] == '}') {
      --balance;
    }
  }
  return balance;
}

/// Removes lines from the front of `lines` until their braces balance, and returns them joined.
std::string take_balanced_lines(std::span<const PastedLine>& lines) {
  std::string json;
  int depth = 0;
  while (!lines.empty() && (json.empty() || depth > 0)) {
    depth += brace_balance(lines.front().text);
    json += lines.front().text;
    lines = lines.subspan(1);
  }
  return json;
}

/// Parses the JSON that begins a line and has a result's keys. Throws if any of that is damaged.
List json_in_pasted(const PastedText& pasted) {
  List documents;
  for (std::span<const PastedLine> lines = pasted.lines; !lines.empty();) {
    const PastedLine& first = lines.front();
    if (!first.text.starts_with('{') && !first.text.starts_with("[{")) {
      lines = lines.subspan(1);
      continue;
    }
    std::string json = take_balanced_lines(lines);
    if (!has_result_keys(json)) continue;
    if (json.starts_with('{')) json.erase(json.rfind('}') + 1);  // a comma, or the next prompt
    try {
      documents.push_back(parse_json(json));
    } catch (const Error&) {
      throw Error(first.place() + ": the JSON that begins here is cut short or damaged");
    }
  }
  return documents;
}

std::vector<Run> results_in_pasted(std::string_view text, const TableOptions& options,
                                   Warnings& warnings) {
  const PastedText pasted(text, options);
  std::vector<Run> results = results_in_json(json_in_pasted(pasted), options, warnings);
  for (const ResultFormat& format : result_formats()) {
    if (format.read_console == nullptr) continue;
    std::ranges::move(format.read_console(pasted, warnings), std::back_inserter(results));
  }
  // A terminal shows one run in two forms if a tool was asked for both. That needs no warning.
  Warnings ignored;
  merge_summaries(results, ignored);
  for (Run& result : results) result.is_summary = true;  // it may have been saved as well
  return results;
}

/// Appends the text that a JSON value holds. Scripts keep a tool's output in a string, and
/// notebooks in a list of its lines.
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
  // A notebook saves a cell's command after its output, but it must be read first.
  if (const Value* source = find(members_of(value), "source")) append_strings(*source, text);
  for (const Member& member : members_of(value)) {
    if (member.key != "source") append_strings(member.value, text);
  }
}

/// Reads a text that begins as JSON. It may go on as a terminal's other output.
std::vector<Run> results_in_json_text(const std::string& text, const TableOptions& options,
                                      Warnings& warnings) {
  const ParsedJsonValues parsed = try_parse_json_values(text);
  if (parsed.is_cut_short) throw Error(parsed.problem);
  if (!parsed.problem.empty()) {
    std::vector<Run> results = results_in_pasted(text, options, warnings);
    if (results.empty()) throw Error(parsed.problem);
    return results;
  }
  std::vector<Run> results = results_in_json(parsed.values, options, warnings);
  if (!results.empty()) return results;
  std::string strings;
  for (const Value& document : parsed.values) append_strings(document, strings);
  return results_in_pasted(strings, options, warnings);
}

}  // namespace

std::vector<Run> read_result_file(const std::string& text, Warnings& warnings,
                                  const TableOptions& options) {
  std::vector<Run> results;
  if (const ResultFormat* format = whole_file_format(text)) {
    results = format->read_whole_file(text, options, warnings);
  } else if (begins_as_json(text)) {
    results = results_in_json_text(text, options, warnings);
  } else {
    results = results_in_pasted(text, options, warnings);
  }
  if (results.empty()) {
    throw Error(why_not_read(text).value_or("begins as a benchmark's result does, but holds none"));
  }
  if (results.size() > kMaxResults) throw Error("holds over 20,000 results");
  return results;
}

}  // namespace laptime
