// Records a coarse timeline (a Sketch) of a rank's typical steps while its ledgers are built.
#pragma once

#include <map>

#include "laptime/analysis/rank/ledger_builder.h"
#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

class Sketcher {
 public:
  /// Picks the middle steady step, which a job's other ranks will pick too. If that step is
  /// unusually long or short, it also picks the nearest one that is not.
  explicit Sketcher(const TracedRank& rank);

  /// Idle time has no lane. `detail` names the kernel, or what idle time is charged to.
  void add(const LedgerBuilder& builder, LedgerBuilder::EntryId entry, std::optional<LaneId> lane,
           Interval interval, StringId detail);

  /// Forgets what was added for this ledger.
  void restart_ledger();

  /// Whatever is added after this call belongs to the next ledger.
  void end_ledger();
  std::vector<Sketch> finish() &&;

 private:
  /// How a ledger's entry is labelled in a sketch.
  struct Label {
    Signature signature;
    StringId detail{};
    ScopeId scope{};
  };

  struct Draft {
    Interval window;
    Sketch sketch;
    std::map<SketchName, std::uint32_t> numbers;
    /// Until `end_ledger`, a slice's name is the id of its entry.
    std::map<std::optional<LaneId>, std::vector<SketchSlice>> lanes;

    std::size_t slice_count = 0;

    std::uint32_t number(const SketchName& name);
    void shrink();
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
