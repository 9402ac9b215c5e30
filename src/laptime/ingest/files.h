// Reads many trace files in parallel, and keeps the Profile, or the failure, of each.
#pragma once

#include "laptime/analysis/graphs/captured_graph.h"
#include "laptime/base/io/source.h"
#include "laptime/ingest/inputs.h"
#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/kernel_table.h"
#include "laptime/readers/options.h"

namespace laptime {

struct TraceOptions {
  ReadOptions read;
  StepOptions steps;
  KernelTable kernels;
  std::span<const CapturedGraph> captures;  ///< Graphs that the traces may replay.
  /// Makes the listener for one read, if progress is wanted.
  std::function<Progress(const std::string& name)> progress;
  /// If set, workers read the files, and not this process. It must return the result of `run_task`
  /// for each task, in order.
  std::function<std::vector<std::string>(const std::vector<std::string>& tasks)> map_tasks;

  /// Returns the listener for a read of `name`; an empty one if progress is not wanted.
  [[nodiscard]] Progress progress_for(const std::string& name) const {
    if (!progress) return {};
    return progress(name);
  }
};

/// The rank of a trace that names none, until it is given one.
constexpr int kUnnumbered = -1;

/// What came of reading one file, or one member of an archive.
struct ReadFile {
  std::string name;
  std::size_t input = 0;     ///< The index of the Input that it came from.
  bool named = false;        ///< The user named this very file.
  Profile profile;           ///< It has no ranks if the file could not be used.
  Warnings warnings;         ///< Their messages do not yet begin with the file's name.
  std::string failure;       ///< Why the file could not be used.
  bool damaged = false;      ///< It failed, though it begins as a trace does.
  bool unsupported = false;  ///< It failed, since laptime does not read its profiler's format.

  [[nodiscard]] bool usable() const { return !profile.ranks.empty(); }
};

/// Reads a trace of one or more ranks, or a saved Profile. Each Trace is freed as soon as it is
/// summarised.
ReadFile read_stream(PeekedSource& source, const std::string& name, const TraceOptions& options,
                     const ReadOptions& read);

/// Reads what one input holds: a file, a set of CSV files, or an archive's members.
std::vector<ReadFile> read_input(const Input& input, const TraceOptions& options,
                                 const ReadOptions& read, bool with_derived,
                                 const Progress& progress);

/// Returns how many files may be read at once.
int threads_for_files(const TraceOptions& options);

/// Reads the inputs in parallel, and returns their files in the order of the inputs. Saved
/// profiles, exports and archives that the user did not name are often copies of the traces beside
/// them, so they are read only if `with_derived` is set.
std::vector<ReadFile> read_files(const std::vector<Input>& inputs, const std::string& name,
                                 const TraceOptions& options, bool with_derived);

}  // namespace laptime
