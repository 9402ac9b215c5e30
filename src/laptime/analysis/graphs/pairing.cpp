#include "laptime/analysis/graphs/pairing.h"

#include <numeric>

#include "laptime/base/text.h"

namespace laptime {
namespace {

// A profiler may lose one kernel of a replay in this many.
constexpr std::size_t kKernelsPerSpare = 100;

/// In a graph, a copy or a memset may run as a kernel.
bool may_be_node(const Replay& replay, Row row, WorkKind kind) {
  const Work& work = replay.trace.work[row];
  if (work.kind == kind) return true;
  if (kind == WorkKind::kKernel || work.kind != WorkKind::kKernel) return false;
  const std::string name = lower_case(replay.trace.text(work.name));
  if (kind == WorkKind::kMemset) return contains_any(name, {"memset", "fillbuffer"});
  return replay.categories[row] == Category::kCopy || contains_any(name, {"memcpy", "copybuffer"});
}

bool is_launch_of(const Replay& replay, Row row, const CapturedGraph& graph, std::size_t index) {
  const GraphLaunch& launch = graph.launches[index];
  const Work& work = replay.trace.work[row];
  if (!may_be_node(replay, row, launch.key.kind)) return false;
  if (launch.key.kind != WorkKind::kKernel) return true;
  const bool knows_grids = launch.grid != GridSize::kUnknown && work.grid != GridSize::kUnknown;
  if (knows_grids && launch.grid != work.grid) return false;
  return launch.kernel.empty() || launch.kernel == replay.trace.text(work.name);
}

std::optional<std::vector<std::size_t>> pair_in_order(const Replay& replay,
                                                      const CapturedGraph& graph) {
  std::vector<std::size_t> pairs;
  std::size_t next = 0;
  for (const Row row : replay.rows) {
    while (next < graph.launches.size() && !is_launch_of(replay, row, graph, next)) ++next;
    if (next == graph.launches.size()) return std::nullopt;
    pairs.push_back(next++);
  }
  return pairs;
}

/// The branches of a graph run in any order, but the calls of one kernel keep theirs.
std::optional<std::vector<std::size_t>> pair_within_names(const Replay& replay,
                                                          const CapturedGraph& graph) {
  if (graph.launches.size() != replay.rows.size()) return std::nullopt;
  std::vector<std::size_t> unpaired(graph.launches.size());
  std::iota(unpaired.begin(), unpaired.end(), 0);
  std::vector<std::size_t> pairs;
  for (const Row row : replay.rows) {
    const auto found = std::ranges::find_if(
        unpaired, [&](std::size_t index) { return is_launch_of(replay, row, graph, index); });
    if (found == unpaired.end()) return std::nullopt;
    pairs.push_back(*found);
    unpaired.erase(found);
  }
  return pairs;
}

/// A matrix kernel is launched only by a matrix operator, or by one that laptime does not know. A
/// matrix operator launches one, or a kernel that laptime does not know.
bool suits_operator(Category operation, std::span<const Category> kernels) {
  const bool multiplies = std::ranges::any_of(kernels, is_matrix);
  if (is_matrix(operation)) return multiplies || std::ranges::count(kernels, Category::kOther) > 0;
  return operation == Category::kOther || !multiplies;
}

bool suits_operators(const Replay& replay, const CapturedGraph& graph) {
  const PagedTable<Work>& work = replay.trace.work;
  using Kernels = std::vector<std::pair<StringId, GridSize>>;
  std::map<std::tuple<std::string, Inputs, std::size_t>, Kernels> kernels_of_operator;
  for (std::size_t next = 0; next < replay.rows.size();) {
    const GraphLaunch& first = graph.launches[next];
    Kernels kernels;
    std::vector<Category> categories;
    for (; next < replay.rows.size() && graph.launches[next].instance == first.instance; ++next) {
      const Row row = replay.rows[next];
      // On several streams, the order of the kernels is not that of their launches.
      if (work[row].lane != work[replay.rows[0]].lane || !is_launch_of(replay, row, graph, next)) {
        return false;
      }
      kernels.emplace_back(work[row].name, work[row].grid);
      categories.push_back(replay.categories[row]);
    }
    if (first.instance == kNoRow) continue;
    const Operation operation = describe_operator(first.owner, first.inputs, {});
    if (!suits_operator(operation.category, categories)) return false;
    // Other operators choose their kernels by their inputs' addresses too.
    if (!is_matrix(operation.category) || operation.shapes.empty()) continue;
    const auto known =
        kernels_of_operator.try_emplace({first.owner, first.inputs, kernels.size()}, kernels);
    if (known.first->second != kernels) return false;
  }
  return true;
}

}  // namespace

std::optional<std::vector<std::size_t>> pair_kernels(const Replay& replay,
                                                     const CapturedGraph& graph) {
  const std::size_t count = replay.rows.size();
  if (graph.launches.size() < count || graph.launches.size() > count + count / kKernelsPerSpare) {
    return std::nullopt;
  }
  const bool is_named = std::ranges::all_of(graph.launches, [](const GraphLaunch& launch) {
    return launch.key.kind != WorkKind::kKernel || !launch.kernel.empty();
  });
  if (is_named) {
    if (auto pairs = pair_in_order(replay, graph)) return pairs;
    return pair_within_names(replay, graph);
  }
  if (graph.launches.size() != count || !suits_operators(replay, graph)) return std::nullopt;
  std::vector<std::size_t> pairs(count);
  std::iota(pairs.begin(), pairs.end(), 0);
  return pairs;
}

}  // namespace laptime
