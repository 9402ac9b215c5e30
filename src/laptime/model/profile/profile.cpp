#include "laptime/model/profile/profile.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {

std::optional<int> RankProfile::world_size() const {
  const auto stated = properties.find("world_size");
  if (stated == properties.end()) return std::nullopt;
  const std::optional<int> size = parse_number<int>(stated->second);
  if (size > 0) return size;
  return std::nullopt;
}

std::string RankProfile::host_name() const {
  const auto stated = properties.find("host_name");
  if (stated == properties.end()) return "";
  return stated->second;
}

std::vector<const RankProfile*> pointers(std::span<const RankProfile> ranks) {
  std::vector<const RankProfile*> all;
  for (const RankProfile& rank : ranks) all.push_back(&rank);
  return all;
}

Nanos mean_step(std::span<const RankProfile* const> ranks) {
  Int128 total = 0;
  Int128 count = 0;
  for (const RankProfile* rank : ranks) {
    for (const Ledger& ledger : rank->ledgers) total += ledger.step.count();
    count += std::ssize(rank->ledgers);
  }
  CHECK(count > 0);
  return rounded_mean(total, count);
}

Ledger mean_ledger(std::span<const RankProfile* const> ranks) {
  if (ranks.size() == 1 && ranks[0]->ledgers.size() == 1) return ranks[0]->ledgers[0];
  LedgerSum sum;
  std::size_t count = 0;
  for (const RankProfile* rank : ranks) {
    for (const Ledger& ledger : rank->ledgers) {
      for (const Line& line : ledger.lines) sum.add(line.key, line);
    }
    count += rank->ledgers.size();
  }
  Ledger mean = sum.divided_by(count, mean_step(ranks));
  Int128 total = 0;
  for (const Line& line : mean.lines) total += line.time.count();
  CHECK(total == mean.step.count());
  return mean;
}

}  // namespace laptime
