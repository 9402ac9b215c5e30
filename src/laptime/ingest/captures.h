// Tells apart the runs, and the captures of one run, that a folder or an archive holds.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

struct FileSet {
  std::string name;    ///< A PATH that selects just these files.
  std::string folder;  ///< The deepest that holds them all.
  std::vector<std::size_t> files;
};

/// Folders are one run if no rank is in two of them, as with a folder for each host. Where a rank
/// has several files, those of one time are a capture. Files that cannot be used are in no set.
std::vector<FileSet> find_runs(std::span<const ReadFile> files, const Listing& inputs);

}  // namespace laptime
