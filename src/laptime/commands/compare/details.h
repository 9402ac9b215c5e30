// What a ranking of traces, or of logs, shows beyond a ranking of any runs.
#pragma once

#include "laptime/report/report.h"

namespace laptime {

struct RankingDetails {
  std::vector<Object> rows;  ///< More keys for each entry, which come before the ranking's own.
  Report report;             ///< More keys for the whole, and the blocks that people are shown.
};

}  // namespace laptime
