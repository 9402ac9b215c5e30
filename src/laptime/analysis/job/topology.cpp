#include "laptime/analysis/job/topology.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "laptime/analysis/job/roster.h"
#include "laptime/analysis/job/traffic.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// Less than this in a call is a loss, a norm or a count, and says nothing of the scheme.
constexpr double kFewestBytes = 1024;

struct Use {
  double calls = 0;
  double in_forward = 0;  // with more of the forward pass to follow
  double time = 0;
};

/// What one group is used for.
struct Usage {
  std::map<std::string, Use> bulk;
  std::map<std::string, Use> slight;
  std::map<int, std::set<int>> sends_to;
  std::map<int, std::set<int>> neighbours;
  std::set<int> sending_one_way;
  bool has_marked_steps = false;
  bool in_backward = false;
};

void note_peers(Usage& usage, int rank, const CollectiveKind& kind) {
  const auto link = [&](int from, int to) {
    usage.sends_to[from].insert(to);
    usage.neighbours[from].insert(to);
    usage.neighbours[to].insert(from);
  };
  for (const int peer : kind.sends_to) link(rank, peer);
  for (const int peer : kind.receives_from) link(peer, rank);
  if (kind.sends_to.empty() || kind.receives_from.empty()) usage.sending_one_way.insert(rank);
}

std::vector<Usage> usages(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  std::vector<Usage> all(collectives.matching.parties.size());
  for_each_call(ranks, [&](CallRef ref) {
    const CollectiveCall& call = call_of(ranks, ref);
    const CollectiveKind& kind = kind_of(ranks, ref);
    if (!ranks[ref.rank].is_steady(call.step)) return;
    if (collectives.is_of_unknown_group(ref)) return;
    Usage& usage = all[collectives.matching.party_of_kind[ref.rank][call.kind]];
    usage.has_marked_steps = ranks[ref.rank].step_source == StepSource::kMarkers;
    usage.in_backward = usage.in_backward || kind.line.phase == Phase::kBackward;
    if (kind.has_peers()) return note_peers(usage, ranks[ref.rank].rank, kind);
    const double bytes = collectives.outcomes[ref].bytes;
    Use& use =
        (bytes >= 0 && bytes < kFewestBytes ? usage.slight : usage.bulk)[kind.line.operation];
    ++use.calls;
    use.time += to_double(call.length());
    if (kind.feeds_forward) ++use.in_forward;
  });
  return all;
}

/// Tensor parallelism reduces activations on their way forward; data parallelism, gradients.
std::vector<Scheme> schemes_of(const Usage& usage, bool trains) {
  const auto use = [&](const char* operation) {
    return usage.bulk.contains(operation) ? usage.bulk.at(operation) : Use{};
  };
  const Use reduce = use("all_reduce");
  const Use gather = use("all_gather");
  const Use scatter = use("reduce_scatter");
  std::vector<Scheme> schemes;
  // Libraries for experts name their all-to-alls after the two directions.
  const bool routes_tokens = std::ranges::any_of(usage.bulk, [](const auto& entry) {
    return contains_any(lower_case(entry.first), {"dispatch", "combine"});
  });
  if (use("all_to_all").calls > 0 || routes_tokens) schemes.push_back(Scheme::kAllToAll);
  // Without marked steps, an optimiser's matrix work passes for the next forward pass. But sequence
  // parallelism has its mirror image in the backward pass.
  const bool scatters_forward =
      scatter.in_forward > 0 && (!trains || usage.has_marked_steps || usage.in_backward);
  if (scatters_forward || (reduce.in_forward > 0 && reduce.in_forward >= reduce.calls / 4)) {
    schemes.push_back(Scheme::kTensor);
  } else if (trains && scatter.calls > 0 && gather.calls > 0) {
    schemes.push_back(Scheme::kSharded);
  } else if (trains && reduce.calls > 0) {
    schemes.push_back(Scheme::kData);
  }
  return schemes;
}

