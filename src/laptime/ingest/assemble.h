// Makes one Profile of a run's files.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Joins the files' ranks into one Profile, and numbers those that have no number yet. Each warning
/// begins with its file's name, and one that many files share is given once. Throws if two files
/// have the same rank.
Profile assemble(std::vector<ReadFile> files);

/// Decides which files to use. A file that should have been a trace and failed, a second copy of a
/// trace, and a server's front end are each left out with a warning. Throws for a file that the
/// user named and that is no trace.
void screen_files(std::span<ReadFile> files);

}  // namespace laptime
