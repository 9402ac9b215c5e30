#include "laptime/commands/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/save/replace.h"
#include "laptime/commands/save/reports.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"

namespace laptime::cli {
namespace {

std::optional<Format> format_named(const std::string& word) {
  const std::string name = lower_case(word);
  if (name == "markdown") return Format::kMarkdown;
  if (name == "htm") return Format::kHtml;
  if (name == "txt") return Format::kText;
  return from_name<Format>(name);
}

std::optional<Format> format_of_ending(const std::filesystem::path& path) {
  if (!path.has_extension()) return std::nullopt;
  return format_named(path.extension().string().substr(1));
}

Format parse_format(const std::string& word) {
  if (const auto format = format_named(word)) return *format;
  throw Error(fmt::format("'{}' is not one of {}", word, fmt::join(kNames<Format>, ", ")));
}

template <typename Table>
Table read_table(const std::string& path) {
  return with_error_prefix(path, [&] { return Table(read_text_file(path)); });
}

}  // namespace

void refuse_terminal(const std::vector<std::string>& paths) {
  if (std::ranges::count(paths, "-") > 0 && ::isatty(STDIN_FILENO) != 0) {
    throw Error("standard input is a terminal; pipe into it, or name a file");
  }
}

void InputOptions::declare(std::vector<Option>& options) {
  options.insert(options.end(),
                 {{"--stage", "NAME", "Look only at the time inside this annotation",
                   [this](auto& name) { selection_.stage = name; }},
                  {"--kind", "NAME", "Look only at steps of this kind, such as decode",
                   [this](auto& name) { selection_.kind = name; }},
                  {"--rank", "N", "Look only at this rank",
                   [this](auto& n) { selection_.rank = parse_count(n, 0); }}});
  declare_reading(options);
}

void InputOptions::declare_reading(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--step", "NAME", "Take this annotation as the step, in place of ProfilerStep#N",
        [this](auto& name) { reading_.steps.marker = name; }},
       {"--skip", "N", "Take the first N steps as warm-up, in place of the estimate",
        [this](auto& n) { reading_.steps.skip = parse_count(n, 0); }},
       {"--kernel-patterns", "FILE", "More rules for telling a kernel's category by its name",
        [this](auto& path) { reading_.kernels = read_table<KernelTable>(path); }},
       {"--threads", "N", "Read with at most N threads",
        [this](auto& n) { reading_.read.threads = parse_count(n, 1); }}});
}

Profile InputOptions::profile_of(const std::vector<std::string>& paths) const {
  refuse_terminal(paths);
  try {
    return read_profile(paths, reading_);
  } catch (const Error&) {
    // If a path holds a benchmark's results, a message that says so helps more than this one.
    for (const std::string& path : paths) refuse_results(path);
    throw;
  }
}

Job InputOptions::job_of(const std::vector<std::string>& paths) const {
  if (const std::optional<Repeats> records = records_in(paths)) {
    return traced_job(*records, reading_, selection_);
  }
  return make_job(run_name(paths), profile_of(paths), selection_);
}

std::optional<Repeats> records_in(const std::vector<std::string>& paths) {
  if (paths.size() != 1) return std::nullopt;
  return find_one_configuration(list_path(paths[0]));
}

Listing list_path(const std::string& path) {
  refuse_terminal({path});
  return list_inputs(path);
}

void OutputOptions::declare_format(std::vector<Option>& options) {
  options.insert(options.end(), {{"--format",
                                  "FORMAT",
                                  "text, json, csv, md or html; a file's ending implies one",
                                  [this](auto& word) { format_ = parse_format(word); },
                                  false,
                                  {kNames<Format>.begin(), kNames<Format>.end()}},
                                 {"--top", "N", "Show N rows of each table",
                                  [this](auto& n) { view_.top = parse_count(n, 1); }},
                                 {"--all", "", "Show every row",
                                  [this](auto&) { view_.top = std::numeric_limits<int>::max(); }},
                                 {"--table", "NAME", "Which of the JSON's tables CSV gives",
                                  [this](auto& name) { table_ = name; }}});
}

void OutputOptions::declare_file(std::vector<Option>& options) {
  options.push_back({"-o,--output", "FILE",
                     "Write the report here, not to standard output; it may be given again",
                     [this](auto& path) { paths_.push_back(path); }});
}

