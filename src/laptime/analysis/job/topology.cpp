#include "laptime/analysis/job/topology.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "laptime/analysis/job/rank_inventory.h"
#include "laptime/analysis/job/traffic.h"
#include "laptime/base/check.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// Tensor parallelism has about half of its all-reduces in the forward pass, and data parallelism
// has next to none there.
constexpr double kMinForwardShare = 0.25;

/// The calls of one operation in one group.
struct OperationTotals {
  double calls = 0;
  double in_forward = 0;  // calls with more of the forward pass to follow
  double time = 0;
};

/// What one group is used for.
struct GroupUsage {
  std::map<std::string, OperationTotals> bulk;   // by operation
  std::map<std::string, OperationTotals> small;  // the same, for calls below kMinBulkBytes
  std::map<int, std::set<int>> sends_to;
  std::map<int, std::set<int>> neighbours;
  std::set<int> sending_one_way;  // ranks with a call that only sends or only receives
  bool has_marked_steps = false;
  bool in_backward = false;

  void add_call(const CollectiveKind& kind, Nanos time, double bytes) {
    const auto add_to = [&](OperationTotals& use) {
      ++use.calls;
      use.time += to_double(time);
      if (kind.feeds_forward) ++use.in_forward;
    };
    if (bytes >= 0 && bytes < kMinBulkBytes) {
      add_to(small[kind.line.operation]);
    } else {
      add_to(bulk[kind.line.operation]);
    }
  }
};

void note_peers(GroupUsage& usage, int rank, const CollectiveKind& kind) {
  const auto link = [&](int from, int to) {
    usage.sends_to[from].insert(to);
    usage.neighbours[from].insert(to);
    usage.neighbours[to].insert(from);
  };
  for (const int peer : kind.sends_to) link(rank, peer);
  for (const int peer : kind.receives_from) link(peer, rank);
  if (is_one_way(kind)) usage.sending_one_way.insert(rank);
}

std::vector<GroupUsage> usages(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  std::vector<GroupUsage> all(collectives.matching.communicators.size());
  for_each_call(ranks, [&](CallRef ref) {
    const CollectiveCall& call = call_of(ranks, ref);
    const CollectiveKind& kind = kind_of(ranks, ref);
    if (!ranks[ref.rank].is_steady(call.step)) return;
    if (collectives.is_of_unknown_group(ref)) return;
    GroupUsage& usage = all[collectives.matching.communicator_index(ranks, ref)];
    usage.has_marked_steps = ranks[ref.rank].step_source == StepSource::kMarkers;
    usage.in_backward = usage.in_backward || kind.line.phase == Phase::kBackward;
    if (kind.has_peers()) {
      note_peers(usage, ranks[ref.rank].rank, kind);
    } else {
      usage.add_call(kind, call.length(), collectives.outcomes[ref].bytes);
    }
  });
  return all;
}

/// Tensor parallelism reduces activations on their way forward; data parallelism, gradients.
std::vector<Parallelism> schemes_of(const GroupUsage& usage, bool trains) {
  const auto use = [&](const char* operation) {
    if (!usage.bulk.contains(operation)) return OperationTotals{};
    return usage.bulk.at(operation);
  };
  const OperationTotals reduce = use("all_reduce");
  const OperationTotals gather = use("all_gather");
  const OperationTotals scatter = use("reduce_scatter");
  std::vector<Parallelism> schemes;
  // Libraries for experts name their all-to-alls after the two directions.
  const bool routes_tokens = std::ranges::any_of(usage.bulk, [](const auto& entry) {
    return contains_any(lower_case(entry.first), {"dispatch", "combine"});
  });
  if (use("all_to_all").calls > 0 || routes_tokens) schemes.push_back(Parallelism::kAllToAll);
  // Without marked steps, an optimiser's matrix work passes for the next forward pass. But sequence
  // parallelism has its mirror image in the backward pass.
  const bool scatters_forward =
      scatter.in_forward > 0 && (!trains || usage.has_marked_steps || usage.in_backward);
  const bool reduces_forward =
      reduce.in_forward > 0 && reduce.in_forward >= kMinForwardShare * reduce.calls;
  if (scatters_forward || reduces_forward) {
    schemes.push_back(Parallelism::kTensor);
  } else if (trains && scatter.calls > 0 && gather.calls > 0) {
    schemes.push_back(Parallelism::kSharded);
  } else if (trains && reduce.calls > 0) {
    schemes.push_back(Parallelism::kData);
  }
  return schemes;
}

/// Returns the connected sets of ranks that sends join.
std::vector<std::vector<int>> chains_of(const GroupUsage& usage) {
  std::vector<std::vector<int>> chains;
  std::set<int> seen;
  for (const auto& [first, ignored] : usage.neighbours) {
    if (!seen.insert(first).second) continue;
    std::vector<int>& chain = chains.emplace_back(1, first);
    for (std::size_t i = 0; i < chain.size(); ++i) {
      for (const int next : usage.neighbours.at(chain[i])) {
        if (seen.insert(next).second) chain.push_back(next);
      }
    }
    std::ranges::sort(chain);
  }
  return chains;
}

/// In a ring each rank sends to one other. Two ranks are a ring only if they always send and
/// receive at once. `whole` says that every rank of the group was traced.
Parallelism scheme_of_chain(const GroupUsage& usage, const std::vector<int>& chain, bool whole) {
  const auto all = [&](auto&& holds) { return std::ranges::all_of(chain, holds); };
  const bool swaps = all([&](int rank) { return !usage.sending_one_way.contains(rank); });
  const bool one_next = all([&](int rank) {
    const auto next = usage.sends_to.find(rank);
    if (next == usage.sends_to.end()) return !whole && swaps;
    return next->second.size() == 1;
  });
  if (one_next && (swaps || chain.size() > 2)) return Parallelism::kRing;
  const bool is_line = all([&](int rank) { return usage.neighbours.at(rank).size() <= 2; });
  return is_line ? Parallelism::kPipeline : Parallelism::kOther;
}

