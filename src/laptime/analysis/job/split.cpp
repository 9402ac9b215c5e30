#include "laptime/analysis/job/split.h"

#include <map>

#include "laptime/analysis/rank/ledger_check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr std::array kShareVariants{"", kTransfer, kWaiting};
enum ShareOfLine : std::size_t { kUnmatchedShare, kTransferShare, kWaitingShare };

/// How a line's time, durations and calls are to be divided. Waiting is no call of its own.
struct Weights {
  std::array<Int128, 3> time{};
  std::array<Int128, 3> busy{};
  std::array<double, 3> calls{};
};

/// Divides `whole` in proportion to the weights. If they are all 0, the share `fallback` gets all
/// of it.
std::vector<Nanos> divide_time(Nanos whole, std::array<Int128, 3> weights, std::size_t fallback) {
  if (weights[0] + weights[1] + weights[2] == 0) weights.at(fallback) = 1;
  const Int128 sum = weights[0] + weights[1] + weights[2];
  for (Int128& weight : weights) weight *= whole.count();
  return apportion(weights, sum, whole);
}

std::array<Tally, 3> divide_tally(const Tally& whole, const Weights& weights) {
  const double calls = weights.calls[kUnmatchedShare] + weights.calls[kTransferShare];
  std::size_t fallback = kUnmatchedShare;
  if (weights.calls[kTransferShare] > 0) fallback = kTransferShare;
  const std::vector<Nanos> times = divide_time(whole.time, weights.time, fallback);
  const std::vector<Nanos> busy = divide_time(whole.busy, weights.busy, fallback);
  std::array<Tally, 3> shares;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares.at(i) = {times[i], busy[i]};
    if (calls > 0) shares.at(i).calls = whole.calls * weights.calls.at(i) / calls;
  }
  return shares;
}

void add_shares(const Line& line, const Weights& weights, std::vector<Line>& lines) {
  const std::array<Tally, 3> totals = divide_tally(line, weights);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals.at(i) == Tally{}) continue;
    Line& share = lines.emplace_back(line);
    static_cast<Tally&>(share) = totals.at(i);
    share.key.variant = kShareVariants.at(i);
    for_each_part_list([&](auto list, const char*) {
      std::vector<Int128> scaled;
      for (const Part& part : line.*list) {
        scaled.push_back(Int128{part.time.count()} * share.time.count());
      }
      const std::vector<Nanos> times =
          apportion(scaled, std::max<Int128>(line.time.count(), 1), share.time);
      for (std::size_t k = 0; k < times.size(); ++k) {
        Part& part = (share.*list)[k];
        static_cast<Tally&>(part) = divide_tally(part, weights).at(i);
        part.time = times[k];
      }
    });
  }
}

/// Returns the weights of a rank's lines of collectives, by ledger and line: those of one group of
/// its steps or, if `group` is null, of all.
std::vector<std::map<LineKey, Weights>> weigh(const RankProfile& rank, std::uint32_t position,
                                              const Outcomes& outcomes, const StepGroup* group) {
  const CollectiveTable& table = rank.collectives;
  std::vector<std::map<LineKey, Weights>> by_ledger(rank.ledgers.size());
  std::vector<Weights*> by_kind;
  for (const CollectiveKind& kind : table.kinds) {
    by_kind.push_back(&by_ledger[kind.ledger][kind.line]);
  }
  for (std::uint32_t i = 0; i < table.calls.size(); ++i) {
    const CollectiveCall& call = table.calls[i];
    if (call.step && rank.steps[*call.step].use == StepUse::kOtherKind) continue;
    if (group != nullptr && !(call.step && std::ranges::binary_search(group->steps, *call.step))) {
      continue;
    }
    const CallOutcome& outcome = outcomes[{position, i}];
    Weights& weights = *by_kind[call.kind];
    const std::size_t rest = outcome.transfer ? kTransferShare : kUnmatchedShare;
    weights.time[kWaitingShare] += outcome.exposed_wait.count();
    weights.time.at(rest) += (table.exposed(call, call) - outcome.exposed_wait).count();
    if (!rank.is_steady(call.step)) continue;
    const Nanos own = outcome.transfer.value_or(call.length());
    weights.busy[kWaitingShare] += (call.length() - own).count();
    weights.busy.at(rest) += own.count();
    ++weights.calls.at(rest);
  }
  return by_ledger;
}

void split_lines(const std::vector<std::map<LineKey, Weights>>& by_ledger,
                 std::vector<Ledger>& ledgers) {
  for (std::size_t i = 0; i < ledgers.size(); ++i) {
    std::vector<Line>& lines = ledgers[i].lines;
    std::vector<Line> shares;
    std::erase_if(lines, [&](const Line& line) {
      const auto found = by_ledger[i].find(line.key);
      if (found == by_ledger[i].end()) return false;
      const Weights& weights = found->second;
      if (weights.calls[kTransferShare] == 0 && weights.time[kWaitingShare] == 0) return false;
      add_shares(line, weights, shares);
      return true;
    });
    if (shares.empty()) continue;
    lines.reserve(lines.size() + shares.size());
    std::ranges::move(shares, std::back_inserter(lines));
    std::ranges::stable_sort(lines, std::greater(), &Line::time);
    check_ledger(ledgers[i]);
  }
}

}  // namespace

void split_ledgers(std::span<RankProfile> ranks, const Outcomes& outcomes) {
  for (std::uint32_t position = 0; position < ranks.size(); ++position) {
    RankProfile& rank = ranks[position];
    split_lines(weigh(rank, position, outcomes, nullptr), rank.ledgers);
    for (StepGroup& group : rank.groups) {
      if (!group.ledgers.empty()) {
        split_lines(weigh(rank, position, outcomes, &group), group.ledgers);
      }
    }
  }
}

}  // namespace laptime
