#include "laptime/ingest/store.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <filesystem>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/hash.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/record_runs.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/runs.h"
#include "laptime/ingest/siblings.h"
#include "laptime/model/bench/rows.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// More numbered records than this are builds, and no repeats.
constexpr std::size_t kMaxRepeatsOfRun = 50;
// More than this are enough to show their noise as a history does, whatever made them.
constexpr std::size_t kMaxRepeatsBesideHistory = 10;
// A history may have a thousand runs, and each the same warning.
constexpr std::size_t kMaxStoreWarningsPerCode = 3;

/// What one run is read from; or several, if only reading tells them apart.
struct StoreEntry {
  std::string name;
  std::vector<std::string> records;  ///< Their folders.
  Listing files;
};

std::string parent_folder(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

bool is_beside_runs(const std::string& path) {
  static const RE2 pattern(R"((?i)\.(md|html|svg|png|py|sh|ya?ml|lock)$)", RE2::Latin1);
  return RE2::PartialMatch(path, pattern);
}

/// Returns the name of the run that each file is of, if its path names a rank. That is the folder
/// of its ranks; or, where each of several names there has all the ranks, that name with a "*".
std::vector<std::string> runs_of_ranks(const std::vector<std::string>& paths) {
  static const RE2 from_rank(R"((?i)(?:global[-_]?)?(?:rank|worker)[-_=. ]?\d[^/]*$)", RE2::Latin1);
  std::vector<std::string> folders(paths.size());
  std::vector<std::string> stems(paths.size());
  std::map<std::string, std::set<int>> ranks;  // by folder, and by stem
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::optional<int> rank = rank_in_path(paths[i]);
    if (!rank) continue;
    folders[i] = parent_folder(paths[i]);
    while (rank_in_path(folders[i] + "/")) folders[i] = parent_folder(folders[i]);
    stems[i] = paths[i];
    RE2::Replace(&stems[i], from_rank, "*");
    ranks[folders[i]].insert(*rank);
    ranks[stems[i]].insert(*rank);
  }
  std::map<std::string, std::set<std::string>> whole_stems;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!folders[i].empty() && ranks[stems[i]] == ranks[folders[i]])
      whole_stems[folders[i]].insert(stems[i]);
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (whole_stems[folders[i]].size() > 1) folders[i] = stems[i];
  }
  return folders;
}

/// A shell's pattern puts run-10 before run-2. Paths that differ only in numbers, and are in that
/// order, are put in the order of the numbers.
std::vector<std::string> undo_shell_order(std::vector<std::string> paths) {
  const auto only = [](std::string path, bool digits) {
    std::erase_if(path, [&](char c) { return is_digit(c) != digits; });
    return path;
  };
  const auto is_out_of_order = [&](const std::string& a, const std::string& b) {
    const std::string first = only(a, true);
    const std::string second = only(b, true);
    const std::size_t shared = std::min(first.size(), second.size());
    return only(a, false) != only(b, false) || first.substr(0, shared) > second.substr(0, shared);
  };
  if (std::ranges::is_sorted(paths) ||
      std::ranges::adjacent_find(paths, is_out_of_order) == paths.end()) {
    std::ranges::sort(paths, natural_less);
  }
  return paths;
}

/// Returns the records that each folder holds, if they are numbered as `run --repeats` does it.
std::map<std::string, std::vector<std::string>> numbered_records(
    const std::set<std::string>& records) {
  std::map<std::string, std::vector<std::string>> by_parent;
  for (const std::string& record : records) by_parent[parent_folder(record)].push_back(record);
  std::erase_if(by_parent, [&](const auto& entry) {
    const std::vector<std::string>& folders = entry.second;
    const auto is_counted = [&](const std::string& folder) {
      const auto number =
          parse_number<std::size_t>(std::filesystem::path(folder).filename().string());
      return number && *number <= kMaxRepeatsOfRun;
    };
    return !std::ranges::all_of(folders, is_counted) || !records.contains(entry.first + "/1");
  });
  return by_parent;
}

/// Returns the folders of the records in a PATH, finished or not.
std::set<std::string> record_folders_in(const Listing& inputs) {
  std::set<std::string> folders;
  for (const Input& input : inputs.files) {
    const std::string folder = parent_folder(input.path);
    const std::string name = "/" + std::filesystem::path(input.path).filename().string();
    if ((name == kRecordFile && is_record(folder)) ||
        (name == kReproScript && std::filesystem::exists(folder + kOutputLog))) {
      folders.insert(folder);
    }
  }
  return folders;
}

/// Returns the outermost record that holds the file.
std::optional<std::string> record_holding(const std::string& path,
                                          const std::set<std::string>& records) {
  std::optional<std::string> outermost;
  for (std::string inner = path, folder; (folder = parent_folder(inner)) != inner; inner = folder) {
    if (records.contains(folder)) outermost = folder;
  }
  return outermost;
}

