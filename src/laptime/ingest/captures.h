// Tells apart the runs, and the captures of one run, that a folder or an archive holds.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// The files of one run, or of one capture of a run.
struct FileSet {
  std::string name;                ///< A PATH that selects just these files.
  std::string folder;              ///< The deepest folder that holds them all.
  std::vector<std::size_t> files;  ///< Indices into the files that were read.
};

/// Groups the usable files into runs. Several folders are one run if no rank is in two of them, as
/// with a folder for each host. Where a rank has several files, the files recorded at one time form
/// a capture.
std::vector<FileSet> find_runs(std::span<const ReadFile> files, const Listing& inputs);

}  // namespace laptime
