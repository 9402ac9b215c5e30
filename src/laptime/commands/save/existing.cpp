#include "laptime/commands/save/existing.h"

#include <re2/re2.h>

#include <filesystem>

#include "laptime/base/io/decompress.h"
#include "laptime/base/text.h"
#include "laptime/commands/save/own_reports.h"
#include "laptime/ingest/streams.h"
#include "laptime/model/record/record.h"
#include "laptime/readers/formats.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/results/reader.h"

namespace laptime {
namespace {

// This is enough to get past a report's warnings, or a log's opening lines.
constexpr std::size_t kBytesExamined = std::size_t{1} << 20U;
// A longer text is someone's notes, and no placeholder.
constexpr std::size_t kMaxPlaceholderBytes = 40;

bool is_record_file(const std::filesystem::path& path) {
  const std::string name = "/" + path.filename().string();
  const std::string folder = path.parent_path();
  const bool is_listed = name == kRecordFile || name == kOutputLog || name == kServerLog ||
                         name == kWarmupLog || name == kSamplesFile || name == kReproScript;
  return is_listed && is_record(folder);
}

bool has_logged_steps(std::string_view text) {
  if (is_own_log(text) || is_event_file(text)) return true;
  PeekedSource source(open_memory(text));
  return !read_log(source, {}).ranks.empty();
}

bool is_exported_database(std::string_view text) {
  return text.starts_with("SQLite format 3") &&
         contains(text, "CREATE TABLE about (laptime_version TEXT");
}

bool may_hold_data(std::string_view text) {
  static const RE2 figure_or_setting(R"([\d:=\x00-\x08])", RE2::Latin1);
  return text.size() > kMaxPlaceholderBytes || RE2::PartialMatch(text, figure_or_setting);
}

bool holds_result(std::string_view text) {
  // The output of nccl-tests is known by its opening comment, which may come after other text.
  const std::size_t comment = text.find("\n# n");
  return is_result_file(text) ||
         (comment != std::string_view::npos && is_nccl_tests(text.substr(comment)));
}

/// Returns what was appended to a report in JSON or HTML.
std::string_view text_after_document(std::string_view text) {
  static const RE2 document(R"((?s).*?(\n\}\n|</html>))", RE2::Latin1);
  re2::StringPiece rest(text);
  if (!RE2::Consume(&rest, document)) return "";
  return {rest.data(), rest.size()};
}

Existing classify_text(std::string_view text) {
  const Content content = content_of(text);
  if (content == Content::kSavedProfile) return Existing::kSavedProfile;
  if (content == Content::kExport || is_exported_database(text)) return Existing::kExport;
  if (is_own_bench_result(text)) return Existing::kBenchResult;
  if (is_own_load_result(text)) return Existing::kLoadResult;
  if (is_own_document(text)) {
    if (holds_result(text_after_document(text))) return Existing::kOtherResult;
    return Existing::kReport;
  }
  if (is_certainly_trace(text)) return Existing::kTrace;
  // A job's log, or a benchmark's output, may begin with a report, such as that of `laptime env`.
  if (has_logged_steps(text)) return Existing::kLog;
  // The CSV of bench's dashboard has the header of a result, so the first line is not held against
  // it.
  const std::string_view body = text.substr(text.find('\n') + 1);
  if (is_own_text(text) && !holds_result(body)) return Existing::kReport;
  if (holds_result(text)) return Existing::kOtherResult;
  if (may_hold_data(text)) return Existing::kUnknown;
  return Existing::kNoData;
}

}  // namespace

Existing existing_at(const std::string& path) {
  std::error_code absent;
  if (path == "-" || path == "/dev/stdout" || !std::filesystem::is_regular_file(path, absent)) {
    return Existing::kNothing;
  }
  if (is_record_file(std::filesystem::canonical(path))) return Existing::kRecordPart;
  const std::unique_ptr<PeekedSource> source = decompressed(open_file(path));
  std::string text(kBytesExamined, '\0');
  text.resize(source->read(text));
  // A damaged compressed file may give no text, and yet is not empty.
  if (text.empty() && !source->warnings().empty()) return Existing::kUnknown;
  return classify_text(text);
}

const char* description(Existing existing) {
  switch (existing) {
    case Existing::kSavedProfile: return "a saved profile";
    case Existing::kExport: return "an exported trace";
    case Existing::kBenchResult: return "a result of laptime bench";
    case Existing::kLoadResult: return "a result of laptime load";
    case Existing::kRecordPart: return "a part of a run record";
    case Existing::kTrace: return "a trace";
    case Existing::kLog: return "a log";
    case Existing::kOtherResult: return "a benchmark's result";
    default: return "no report of laptime's, and may hold a measurement or a plan";
  }
}

}  // namespace laptime
