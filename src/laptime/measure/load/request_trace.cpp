#include "laptime/measure/load/request_trace.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/hash.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/load/plan.h"
#include "laptime/measure/load/prompt_files.h"
#include "laptime/model/facts.h"
#include "laptime/readers/logs/prefixes.h"
#include "laptime/readers/results/cells.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {
namespace {

// Each request, with what is measured of it, stays in memory.
constexpr std::size_t kMaxTracedRequests = 10'000'000;
// No trace is longer. Times that span more are in a smaller unit than was assumed.
constexpr double kMaxTraceSeconds = 400 * 86'400.0;
// Titles and notes above a header are few.
constexpr std::size_t kMaxRowsAboveTraceHeader = 30;
// Mooncake's size comes first, so that it is taken wherever it fits.
constexpr std::array kBlockSizes{512, 16, 32, 64, 128, 256, 1024, 2048};

/// A field's usual names, in snake case.
using Spellings = std::vector<std::string>;

Spellings spellings(const std::string& given, Spellings usual) {
  if (given.empty()) return usual;
  return {snake_case(given)};
}

struct FieldNames {
  explicit FieldNames(const TraceFormat& format)
      : time(spellings(format.time_key, {"timestamp"})),
        input(spellings(format.input_key, {"input_length", "request_tokens", "context_tokens",
                                           "requesttokens", "contexttokens"})),
        output(spellings(format.output_key, {"output_length", "response_tokens", "generated_tokens",
                                             "responsetokens", "generatedtokens"})),
        blocks(spellings(format.blocks_key, {"hash_ids"})) {}

  Spellings time;
  Spellings input;
  Spellings output;
  Spellings blocks;
};

int token_count(std::string_view text) {
  const std::optional<WrittenInteger> count = parse_written_integer(text);
  if (!count || count->value < 0 || count->value > kMaxTokens) {
    throw Error(
        fmt::format("'{}' is not a count of tokens, up to ten million", cell_in_message(text)));
  }
  return static_cast<int>(count->value);
}

/// Reads a number as a spreadsheet saves it, unless it could be either of two.
std::optional<double> saved_number(std::string_view text) {
  const std::optional<TypedNumber> typed = typed_number(text);
  if (!typed || typed->unit) return std::nullopt;
  const std::optional<char> mark = typed->last_mark() ? typed->evident_mark() : '.';
  if (!mark) return std::nullopt;
  const std::optional<Figure> figure = typed->figure(*mark);
  if (!figure) return std::nullopt;
  return figure->value;
}

/// Reads a number in the trace's unit, or a date with a time.
double seconds_in(std::string_view text, double seconds_per_unit) {
  std::optional<double> number = parse_number<double>(text);
  if (!number) {
    if (const std::optional<logs::Timestamp> date = logs::last_timestamp(text)) {
      return date->seconds;
    }
    number = saved_number(text);
  }
  if (!number || !std::isfinite(*number)) {
    throw Error(fmt::format("'{}' is not a time like 1234.5 or 2024-05-10 00:00:01.25",
                            cell_in_message(text)));
  }
  return *number * seconds_per_unit;
}

/// Collects requests, as far as they are needed.
class TraceBuilder {
 public:
  explicit TraceBuilder(const TraceExtent& extent) : extent_(extent) {}

  /// Returns whether more are needed.
  bool add(double seconds, TracedRequest request) {
    if (request.input_tokens == 0 || request.output_tokens == 0) {
      ++failed_;
      return true;
    }
    if (requests_.empty()) origin_ = seconds;
    if (std::abs(seconds - origin_) > kMaxTraceSeconds) {
      throw Error("its time is over a year from the first; see --timed-trace-sec-multiplier");
    }
    request.time = to_nanos((seconds - origin_) * 1e9);
    if (!requests_.empty() && request.time < requests_.back().time) is_sorted_ = false;
    if (is_sorted_ && extent_.time && request.time > *extent_.time) return false;
    requests_.push_back(std::move(request));
    if (requests_.size() > kMaxTracedRequests) {
      throw Error("it has over ten million requests; give --num-prompts or --duration");
    }
    return !extent_.requests || requests_.size() < *extent_.requests;
  }

  [[nodiscard]] std::size_t failed() const { return failed_; }

  std::vector<TracedRequest> sorted() && {
    if (requests_.empty()) throw Error("holds no request with tokens in and out");
    std::ranges::stable_sort(requests_, {}, &TracedRequest::time);
    const Nanos first = requests_.front().time;
    for (TracedRequest& request : requests_) request.time -= first;
    return std::move(requests_);
  }

