#include "laptime/analysis/replay/step_edit.h"

#include "laptime/model/profile/signs.h"

namespace laptime {
namespace {

// How far the host's speed strays from one minute to the next, and the estimate of the profiler's
// cost from the truth. These were set from the tuning runs of benchmarks/predict.
constexpr double kHostError = 0.13;
constexpr double kProfilerError = 0.15;
constexpr double kMoreHostError = 0.5;
// A gap before work whose launch was not recorded may be mostly the profiler's.
constexpr double kUnknownGapError = 0.5;
// What the host spends on a step that is one graph.
constexpr Nanos kGraphStep = 20us;
// The host's lead over the device has settled by the last of so many rounds.
constexpr int kRounds = 4;
// A longer time in the queue has a cause that a graph does not remove.
constexpr Nanos kMaxKernelGap = 20us;

/// Returns the factor on all idle time of a reason that edges have no line for.
double idle_factor(const RankProfile& rank, const Scenario& scenario, IdleReason reason) {
  double before = 0;
  double after = 0;
  for (const Line& line : rank.ledgers.front().lines) {
    if (!is_idle(line.key, reason)) continue;
    before += to_double(line.time);
    after += to_double(line.time) * scenario.of(line.key, rank.rank).factor;
  }
  return before > 0 ? after / before : 1;
}

bool is_pause(const LineKey& key) {
  return is_idle(key, IdleReason::kHostStall) || is_idle(key, IdleReason::kCompile) ||
         is_idle(key, IdleReason::kAllocator);
}

double work_factor(const Scale& scale, Tier tier, const Variation& variation) {
  const double own = scale.factor * variation.tiers.at(index_of(tier));
  const double added = scale.added * variation.tiers[index_of(Tier::kComm)];
  const double error = scale.error + (variation.work_errors > 0 ? scale.overrun : 0);
  return std::max(own + added + variation.work_errors * error, 0.0);
}

/// What the edges of one line have in common.
struct LineEdit {
  Scale scale;
  Tier tier = Tier::kIdle;
  std::optional<IdleReason> reason;
  bool is_pause = false;
};

class RankEditor {
 public:
  RankEditor(const RankProfile& rank, const Scenario& scenario, const Variation& variation)
      : graph_(rank.step_graph),
        scenario_(scenario),
        variation_(variation),
        queue_factor_(idle_factor(rank, scenario, IdleReason::kQueue)),
        unknown_factor_(idle_factor(rank, scenario, IdleReason::kUnknown)) {
    for (const LineKey& key : graph_.lines) {
      lines_.push_back(
          {scenario.of(key, rank.rank), tier_of(key.category), idle_reason(key), is_pause(key)});
    }
    const auto boundaries = std::ranges::count(graph_.nodes, NodeKind::kBoundary, &GraphNode::kind);
    const auto of_host = std::ranges::count(graph_.edges, EdgeKind::kHost, &StepEdge::kind);
    if (of_host > 0) {
      steps_per_edge_ = static_cast<double>(boundaries - 1) / static_cast<double>(of_host);
    }
  }

  [[nodiscard]] std::vector<ReplayEdge> edges() const {
    std::vector<ReplayEdge> edges;
    edges.reserve(graph_.edges.size());
    for (const StepEdge& edge : graph_.edges) {
      if (is_dropped(edge)) continue;
      edges.push_back({edge.from, edge.to, to_nanos(std::clamp(length(edge), 0.0, kLongestEdge)),
                       edge.is_carried});
    }
    return edges;
  }

 private:
  static constexpr double kLongestEdge = 0x1p60;  // so that a sum cannot overflow

  [[nodiscard]] bool is_dropped(const StepEdge& edge) const {
    if (edge.kind == EdgeKind::kUploadWait && scenario_.pins_uploads) return true;
    const std::optional<IdleReason> reason = lines_[edge.line].reason;
    return (edge.kind == EdgeKind::kWait || edge.kind == EdgeKind::kUploadWait) && reason &&
           scenario_.without_waits.contains(*reason);
  }