/// The sets of ranks that sends join.
std::vector<std::vector<int>> chains_of(const Usage& usage) {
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

/// In a ring each rank has one to send to. Two ranks are a ring only if they always swap.
Scheme scheme_of_chain(const Usage& usage, const std::vector<int>& chain, bool whole) {
  const auto all = [&](auto&& holds) { return std::ranges::all_of(chain, holds); };
  const bool swaps = all([&](int rank) { return !usage.sending_one_way.contains(rank); });
  const bool one_next = all([&](int rank) {
    const auto next = usage.sends_to.find(rank);
    return next == usage.sends_to.end() ? !whole && swaps : next->second.size() == 1;
  });
  if (one_next && (swaps || chain.size() > 2)) return Scheme::kRing;
  return all([&](int rank) { return usage.neighbours.at(rank).size() <= 2; }) ? Scheme::kPipeline
                                                                              : Scheme::kOther;
}

bool has_backward(Ranks ranks) {
  return std::ranges::any_of(ranks, [](const RankProfile& rank) {
    return std::ranges::any_of(rank.ledgers.front().lines,
                               [](const Line& line) { return line.key.phase == Phase::kBackward; });
  });
}

class Dimensions {
 public:
  void add(Scheme scheme, const ProcessGroup& group, const std::string& operation = "") {
    const std::string description = group.purpose();
    const Dimension none{scheme, group.size, description, operation};
    Dimension& dimension =
        all_.try_emplace({scheme, group.size, description, operation}, none).first->second;
    if (!group.ranks.empty()) dimension.groups.push_back(group.ranks);
  }

  std::vector<Dimension> take() && {
    std::vector<Dimension> found;
    for (auto& [key, dimension] : all_) {
      std::vector<std::vector<int>>& groups = dimension.groups;
      std::ranges::sort(groups);
      groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
      if (dimension.scheme != Scheme::kOther || found.empty() ||
          found.front().scheme == Scheme::kOther) {
        found.push_back(std::move(dimension));
      }
    }
    return found;
  }

 private:
  std::map<std::tuple<Scheme, int, std::string, std::string>, Dimension> all_;
};

std::string dimension_text(const Dimension& dimension) {
  constexpr std::array kWords{"tensor-parallel",
                              "all-to-all",
                              "ring send and receive",
                              "pipeline",
                              "sharded data-parallel (FSDP)",
                              "data-parallel (DDP)",
                              ""};
  std::string text = dimension.scheme == Scheme::kOther ? operation_words(dimension.operation)
                                                        : kWords.at(index_of(dimension.scheme));
  // A kernel that serves every collective has only its own name.
  if (dimension.scheme == Scheme::kOther && contains(lower_case(text), "kernel")) {
    return "collectives of unknown kind";
  }
  text += dimension.size > 0 ? fmt::format(" groups of {}", dimension.size) : " groups";
  const bool adds = !contains(lower_case(text), lower_case(dimension.description));
  return adds ? fmt::format("{} ({})", text, dimension.description) : text;
}

}  // namespace

std::vector<Dimension> find_topology(const MatchedCollectives& collectives) {
  const std::vector<Usage> all = usages(collectives);
  const bool trains = has_backward(collectives.ranks);
  const bool all_seen = missing_ranks(collectives.ranks).empty();
  Dimensions dimensions;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Usage& usage = all[i];
    const Party& party = collectives.matching.parties[i];
    const bool whole = all_seen || std::ssize(party.members) >= party.group.size;
    for (const std::vector<int>& chain : chains_of(usage)) {
      // Where ranks are missing, so are links of the chain.
      ProcessGroup group = party.group;
      if (whole) group = {group.name, group.description, chain, static_cast<int>(chain.size())};
      const Scheme scheme = scheme_of_chain(usage, chain, whole);
      dimensions.add(scheme, group, scheme == Scheme::kOther ? "send_recv" : "");
    }
    const std::vector<Scheme> schemes = schemes_of(usage, trains);
    for (const Scheme scheme : schemes) dimensions.add(scheme, party.group);
    const auto& uses = usage.bulk.empty() ? usage.slight : usage.bulk;
    if (!schemes.empty() || uses.empty()) continue;
    const auto main = std::ranges::max_element(uses, {}, [](auto& use) { return use.second.time; });
    dimensions.add(Scheme::kOther, party.group, main->first);
  }
  return std::move(dimensions).take();
}

std::string topology_text(const std::vector<Dimension>& topology) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> others;
  for (std::size_t i = 1; i < topology.size(); ++i) others.push_back(dimension_text(topology[i]));
  if (topology.empty()) return "";
  return dimension_text(topology[0]) +
         (others.empty() ? "" : " with " + list_in_words(others, kMostNamed));
}

std::string topology_label(const std::vector<Dimension>& topology) {
  constexpr std::array kWords{"TP", "all-to-all", "ring", "pipeline", "FSDP", "DDP", ""};
  std::string label;
  std::string last;
  const Dimension* previous = nullptr;
  for (const Dimension& dimension : topology) {
    std::string part = dimension.scheme == Scheme::kOther ? operation_words(dimension.operation)
                                                          : kWords.at(index_of(dimension.scheme));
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
