#include "laptime/readers/formats.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/kineto/reader.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/nsight/reader.h"
#include "laptime/readers/rocprof/csv.h"
#include "laptime/readers/rocprof/reader.h"
#include "laptime/readers/unsupported.h"
#include "laptime/readers/xla_json/reader.h"
#include "laptime/readers/xplane/reader.h"

namespace laptime {
namespace {

using Traces = std::vector<Trace>;

struct ReadRequest {
  PeekedSource& source;
  const std::string& name;
  const ReadOptions& options;
};

struct TraceFormat {
  bool (*matches)(std::string_view head);
  Traces (*read)(const ReadRequest& request);
  bool is_distinctive = true;  // false if files that are not traces can match too
};

bool is_database(std::string_view head) {
  return head.starts_with(kSqliteMagic);
}

bool is_json(std::string_view head) {
  const std::string_view text = trim_front(head);
  if (text.empty()) return !head.empty();  // JSON may follow a long stretch of white space
  if (text.starts_with('{')) return true;
  if (!text.starts_with('[')) return false;
  // A bracket is not enough, since logs begin with "[rank0]" or "[2026-01-01".
  const std::string_view inside = trim_front(text.substr(1));
  return inside.empty() || inside.starts_with('{') || inside.starts_with(']') ||
         inside.starts_with(',');
}

Traces read_database(const ReadRequest& request) {
  DatabaseReader database(request.source);
  if (const auto format = unsupported_format(database)) throw UnsupportedFormat(*format);
  if (is_nsight(database)) return read_nsight(database);
  if (is_rocpd(database)) return read_rocpd(database);
  std::string message =
      "is an SQLite database, but has neither Nsight Systems' table StringIds nor rocprofv3's "
      "rocpd tables";
  const Warnings& damage = database.warnings();
  if (!damage.empty()) message += ": " + damage.front().message;
  throw Error(message);
}

Traces read_single_csv(const ReadRequest& request) {
  RocprofCsvSet set;
  set.add(request.source, "");
  return std::move(set).finish();
}

// A file is read as the first of these formats that matches it.
constexpr auto kTraceFormats = std::to_array<TraceFormat>({
    {is_xplane, [](const ReadRequest& r) { return read_xplane(r.source, r.options); }},
    {is_nsight_report, [](const ReadRequest& r) { return read_nsight_report(r.source, r.name); }},
    {is_database, read_database, false},
    {is_rocprof_json, [](const ReadRequest& r) { return read_rocprof_json(r.source, r.options); }},
    {is_xla_json, [](const ReadRequest& r) { return read_xla_json(r.source, r.options); }},
    {is_json, [](const ReadRequest& r) { return read_kineto(r.source, r.options); }, false},
    {is_rocprof_csv, read_single_csv},
});

const TraceFormat* find_trace_format(std::string_view head) {
  for (const TraceFormat& format : kTraceFormats) {
    if (format.matches(head)) return &format;
  }
  return nullptr;
}

}  // namespace

bool may_be_trace(std::string_view head) {
  return find_trace_format(head) != nullptr;
}

bool is_certainly_trace(std::string_view head) {
  const TraceFormat* format = find_trace_format(head);
  if (format == nullptr) return false;
  return format->is_distinctive ||
         contains_any(head, {"\"traceEvents\"", "\"schemaVersion\"", "\"deviceProperties\"",
                             "\"distributedInfo\"", "StringIds", "rocpd_"});
}

std::vector<Trace> read_traces(PeekedSource& source, const std::string& name,
                               const ReadOptions& options) {
  if (is_trainer_state(source.head())) {
    throw Error("is a Hugging Face Trainer's state, and no trace; see `laptime steps`");
  }
  const TraceFormat* format = find_trace_format(source.head());
  if (format == nullptr) {
    throw Error(
        "is not a saved profile, or a trace from PyTorch, JAX, Nsight Systems or rocprofv3; for a "
        "log, see `laptime steps`");
  }
  return format->read({source, name, options});
}

}  // namespace laptime
