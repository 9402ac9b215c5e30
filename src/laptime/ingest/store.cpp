#include "laptime/ingest/store.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/hash.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/record_runs.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/runs.h"
#include "laptime/ingest/store_entries.h"
#include "laptime/model/bench/rows.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// A history may have a thousand runs, and each the same warning.
constexpr std::size_t kMaxStoreWarningsPerCode = 3;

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
    if (read[i].is_part_of_job) by_folder[parent_of(entries[i].name)].push_back(i);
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
  const std::vector<StoreEntry> entries = list_store(paths);
  RunOptions each = options;
  each.traces.progress = {};
  each.traces.map_tasks = {};
  each.tables.keeps_repeats = true;
  // The entries that are read at once share the threads.
  const auto at_once =
      std::clamp<std::ptrdiff_t>(std::ssize(entries), 1, threads_for_files(options.traces));
  RunOptions shared = each;
  shared.traces.read.threads = usable_threads(options.traces.read) / static_cast<int>(at_once);
  std::vector<ReadEntry> read(entries.size());
  tbb::task_arena(threads_for_files(options.traces)).execute([&] {
    tbb::parallel_for(std::size_t{0}, entries.size(), [&](std::size_t i) {
      read[i] = read_and_summarise(entries[i], shared, splits);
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

}  // namespace laptime