/// `is_only_path` says that the PATH is the whole history, and so is not one run's repeats.
void add_entries(const Listing& inputs, bool is_only_path, std::vector<StoreEntry>& entries) {
  const std::set<std::string> records = record_folders_in(inputs);
  auto repeats = numbered_records(records);
  if (is_only_path) repeats.erase(inputs.root);
  std::vector<std::string> paths;
  paths.reserve(inputs.files.size());
  for (const Input& input : inputs.files) paths.push_back(input.path);
  const std::vector<bool> superseded =
      find_superseded(paths, std::vector<bool>(paths.size(), true));
  const std::vector<std::string> ranked = runs_of_ranks(paths);
  std::map<std::string, std::size_t> by_name;
  const auto entry_named = [&](const std::string& name) -> StoreEntry& {
    if (by_name.try_emplace(name, entries.size()).second) entries.push_back({name, {}, {name}});
    return entries[by_name.at(name)];
  };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    Input input = inputs.files[i];
    if (const std::optional<std::string> record = record_holding(input.path, records)) {
      const std::string parent = parent_folder(*record);
      std::vector<std::string>& own =
          entry_named(repeats.contains(parent) ? parent : *record).records;
      if (own.empty() || own.back() != *record) own.push_back(*record);
    } else if (!ranked[i].empty() && !input.named) {
      entry_named(ranked[i]).files.files.push_back(input);
    } else if (input.named || (!superseded[i] && !is_beside_runs(input.path))) {
      input.named = true;
      entry_named(input.path).files.files.push_back(input);
    }
  }
}

std::vector<Run> read_recorded(const StoreEntry& entry, const RunOptions& options, bool splits,
                               Warnings& warnings) {
  std::vector<Repeats> all;
  if (entry.records.size() == 1 && is_record(entry.records[0])) {
    all.push_back({entry.name, {read_record(entry.records[0])}});
  } else {
    all = find_records(list_inputs(entry.name), warnings);
  }
  std::vector<Run> runs;
  for (const Repeats& repeats : all) {
    if (splits || repeats.passed().empty()) {
      std::ranges::move(runs_of(repeats, options, warnings), std::back_inserter(runs));
    } else {
      runs.push_back(one_run_of(repeats, options));
    }
  }
  return runs;
}

std::vector<Run> read_entry(const StoreEntry& entry, const RunOptions& options, bool splits,
                            Warnings& warnings) {
  if (!entry.records.empty()) return read_recorded(entry, options, splits, warnings);
  RunSet set = read_runs(entry.files, options);
  add_new_warnings(warnings, set.warnings);
  return std::move(set.runs);
}

std::vector<StoredLine> stored_lines(const Run& run) {
  std::map<std::uint64_t, StoredLine> by_id;
  if (run.job) {
    for (const Line& line : run.job->ledger.lines) {
      const std::uint64_t id = stored_line_id(line.key);
      StoredLine& sum = by_id[id];
      sum = {id, hash_text(line.key.operation), line.key.category, sum.time + line.time,
             sum.calls + line.calls};
    }
  } else {
    for (const auto& [name, figure] : run.stages) {
      by_id[hash_text(name)] = {.id = hash_text(name), .time = to_nanos(figure.value * 1e9)};
    }
  }
  std::vector<StoredLine> lines;
  lines.reserve(by_id.size());
  for (const auto& entry : by_id) lines.push_back(entry.second);
  return lines;
}

void describe_origin(const Environment& environment, const std::string& started,
                     StoredRun& stored) {
  stored.commit = environment.commit;
  stored.started = started;
  stored.versions = environment.versions;
}

struct ReadEntry {
  std::vector<StoredRun> runs;
  Warnings warnings;
  std::string failure;
  bool is_part_of_job = false;  ///< It is one file, and lacks other ranks.
};

ReadEntry read_and_summarise(const StoreEntry& entry, const RunOptions& options, bool splits) {
  ReadEntry read;
  std::vector<Run> runs;
  try {
    runs = read_entry(entry, options, splits, read.warnings);
  } catch (const Error& error) {
    read.failure = error.what();
  }
  for (Run& run : runs) {
    StoredRun& stored = read.runs.emplace_back(summarise_run(run));
    if (!run.job || runs.size() > 1 ||
        (entry.records.empty() && entry.files.files[0].is_stream())) {
      stored.read_whole = [whole = std::make_shared<const Run>(std::move(run))] { return *whole; };
      continue;
    }
    read.is_part_of_job = entry.files.files.size() == 1 && run.job->profile.ranks.size() == 1 &&
                          !run.job->inventory.missing.empty();
    stored.read_whole = [entry, options, splits] {
      Warnings given_before;
      return read_entry(entry, options, splits, given_before).at(0);
    };
  }
  return read;
}

