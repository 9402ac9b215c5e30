// Makes Profiles from PATHs: finds the files, reads them, and tells the runs among them apart.
#pragma once

#include "laptime/base/error.h"
#include "laptime/ingest/files.h"

namespace laptime {

/// Is thrown for files that are not traces at all, as opposed to damaged traces.
class NotATrace : public Error {
 public:
  using Error::Error;
};

struct TracedRun {
  std::string name;  ///< A PATH that selects it.
  Profile profile;
};

/// Returns every run in a PATH, and throws if there is none. Errors and warnings begin with a
/// file's name.
std::vector<TracedRun> read_traced_runs(const Listing& inputs, const TraceOptions& options = {});

/// Reads the ranks of one job from PATHs that hold one run each. Throws for a PATH that holds
/// several.
Profile read_profile(const std::vector<std::string>& paths, const TraceOptions& options = {});
Profile read_profile(std::vector<Listing> paths, const TraceOptions& options = {});

/// Reads one stream, which is a trace or a saved Profile.
Profile read_profile(std::unique_ptr<Source> source, const std::string& name,
                     const TraceOptions& options = {});

}  // namespace laptime