  [[nodiscard]] double unprofiled(const StepEdge& edge) const {
    const double cost =
        to_double(edge.profiler) * (variation_.profiler - variation_.host_errors * kProfilerError);
    return std::max(to_double(edge.length) - cost, 0.0);
  }

  [[nodiscard]] double host_time(const StepEdge& edge) const {
    const LineEdit& line = lines_[edge.line];
    const bool is_launching =
        !line.is_pause || (line.reason == IdleReason::kHostStall && edge.length < kMinLongStall);
    if (edge.kind == EdgeKind::kUploading) {
      if (scenario_.pins_uploads) return 0;
    } else if (line.reason == IdleReason::kHostSync &&
               scenario_.without_waits.contains(IdleReason::kHostSync)) {
      return 0;
    } else if (is_launching && scenario_.uses_graphs) {
      return to_double(kGraphStep) * steps_per_edge_ * variation_.host;
    }
    const double factor =
        line.scale.factor + variation_.host_errors * (kHostError + line.scale.error);
    double time = unprofiled(edge) * std::max(factor, 0.0);
    if (is_launching && edge.kind == EdgeKind::kHost) {
      time *= scenario_.host_factor;
      time +=
          scenario_.more_host_ns * steps_per_edge_ * (1 + variation_.host_errors * kMoreHostError);
      time *= 1 + variation_.host_errors * scenario_.host_error;
    }
    return time * variation_.host;
  }

  [[nodiscard]] double length(const StepEdge& edge) const {
    const double recorded = to_double(edge.length);
    switch (edge.kind) {
      case EdgeKind::kHost:
      case EdgeKind::kUploading: return host_time(edge);
      case EdgeKind::kLaunch:
        return unprofiled(edge) * variation_.host * std::min(queue_factor_, 1.0);
      case EdgeKind::kQueue:
        if (scenario_.uses_graphs && edge.length < kMaxKernelGap) return 0;
        return unprofiled(edge) * queue_factor_;
      case EdgeKind::kUnknown:
        return recorded * unknown_factor_ * variation_.host *
               (1 + std::min(variation_.host_errors, 0.0) * kUnknownGapError);
      case EdgeKind::kWork:
        return unprofiled(edge) *
               work_factor(lines_[edge.line].scale, lines_[edge.line].tier, variation_);
      default: return recorded;
    }
  }

  const StepGraph& graph_;
  const Scenario& scenario_;
  const Variation& variation_;
  double queue_factor_;
  double unknown_factor_;
  double steps_per_edge_ = 0;  // which spreads a time for each step over the host's edges
  std::vector<LineEdit> lines_;
};

}  // namespace

bool is_long_pause(const Line& line) {
  return is_idle(line.key, IdleReason::kHostStall) ? has_long_stalls(line) : is_pause(line.key);
}

GraphEdit edit_steps(const Job& job, const Scenario& scenario, const Variation& variation) {
  GraphEdit edit{.waiting = scenario.waiting};
  std::vector<std::vector<double>> factors;  // by rank and kind of collective
  for (const RankProfile& rank : job.profile.ranks) {
    edit.edges.push_back(RankEditor(rank, scenario, variation).edges());
    std::vector<double>& of_rank = factors.emplace_back();
    for (const CollectiveKind& kind : rank.collectives.kinds) {
      of_rank.push_back(work_factor(scenario.of(kind.line), Tier::kComm, variation));
    }
  }
  edit.transfer_factor = [&job, factors = std::move(factors)](const CollectiveNode& departure) {
    const std::uint32_t rank = departure.ref.rank;
    return factors[rank][job.profile.ranks[rank].collectives.calls[departure.call].kind];
  };
  // A capture of one step is no loop.
  if (job.profile.ranks.front().steps.size() > 1) edit.rounds = kRounds;
  return edit;
}

}  // namespace laptime
