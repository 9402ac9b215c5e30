// Reads Nsight Systems' SQLite exports, and its reports by exporting them first.
#pragma once

#include "laptime/base/io/query.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

bool is_nsight(const DatabaseReader& database);
/// Returns one normalised Trace for each process that used a GPU. Throws if nothing is usable.
std::vector<Trace> read_nsight(DatabaseReader& database);

bool is_nsight_report(std::string_view head);
/// Runs `nsys` to export a .nsys-rep to a temporary file, and reads that. If `nsys` is not
/// installed, the error says how to export the report elsewhere.
std::vector<Trace> read_nsight_report(Source& source, const std::string& name);

}  // namespace laptime
