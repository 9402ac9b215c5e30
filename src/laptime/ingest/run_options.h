// What the user may say about how PATHs are read as Runs.
#pragma once

#include "laptime/analysis/roofline/devices.h"
#include "laptime/ingest/files.h"
#include "laptime/model/job.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/results/reader.h"

namespace laptime {

struct RunOptions {
  TraceOptions traces;
  Selection selection;
  LogOptions logs;
  LoggedConfig setting;  ///< It comes before a log's own.
  TableOptions tables;
  DeviceTable devices;
  bool only_logs = false;  ///< Logs are read, even where there are traces or results beside them.
  bool whole = false;      ///< A capture without steps is one unit of work.
};

}  // namespace laptime
