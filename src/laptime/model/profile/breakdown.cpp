#include "laptime/model/profile/breakdown.h"

#include "laptime/base/pool.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {

Breakdown breakdown(const Ledger& ledger) {
  constexpr std::array kByTier{&Breakdown::compute, &Breakdown::comm, &Breakdown::copy,
                               &Breakdown::idle};
  Breakdown result{ledger.step};
  Nanos waiting{};
  bool matched = false;
  for (const Line& line : ledger.lines) {
    result.*kByTier.at(index_of(tier_of(line.key.category))) += line.time;
    if (is_waiting(line.key)) waiting += line.time;
    matched = matched || (line.key.category == Category::kComm && !line.key.variant.empty());
  }
  if (matched || result.comm == 0ns) {
    result.waiting = waiting;
    result.transfer = result.comm - waiting;
  }
  return result;
}

}  // namespace laptime
