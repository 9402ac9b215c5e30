// Reads many files at once, and keeps what each of them gave.
#pragma once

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
  /// Makes the listener for one read, if progress is wanted.
  std::function<Progress(const std::string& name)> progress;
  /// If set, files are read by this and not here. It gives `run_task`'s result for each, in order.
  std::function<std::vector<std::string>(const std::vector<std::string>& tasks)> map_tasks;
};

/// The rank of a trace that names none, until it is given one.
constexpr int kUnnumbered = -1;

struct ReadFile {
  std::string name;
  std::size_t input = 0;  ///< Its position among those that were read.
  bool named = false;     ///< By the user.
  Profile profile;        ///< With no ranks if it could not be used.
  Warnings warnings;      ///< Without its name.
  std::string failure;    ///< Why not.
  bool damaged = false;   ///< It failed, though it begins as a trace does.
  bool unread = false;    ///< It failed, since it is in a profiler's format that is not read.

  [[nodiscard]] bool usable() const { return !profile.ranks.empty(); }
};

/// A trace of one or more ranks, or a saved Profile. A Trace is dropped as soon as it is
/// summarised.
ReadFile read_stream(PeekedSource& source, const std::string& name, const TraceOptions& options,
                     const ReadOptions& read);

/// What one input holds: a file, a set of them, or an archive's members.
std::vector<ReadFile> read_input(const Input& input, const TraceOptions& options,
                                 const ReadOptions& read, bool with_derived,
                                 const Progress& progress);

/// In the order of the inputs, whatever order they finish in. Saved profiles, exports and archives
/// that were merely found are often copies of the traces beside them, so they are read only
/// `with_derived`.
std::vector<ReadFile> read_files(const std::vector<Input>& inputs, const std::string& name,
                                 const TraceOptions& options, bool with_derived);

}  // namespace laptime