/// Traces that state other ranks of a job, in one folder, are read again together.
void join_ranks(const std::vector<StoreEntry>& entries, const RunOptions& options,
                std::vector<ReadEntry>& read) {
  std::map<std::string, std::vector<std::size_t>> by_folder;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (read[i].is_part_of_job) by_folder[parent_folder(entries[i].name)].push_back(i);
  }
  for (const auto& [folder, members] : by_folder) {
    std::set<int> ranks;
    StoreEntry job{folder, {}, {folder}};
    for (const std::size_t i : members) {
      ranks.insert(read[i].runs[0].summary.steps->log.ranks.begin()->first);
      job.files.files.push_back(entries[i].files.files[0]);
      job.files.files.back().named = false;
    }
    if (ranks.size() < 2) continue;
    for (const std::size_t i : members) read[i] = {};
    read[members[0]] = read_and_summarise(job, options, true);
  }
}

Warnings with_few_of_each_code(const Warnings& all) {
  Warnings kept;
  std::map<std::string, std::size_t> counts;
  for (const Warning& warning : all) {
    if (std::ranges::count(kept, warning) > 0) continue;
    if (++counts[warning.code] <= kMaxStoreWarningsPerCode) kept.push_back(warning);
  }
  for (const auto& [code, count] : counts) {
    if (count <= kMaxStoreWarningsPerCode) continue;
    kept.push_back(
        {code, "the like holds for " + count_of(count - kMaxStoreWarningsPerCode, "more file")});
  }
  return kept;
}

}  // namespace

std::uint64_t stored_line_id(const LineKey& key) {
  return hash_text(line_id(by_signature(key)));
}

StoredRun summarise_run(const Run& run) {
  StoredRun stored{.name = run.source,
                   .summary = run,
                   .is_traced = run.job != nullptr,
                   .lines = stored_lines(run)};
  if (!run.name.empty()) stored.name += ": " + run.name;
  if (run.records) {
    describe_origin(run.records->typical().environment, run.records->typical().started, stored);
  } else if (run.bench) {
    describe_origin(run.bench->environment, run.bench->started, stored);
    for (const auto& [name, value] : machine_facts({.environment = run.bench->environment})) {
      if (!stored.summary.facts.contains(name)) set_fact(stored.summary.facts, name, value);
    }
  } else if (run.job) {
    stored.commit = value_in(run.job->profile.ranks[0].properties, kCommitProperty).value_or("");
  }
  stored.summary.job = nullptr;
  stored.summary.alternatives.clear();
  stored.summary.before_trace = nullptr;
  return stored;
}

Store read_store(const std::vector<std::string>& paths, const RunOptions& options, bool splits) {
  std::vector<StoreEntry> entries;
  for (const std::string& path : undo_shell_order(paths))
    add_entries(list_inputs(path), paths.size() == 1, entries);
  RunOptions each = options;
  each.traces.progress = {};
  each.traces.map_tasks = {};
  each.tables.keeps_repeats = true;
  std::vector<ReadEntry> read(entries.size());
  tbb::task_arena(threads_for_files(options.traces)).execute([&] {
    tbb::parallel_for(std::size_t{0}, entries.size(), [&](std::size_t i) {
      read[i] = read_and_summarise(entries[i], each, splits);
    });
  });
  join_ranks(entries, each, read);

  Store store;
  Warnings warnings;
  for (ReadEntry& one : read) {
    if (!one.failure.empty()) warnings.push_back({"file-skipped", one.failure});
    std::ranges::move(one.warnings, std::back_inserter(warnings));
    std::ranges::move(one.runs, std::back_inserter(store.runs));
  }
  if (store.runs.empty()) {
    if (read.size() == 1 && !read[0].failure.empty()) throw Error(read[0].failure);
    std::string message = list_in_words(paths, kMaxStoreWarningsPerCode) + ": holds no runs";
    if (!warnings.empty()) message += "; " + warnings[0].message;
    throw Error(message);
  }
  for (StoredRun& run : store.runs) {
    if (entries.size() == 1 && run.summary.format == "table") run.name = run.summary.name;
  }
  store.warnings = with_few_of_each_code(warnings);
  return store;
}

bool holds_stored_runs(const std::string& path) {
  const Listing inputs = list_inputs(path);
  if (inputs.run || inputs.files.size() < 2 || read_sweep_file(inputs.root)) return false;
  const std::set<std::string> records = record_folders_in(inputs);
  if (records.contains(inputs.root)) return false;
  if (records.size() > 1) {
    Warnings given_later;
    const bool may_be_repeats = records.size() <= kMaxRepeatsBesideHistory &&
                                numbered_records(records).contains(inputs.root);
    return !may_be_repeats || find_records(inputs, given_later).size() > 1;
  }
  return std::ranges::count_if(inputs.files, [](const Input& input) {
           return contains(input.path.substr(input.path.rfind('/') + 1), ".laptime");
         }) > 1;
}

}  // namespace laptime
