// A history: its runs in order, their series, and the changes in each.
#pragma once

#include "laptime/compare/history/changes.h"
#include "laptime/compare/options.h"
#include "laptime/ingest/commit_graph.h"

namespace laptime {

struct HistorySeries : SeriesChanges {
  std::string name;  ///< Empty if there is no other.
  RunSeries runs;
};

/// Its series point into it, so it is neither copied nor moved.
class History {
 public:
  /// Orders the runs, and applies the options to them.
  History(Store store, const CompareOptions& options);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History() = default;

  [[nodiscard]] const std::vector<StoredRun>& runs() const { return runs_; }
  [[nodiscard]] const CommitGraph& graph() const { return graph_; }
  [[nodiscard]] RunOrder order() const { return order_; }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  /// The runs that passed and have a figure.
  [[nodiscard]] const std::vector<RunSeries>& groups() const { return groups_; }

  /// Finds the changes in each group, without its runs on other branches. Throws if there is none.
  [[nodiscard]] std::vector<HistorySeries> series(double threshold) const;
  /// The same for some runs of one group. `watched` is the count of series that are searched.
  [[nodiscard]] HistorySeries series_of(RunSeries runs, double threshold,
                                        std::size_t watched) const;

 private:
  void prepare();

  std::vector<StoredRun> runs_;
  CommitGraph graph_;
  RunOrder order_;
  Warnings warnings_;
  CompareOptions options_;
  std::vector<RunSeries> groups_;
};

}  // namespace laptime
