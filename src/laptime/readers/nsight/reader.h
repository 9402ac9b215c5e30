// Reads Nsight Systems' SQLite exports, and its reports by way of them.
#pragma once

#include "laptime/base/io/query.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

bool is_nsight(const DatabaseReader& database);
/// One normalised Trace for each process that used a GPU. Throws if nothing in it is usable.
std::vector<Trace> read_nsight(DatabaseReader& database);

bool is_nsight_report(std::string_view head);
/// Has `nsys` export a .nsys-rep to a temporary file. Without that program, the error says how.
std::vector<Trace> read_nsight_report(Source& source, const std::string& name);

}  // namespace laptime
