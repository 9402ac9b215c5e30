// What only a job's ranks taken together can tell. analysis/job/ works it out.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Amounts are per step, as a mean over the devices that made such calls. Times are of the calls
/// themselves, hidden or not. What needs other ranks' traces is unknown without them.
struct Traffic {
  std::string operation;
  ProcessGroup group;           ///< For sends and receives, its ranks are those that took part.
  std::optional<double> bytes;  ///< Of one call.
  std::string algorithm;
  std::size_t devices = 0;
  double calls = 0;
  double matched = 0;  ///< Of those calls.
  Nanos busy{};
  Nanos under_compute{};
  std::optional<Nanos> transfer;  ///< With all of any calls that were not matched.
  std::optional<Nanos> wait;
  /// The calls that met all traced ranks of the group, and their transfer time.
  double whole_calls = 0;
  double whole_transfer = 0;

  /// In GB/s: size over transfer time; and that, scaled so as to compare with a link's speed.
  [[nodiscard]] std::optional<double> algorithm_bandwidth() const;
  [[nodiscard]] std::optional<double> bus_bandwidth() const;
};

/// An activity on which a straggler spends more than the ranks that do the same work.
struct Excess {
  Line line;            ///< The straggler's own.
  Nanos of_its_kind{};  ///< The excess over all compute, all stalls and so on, which may be less.
  Line usual;           ///< The others' mean.

  [[nodiscard]] Nanos time() const { return line.time - usual.time; }
};

struct Straggler {
  int rank = 0;
  Nanos caused{};      ///< Waiting per step, hidden or not, as a mean over the selected ranks.
  Nanos passed_on{};   ///< Of that, what reached ranks by way of others that it held up.
  Nanos delay{};       ///< How much later it is than a usual rank, per step.
  Nanos began_late{};  ///< How much shorter its step is, as its capture began after the others'.
  std::size_t late_steps = 0;
  std::size_t steps = 0;
  std::size_t worst_step = 0;
  Nanos worst_delay{};
  std::vector<Excess> instead;  ///< The largest first.
};

/// From the innermost to the outermost, as jobs usually nest them.
enum class Scheme : std::uint8_t {
  kTensor,
  kAllToAll,
  kRing,
  kPipeline,
  kSharded,
  kData,
  kOther,
};

template <>
inline constexpr std::array kNames<Scheme>{
    "tensor-parallel", "all-to-all", "ring", "pipeline", "fsdp", "ddp", "other"};

/// Groups of one size that are used alike.
struct Dimension {
  Scheme scheme = Scheme::kOther;
  int size = 0;                          ///< 0 if unknown.
  std::string description;               ///< What the program called them.
  std::string operation;                 ///< For kOther, the main one.
  std::vector<std::vector<int>> groups;  ///< Their ranks, where those are known.
};

struct Clock {
  /// How far it is ahead of the clock that most ranks of its frame share. Unknown if it is alone.
  std::optional<Nanos> estimate;
  Nanos scatter{};  ///< Of the collectives' ends around the estimate.
  Nanos offset{};   ///< The estimate if it is beyond doubt, or else nothing.

  /// When the capture began, with the offset taken out; and with the estimate. The second moves
  /// all ranks alike when one clock is set wrong, so it decides whatever must not depend on that.
  Nanos start{};
  Nanos estimated_start{};
  std::uint32_t frame = 0;  ///< Equal for ranks whose clocks are linked.
};

struct PathPiece : PathActivity {
  int rank = 0;
  Nanos time{};  ///< Per step.
};

/// Each is the shortest that the step could become. Absent where it is unknown or does not apply.
struct WhatIf {
  std::optional<Nanos> no_waiting;     ///< The same work, shared evenly among the ranks.
  std::optional<Nanos> no_stragglers;  ///< Nor do stragglers have more of it than the others.
  std::optional<Nanos> comm_hidden;
  std::optional<Nanos> no_host_gaps;
};

struct CriticalPath {
  std::vector<PathPiece> pieces;  ///< The longest first.
  double hops = 0;                ///< From one rank to another, per step.
  WhatIf what_if;
};

struct RankClock : Clock {
  int rank = 0;
  std::string host;  ///< Empty if unknown.
};

/// When a rank waited for others in its collectives.
struct RankWaits {
  struct Wait : Interval {
    std::size_t ledger = 0;
  };
  /// What it cost each steady step, as a mean over devices. It is empty if no call was matched.
  std::vector<std::optional<Nanos>> by_step;
  /// For each of its sketches. Hidden or not; from the start of the step, and in order.
  std::vector<std::vector<Wait>> sketched;
};

struct CrossRankAnalysis {
  std::vector<Traffic> traffic;
  std::vector<Straggler> stragglers;  ///< That the selection pays for.
  Nanos straggling{};                 ///< What they add to its time in collectives.
  std::vector<int> late_ranks;        ///< All the job's stragglers.
  std::vector<Dimension> topology;
  std::vector<RankClock> clocks;
  std::map<int, RankWaits> waits;    ///< By rank.
  std::optional<CriticalPath> path;  ///< Of the whole job, so absent if a part was selected.
  std::size_t calls = 0;             ///< Of collectives, on all ranks and in the whole capture.
  std::size_t matched = 0;
  std::size_t guessed = 0;  ///< Of those, the ones that name no group.
};

}  // namespace laptime
