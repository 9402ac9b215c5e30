#include "laptime/ingest/files.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>
#include <utility>

#include "laptime/analysis/rank/summarise.h"
#include "laptime/base/check.h"
#include "laptime/base/error.h"
#include "laptime/base/tasks.h"
#include "laptime/base/text.h"
#include "laptime/ingest/csv_sets.h"
#include "laptime/ingest/graph_captures.h"
#include "laptime/ingest/siblings.h"
#include "laptime/ingest/stage_files.h"
#include "laptime/ingest/streams.h"
#include "laptime/ingest/tasks.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/profile/profile_file.h"
#include "laptime/readers/formats.h"
#include "laptime/readers/unsupported.h"

namespace laptime {
namespace {

// A saved profile is read whole, so this bounds the memory that a damaged one can take.
constexpr std::size_t kMaxSavedProfileBytes = std::size_t{1} << 30U;
// Each file in progress holds a whole Trace, so this bounds memory on a machine of many cores.
constexpr int kMaxFilesAtOnce = 16;

void read_saved_profile(Source& source, const StepOptions& wanted, ReadFile& file) {
  file.profile = deserialise(read_all(source, kMaxSavedProfileBytes));
  const StepOptions& saved = file.profile.step_options;
  if ((wanted.marker && wanted.marker != saved.marker) ||
      (wanted.skip && wanted.skip != saved.skip)) {
    file.warnings.push_back({"saved-options",
                             "a saved profile keeps the steps that it was saved with, so --step "
                             "and --skip did not apply to it"});
  }
}

/// Merges the warnings of a file's ranks. A warning that holds for only some ranks is prefixed with
/// them. Ranks that have no number yet are counted from 0.
Warnings label_with_ranks(const std::vector<Warnings>& by_rank,
                          const std::vector<RankProfile>& ranks) {
  CHECK(by_rank.size() == ranks.size());
  const bool numbered = std::ranges::count(ranks, kUnnumbered, &RankProfile::rank) == 0;
  Warnings distinct;
  for (const Warnings& own : by_rank) add_new_warnings(distinct, own);
  for (Warning& warning : distinct) {
    std::vector<int> affected;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (std::ranges::count(by_rank[i], warning) == 0) continue;
      affected.push_back(numbered ? ranks[i].rank : static_cast<int>(i));
    }
    if (affected.size() == ranks.size()) continue;
    std::ranges::sort(affected);
    warning.message.insert(0, (numbered ? "" : "its ") + ranks_label(affected) + ": ");
  }
  return distinct;
}

void summarise_all(std::vector<Trace> traces, const TraceOptions& options, ReadFile& file) {
  Profile profile{.step_options = options.steps};
  std::vector<Warnings> by_rank;
  for (Trace& trace : traces) {
    add_new_warnings(file.warnings, trace.warnings);
    const int number = trace.rank.value_or(kUnnumbered);
    RankProfile rank = summarise(std::move(trace), options.kernels, options.steps,
                                 by_rank.emplace_back(), options.captures);
    rank.rank = number;
    rank.source = file.name;
    profile.ranks.push_back(std::move(rank));
  }
  add_new_warnings(file.warnings, label_with_ranks(by_rank, profile.ranks));
  file.profile = std::move(profile);
}

/// Adds up the progress of several files for one listener.
class SharedProgress {
 public:
  SharedProgress(const std::vector<Input>& inputs, Progress listener)
      : listener_(std::move(listener)) {
    for (const Input& input : inputs) total_ += input.size;
  }

  Progress for_one_file() {
    if (!listener_) return {};
    return [this, last = std::make_shared<std::uint64_t>()](std::uint64_t done, auto /*size*/) {
      const std::scoped_lock lock(mutex_);
      done_ += done - std::exchange(*last, done);
      std::optional<std::uint64_t> total;
      if (total_ > 0) total = total_;
      listener_(done_, total);
    };
  }

 private:
  Progress listener_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

/// Removes the files whose recording another file holds in more detail. An archive's members come
/// in any order, so this can be done only after all of them are read.
void drop_superseded(std::vector<ReadFile>& files) {
  std::vector<std::string> names;
  std::vector<bool> usable;
  for (const ReadFile& file : files) {
    names.push_back(file.name);
    usable.push_back(file.usable());
  }
  const std::vector<bool> superseded = find_superseded(names, usable);
  std::erase_if(files,
                [&](const ReadFile& file) { return superseded[index_of(&file - files.data())]; });
}

void in_parallel(const std::vector<std::size_t>& items, int threads,
                 const std::function<void(std::size_t)>& work) {
  if (items.size() < 2) {
    for (const std::size_t item : items) work(item);
    return;
  }
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(
        std::size_t{0}, items.size(), [&](std::size_t i) { work(items[i]); },
        tbb::simple_partitioner());
  });
}

/// Returns a file's share of `threads`, by its size, so that small files beside one large trace do
/// not take that trace's threads.
int threads_for(const Input& input, std::uint64_t total_size, int threads) {
  double share = 1;
  if (total_size > 0) share = static_cast<double>(input.size) / static_cast<double>(total_size);
  return std::max({1, static_cast<int>(std::lround(share * threads)), threads / kMaxFilesAtOnce});
}

}  // namespace

