// From PATHs to Profiles: finds the files, reads them, and tells the runs among them apart.
#pragma once

#include "laptime/base/error.h"
#include "laptime/ingest/files.h"

namespace laptime {

/// The files are not damaged traces, but something else.
class NotATrace : public Error {
 public:
  using Error::Error;
};

struct TracedRun {
  std::string name;  ///< A PATH that selects it.
  Profile profile;
};

/// Every run in a PATH, of which there is at least one. Errors and warnings begin with a file's
/// name.
std::vector<TracedRun> read_traced_runs(const Listing& inputs, const TraceOptions& options = {});

/// The ranks of one job, from PATHs that hold one run each. Throws for one that holds several.
Profile read_profile(const std::vector<std::string>& paths, const TraceOptions& options = {});
Profile read_profile(std::vector<Listing> paths, const TraceOptions& options = {});

/// The same for one trace or saved Profile.
Profile read_profile(std::unique_ptr<Source> source, const std::string& name,
                     const TraceOptions& options = {});

}  // namespace laptime
