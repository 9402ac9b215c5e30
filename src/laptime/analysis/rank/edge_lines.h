// Tells the kind and the ledger line of the edges in a step graph.
#pragma once

#include <set>

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/analysis/rank/work_signature.h"

namespace laptime {

class EdgeLines {
 public:
  /// It is asked only about what happens `within` these times.
  EdgeLines(const TracedRank& rank, Interval within);

  std::uint32_t of_work(Row work);
  /// Returns an edge for the host's wait in a call, which is kNoRow if the wait polled.
  StepEdge of_wait(Row call);
  /// Cuts the host's time wherever its line changes, and gives an edge for each part.
  void split_host_time(Interval time, const std::function<void(Interval, StepEdge)>& visit);

  std::vector<LineKey> take() && { return std::move(keys_); }

 private:
  std::uint32_t number(const LineKey& key);
  std::uint32_t idle_line(IdleReason reason, ScopeId scope);
  [[nodiscard]] bool is_uploading(Row call) const;

  const TracedRank& rank_;
  WorkDescriber describer_;
  std::set<Row> uploads_;  // the calls that upload pageable memory
  std::vector<LineKey> keys_{LineKey{}};
  std::map<LineKey, std::uint32_t> numbers_;
  std::map<std::pair<WorkKey, ScopeId>, std::uint32_t> work_lines_;
  std::map<std::pair<IdleReason, ScopeId>, std::uint32_t> idle_lines_;
};

}  // namespace laptime
