#include "laptime/analysis/rank/ledger_builder.h"

#include <array>
#include <queue>
#include <tuple>

#include "laptime/analysis/rank/ledger_check.h"
#include "laptime/base/sorted.h"

namespace laptime {
namespace {

// Time is shared in units of 1 / kScale nanoseconds: exactly among up to 16 slices, and among more
// with an error far below a nanosecond in all.
constexpr std::int64_t kScale = 720720LL << 20U;  // 720720 is divisible by each of 1 to 16

/// Integrates, for each tier, the time owed to any one of its running slices. The difference
/// between two readings is the share of a slice that ran between them.
class ShareClock {
 public:
  Int128 start(Tier tier, Nanos time) {
    advance(time);
    ++running_[index_of(tier)];
    return owed_[index_of(tier)];
  }

  Int128 stop(Tier tier, Nanos time) {
    advance(time);
    --running_[index_of(tier)];
    return owed_[index_of(tier)];
  }

 private:
  void advance(Nanos time) {
    for (std::size_t tier = 0; tier < kTierCount; ++tier) {
      if (running_[tier] == 0) continue;
      owed_[tier] += Int128{(time - now_).count()} * kScale / running_[tier];
      break;
    }
    now_ = time;
  }

  Nanos now_{};
  std::array<std::int64_t, kTierCount> running_{};
  std::array<Int128, kTierCount> owed_{};
};

}  // namespace

LedgerBuilder::EntryId LedgerBuilder::entry(const Operation& operation, Phase phase, ScopeId scope,
                                            const Details& details) {
  LedgerSum::Account* account = &sum_[{operation, phase, host_.scopes().path(scope)}];
  const auto lines = static_cast<std::uint32_t>(line_of_account_.size());
  const std::uint32_t line = line_of_account_.try_emplace(account, lines).first->second;
  Entry entry{account, line, tier_of(operation.category), scope, operation.cost};
  const auto add_part = [&](const char* list, std::string_view name) {
    if (!name.empty()) entry.parts.push_back(&account->parts[list][std::string(name)]);
  };
  add_part("kernels", details.kernel);
  add_part("operators", details.inner_operator);
  add_part("layouts", operation.layout);
  add_part("places", details.origin.place(host_));
  if (details.source.empty()) {
    add_part("sources", host_.sites().source_text(details.origin.site.source));
  } else {
    add_part("sources", details.source);
  }
  add_part("forward", trace_.text(details.origin.forward));
  entries_.push_back(std::move(entry));
  return static_cast<EntryId>(entries_.size() - 1);
}

void LedgerBuilder::occupy(EntryId entry, Interval interval) {
  const std::vector<Nanos>& boundaries = steps_.boundaries;
  next_boundary_ = upper_bound_near(boundaries, next_boundary_, interval.start);
  for (auto step = static_cast<std::uint32_t>(std::max<std::size_t>(next_boundary_, 1) - 1);
       step < steps_.size() && boundaries[step] < interval.end; ++step) {
    const Interval inside = intersect(interval, steps_.window(step));
    if (steps_.uses[step] == StepUse::kSteady && !inside.empty()) {
      slices_.push_back({inside, entry, step});
    }
  }
}

void LedgerBuilder::count_part(EntryId entry, Nanos busy) {
  Tally128& tally = entries_[index_of(entry)].tally;
  tally.busy += Int128{busy.count()} * kScale;
  ++tally.calls;
}

void LedgerBuilder::count(EntryId entry, Nanos busy, Row instance) {
  count_part(entry, busy);
  const Entry& counted = entries_[index_of(entry)];
  if (instance == kNoRow) {
    count_call(counted);
  } else {
    executions_.push_back({counted.line, instance, entry});
  }
}

void LedgerBuilder::count_call(const Entry& entry) {
  ++entry.account->total.calls;
  entry.account->cost.add(entry.cost, 1);
}

void LedgerBuilder::count_calls() {
  // Among the executions of one operator, one with a known cost sorts first and gives its cost.
  std::ranges::stable_sort(executions_, {}, [&](const KernelExecution& execution) {
    const Cost& cost = entries_[index_of(execution.entry)].cost;
    return std::tuple(execution.line, execution.instance, !cost.bytes, !cost.flops);
  });
  const KernelExecution* last = nullptr;
  for (const KernelExecution& execution : executions_) {
    const bool same_call =
        last != nullptr && execution.instance == last->instance && execution.line == last->line;
    last = &execution;
    if (!same_call) count_call(entries_[index_of(execution.entry)]);
  }
}

void LedgerBuilder::share_time(ScopeTimes& scope_times) {
  struct Running {
    const Slice* slice;
    Int128 owed_before;
    bool operator<(const Running& other) const { return slice->end > other.slice->end; }
  };
  stable_sort_by(slices_, &Slice::start);
  std::priority_queue<Running> running;
  ShareClock clock;
  ScopeTimes scaled;
  auto last = scaled.end();  // most slices are in the scope and step of the one before
  const auto stop_until = [&](Nanos time) {
    for (; !running.empty() && running.top().slice->end <= time; running.pop()) {
      const Slice& slice = *running.top().slice;
      Entry& entry = entries_[index_of(slice.entry)];
      const Int128 share = clock.stop(entry.tier, slice.end) - running.top().owed_before;
      entry.tally.time += share;
      if (entry.scope == ScopeId{}) continue;
      const ScopeTimes::key_type place{entry.scope, slice.step};
      if (last == scaled.end() || last->first != place) last = scaled.try_emplace(place).first;
      last->second += share;
    }
  };
  for (const Slice& slice : slices_) {
    stop_until(slice.start);
    running.push({&slice, clock.start(entries_[index_of(slice.entry)].tier, slice.start)});
  }
  stop_until(Nanos::max());
  for (const auto& [place, time] : scaled) scope_times[place] += rounded_mean(time, kScale).count();
}

Ledger LedgerBuilder::finish(ScopeTimes& scope_times) && {
  share_time(scope_times);
  count_calls();
  for (const Entry& entry : entries_) {
    entry.account->total += {entry.tally.time, entry.tally.busy};
    for (Tally128* part : entry.parts) *part += entry.tally;
  }
  Ledger ledger = sum_.divided_by(steps_.steady_count(), steps_.mean_duration(), kScale);
  check_ledger(ledger);
  return ledger;
}

}  // namespace laptime
