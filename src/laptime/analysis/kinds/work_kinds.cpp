#include "laptime/analysis/kinds/work_kinds.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/kinds/work_difference.h"
#include "laptime/analysis/kinds/work_sizes.h"

namespace laptime {
namespace {

// A loop with more kinds than this does what its data asks for, and so has one kind. A server has
// a graph for each of some dozens of sizes.
constexpr std::size_t kMaxLoopKinds = 6;
constexpr std::size_t kMaxGraphKinds = 128;
// A prefill has at least this many times the FLOPs of a decode; or, where those are unknown, this
// many times the device's time. Neighbours among freely varying sizes are closer.
constexpr double kMinFlopsGap = 16;
constexpr double kMinTimeGap = 3;
// A step that compiles for this share of its time runs other kernels because of that.
constexpr double kMinShareCompiling = 0.1;
// A loop's usual step is the lightest of the kinds that have this share of its steps.
constexpr double kMinShareOfPlainSteps = 1.0 / 3;

struct WorkCluster {
  std::vector<const StepWork*> members;  ///< The first is the commonest, and stands for all.
  StepKind kind;

  [[nodiscard]] const StepWork& example() const { return *members.front(); }
  [[nodiscard]] std::size_t step_count() const {
    std::size_t count = 0;
    for (const StepWork* work : members) count += work->steps.size();
    return count;
  }
  void take(WorkCluster& other) {
    members.insert(members.end(), other.members.begin(), other.members.end());
    other.members.clear();
  }
};

void drop_empty(std::vector<WorkCluster>& clusters) {
  std::erase_if(clusters, [](const WorkCluster& cluster) { return cluster.members.empty(); });
}

bool does_as_much(const StepWork& a, const StepWork& b) {
  return !adds_work(a, b) && !adds_work(b, a);
}

/// The graphs of two batch sizes may differ in no more than one small kernel's grid.
bool replays_same_graphs(const StepWork& a, const StepWork& b) {
  const auto is_within = [](const StepWork& step, const StepWork& other) {
    return std::ranges::all_of(step.activities, [&](const auto& entry) {
      return entry.first.source != StepActivity::Source::kFixedKernel ||
             other.activities.contains(entry.first);
    });
  };
  return is_within(a, b) && is_within(b, a);
}

/// Puts each work with the first that it is like. If that makes more than `limit`, all are one.
std::vector<WorkCluster> cluster_alike(const std::vector<const StepWork*>& works,
                                       bool (&is_like)(const StepWork&, const StepWork&),
                                       std::size_t limit) {
  std::vector<WorkCluster> clusters;
  for (const StepWork* work : works) {
    const auto alike = std::ranges::find_if(
        clusters, [&](const WorkCluster& cluster) { return is_like(*work, cluster.example()); });
    if (alike != clusters.end()) {
      alike->members.push_back(work);
    } else if (clusters.size() < limit) {
      clusters.push_back({{work}});
    } else {
      return {{works}};
    }
  }
  return clusters;
}

/// Returns the work above the widest gap in their sizes, if that gap is wide enough.
std::set<const StepWork*> above_gap(std::vector<const StepWork*> works) {
  const bool by_flops = std::ranges::all_of(works, [](auto* work) { return work->flops > 0; });
  const auto amount = [&](const StepWork* work) {
    return by_flops ? work->flops : std::max(to_double(work->busy), 1.0);
  };
  std::ranges::stable_sort(works, {}, amount);
  double widest = by_flops ? kMinFlopsGap : kMinTimeGap;
  auto first_above = works.end();
  for (auto work = works.begin() + 1; work < works.end(); ++work) {
    const double gap = amount(*work) / amount(*(work - 1));
    if (gap < widest) continue;
    widest = gap;
    first_above = work;
  }
  return {first_above, works.end()};
}

class WorkKinds {
 public:
  WorkKinds(const TracedRank& rank, const std::vector<StepWork>& all) : rank_(rank) {
    const auto is_whole = [&](std::size_t step) {
      return rank.steps.uses[step] == StepUse::kSteady && !compiles(step);
    };
    for (const StepWork& work : all) {
      (std::ranges::any_of(work.steps, is_whole) ? whole_ : irregular_).push_back(&work);
    }
    if (whole_.empty()) std::swap(whole_, irregular_);
    std::ranges::stable_sort(whole_, std::greater(), [](const StepWork* work) {
      return std::pair(work->steps.size(), work->steps.back());
    });
  }

  std::vector<WorkCluster> find() && {
    std::vector<WorkCluster> clusters = generation_kinds();
    if (clusters.empty()) clusters = loop_kinds();
    for (const StepWork* work : irregular_) nearest(clusters, *work).members.push_back(work);
    return clusters;
  }

 private:
  [[nodiscard]] bool compiles(std::size_t step) const {
    const Interval window = rank_.steps.window(step);
    return rank_.activity.compiling(window) > fraction_of(window.length(), kMinShareCompiling);
  }

