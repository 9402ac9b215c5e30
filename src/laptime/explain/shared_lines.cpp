#include "laptime/explain/shared_lines.h"

#include <set>

namespace laptime {
namespace {

// A line that lost its place had at most a twentieth of this share of the step.
constexpr double kMinHeavyShare = 0.001;

std::set<LineKey> keys_where(const std::array<std::vector<Ledger*>, 2>& runs, auto&& holds) {
  std::set<LineKey> keys;
  for (const std::vector<Ledger*>& run : runs) {
    for (const Ledger* ledger : run) {
      for (const Line& line : ledger->lines) {
        if (holds(line, *ledger)) keys.insert(line.key);
      }
    }
  }
  return keys;
}

}  // namespace

void share_light_lines(const std::array<std::vector<Ledger*>, 2>& runs) {
  const std::set<LineKey> shared =
      keys_where(runs, [](const Line& line, const Ledger&) { return is_shared(line.key); });
  if (shared.empty()) return;
  const std::set<LineKey> heavy = keys_where(runs, [](const Line& line, const Ledger& ledger) {
    return !is_shared(line.key) && line.time >= fraction_of(ledger.step, kMinHeavyShare);
  });
  for (const std::vector<Ledger*>& run : runs) {
    for (Ledger* ledger : run) {
      for (Line& line : ledger->lines) {
        if (heavy.contains(line.key)) continue;
        if (shared.contains(with_other_operations(line.key))) {
          line.key = with_other_operations(line.key);
        } else if (shared.contains(with_other_shapes(line.key))) {
          line.key = with_other_shapes(line.key);
        }
      }
    }
  }
}

}  // namespace laptime