 private:
  TraceExtent extent_;
  std::vector<TracedRequest> requests_;
  double origin_ = 0;
  bool is_sorted_ = true;
  std::size_t failed_ = 0;
};

const Value& field_in(const Value& record, const Spellings& names) {
  for (const std::string& name : names) {
    if (const Value* value = find(members_of(record), name)) return *value;
  }
  for (const auto& [key, value] : members_of(record)) {
    if (std::ranges::count(names, snake_case(key)) > 0) return value;
  }
  return at(record, names.front());
}

std::string required_field(const Value& record, const Spellings& names) {
  const Value& value = field_in(record, names);
  if (value.is_null()) throw Error("has no " + names.front());
  return text_of(value);
}

void read_json_trace(std::string_view text, const TraceFormat& format, TraceBuilder& trace) {
  const FieldNames names(format);
  List records = parse_json_values(text);
  if (records.size() == 1 && records[0].as<List>() != nullptr) {
    records = List(std::move(*records[0].as<List>()));
  }
  bool needs_more = true;
  for (std::size_t i = 0; i < records.size() && needs_more; ++i) {
    const Value& record = records[i];
    with_error_prefix(fmt::format("request {}", i + 1), [&] {
      // Qwen's traces have Mooncake's keys and a chat's id, and count seconds.
      const double unit = at(record, "chat_id").is_null() ? 1e-3 : 1;
      const double seconds =
          seconds_in(required_field(record, names.time), format.seconds_per_unit.value_or(unit));
      TracedRequest request{.input_tokens = token_count(required_field(record, names.input)),
                            .output_tokens = token_count(required_field(record, names.output))};
      for (const Value& id : items_of(field_in(record, names.blocks))) {
        request.blocks.push_back(hash_text(text_of(id)));
      }
      needs_more = trace.add(seconds, std::move(request));
    });
  }
}

struct TraceColumns {
  char delimiter = ',';
  std::size_t header_line = 0;
  std::size_t time = 0;
  std::size_t input = 0;
  std::size_t output = 0;
  std::optional<std::size_t> model;
};

std::optional<std::size_t> column_of(std::span<const std::string_view> header,
                                     const Spellings& names) {
  const auto found = std::ranges::find_if(header, [&](std::string_view heading) {
    return std::ranges::count(names, snake_case(heading)) > 0;
  });
  if (found == header.end()) return std::nullopt;
  return found - header.begin();
}

TraceColumns find_trace_columns(std::string_view text, const FieldNames& names) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::unique_ptr<Source> source = open_memory(text);
    CsvReader reader(*source, delimiter);
    for (auto row = reader.next(); !row.empty() && reader.line() <= kMaxRowsAboveTraceHeader;
         row = reader.next()) {
      const std::optional<std::size_t> time = column_of(row, names.time);
      const std::optional<std::size_t> input = column_of(row, names.input);
      const std::optional<std::size_t> output = column_of(row, names.output);
      if (time && input && output) {
        return {delimiter, reader.line(), *time, *input, *output, column_of(row, {"model"})};
      }
    }
  }
  throw Error(
      "is no trace of requests: it has neither Mooncake's JSON lines, nor the columns of BurstGPT "
      "(Timestamp, Request tokens, Response tokens) or Azure (TIMESTAMP, ContextTokens, "
      "GeneratedTokens)");
}

void read_csv_trace(std::string_view text, const TraceFormat& format, TraceBuilder& trace) {
  const FieldNames names(format);
  const TraceColumns columns = find_trace_columns(text, names);
  const std::unique_ptr<Source> source = open_memory(text);
  CsvReader reader(*source, columns.delimiter);
  std::vector<std::string> header;
  bool needs_more = true;
  for (auto row = reader.next(); !row.empty() && needs_more; row = reader.next()) {
    if (reader.line() == columns.header_line) header.assign(row.begin(), row.end());
    // Files that were joined repeat their header.
    const bool holds_no_request = header.empty() || std::ranges::equal(row, header) ||
                                  std::ranges::all_of(row, &std::string_view::empty) ||
                                  (row.size() < header.size() && is_comment(row[0])) ||
                                  is_total_label(row[0]);
    if (holds_no_request) continue;
    with_error_prefix(fmt::format("line {}", reader.line()), [&] {
      const std::size_t needed = std::max({columns.time, columns.input, columns.output}) + 1;
      if (row.size() < needed || (row.size() > header.size() && !row[header.size()].empty())) {
        throw Error(
            fmt::format("has {} and the header {}", count_of(row.size(), "cell"), header.size()));
      }
      // Spreadsheets part columns by semicolons where a point groups thousands.
      static const RE2 may_be_thousands(R"([1-9]\d{0,2}\.\d{3})");
      if (columns.delimiter == ';' && RE2::FullMatch(row[columns.time], may_be_thousands)) {
        throw Error(fmt::format("'{}' could have thousands or decimals; save it without separators",
                                row[columns.time]));
      }
      const bool has_model = columns.model && *columns.model < row.size();
      needs_more = trace.add(seconds_in(row[columns.time], format.seconds_per_unit.value_or(1)),
                             {.input_tokens = token_count(row[columns.input]),
                              .output_tokens = token_count(row[columns.output]),
                              .is_of_gpt4 = has_model && row[*columns.model] == "GPT-4"});
    });
  }
}

/// Returns the size at which each request's blocks cover its prompt. The last may be partial, or
/// left out.
int find_block_tokens(const std::vector<TracedRequest>& requests) {
  for (const int size : kBlockSizes) {
    const bool fits = std::ranges::all_of(requests, [&](const TracedRequest& request) {
      return request.blocks.empty() ||
             std::abs(std::ssize(request.blocks) * size - request.input_tokens) <= size;
    });
    if (fits) return size;
  }
  throw Error(
      "its hash_ids and lengths agree on no size of block; give it with "
      "--timed-trace-chunk-hash-size");
}

}  // namespace

double RequestTrace::rate() const {
  if (requests.back().time == 0ns) return kNoLimit;
  return static_cast<double>(requests.size() - 1) * 1e9 / to_double(requests.back().time);
}

RequestTrace read_request_trace(const std::string& path, const TraceFormat& format,
                                const TraceExtent& extent, Warnings& warnings) {
  return with_error_prefix(path, [&] {
    const std::string text = read_dataset_file(path);
    TraceBuilder builder(extent);
    if (const std::optional<std::string> json = json_without_comments(text)) {
      read_json_trace(*json, format, builder);
    } else {
      read_csv_trace(text, format, builder);
    }
    if (builder.failed() > 0) {
      warnings.push_back(
          {"rows-skipped", fmt::format("{}: left out {} without tokens in or out", path,
                                       count_of(builder.failed(), "request"))});
    }
    RequestTrace trace{std::move(builder).sorted()};
    trace.block_tokens =
        format.block_tokens ? *format.block_tokens : find_block_tokens(trace.requests);
    return trace;
  });
}

}  // namespace laptime
