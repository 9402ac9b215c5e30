#include "laptime/ingest/logs.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "laptime/analysis/steps/order.h"
#include "laptime/base/error.h"
#include "laptime/base/io/decompress.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/log_forms.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/streams.h"
#include "laptime/readers/formats.h"
#include "laptime/readers/unsupported.h"

namespace laptime {
namespace {

/// A log may be kept as JSON with an object on each line, or may begin by printing its settings.
bool is_json_lines(std::string_view head) {
  const std::size_t end = head.find('\n');
  const std::string_view first = trim(head.substr(0, end));
  return end != std::string_view::npos && (first.ends_with('}') || first.ends_with(']')) &&
         !trim(head.substr(end)).empty();
}

Traced traced_by(std::string_view head, std::string_view name) {
  const Content content = content_of(head);
  if (content == Content::kForeign) return contains(name, ".xplane.") ? Traced::kYes : Traced::kNo;
  if (content != Content::kTrace || is_certainly_trace(head)) return Traced::kYes;
  const bool is_log = is_own_log(head) || is_trainer_state(head) || is_json_lines(head);
  return is_log ? Traced::kNo : Traced::kPerhaps;
}

/// Checkpoints lie beside logs. A log that was rotated in place begins with zeros too.
bool may_be_log(std::string_view head, std::string_view name) {
  const bool is_text =
      !contains(head, std::string_view("\0", 1)) || contains_any(name, {".log", ".out", ".txt"});
  return is_event_file(head) || (is_text && traced_by(head, name) != Traced::kYes);
}

Traced traced_in_archive(const Input& input) {
  struct Found {};  // ends the walk
  Traced most = Traced::kNo;
  try {
    for_each_stream(input, true, {}, [&](const std::string& name, const auto& open) {
      most = std::max(most, traced_by(open().head(), name));
      if (most == Traced::kYes) throw Found{};
    });
  } catch (const Found&) {
    return Traced::kYes;
  }
  return most;
}

Traced traced_in(Input& input) {
  std::error_code error;
  const bool is_pipe = input.path == "-" || std::filesystem::is_other(input.path, error);
  try {
    // A pipe that was looked at before has no beginning left to open.
    std::unique_ptr<PeekedSource> source = input.opened && *input.opened
                                               ? std::move(*input.opened)
                                               : decompressed(open_file(input.path));
    if (!is_pipe && content_of(source->head()) == Content::kArchive) {
      // One that was merely found may be large, and hold anything.
      return input.named ? traced_in_archive(input) : Traced::kPerhaps;
    }
    Traced traced = traced_by(source->head(), input.path);
    // The reader of traces says what it is.
    if (unsupported_format(source->head(), input.path)) {
      traced = input.named ? Traced::kYes : Traced::kPerhaps;
    }
    if (!is_pipe) return traced;
    input.opened = std::make_shared<std::unique_ptr<PeekedSource>>(std::move(source));
    return traced == Traced::kNo ? traced : Traced::kYes;  // it cannot be tried both ways
  } catch (const Error&) {
    return input.named ? Traced::kYes
                       : Traced::kPerhaps;  // the reader of traces says what is wrong
  }
}

std::string why_no_steps(const StepLog& log, const LogOptions& options) {
  if (log.format != kTensorBoardFormat) {
    const std::string crash = log.last_error.empty()
                                  ? ""
                                  : ". It may have crashed before its first step: " +
                                        shorten(printable(log.last_error), 100);
    if (!log.why_no_steps.empty()) return log.why_no_steps + crash;
    const std::string damage = log.warnings.empty() ? "" : " (" + log.warnings[0].message + ")";
    if (options.pattern) return "has no line that gives a step by --pattern" + damage;
    if (log.format == kOwnLogFormat) return "has no steps yet" + damage;
    return "is not a saved profile, a trace, or a log with the steps of MaxDiffusion, MaxText, "
           "Megatron-LM, NeMo, torchtitan, Hugging Face's Trainer, nanoGPT or vLLM-Omni" +
           damage + "; for another log, use --pattern" + crash;
  }
  std::vector<std::string> tags;
  for (const auto& [tag, points, last] : log.scalars) {
    tags.push_back(fmt::format("'{}' ({}, last {:.6g})", tag, count_of(points, "point"), last));
  }
  std::string lack = options.tag ? "has no times under the tag '" + *options.tag + "'"
                                 : "has no step-time tag, such as perf/step_time_seconds";
  if (!log.why_no_steps.empty()) lack += ", and " + log.why_no_steps;
  if (tags.empty()) return lack + ", nor any other scalar";
  return lack + "; its scalars are " + list_in_words(tags, 12) +
         "; --tag names one that is in seconds";
}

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

/// The name without the digits of its rank, if it has one; and that rank. torchrun keeps each
/// rank's output as "3/stdout.log".
std::pair<std::string, std::optional<int>> split_rank(const std::string& path) {
  static const RE2 named(R"((?i)((?:rank|worker)[-_=. ]?)\d+)");
  static const RE2 by_torchrun(R"((^|/)(\d{1,6})/(std(?:out|err)\.log)$)");
  std::string rest = path;
  if (int rank = 0; RE2::PartialMatch(path, by_torchrun, nullptr, &rank)) {
    RE2::Replace(&rest, by_torchrun, R"(\1\3)");
    return {rest, rank};
  }
  const std::optional<int> rank = number_in_name(path);
  if (rank) RE2::GlobalReplace(&rest, named, R"(\1*)");
  return {rest, rank};
}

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
  // A run that has its folder to itself is called after that.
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

/// Nothing for a file that was merely found, and is no log.
std::optional<StepLog> read_one_log(PeekedSource& source, const std::string& name, bool named,
                                    const LogOptions& options) {
  if (named) refuse_foreign(source, name);
  if (!named && !may_be_log(source.head(), name)) return std::nullopt;
  return read_log(source, options);
}

/// PowerShell's `>` writes UTF-16.
std::optional<StepLog> read_utf16_log(PeekedSource& source, const std::string& name, bool named,
                                      const LogOptions& options) {
  constexpr std::size_t kLargestUtf16Log = std::size_t{1} << 30U;
  const std::string text = from_utf16(read_all(source, kLargestUtf16Log));
  PeekedSource decoded(open_memory(text));
  return read_one_log(decoded, name, named, options);
}

std::vector<StepLog> read_log_files(const Listing& inputs, const LogOptions& options,
                                    std::string& why_none) {
  const std::string root = display_name(inputs.root);
  std::vector<StepLog> files;
  for (const Input& input : inputs.files) {
    const auto visit = [&](const std::string& name, const auto& open) {
      const bool named = input.named && name == root;
      PeekedSource& source = open();
      const bool is_wide = is_utf16(source.head()) &&
                           (named || contains_any(name, {".log", ".out", ".txt", ".json"}));
      std::optional<StepLog> found = is_wide ? read_utf16_log(source, name, named, options)
                                             : read_one_log(source, name, named, options);
      if (!found) return;
      StepLog& log = *found;
      log.name = name;
      if (log.ranks.empty() &&
          (named || log.format == kTensorBoardFormat || log.format == kTrainerStateFormat)) {
        why_none = name + ": " + why_no_steps(log, options);
      }
      if (!log.ranks.empty()) files.push_back(std::move(log));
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
  Traced most = Traced::kNo;
  for (auto input = inputs.files.begin(); input != inputs.files.end() && most != Traced::kYes;
       ++input) {
    most = std::max(most, traced_in(*input));
  }
  return most;
}

std::vector<StepLog> read_logs(const Listing& inputs, const LogOptions& options,
                               std::string& why_none) {
  const std::string root = display_name(inputs.root);
  std::vector<StepLog> files = read_log_files(inputs, options, why_none);
  drop_lesser_forms(files);
  std::vector<StepLog> runs = join_runs(std::move(files), root);
  for (StepLog& run : runs) {
    put_steps_in_order(run, run.format != kOwnLogFormat);
    for (Warning& warning : run.warnings) warning.message.insert(0, run.name + ": ");
  }
  if (!inputs.run || runs.empty()) return runs;
  if (*inputs.run == 0 || *inputs.run > runs.size()) {
    throw Error(fmt::format("{}: has no run {}; it holds {}, counted from 1", root, *inputs.run,
                            count_of(runs.size(), "run")));
  }
  return {std::move(runs[*inputs.run - 1])};
}

}  // namespace laptime
