// Tells, from names and records alone, which files of a history belong to one run.
#pragma once

#include "laptime/ingest/inputs.h"

namespace laptime {

/// What one run is read from; or several, if only reading tells them apart.
struct StoreEntry {
  std::string name;
  std::vector<std::string> records;  ///< Their folders.
  Listing files;
};

/// Returns the entries of the PATHs, in order. Throws for a PATH that matches nothing.
std::vector<StoreEntry> list_store(const std::vector<std::string>& paths);

/// Whether `path` holds several saved profiles, or several records that are neither a sweep nor a
/// few repeats of one `run`. It reads little.
bool holds_stored_runs(const std::string& path);

}  // namespace laptime
