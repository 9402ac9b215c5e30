#include "laptime/profile/validate.h"

#include <set>

#include "laptime/base/error.h"

namespace laptime {
namespace {

void require(bool holds, const char* failure) {
  if (!holds) throw Error(failure);
}

void validate(const Ledger& ledger, Nanos step) {
  Wide total = 0;
  std::set<LineKey> keys;
  for (const Line& line : ledger.lines) {
    total += line.time.count();
    require(keys.insert(line.key).second, "a line occurs twice");
    for_each_part_list([&](auto list, const char*) {
      Wide parts = 0;
      for (const Part& part : line.*list) parts += part.time.count();
      require(parts <= line.time.count(), "a line's parts exceed it");
    });
  }
  require(ledger.step == step, "a ledger's step is not the mean of the steady steps");
  require(total == step.count(), "a ledger's lines do not sum to its step");
}

void validate(const RankProfile& rank) {
  Wide total = 0;
  Wide steady = 0;
  for (const Step& step : rank.steps) {
    if (step.use != StepUse::kSteady) continue;
    total += step.duration.count();
    ++steady;
  }
  require(steady > 0, "a rank has no steady step");
  require(rank.ledgers.size() == std::max<std::size_t>(rank.devices.size(), 1),
          "a rank does not have one ledger for each device");
  for (const Ledger& ledger : rank.ledgers) validate(ledger, rounded_mean(total, steady));
}

}  // namespace

void validate(const Profile& profile) {
  require(!profile.ranks.empty(), "it has no ranks");
  for (const RankProfile& rank : profile.ranks) validate(rank);
}

}  // namespace laptime
