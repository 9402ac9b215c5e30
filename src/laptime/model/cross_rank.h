// What only a job's ranks taken together can tell. analysis/job/ works it out.
#pragma once

#include "laptime/model/joined_graph.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

/// Returns how many times its size a collective sends over each link, as nccl-tests counts it.
std::optional<double> bus_factor(const std::string& operation, int group_size);

/// The calls of one collective at one size in one group. Amounts are per step, as a mean over the
/// devices that made such calls. Times are of the calls themselves, whether or not compute hid
/// them. What needs other ranks' traces is unknown without them.
struct CollectiveTraffic {
  std::string operation;
  ProcessGroup group;           ///< For sends and receives, its ranks are those that took part.
  std::optional<double> bytes;  ///< Of one call.
  std::string algorithm;
  std::size_t devices = 0;
  double calls = 0;
  double matched = 0;  ///< How many of `calls` were matched with other ranks' calls.
  Nanos busy{};
  Nanos under_compute{};
  std::optional<Nanos> transfer;  ///< Calls that were not matched count here in full.
  std::optional<Nanos> wait;
  /// The calls that were matched on all traced ranks of the group, and their transfer time.
  double whole_calls = 0;
  double whole_transfer = 0;

  /// Returns the size over the transfer time, in GB/s.
  [[nodiscard]] std::optional<double> algorithm_bandwidth() const;
  /// Returns the algorithm bandwidth, scaled as nccl-tests does so that it compares with a link's
  /// speed.
  [[nodiscard]] std::optional<double> bus_bandwidth() const;
};

/// An activity on which a straggler spends more than the ranks that do the same work.
struct StragglerExcess {
  Line line;            ///< The straggler's own line.
  Nanos tier_excess{};  ///< The excess over all compute, all stalls and so on, which may be less.
  Line usual;           ///< The mean of the other ranks' lines.

  [[nodiscard]] Nanos time() const { return line.time - usual.time; }
};

struct Straggler {
  int rank = 0;
  /// The waiting that it causes per step, hidden or not, as a mean over the selected ranks.
  Nanos caused{};
  /// The part of `caused` that reached ranks through others that it held up.
  Nanos passed_on{};
  Nanos delay{};       ///< How much later it is than a usual rank, per step.
  Nanos began_late{};  ///< How much shorter its step is, as its capture began after the others'.
  std::size_t late_steps = 0;
  std::size_t steps = 0;
  std::size_t worst_step = 0;
  Nanos worst_delay{};
  std::vector<StragglerExcess> instead;  ///< What it spent the time on, the largest first.
};

/// The kinds of parallelism, from the innermost to the outermost, as jobs usually nest them.
enum class Parallelism : std::uint8_t {
  kTensor,
  kAllToAll,
  kRing,
  kPipeline,
  kSharded,
  kData,
  kOther,
};

template <>
inline constexpr std::array kNames<Parallelism>{
    "tensor-parallel", "all-to-all", "ring", "pipeline", "fsdp", "ddp", "other"};

/// One axis of a job's parallelism: process groups of one size that are used alike.
struct ParallelDimension {
  Parallelism scheme = Parallelism::kOther;
  int size = 0;                          ///< 0 if unknown.
  std::string description;               ///< What the program called them.
  std::string operation;                 ///< For kOther, the main collective.
  std::vector<std::vector<int>> groups;  ///< Their ranks, where those are known.
};

/// How a rank's clock relates to those of the other ranks.
struct Clock {
  /// How far the clock is ahead of the one that most ranks of its frame share. It is unknown for a
  /// rank that is alone in its frame.
  std::optional<Nanos> estimate;
  Nanos scatter{};  ///< How far the collectives' ends lie around the estimate.
  Nanos offset{};   ///< The estimate if it is beyond doubt, or else zero.

  /// When the capture began, with `offset` taken out.
  Nanos start{};
  /// When the capture began, with `estimate` taken out. This moves all ranks alike when one clock
  /// is set wrong, so it decides whatever must not depend on that.
  Nanos estimated_start{};
  std::uint32_t frame = 0;  ///< Equal for ranks whose clocks are linked.
};

struct PathPiece : PathActivity {
  int rank = 0;
  Nanos time{};  ///< Per step.
};

/// The shortest that the step could become after each change. A figure is absent where it is
/// unknown or does not apply.
struct WhatIf {
  std::optional<Nanos> no_waiting;  ///< If the same work were shared evenly among the ranks.
  /// If, besides, stragglers had no more work than the others.
  std::optional<Nanos> no_stragglers;
  std::optional<Nanos> comm_hidden;
  std::optional<Nanos> no_host_gaps;
};

struct CriticalPath {
  std::vector<PathPiece> pieces;  ///< The longest first.
  double hops = 0;                ///< How often the path moves from one rank to another, per step.
  WhatIf what_if;
  /// The most by which a replay with no change misses any steady step, as a share of that step.
  double replay_error = 0;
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
  /// What waiting cost each steady step, as a mean over devices. It is empty if no call was
  /// matched.
  std::vector<std::optional<Nanos>> by_step;
  /// The waits in each of the rank's sketches, hidden or not. They are in order, and their times
  /// count from the start of the step.
  std::vector<std::vector<Wait>> sketched;
};

struct CrossRankAnalysis {
  std::vector<CollectiveTraffic> traffic;
  std::vector<Straggler> stragglers;  ///< The stragglers that the selected ranks wait for.
  Nanos straggling{};                 ///< What they add to the selected ranks' time in collectives.
  std::vector<int> late_ranks;        ///< All the job's stragglers.
  std::vector<ParallelDimension> topology;
  std::vector<RankClock> clocks;
  std::map<int, RankWaits> waits;    ///< By rank.
  std::optional<CriticalPath> path;  ///< Of the whole job, so absent if a part was selected.
  std::optional<JoinedGraph> steps;  ///< The step graphs of the selected ranks.
  std::size_t calls = 0;  ///< Calls of collectives, on all ranks and in the whole capture.
  std::size_t matched = 0;
  std::size_t guessed = 0;  ///< The matched calls that name no group.
};

}  // namespace laptime