int threads_for_files(const TraceOptions& options) {
  return std::min(usable_threads(options.read), kMaxFilesAtOnce);
}

ReadFile read_stream(PeekedSource& source, const std::string& name, const TraceOptions& options,
                     const ReadOptions& read) {
  refuse_foreign(source, name);
  ReadFile file{name};
  if (content_of(source.head()) == Content::kSavedProfile) {
    read_saved_profile(source, options.steps, file);
  } else {
    summarise_all(read_traces(source, name, read), options, file);
  }
  return file;
}

std::vector<ReadFile> read_input(const Input& input, const TraceOptions& options,
                                 const ReadOptions& read, bool with_derived,
                                 const Progress& progress) {
  const std::string name = display_name(input.path);
  std::vector<ReadFile> files;
  std::mutex files_mutex;
  // `read_into` returns false for a stream that is skipped. Its failure is kept with the file.
  const auto add_file = [&](const std::string& stream, const auto& read_into) {
    const bool named = (input.named && stream == name) ||
                       (!input.inside.empty() && stream == name + "/" + input.inside);
    ReadFile file{.name = stream, .named = named};
    try {
      if (!read_into(file)) return;
    } catch (const UnsupportedFormat& error) {
      file = {.name = stream, .failure = error.what(), .unsupported = true};
    } catch (const Error& error) {
      file.failure = error.what();
    }
    file.named = named;
    const std::scoped_lock lock(files_mutex);
    files.push_back(std::move(file));
  };
  CsvSets sets;
  const auto visit = [&](const std::string& stream, const auto& open) {
    if (sets.take(stream, open)) return;
    add_file(stream, [&](ReadFile& file) {
      PeekedSource& source = open();
      const Content content = content_of(source.head());
      const bool derived = content != Content::kTrace && content != Content::kForeign;
      if (derived && !file.named && !with_derived) return false;
      file.damaged = is_certainly_trace(source.head()) || contains(stream, ".xplane.pb");
      file = read_stream(source, stream, options, read);
      return true;
    });
  };
  try {
    const VisitOptions members{
        .is_independent = [](const std::string& stream) { return !csv_set_of(stream); },
        .threads = std::min(usable_threads(read), kMaxFilesAtOnce)};
    Warnings damage;
    tbb::task_arena(usable_threads(read)).execute([&] {
      // An archive's members that go to other threads fill those, and so start no tasks.
      const TaskThreads tasks(usable_threads(read));
      damage = for_each_stream(input, input.named || with_derived, progress, visit, members);
    });
    std::move(sets).finish([&](const std::string& stream, const auto& read_set) {
      const TaskThreads tasks(usable_threads(read));
      add_file(stream, [&](ReadFile& file) {
        file.damaged = contains(stream, "kernel_trace");
        summarise_all(read_set(), options, file);
        return true;
      });
    });
    std::ranges::stable_sort(files, {}, &ReadFile::name);  // they were added in any order
    drop_superseded(files);
    std::ranges::stable_sort(files, natural_less, &ReadFile::name);
    if (!damage.empty()) files.push_back({.name = name, .warnings = damage});
  } catch (const Error& error) {
    files = {{.name = name, .named = input.named, .failure = error.what()}};
  }
  return files;
}

std::vector<ReadFile> read_files(const std::vector<Input>& inputs, const std::string& name,
                                 const TraceOptions& options, bool with_derived) {
  const int threads = usable_threads(options.read);
  std::uint64_t total_size = 0;
  for (const Input& input : inputs) total_size += input.size;
  SharedProgress progress(inputs, options.progress_for(name));
  std::vector<std::vector<ReadFile>> by_input(inputs.size());
  std::vector<std::string> paths;
  paths.reserve(inputs.size());
  for (const Input& input : inputs) paths.push_back(input.path);
  // A less detailed file of a recording is read only once the better ones have failed, so the
  // inputs are read in batches until none is left to try.
  std::vector<bool> may_be_usable(inputs.size(), true);
  std::vector<bool> tried(inputs.size());
  while (true) {
    const std::vector<bool> superseded = find_superseded(paths, may_be_usable);
    std::vector<std::size_t> batch;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!tried[i] && !superseded[i]) batch.push_back(i);
    }
    if (batch.empty()) break;
    std::vector<std::size_t> local = batch;
    if (options.map_tasks) local = read_on_workers(inputs, batch, options, with_derived, by_input);
    in_parallel(local, threads_for_files(options), [&](std::size_t i) {
      const ReadOptions read{threads_for(inputs[i], total_size, threads), options.read.block_size};
      by_input[i] = read_input(inputs[i], options, read, with_derived, progress.for_one_file());
    });
    for (const std::size_t i : batch) {
      tried[i] = true;
      may_be_usable[i] = std::ranges::any_of(by_input[i], &ReadFile::usable);
    }
  }
  std::vector<ReadFile> files;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (ReadFile& file : by_input[i]) {
      file.input = i;
      files.push_back(std::move(file));
    }
  }
  apply_graph_captures(inputs, options, with_derived, files);
  join_stage_files(files);
  return files;
}

}  // namespace laptime