void OutputOptions::declare(std::vector<Option>& options) {
  declare_file(options);
  declare_format(options);
  options.push_back({"--device-spec", "FILE", "Peak rates of more devices, in YAML or JSON",
                     [this](auto& path) { view_.devices = read_table<DeviceTable>(path); }});
}

std::string OutputOptions::take_folder(const std::vector<std::string>& paths, bool needs_one) {
  if (needs_one && paths.size() == 1) {
    if (format_of_ending(paths[0]) != Format::kHtml) return paths[0];
    paths_ = paths;
    return std::filesystem::path(paths[0]).replace_extension();
  }
  std::string folder;
  for (const std::string& path : paths) {
    if (path.empty() || path == "-" || path.starts_with("/dev/") || format_of_ending(path)) {
      paths_.push_back(path);
    } else {
      folder = path;
    }
  }
  return folder;
}

std::vector<std::string> OutputOptions::targets() const {
  if (paths_.empty()) return {"-"};
  return paths_;
}

Format OutputOptions::format_of(const std::string& path) const {
  if (format_) return *format_;
  const std::string ending = std::filesystem::path(path).extension().string();
  if (ending.empty() || ending == ".log") return table_.empty() ? Format::kText : Format::kCsv;
  if (const auto implied = format_of_ending(path)) return *implied;
  throw Error(fmt::format(
      "{}: its ending implies no format; use .txt, .json, .csv, .md or .html, or --format", path));
}

bool OutputOptions::writes(Format format) const {
  return std::ranges::count(targets(), format, [&](auto& path) { return format_of(path); }) > 0;
}

ViewOptions OutputOptions::view() const {
  ViewOptions options = view_;
  options.with_page = writes(Format::kHtml);
  options.with_long_data = options.with_page || writes(Format::kJson) || writes(Format::kCsv);
  return options;
}

void OutputOptions::check(const std::vector<std::string>& inputs, Existing written) const {
  if (!writes(Format::kCsv) && !table_.empty()) throw Error("--table goes with --format csv");
  if (std::ranges::count(inputs, "-") > 1) throw Error("standard input can be read only once");
  for (const std::string& path : paths_) {
    refuse_same_file(path, inputs);
    refuse_to_overwrite(path, written);
  }
}

void OutputOptions::check_writable() const {
  for (const std::string& path : paths_) {
    std::error_code absent;
    if (std::filesystem::is_directory(path, absent)) {
      throw Error(path + ": cannot be written: Is a directory");
    }
    laptime::check_writable(path);
  }
}

void OutputOptions::check_table(const Report& like) const {
  render_csv(like, table_);
}

void OutputOptions::emit(const Report& report) const {
  Warnings warnings = report.warnings;
  std::optional<std::string> first_failure;
  const auto write = [&](const std::string& path) {
    try {
      const Format format = format_of(path);
      if (path == "-" && format == Format::kText && wants_colour(STDOUT_FILENO)) {
        write_file(path, render_text(report, true));
      } else {
        add_new_warnings(warnings, save_report(path, report, format, table_));
      }
    } catch (const Error& error) {
      if (!first_failure) first_failure = error.what();
    }
  };
  // Files come first, since writing to a closed pipe ends the program.
  for (const std::string& path : targets()) {
    if (!is_stream(path)) write(path);
  }
  print_warnings(warnings);
  for (const std::string& path : targets()) {
    if (is_stream(path)) write(path);
  }
  if (first_failure) throw Error(*first_failure);
}

void declare_verdict(std::vector<Option>& options, VerdictOptions& verdict) {
  options.insert(options.end(),
                 {{"--threshold", "PERCENT", "Call smaller changes the same (default: 3%)",
                   [&verdict](auto& text) { verdict.threshold = parse_percent(text); }},
                  {"--whole", "", "Take a capture that has no steps as one unit of work",
                   [&verdict](auto&) { verdict.whole = true; }}});
}

std::string run_name(const std::vector<std::string>& paths) {
  if (paths.size() == 1) return display_name(paths[0]);
  return count_of(paths.size(), "file");
}

void print_warnings(const Warnings& warnings) {
  for (const Warning& warning : warnings) {
    print_message("warning", warning.message + " [" + warning.code + "]");
  }
}

}  // namespace laptime::cli
