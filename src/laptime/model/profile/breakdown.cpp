#include "laptime/model/profile/breakdown.h"

#include "laptime/model/profile/collectives.h"

namespace laptime {

Breakdown breakdown(const Ledger& ledger) {
  Breakdown result{ledger.step};
  Nanos waiting{};
  bool matched = false;
  for (const Line& line : ledger.lines) {
    switch (tier_of(line.key.category)) {
      case Tier::kCompute: result.compute += line.time; break;
      case Tier::kComm: result.comm += line.time; break;
      case Tier::kCopy: result.copy += line.time; break;
      case Tier::kIdle: result.idle += line.time; break;
    }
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
