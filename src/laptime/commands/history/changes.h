// One change of a history, in words and as data.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/history/history.h"

namespace laptime {

struct ChangeView {
  std::string size;                  ///< "5.1% slower"
  std::string place;                 ///< "at 3f2a91c0de (runs/0412)"
  std::vector<std::string> details;  ///< Its range, and its causes.
  Object data;
  std::shared_ptr<const Report> diff;  ///< Null if its runs could not be compared.
};

/// Reads the runs around the change. If that fails, it adds a warning.
ChangeView view_of_change(const HistoryChange& change, const HistorySeries& series,
                          const CommitGraph& graph, const CompareOptions& options,
                          const ViewOptions& view, Warnings& warnings);

/// "9.46 ms per step", for a level of a series.
std::string level_text(const HistorySeries& series, double level);

}  // namespace laptime