bool has_backward(Ranks ranks) {
  return std::ranges::any_of(ranks, [](const RankProfile& rank) {
    return std::ranges::any_of(rank.ledgers.front().lines,
                               [](const Line& line) { return line.key.phase == Phase::kBackward; });
  });
}

/// Merges the groups that have one scheme, size and purpose.
class Dimensions {
 public:
  void add(Parallelism scheme, const ProcessGroup& group, const std::string& operation = "") {
    const std::string description = group.purpose();
    const ParallelDimension none{scheme, group.size, description, operation};
    ParallelDimension& dimension =
        all_.try_emplace({scheme, group.size, description, operation}, none).first->second;
    if (!group.ranks.empty()) dimension.groups.push_back(group.ranks);
  }

  /// Dimensions of no known scheme sort last, and are kept only if there are no others.
  std::vector<ParallelDimension> take() && {
    std::vector<ParallelDimension> found;
    for (auto& [key, dimension] : all_) {
      std::vector<std::vector<int>>& groups = dimension.groups;
      std::ranges::sort(groups);
      groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
      if (dimension.scheme != Parallelism::kOther || found.empty() ||
          found.front().scheme == Parallelism::kOther) {
        found.push_back(std::move(dimension));
      }
    }
    return found;
  }

 private:
  std::map<std::tuple<Parallelism, int, std::string, std::string>, ParallelDimension> all_;
};

/// Returns the operation of a dimension that has no known scheme, and otherwise the scheme's entry
/// in `words`.
std::string scheme_words(const ParallelDimension& dimension, std::span<const char* const> words) {
  if (dimension.scheme == Parallelism::kOther) return operation_words(dimension.operation);
  CHECK(index_of(dimension.scheme) < words.size());
  return words[index_of(dimension.scheme)];
}

/// Returns the operation that takes the most time. There must be one.
const std::string& main_operation(const std::map<std::string, OperationTotals>& uses) {
  return std::ranges::max_element(uses, {}, [](auto& use) { return use.second.time; })->first;
}

std::string dimension_text(const ParallelDimension& dimension) {
  constexpr std::array kWords{"tensor-parallel",
                              "all-to-all",
                              "ring send and receive",
                              "pipeline",
                              "sharded data-parallel (FSDP)",
                              "data-parallel (DDP)"};
  std::string text = scheme_words(dimension, kWords);
  // A kernel that serves every collective has only its own name.
  if (dimension.scheme == Parallelism::kOther && contains(lower_case(text), "kernel")) {
    return "collectives of unknown kind";
  }
  text += " groups";
  if (dimension.size > 0) text += fmt::format(" of {}", dimension.size);
  if (contains(lower_case(text), lower_case(dimension.description))) return text;
  return fmt::format("{} ({})", text, dimension.description);
}

}  // namespace

std::vector<ParallelDimension> find_topology(const MatchedCollectives& collectives) {
  const std::vector<GroupUsage> all = usages(collectives);
  const bool trains = has_backward(collectives.ranks);
  const bool all_seen = missing_ranks(collectives.ranks).empty();
  Dimensions dimensions;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const GroupUsage& usage = all[i];
    const Communicator& communicator = collectives.matching.communicators[i];
    const bool whole = all_seen || std::ssize(communicator.members) >= communicator.group.size;
    for (const std::vector<int>& chain : chains_of(usage)) {
      // Where ranks are missing, so are links of the chain.
      ProcessGroup group = communicator.group;
      if (whole) group = {group.name, group.description, chain, static_cast<int>(chain.size())};
      const Parallelism scheme = scheme_of_chain(usage, chain, whole);
      dimensions.add(scheme, group, scheme == Parallelism::kOther ? "send_recv" : "");
    }
    const std::vector<Parallelism> schemes = schemes_of(usage, trains);
    for (const Parallelism scheme : schemes) dimensions.add(scheme, communicator.group);
    if (!schemes.empty()) continue;
    if (!usage.bulk.empty()) {
      dimensions.add(Parallelism::kOther, communicator.group, main_operation(usage.bulk));
    } else if (!usage.small.empty()) {
      dimensions.add(Parallelism::kOther, communicator.group, main_operation(usage.small));
    }
  }
  return std::move(dimensions).take();
}

std::string topology_text(const std::vector<ParallelDimension>& topology) {
  constexpr std::size_t kMaxNamed = 5;  // real jobs have no more dimensions
  if (topology.empty()) return "";
  std::vector<std::string> others;
  for (std::size_t i = 1; i < topology.size(); ++i) others.push_back(dimension_text(topology[i]));
  std::string text = dimension_text(topology[0]);
  if (!others.empty()) text += " with " + list_in_words(others, kMaxNamed);
  return text;
}

std::string topology_label(const std::vector<ParallelDimension>& topology) {
  constexpr std::array kWords{"TP", "all-to-all", "ring", "pipeline", "FSDP", "DDP"};
  std::string label;
  std::string last;
  const ParallelDimension* previous = nullptr;
  for (const ParallelDimension& dimension : topology) {
    std::string part = scheme_words(dimension, kWords);
    if (dimension.size > 0) part += " " + std::to_string(dimension.size);
    if (part == std::exchange(last, part)) continue;
    // Two uses of the same groups do not multiply.
    if (previous != nullptr) label += previous->groups == dimension.groups ? " + " : " x ";
    label += part;
    previous = &dimension;
  }
  return label;
}

}  // namespace laptime
