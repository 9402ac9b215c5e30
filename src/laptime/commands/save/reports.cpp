#include "laptime/commands/save/reports.h"

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/commands/save/own_reports.h"
#include "laptime/commands/save/replace.h"

namespace laptime {
namespace {

Existing kind_of_report(const Report& report) {
  const Value* command = find(report.data, "command");
  if (command == nullptr) return Existing::kReport;
  const std::string name = text_of(*command);
  if (name == "bench") return Existing::kBenchResult;
  if (name == "load") return Existing::kLoadResult;
  return Existing::kReport;
}

void save_markdown(const std::string& path, const Report& report) {
  const std::filesystem::path wanted = std::filesystem::path(path).replace_extension(".svg");
  if (!report.figure || is_stream(path) || wanted == path) {
    write_file(path, render_markdown(report));
    return;
  }
  const std::filesystem::path figure = side_file_path(wanted, Existing::kReport);
  // The Markdown is opened first and committed last, so that a failure leaves neither without the
  // other.
  OutputFile markdown(path);
  markdown.write(render_markdown(report, figure.filename()));
  write_file(figure, render_svg(*report.figure));
  markdown.commit();
}

}  // namespace

Warnings save_report(const std::string& path, const Report& report, Format format,
                     const std::string& table) {
  const Existing kind = kind_of_report(report);
  std::string csv;
  if (format == Format::kCsv) csv = render_csv(report, table);
  const bool has_rows = kind == Existing::kBenchResult && is_own_bench_result(csv);
  if (has_rows && existing_at(path) == kind && append_rows(path, csv)) return {};
  Warnings warnings = prepare_to_overwrite(path, kind);
  switch (format) {
    case Format::kText: write_file(path, render_text(report, false)); break;
    case Format::kJson: write_file(path, render_json(report)); break;
    case Format::kCsv: write_file(path, csv); break;
    case Format::kMarkdown: save_markdown(path, report); break;
    case Format::kHtml: write_file(path, render_html(report)); break;
  }
  return warnings;
}

void save_in_folder(const std::string& folder, const Report& report) {
  save_markdown(side_file_path(folder + "/report.md", Existing::kReport), report);
  write_file(side_file_path(folder + "/report.html", Existing::kReport), render_html(report));
}

bool append_rows(const std::string& path, const std::string& csv) {
  const std::string header = csv.substr(0, csv.find('\n') + 1);
  const std::string rows = csv.substr(header.size());
  std::string text;
  if (std::filesystem::exists(path)) text = read_whole_file(path);
  if (text.empty()) text = header;
  // A spreadsheet may have saved it since, with carriage returns and a byte order mark.
  std::erase(text, '\r');
  if (!text.starts_with(header) && !text.starts_with("\xEF\xBB\xBF" + header)) return false;
  if (!text.ends_with('\n')) text += '\n';
  if (!text.ends_with(rows)) text += rows;  // -o may name the CSV of --output-dir
  write_file(path, text);
  return true;
}

bool is_stream(const std::string& path) {
  std::error_code absent;
  return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || std::filesystem::is_other(path, absent);
}

}  // namespace laptime
