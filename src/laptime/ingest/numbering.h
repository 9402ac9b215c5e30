// Gives rank numbers to traces that do not state theirs.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Returns when a file's ranks were recorded, on their own clocks; an empty interval if unknown.
Interval recording_interval(const ReadFile& file);

/// Returns the number of a "rank3" or "worker3" in a file's name, or of a folder "rank3" above it.
std::optional<int> rank_in_path(const std::string& path);

/// Numbers the files by `rank_in_path`. If two files that were recorded at the same time would
/// share a number, the numbers are those of hosts and not of ranks, and none is used.
void number_ranks_by_name(std::span<ReadFile> files);

/// Numbers the ranks of one run that still have no number. It uses the number in which the files'
/// names differ, if that starts at 0; otherwise the lowest free numbers, in order. Throws if two
/// files have the same rank.
void number_remaining_ranks(std::span<ReadFile> files);

}  // namespace laptime
