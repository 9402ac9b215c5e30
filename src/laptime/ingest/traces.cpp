#include "laptime/ingest/traces.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/decompress.h"
#include "laptime/base/tasks.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/assemble.h"
#include "laptime/ingest/captures.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/siblings.h"
#include "laptime/ingest/streams.h"

namespace laptime {
namespace {

// This keeps a message to a few lines.
constexpr std::size_t kMaxRunsListed = 12;

/// A run's files, and those beside them that only have a warning to add.
struct RunFiles {
  std::string name;
  std::vector<ReadFile> files;
};

/// Throws the most helpful reason why none of `files` could be used.
[[noreturn]] void throw_nothing_usable(const std::vector<ReadFile>& files,
                                       const std::string& name) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const ReadFile& file : files) names.push_back(file.name);
  const std::vector<bool> superseded =
      find_superseded(names, std::vector<bool>(files.size(), true));
  const auto failed = std::ranges::find_if(files, [&](const ReadFile& file) {
    return !file.failure.empty() && (file.named || file.damaged) &&
           !superseded[index_of(&file - files.data())];
  });
  if (failed != files.end()) throw Error(failed->name + ": " + failed->failure);
  const auto unsupported = std::ranges::find_if(files, &ReadFile::unsupported);
  if (unsupported != files.end()) throw Error(unsupported->name + ": " + unsupported->failure);
  if (files.empty()) throw Error(name + ": holds no files");
  const ReadFile& first = files.front();
  std::string reason = first.failure;
  if (reason.empty()) reason = first.warnings.at(0).message;
  throw NotATrace(fmt::format("{}: holds no trace; of its {}, {} {}", name,
                              count_of(files.size(), "file"), first.name, reason));
}

/// Groups `files`, which were read from `inputs`, into runs. If none is usable, the inputs are read
/// again, now with the saved profiles, exports and archives among them.
std::vector<RunFiles> sort_into_runs(std::vector<ReadFile> files, const Listing& inputs,
                                     const TraceOptions& options) {
  const std::string name = display_name(inputs.root);
  const auto is_usable_or_named = [](const ReadFile& file) { return file.usable() || file.named; };
  if (std::ranges::none_of(files, is_usable_or_named) && inputs.root != "-") {
    files = read_files(inputs.files, name, options, true);
  }
  number_ranks_by_name(files);
  screen_files(files);
  const std::vector<FileSet> sets = find_runs(files, inputs);
  if (sets.empty()) throw_nothing_usable(files, name);
  std::vector<RunFiles> runs(sets.size());
  // An unusable file's warnings go to each run whose folder holds it, or else to every run.
  for (const ReadFile& file : files) {
    if (file.usable() || file.warnings.empty()) continue;
    const auto holds_it = [&](const FileSet& set) { return is_within(file.name, set.folder); };
    const bool is_outside_all = std::ranges::none_of(sets, holds_it);
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (is_outside_all || holds_it(sets[i])) runs[i].files.push_back(file);
    }
  }
  for (std::size_t i = 0; i < sets.size(); ++i) {
    runs[i].name = sets[i].name;
    for (const std::size_t file : sets[i].files) runs[i].files.push_back(std::move(files[file]));
  }
  const std::optional<std::size_t> selected = selected_run(inputs, runs.size());
  if (!selected) return runs;
  std::swap(runs[0], runs[*selected]);
  runs.resize(1);
  runs[0].name = fmt::format("{}@{}", name, *selected + 1);
  return runs;
}

/// Describes a run in a list to choose from. "@2" says little, so such a run also shows a file.
std::string describe_run_files(const RunFiles& run) {
  std::size_t ranks = 0;
  for (const ReadFile& file : run.files) ranks += file.profile.ranks.size();
  if (strip_digits(run.name).ends_with('@')) {
    const std::string& path = run.files.back().name;
    return fmt::format("{} ({}, as {})", run.name, count_of(ranks, "rank"),
                       path.substr(path.rfind('/') + 1));
  }
  if (ranks == 1) return run.name;
  return fmt::format("{} ({})", run.name, count_of(ranks, "rank"));
}

