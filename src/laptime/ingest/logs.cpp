#include "laptime/ingest/logs.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/analysis/steps/order.h"
#include "laptime/base/error.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/log_forms.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/streams.h"
#include "laptime/readers/formats.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/unsupported.h"

namespace laptime {
namespace {

// These keep a message to a few lines.
constexpr std::size_t kMaxQuotedErrorWidth = 100;
constexpr std::size_t kMaxScalarsListed = 12;
// A log in UTF-16 is decoded whole, so this bounds the memory that it can take.
constexpr std::size_t kMaxUtf16LogBytes = std::size_t{1} << 30U;

bool has_log_ending(std::string_view name) {
  return contains_any(name, {".log", ".out", ".txt"});
}

/// A log may be kept as JSON with an object on each line, or may begin by printing its settings.
bool is_json_lines(std::string_view head) {
  const std::size_t end = head.find('\n');
  const std::string_view first = trim(head.substr(0, end));
  return end != std::string_view::npos && (first.ends_with('}') || first.ends_with(']')) &&
         !trim(head.substr(end)).empty();
}

Traced classify_stream(std::string_view head, std::string_view name) {
  const Content content = content_of(head);
  if (content == Content::kForeign) return contains(name, ".xplane.") ? Traced::kYes : Traced::kNo;
  if (content != Content::kTrace || is_certainly_trace(head)) return Traced::kYes;
  const bool is_log = is_own_log(head) || is_trainer_state(head) || is_json_lines(head);
  return is_log ? Traced::kNo : Traced::kPerhaps;
}

/// Returns whether to try a file as a log. Binary files, such as checkpoints, are skipped unless
/// they are named as logs, since a log that was rotated in place begins with zeros.
bool may_be_log(std::string_view head, std::string_view name) {
  const bool is_text = !contains(head, std::string_view("\0", 1)) || has_log_ending(name);
  return is_event_file(head) || (is_text && classify_stream(head, name) != Traced::kYes);
}

Traced classify_archive(const Input& input) {
  Traced traced = Traced::kNo;
  const auto visit = [&](const std::string& name, const StreamOpener& open) {
    traced = std::max(traced, classify_stream(open().head(), name));
  };
  for_each_stream(input, true, {}, visit, {.is_done = [&] { return traced == Traced::kYes; }});
  return traced;
}

Traced classify_input(Input& input) {
  std::error_code error;
  const bool is_pipe = input.path == "-" || std::filesystem::is_other(input.path, error);
  // A file that cannot be read here is left to the reader of traces, which says what is wrong.
  const Traced if_unreadable = input.named ? Traced::kYes : Traced::kPerhaps;
  try {
    std::unique_ptr<PeekedSource> source = open_input(input);
    if (!is_pipe && content_of(source->head()) == Content::kArchive) {
      // An archive that the user did not name may be large, and hold anything.
      if (!input.named) return Traced::kPerhaps;
      return classify_archive(input);
    }
    Traced traced = classify_stream(source->head(), input.path);
    if (unsupported_format(source->head(), input.path)) traced = if_unreadable;
    if (!is_pipe) return traced;
    input.opened = std::make_shared<std::unique_ptr<PeekedSource>>(std::move(source));
    // A pipe is read only once, so it cannot be tried both as a trace and as a log.
    if (traced == Traced::kPerhaps) return Traced::kYes;
    return traced;
  } catch (const Error&) {
    return if_unreadable;
  }
}

std::string why_text_has_no_steps(const StepLog& log, const LogOptions& options) {
  std::string crash;
  if (!log.last_error.empty()) {
    crash = ". It may have crashed before its first step: " +
            shorten(printable(log.last_error), kMaxQuotedErrorWidth);
  }
  if (!log.why_no_steps.empty()) return log.why_no_steps + crash;
  std::string damage;
  if (!log.warnings.empty()) damage = " (" + log.warnings[0].message + ")";
  if (options.pattern) return "has no line that gives a step by --pattern" + damage;
  if (log.format == kOwnLogFormat) return "has no steps yet" + damage;
  return fmt::format(
      "is not a saved profile, a trace, or a log with the steps of {}{}; for another log, use "
      "--pattern{}",
      logs::kKnownTrainers, damage, crash);
}

std::string why_events_have_no_steps(const StepLog& log, const LogOptions& options) {
  std::vector<std::string> tags;
  for (const auto& [tag, points, last] : log.scalars) {
    tags.push_back(fmt::format("'{}' ({}, last {:.6g})", tag, count_of(points, "point"), last));
  }
  std::string reason = "has no step-time tag, such as perf/step_time_seconds";
  if (options.tag) reason = "has no times under the tag '" + *options.tag + "'";
  if (!log.why_no_steps.empty()) reason += ", and " + log.why_no_steps;
  if (tags.empty()) return reason + ", nor any other scalar";
  return reason + "; its scalars are " + list_in_words(tags, kMaxScalarsListed) +
         "; --tag names one that is in seconds";
}

/// Moves the steps of a further file, `more`, to the end of `run`.
void append_log(StepLog& more, StepLog& run) {
  for (auto& [rank, steps] : more.ranks) {
    std::vector<LoggedStep>& all = run.ranks[rank];
    steps.front().restarts = !all.empty();
    std::ranges::move(steps, std::back_inserter(all));
  }
  run.setting.fill_from(more.setting);
  run.are_means = run.are_means || more.are_means;
  run.is_whole_run = run.is_whole_run && more.is_whole_run;
  if (run.last_error.empty()) run.last_error = more.last_error;
  run.files.push_back(more.name);
  add_new_warnings(run.warnings, more.warnings);
}

/// Returns a path without the digits of its rank, and that rank if it has one. torchrun keeps each
/// rank's output as "3/stdout.log".
std::pair<std::string, std::optional<int>> split_rank(const std::string& path) {
  static const RE2 named(R"((?i)((?:rank|worker)[-_=. ]?)\d+)");
  static const RE2 by_torchrun(R"((^|/)(\d{1,6})/(std(?:out|err)\.log)$)");
  std::string rest = path;
  if (int rank = 0; RE2::PartialMatch(path, by_torchrun, nullptr, &rank)) {
    RE2::Replace(&rest, by_torchrun, R"(\1\3)");
    return {rest, rank};
  }
  const std::optional<int> rank = rank_in_path(path);
  if (rank) RE2::GlobalReplace(&rest, named, R"(\1*)");
  return {rest, rank};
}

/// Joins the files of each run into one log, and names it. A single run is named `root`.
std::vector<StepLog> join_runs(std::vector<StepLog> files, const std::string& root) {
  std::vector<StepLog> runs;
  std::map<std::string, std::size_t> by_key;
  for (StepLog& file : files) {
    auto [key, rank] = split_rank(file.name);
    if (file.format == kTensorBoardFormat || file.format == kWallTimesFormat) {
      key = folder_of(key) + "events.out.*";
    }
    if (rank && file.format != kOwnLogFormat && file.ranks.size() == 1 && files.size() > 1) {
      file.ranks = {{*rank, std::move(file.ranks.begin()->second)}};
    }
    const auto [known, is_new] = by_key.try_emplace(key, runs.size());
    if (is_new) {
      file.files = {file.name};
      runs.push_back(std::move(file));
    } else {
      runs[known->second].name = key;
      append_log(file, runs[known->second]);
    }
  }
  // A run of several files that is alone in its folder is named after the folder.
  std::map<std::string, int> in_folder;
  for (const StepLog& run : runs) ++in_folder[folder_of(run.name)];
  for (StepLog& run : runs) {
    const std::string folder = folder_of(run.name);
    if (run.files.size() > 1 && folder.size() > 1 && in_folder[folder] == 1) {
      run.name = folder.substr(0, folder.size() - 1);
    }
  }
  if (runs.size() == 1) runs[0].name = root;
  return runs;
}

/// Returns nothing for a file that the user did not name, and that is no log.
std::optional<StepLog> read_utf8_log(PeekedSource& source, const std::string& name, bool named,
                                     const LogOptions& options) {
  if (named) refuse_foreign(source, name);
  if (!named && !may_be_log(source.head(), name)) return std::nullopt;
  return read_log(source, options);
}

/// Also reads a log in UTF-16, as PowerShell's `>` writes it.
std::optional<StepLog> read_one_log(PeekedSource& source, const std::string& name, bool named,
                                    const LogOptions& options) {
  const bool may_be_text = named || has_log_ending(name) || contains(name, ".json");
  if (!may_be_text || !is_utf16(source.head())) return read_utf8_log(source, name, named, options);
  const std::string text = from_utf16(read_all(source, kMaxUtf16LogBytes));
  PeekedSource decoded(open_memory(text));
  return read_utf8_log(decoded, name, named, options);
}

/// Returns one log for each file that has steps.
std::vector<StepLog> read_log_files(const Listing& inputs, const LogOptions& options,
                                    std::string& why_none) {
  const std::string root = display_name(inputs.root);
  std::vector<StepLog> files;
  for (const Input& input : inputs.files) {
    const auto visit = [&](const std::string& name, const auto& open) {
      const bool named = input.named && name == root;
      std::optional<StepLog> found = read_one_log(open(), name, named, options);
      if (!found) return;
      StepLog& log = *found;
      log.name = name;
      if (!log.ranks.empty()) {
        files.push_back(std::move(log));
      } else if (log.format == kTensorBoardFormat) {
        why_none = name + ": " + why_events_have_no_steps(log, options);
      } else if (named || log.format == kTrainerStateFormat) {
        why_none = name + ": " + why_text_has_no_steps(log, options);
      }
    };
    try {
      const Warnings damage = for_each_stream(input, input.named, {}, visit);
      if (!files.empty()) add_new_warnings(files.back().warnings, damage);
    } catch (const Error& error) {
      throw Error(display_name(input.path) + ": " + error.what());
    }
  }
  return files;
}

}  // namespace

Traced holds_traces(Listing& inputs) {
  Traced traced = Traced::kNo;
  for (Input& input : inputs.files) {
    traced = std::max(traced, classify_input(input));
    if (traced == Traced::kYes) break;
  }
  return traced;
}

std::vector<StepLog> read_logs(const Listing& inputs, const LogOptions& options,
                               std::string& why_none) {
  const std::string root = display_name(inputs.root);
  std::vector<StepLog> files = read_log_files(inputs, options, why_none);
  drop_superseded_logs(files);
  std::vector<StepLog> runs = join_runs(std::move(files), root);
  for (StepLog& run : runs) {
    put_steps_in_order(run, run.format != kOwnLogFormat);
    for (Warning& warning : run.warnings) warning.message.insert(0, run.name + ": ");
  }
  if (runs.empty()) return runs;
  const std::optional<std::size_t> selected = selected_run(inputs, runs.size());
  if (!selected) return runs;
  return {std::move(runs[*selected])};
}

}  // namespace laptime