  /// An irregular step of a loop is taken for its usual one, and a server's for the nearest in
  /// size.
  static WorkCluster& nearest(std::vector<WorkCluster>& clusters, const StepWork& work) {
    if (clusters[0].kind.name == kPlainStep) return clusters[0];
    return *std::ranges::min_element(clusters, {}, [&](const WorkCluster& cluster) {
      return abs(cluster.example().busy - work.busy);
    });
  }

  /// Returns the prefills and the decodes of a model that generates tokens; nothing for a loop.
  [[nodiscard]] std::vector<WorkCluster> generation_kinds() const {
    if (std::ranges::any_of(whole_, [](auto* work) { return work->has(Phase::kBackward); })) {
      return {};
    }
    const auto is_eager = [](const StepWork* work) { return 2 * work->replayed <= work->busy; };
    const bool is_server = rank_.steps.markers.of_passes;
    const bool has_graphs = !std::ranges::all_of(whole_, is_eager);
    const std::set<const StepWork*> large = above_gap(whole_);
    WorkCluster prefill{.kind = {kPrefill, kPrefill}};
    std::vector<const StepWork*> small;
    for (const StepWork* work : whole_) {
      const bool prefills = large.contains(work) || (is_server && has_graphs && is_eager(work));
      (prefills ? prefill.members : small).push_back(work);
    }
    if (small.empty() || (prefill.members.empty() && !(is_server && has_graphs))) return {};
    if (!is_server && !is_same_model(prefill, *small[0])) return {};
    std::vector<WorkCluster> clusters =
        cluster_alike(small, replays_same_graphs, has_graphs ? kMaxGraphKinds : 1);
    if (clusters.size() == 1 && prefill.members.empty()) return {};
    std::ranges::stable_sort(clusters, {}, [](auto& cluster) { return cluster.example().busy; });
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      clusters[i].kind = {clusters.size() == 1 ? kDecode : fmt::format("decode, graph {}", i + 1),
                          kDecode};
    }
    if (!prefill.members.empty()) clusters.push_back(std::move(prefill));
    return clusters;
  }

  /// A step that is larger because it does more things is no prefill, nor is a decode a step that
  /// does next to nothing.
  static bool is_same_model(const WorkCluster& prefill, const StepWork& decode) {
    // Some of a decode's products may be split in two.
    constexpr double kMaxProductsFactor = 1.5;
    const auto [fewer, more] = std::minmax(prefill.example().products, decode.products);
    return fewer > 0 && more <= kMaxProductsFactor * fewer;
  }

  [[nodiscard]] std::vector<WorkCluster> loop_kinds() const {
    std::vector<WorkCluster> clusters = cluster_alike(whole_, does_as_much, kMaxLoopKinds);
    const auto steps = static_cast<double>(rank_.steps.steady_count());
    const auto plain = std::ranges::min_element(clusters, {}, [&](const WorkCluster& cluster) {
      const auto count = static_cast<double>(cluster.step_count());
      const bool is_rare = count < kMinShareOfPlainSteps * steps || count < 2;
      return std::tuple(is_rare, is_rare ? -count : 0, cluster.example().busy);
    });
    std::rotate(clusters.begin(), plain, plain + 1);
    for (WorkCluster& cluster : std::span(clusters).subspan(1)) {
      const std::string name = name_beside(cluster, clusters[0].example());
      cluster.kind = {name, name};
      const auto same = std::ranges::find(clusters, cluster.kind, &WorkCluster::kind);
      if (&*same != &cluster) same->take(cluster);
    }
    drop_empty(clusters);
    return clusters;
  }

  /// The first step may set things up, and the capture may cut a part off the first or the last.
  /// Neither makes a kind.
  [[nodiscard]] std::string name_beside(const WorkCluster& cluster, const StepWork& plain) const {
    const StepWork& work = cluster.example();
    const bool is_first = cluster.step_count() == 1 && work.steps[0] == 0;
    const bool is_last = cluster.step_count() == 1 && work.steps[0] + 1 == rank_.steps.size();
    if (adds_work(work, plain)) {
      const AddedWork added = added_work(work, plain);
      if (is_first && !added.is_known) return kPlainStep;
      return "step with " + added.name;
    }
    if (is_first || is_last) return kPlainStep;
    return "step without " + added_work(plain, work).name;
  }

  const TracedRank& rank_;
  std::vector<const StepWork*> whole_;      // the commonest first
  std::vector<const StepWork*> irregular_;  // of steps that compile, or that do not count
};

}  // namespace

void find_work_kinds(const TracedRank& rank, Steps& steps) {
  const std::vector<StepWork> all = distinct_work(rank);
  if (all.size() == 1) return;
  const std::vector<WorkCluster> clusters = WorkKinds(rank, all).find();
  steps.kinds.clear();
  for (const WorkCluster& cluster : clusters) {
    const auto kind = static_cast<std::uint32_t>(steps.kinds.size());
    steps.kinds.push_back(cluster.kind);
    for (const StepWork* work : cluster.members) {
      for (const std::size_t step : work->steps) steps.kind_of[step] = kind;
    }
    steps.kinds.back().unit = assign_sizes(cluster.members, steps);
  }
}

}  // namespace laptime