/// Returns the files of the only run. Throws if there are several runs.
std::vector<ReadFile> only_run(std::vector<RunFiles> runs, const Listing& inputs) {
  if (runs.size() == 1) return std::move(runs[0].files);
  std::vector<std::string> names;
  names.reserve(runs.size());
  for (const RunFiles& run : runs) names.push_back(describe_run_files(run));
  throw SeveralRuns(
      fmt::format("{}: holds {} runs or captures; name one, or use `laptime compare`: {}",
                  display_name(inputs.root), runs.size(), list_in_words(names, kMaxRunsListed)));
}

}  // namespace

Profile read_profile(std::unique_ptr<Source> source, const std::string& name,
                     const TraceOptions& options) {
  const TaskThreads tasks(usable_threads(options.read));
  std::vector<ReadFile> files;
  try {
    files.push_back(read_stream(*decompressed(std::move(source)), name, options, options.read));
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
  return assemble(std::move(files));
}

std::vector<TracedRun> read_traced_runs(const Listing& inputs, const TraceOptions& options) {
  std::vector<TracedRun> runs;
  std::vector<ReadFile> files = read_files(inputs.files, display_name(inputs.root), options, false);
  for (RunFiles& run : sort_into_runs(std::move(files), inputs, options)) {
    runs.push_back({run.name, assemble(std::move(run.files))});
  }
  return runs;
}

Profile read_profile(const std::vector<std::string>& paths, const TraceOptions& options) {
  std::vector<Listing> listings;
  listings.reserve(paths.size());
  for (const std::string& path : paths) listings.push_back(list_inputs(path));
  return read_profile(std::move(listings), options);
}

Profile read_profile(std::vector<Listing> paths, const TraceOptions& options) {
  std::string name = count_of(paths.size(), "path");
  if (paths.size() == 1) name = display_name(paths[0].root);
  // The files of all the PATHs are read together, so that they are read in parallel.
  std::vector<Listing> lists;
  std::vector<Input> all;
  std::vector<std::size_t> list_of_input;
  for (Listing& listing : paths) {
    // A shell's pattern names each file of a CSV set, but the set is read once.
    const auto is_repeated_set = [&](const Input& input) {
      return !input.companions.empty() && std::ranges::count(all, input.path, &Input::path) > 0;
    };
    if (listing.files.size() == 1 && is_repeated_set(listing.files[0])) continue;
    std::ranges::copy(lists.emplace_back(std::move(listing)).files, std::back_inserter(all));
    list_of_input.resize(all.size(), lists.size() - 1);
  }
  std::vector<std::vector<ReadFile>> by_list(lists.size());
  for (ReadFile& file : read_files(all, name, options, false)) {
    by_list[list_of_input[file.input]].push_back(std::move(file));
  }
  // Files that were named one by one are one run, whenever they were recorded.
  std::vector<ReadFile> files;
  std::vector<ReadFile> found;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (by_list[i].empty() && lists[i].files.size() == 1 && lists[i].files[0].named) {
      continue;  // it is part of another path's recording, which is read in its place
    }
    if (by_list[i].size() == 1 && by_list[i][0].named && !lists[i].run) {
      files.push_back(std::move(by_list[i][0]));
    } else {
      std::ranges::move(
          only_run(sort_into_runs(std::move(by_list[i]), lists[i], options), lists[i]),
          std::back_inserter(found));
    }
  }
  number_ranks_by_name(files);
  screen_files(files);
  std::ranges::move(found, std::back_inserter(files));
  if (std::ranges::none_of(files, &ReadFile::usable)) throw_nothing_usable(files, name);
  return assemble(std::move(files));
}

}  // namespace laptime
