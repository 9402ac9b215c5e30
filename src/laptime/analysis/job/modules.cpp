#include "laptime/analysis/job/modules.h"

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/module_path.h"

namespace laptime {
namespace {

// Among fewer layers, none is the odd one.
constexpr std::size_t kMinEqualLayers = 4;
// Equal layers take the same time to within this share, and at least this share of them must be
// equal.
constexpr double kEqualLayerTolerance = 0.1;
constexpr double kMinShareOfEqualLayers = 0.7;
constexpr double kMinSlowLayer = 1.25;
// One layer, or one module within it, stands for a change if it has more than this share of it.
constexpr double kMinShareOfOneLayer = 0.7;

/// Later parts may repeat the one with the number, as in "layers.*/layers.*.mlp".
std::string path_of_layer(const std::string& folded, const std::string& layer) {
  std::vector<std::string> parts;
  std::string_view numbered;
  for (const std::string_view part : split(folded, '/')) {
    if (numbered.empty()) numbered = part.substr(0, part.find('*') + 1);
    parts.emplace_back(part);
    if (!numbered.empty() && part.starts_with(numbered)) {
      parts.back().replace(numbered.size() - 1, 1, layer);
    }
  }
  return join(parts, "/");
}

}  // namespace

std::map<std::string, ModuleTotals> module_totals(const Ledger& ledger) {
  std::map<std::string, ModuleTotals> totals;
  for (const ModuleTime& module : ledger.modules) {
    const std::string folded = folded_path(module.path);
    const std::string layer = outermost_number(module.path);
    totals[folded].calls += module.calls;
    for (const std::string& path : enclosing_paths(folded)) {
      ModuleTotals& around = totals[path];
      around.forward += module.forward;
      around.backward += module.backward;
      if (!layer.empty() && contains(path, "*")) {
        around.by_layer[layer] += module.forward + module.backward;
      }
    }
  }
  std::erase_if(totals, [](const auto& entry) { return entry.second.time() == 0ns; });
  return totals;
}

std::optional<OddLayer> slow_layer(const std::string& path, const ModuleTotals& module) {
  if (module.by_layer.size() < kMinEqualLayers) return std::nullopt;
  std::vector<Nanos> times;
  for (const auto& [layer, time] : module.by_layer) times.push_back(time);
  const Nanos usual = spread(times).value().middle;
  const auto alike = std::ranges::count_if(times, [&](Nanos time) {
    return abs(time - usual) <= fraction_of(usual, kEqualLayerTolerance);
  });
  const auto& [layer, time] =
      *std::ranges::max_element(module.by_layer, {}, [](auto& entry) { return entry.second; });
  if (static_cast<double>(alike) < kMinShareOfEqualLayers * static_cast<double>(times.size()) ||
      time < fraction_of(usual, kMinSlowLayer)) {
    return std::nullopt;
  }
  return OddLayer{path_of_layer(path, layer), time, usual};
}

std::optional<OddLayer> changed_layer(const std::string& path, const ModuleTotals& a,
                                      const ModuleTotals& b) {
  if (a.by_layer.size() < 2 || a.by_layer.size() != b.by_layer.size()) return std::nullopt;
  Nanos moved{};
  OddLayer most;
  for (const auto& [layer, time] : b.by_layer) {
    const auto before = a.by_layer.find(layer);
    if (before == a.by_layer.end()) return std::nullopt;
    moved += abs(time - before->second);
    if (abs(time - before->second) > abs(most.time - most.usual)) {
      most = {path_of_layer(path, layer), time, before->second};
    }
  }
  const auto [shorter, longer] = std::minmax(most.time, most.usual);
  if (longer - shorter <= fraction_of(moved, kMinShareOfOneLayer) ||
      longer - shorter <= fraction_of(shorter, kEqualLayerTolerance)) {
    return std::nullopt;
  }
  return most;
}

std::optional<OddLayer> innermost_layer(std::span<const OddLayer> layers, Nanos step) {
  constexpr double kMinShareOfStep = 0.01;
  const auto excess = [](const OddLayer& layer) { return abs(layer.time - layer.usual); };
  if (layers.empty()) return std::nullopt;
  const OddLayer& largest = *std::ranges::max_element(layers, {}, excess);
  if (excess(largest) < fraction_of(step, kMinShareOfStep)) return std::nullopt;
  const OddLayer* innermost = &largest;
  for (const OddLayer& layer : layers) {
    if (layer.path.starts_with(innermost->path + "/") &&
        excess(layer) >= fraction_of(excess(largest), kMinShareOfOneLayer)) {
      innermost = &layer;
    }
  }
  return *innermost;
}

}  // namespace laptime
