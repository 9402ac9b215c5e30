// Sketches a rank's typical steps while its ledgers are drawn up.
#pragma once

#include <map>

#include "laptime/analysis/rank/ledger_builder.h"
#include "laptime/analysis/rank/rank_facts.h"

namespace laptime {

class Sketcher {
 public:
  /// What is shown of a ledger's entry.
  struct Look {
    Signature signature;
    StringId detail{};
    ScopeId scope{};
  };

  /// It takes the middle steady step, which a job's other ranks will take too; and if that is
  /// unusually long or short, the nearest one that is not.
  explicit Sketcher(const RankFacts& rank);

  /// Idle time has no lane. `look` gives a Look, and is called at most once for an entry.
  void add(LedgerBuilder::EntryId entry, std::optional<LaneId> lane, Interval interval,
           auto&& look) {
    for (Draft& draft : drafts_) {
      const Interval inside = intersect(interval, draft.window);
      if (inside.empty()) continue;
      const auto id = static_cast<std::uint32_t>(entry);
      if (id >= looks_.size()) looks_.resize(id + 1);
      if (!looks_[id]) looks_[id] = look();
      const Nanos origin = draft.window.start;
      draft.lanes[lane].push_back(
          {{inside.start - origin, inside.end - origin}, id, 1, inside.length()});
    }
  }

  /// What is added after this is of the next ledger.
  void end_ledger();
  std::vector<Sketch> finish() &&;

 private:
  struct Draft {
    Interval window;
    Sketch sketch;
    std::map<SketchName, std::uint32_t> numbers;
    /// Their slices are named by entry.
    std::map<std::optional<LaneId>, std::vector<SketchSlice>> lanes;

    std::uint32_t number(const SketchName& name);
  };

  std::vector<SketchLane> work_lanes(Draft& draft) const;
  SketchLane annotation_lane(const SketchLane& work, Draft& draft) const;
  SketchName name_of_entry(std::uint32_t entry);
  void end_ledger(Draft& draft);

  const RankFacts& rank_;
  std::vector<Draft> drafts_;
  std::vector<std::optional<Look>> looks_;  // by entry
  std::map<StringId, std::string> short_names_;
  std::uint32_t ledger_ = 0;
};

}  // namespace laptime
