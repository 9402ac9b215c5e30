#include "laptime/analysis/replay/scenario.h"

namespace laptime {

Scale Scenario::of(const LineKey& key) const {
  if (lines.empty()) return {};
  auto found = lines.find(graph_key(key));
  // The lightest lines of a large ledger share one.
  if (found == lines.end()) found = lines.find(with_other_shapes(key));
  if (found == lines.end()) found = lines.find(with_other_operations(key));
  if (found == lines.end()) return {};
  return found->second;
}

Scale Scenario::of(const LineKey& key, int rank) const {
  Scale scale = of(key);
  if (rank_factors.empty()) return scale;
  const auto own = rank_factors.find({rank, by_activity(key)});
  if (own != rank_factors.end()) scale.factor *= own->second;
  return scale;
}

LineKey graph_key(LineKey key) {
  if (key.category == Category::kComm) key.variant.clear();
  return key;
}

}  // namespace laptime
