#include "laptime/model/profile/validate.h"

#include <set>

#include "laptime/base/error.h"

namespace laptime {
namespace {

void require(bool holds, const char* failure) {
  if (!holds) throw Error(failure);
}

void validate(const Ledger& ledger, Nanos step) {
  Int128 total = 0;
  std::set<LineKey> keys;
  for (const Line& line : ledger.lines) {
    total += line.time.count();
    require(keys.insert(line.key).second, "a line occurs twice");
    for_each_part_list([&](auto list, const char*) {
      Int128 parts = 0;
      for (const Part& part : line.*list) parts += part.time.count();
      require(parts <= line.time.count(), "a line's parts exceed it");
    });
  }
  Int128 in_modules = 0;
  for (const ModuleTime& module : ledger.modules) {
    in_modules += Int128{module.forward.count()} + module.backward.count();
  }
  // Each of a module's two times is rounded on its own.
  require(in_modules <= total + Int128{2} * std::ssize(ledger.modules),
          "a ledger's modules exceed it");
  require(ledger.step == step, "a ledger's step is not the mean of the steady steps");
  require(total == step.count(), "a ledger's lines do not sum to its step");
}

void validate(const CollectiveTable& table, const RankProfile& rank, const Capture& capture) {
  for (const CollectiveKind& kind : table.kinds) {
    require(kind.ledger < table.exposures.size() && kind.ledger < rank.ledgers.size() &&
                kind.line.category == Category::kComm,
            "a collective has no line");
  }
  for (const CollectiveCall& call : table.calls) {
    require(call.kind < table.kinds.size() && call.step < rank.steps.size(),
            "a collective has no kind or step");
    require(
        call.start <= call.end && call.end <= capture.length && call.under_compute <= call.length(),
        "a collective's times are impossible");
  }
  for (const std::vector<Exposure>& curve : table.exposures) {
    require(std::ranges::is_sorted(curve, {}, &Exposure::time) &&
                std::ranges::is_sorted(curve, {}, &Exposure::total) &&
                (curve.empty() || curve.back().total <= capture.length),
            "the collectives' exposure is out of order");
  }
}

void validate(const Graph& graph, const RankProfile& rank, const Capture& capture) {
  const std::vector<GraphNode>& nodes = graph.nodes;
  const auto precedes = [&](std::size_t first, std::size_t second) {
    return first < second && second < nodes.size() && nodes[first].time <= nodes[second].time;
  };
  std::size_t boundaries = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const GraphNode& node = nodes[i];
    const bool is_start = i == 0 && node == GraphNode{};
    require(node.time <= capture.length && (is_start || precedes(node.held_by, i)),
            "the graph is out of order");
    if (node.kind == NodeKind::kBoundary) {
      require(node.index == boundaries++, "the graph's steps are out of order");
    } else if (node.kind != NodeKind::kPlain) {
      require(node.index < rank.collectives.calls.size(), "the graph has an unknown collective");
    }
  }
  require(nodes.empty() || boundaries == rank.steps.size() + 1, "the graph lacks a step");
  for (const GraphEdge& edge : graph.edges) {
    require(precedes(edge.from, edge.to) && std::max(edge.length, edge.without_host) <=
                                                nodes[edge.to].time - nodes[edge.from].time,
            "an edge of the graph is impossible");
  }
  for (const PathSegment& stretch : graph.segments) {
    require(stretch.activity < graph.activities.size() && stretch.time <= capture.length,
            "a stretch of the graph is impossible");
  }
  require(std::ranges::is_sorted(graph.edges, {}, &GraphEdge::to) &&
              std::ranges::is_sorted(graph.segments, {}, &PathSegment::node),
          "the graph is out of order");
}

void validate(const StepGraph& graph, const RankProfile& rank, const Capture& capture) {
  const std::size_t count = graph.nodes.size();
  for (const GraphNode& node : graph.nodes) {
    std::size_t indices = rank.collectives.calls.size();
    if (node.kind == NodeKind::kPlain || node.kind == NodeKind::kBoundary) {
      indices = rank.steps.size() + 1;
    }
    require(node.time <= capture.length && node.index < indices && node.held_by < count &&
                graph.nodes[node.held_by].time <= node.time,
            "a node of the step graph is impossible");
  }
  for (const StepEdge& edge : graph.edges) {
    require(std::max(edge.from, edge.to) < count && edge.line < graph.lines.size() &&
                edge.profiler <= edge.length && edge.length < kMaxCaptureLength,
            "an edge of the step graph is impossible");
  }
  require(std::ranges::is_sorted(graph.edges, {}, &StepEdge::to), "the step graph is out of order");
}

void validate(const Sketch& sketch, const RankProfile& rank) {
  require(sketch.step < rank.steps.size() && rank.is_steady(sketch.step) &&
              std::max(sketch.start, rank.steps[sketch.step].duration) < kMaxCaptureLength,
          "a sketch is of no steady step");
  for (const SketchLane& lane : sketch.lanes) {
    require(lane.ledger < rank.ledgers.size() && !lane.slices.empty() &&
                std::ranges::is_sorted(lane.slices, {}, &SketchSlice::start),
            "a lane of a sketch is impossible");
    for (const SketchSlice& slice : lane.slices) {
      require(slice.name < sketch.names.size() && !slice.empty() && slice.busy <= slice.length() &&
                  slice.end <= rank.steps[sketch.step].duration,
              "a slice of a sketch is impossible");
    }
  }
}

void validate(const StepGroup& group, const RankProfile& rank, std::set<std::uint32_t>& seen) {
  require(!group.steps.empty(), "a group has no steps");
  Int128 total = 0;
  for (const std::uint32_t step : group.steps) {
    require(step < rank.steps.size() && rank.is_steady(step) && seen.insert(step).second,
            "a group has a step that cannot be its own");
    total += rank.steps[step].duration.count();
  }
  require(rank.ledgers_of(group).size() == rank.ledgers.size(),
          "a group does not have one ledger for each device");
  for (const Ledger& ledger : rank.ledgers_of(group)) {
    validate(ledger, rounded_mean(total, std::ssize(group.steps)));
  }
}

void validate_kinds(const RankProfile& rank) {
  for (const Step& step : rank.steps) {
    require(step.kind < rank.kinds.size(), "a step has no kind");
    const ServedBatch batch = step.batch.value_or(ServedBatch{});
    require(step.size <= kMaxStepSize &&
                std::max({batch.prefill.count, batch.prefill.tokens, batch.decode.count,
                          batch.decode.tokens, batch.padded_tokens}) <= kMaxBatchTokens,
            "a step's size is impossible");
  }
  for (const StepKind& kind : rank.kinds) require(kind.period != 0, "a kind's period is 0");
  std::set<std::uint32_t> seen;
  for (const StepGroup& group : rank.groups) validate(group, rank, seen);
  require(rank.groups.empty() || std::ssize(seen) == rank.steady_count(),
          "a steady step is in no group");
}

void validate(const RankProfile& rank) {
  Int128 total = 0;
  Int128 steady = 0;
  for (const Step& step : rank.steps) {
    if (step.use != StepUse::kSteady) continue;
    total += step.duration.count();
    ++steady;
  }
  require(steady > 0, "a rank has no steady step");
  require(rank.ledgers.size() == std::max<std::size_t>(rank.devices.size(), 1),
          "a rank does not have one ledger for each device");
  for (const Ledger& ledger : rank.ledgers) validate(ledger, rounded_mean(total, steady));
  validate_kinds(rank);
  if (!rank.capture) {
    require(rank.collectives == CollectiveTable{} && rank.graph == Graph{} &&
                rank.step_graph == StepGraph{} && rank.sketches.empty(),
            "a rank has collectives, a graph or sketches, but no capture");
    return;
  }
  const Capture& capture = *rank.capture;
  const Nanos start = capture.start.time_since_epoch();
  require(start >= kEarliestTime && start < kLatestTime && capture.length < kMaxCaptureLength,
          "a rank's capture is impossible");
  validate(rank.collectives, rank, capture);
  validate(rank.graph, rank, capture);
  validate(rank.step_graph, rank, capture);
  for (const Sketch& sketch : rank.sketches) validate(sketch, rank);
}

}  // namespace

void validate(const Profile& profile) {
  require(!profile.ranks.empty(), "it has no ranks");
  for (const RankProfile& rank : profile.ranks) validate(rank);
}

}  // namespace laptime
