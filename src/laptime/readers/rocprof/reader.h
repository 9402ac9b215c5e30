// Reads what rocprofv3 writes: JSON, a set of CSV files, or a rocpd database. Each gives one
// normalised Trace for each process that used a GPU, and throws if nothing in it is usable.
#pragma once

#include "laptime/base/io/query.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/options.h"

namespace laptime {

bool is_rocprof_json(std::string_view head);
std::vector<Trace> read_rocprof_json(Source& source, const ReadOptions& options = {});

bool is_rocpd(const DatabaseReader& database);
std::vector<Trace> read_rocpd(DatabaseReader& database);

}  // namespace laptime
