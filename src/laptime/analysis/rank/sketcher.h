// Records a coarse timeline (a Sketch) of a rank's typical steps while its ledgers are built.
#pragma once

#include <map>

#include "laptime/analysis/rank/ledger_builder.h"
#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

class Sketcher {
 public:
  /// How a ledger's entry is labelled in a sketch.
  struct Label {
    Signature signature;
    StringId detail{};
    ScopeId scope{};
  };

  /// Picks the middle steady step, which a job's other ranks will pick too. If that step is
  /// unusually long or short, it also picks the nearest one that is not.
  explicit Sketcher(const TracedRank& rank);

  /// Idle time has no lane. `make_label` returns a Label, and is called at most once for an entry.
  void add(LedgerBuilder::EntryId entry, std::optional<LaneId> lane, Interval interval,
           auto&& make_label) {
    for (Draft& draft : drafts_) {
      const Interval inside = intersect(interval, draft.window);
      if (inside.empty()) continue;
      const auto id = static_cast<std::uint32_t>(entry);
      if (id >= labels_.size()) labels_.resize(id + 1);
      if (!labels_[id]) labels_[id] = make_label();
      const Nanos origin = draft.window.start;
      draft.lanes[lane].push_back(
          {{inside.start - origin, inside.end - origin}, id, 1, inside.length()});
    }
  }

  /// Whatever is added after this call belongs to the next ledger.
  void end_ledger();
  std::vector<Sketch> finish() &&;

 private:
  struct Draft {
    Interval window;
    Sketch sketch;
    std::map<SketchName, std::uint32_t> numbers;
    /// Until `end_ledger`, a slice's name is the id of its entry.
    std::map<std::optional<LaneId>, std::vector<SketchSlice>> lanes;

    std::uint32_t number(const SketchName& name);
  };

  std::vector<SketchLane> work_lanes(Draft& draft) const;
  SketchLane annotation_lane(const SketchLane& work, Draft& draft) const;
  SketchName name_of_entry(std::uint32_t entry);
  void end_ledger(Draft& draft);

  const TracedRank& rank_;
  std::vector<Draft> drafts_;
  std::vector<std::optional<Label>> labels_;  // by entry
  std::map<StringId, std::string> short_names_;
  std::uint32_t ledger_ = 0;
};

}  // namespace laptime
