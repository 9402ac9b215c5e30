#include "laptime/model/profile/ledger_sum.h"

#include "laptime/base/check.h"
#include "laptime/base/pool.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A LedgerMix counts in units of 1 / kMixScale nanoseconds.
constexpr double kMixScale = 0x1p40;

Int128 mix_factor(double weight) {
  return static_cast<Int128>(std::round(weight * kMixScale));
}

/// Divides each of `sums` by `count * scale`, and rounds the times so that they sum to `total`.
std::vector<Tally> divide(const std::vector<Tally128>& sums, std::size_t count, Int128 scale,
                          Nanos total) {
  const Int128 divisor = scale * static_cast<Int128>(count);
  std::vector<Int128> weights;
  weights.reserve(sums.size());
  for (const Tally128& sum : sums) weights.push_back(sum.time);
  const std::vector<Nanos> times = apportion(weights, divisor, total);
  std::vector<Tally> tallies;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    // Where nothing was hidden, the two times must stay equal after rounding.
    Nanos busy = times[i];
    if (sums[i].busy != sums[i].time) busy = rounded_mean(sums[i].busy, divisor);
    tallies.push_back({times[i], busy, sums[i].calls / static_cast<double>(count)});
  }
  return tallies;
}

/// Drops the tallies that are empty, and sorts the rest with the largest time first.
void order_by_time(auto& tallies) {
  std::erase_if(tallies, [](const Tally& tally) { return tally == Tally{}; });
  std::stable_sort(tallies.begin(), tallies.end(),
                   [](const Tally& a, const Tally& b) { return a.time > b.time; });
}

std::vector<Part> divide_parts(const std::map<std::string, Tally128>& parts, std::size_t count,
                               Int128 scale, Nanos total) {
  std::vector<Tally128> sums;
  sums.reserve(parts.size());
  for (const auto& [name, sum] : parts) sums.push_back(sum);
  const std::vector<Tally> tallies = divide(sums, count, scale, total);
  std::vector<Part> result;
  result.reserve(parts.size());
  for (const auto& [name, sum] : parts) result.push_back({tallies[result.size()], name});
  order_by_time(result);
  return result;
}

/// Adds `calls` times `each` to `total`, which becomes unknown if `each` is.
void add_amount(std::optional<double>& total, std::optional<double> each, double calls) {
  if (total && each) {
    *total += *each * calls;
  } else {
    total.reset();
  }
}

std::optional<double> mean_amount(std::optional<double> total, double calls) {
  if (!total || calls <= 0) return std::nullopt;
  const double each = *total / calls;
  if (!std::isfinite(each) || each < 0) return std::nullopt;
  return std::round(each);
}

}  // namespace

void CostSum::add(const Cost& cost, double calls) {
  if (calls <= 0) return;
  calls_ += calls;
  add_amount(total_.flops, cost.flops, calls);
  add_amount(total_.bytes, cost.bytes, calls);
}

CostSum& CostSum::operator+=(const CostSum& other) {
  calls_ += other.calls_;
  add_amount(total_.flops, other.total_.flops, 1);
  add_amount(total_.bytes, other.total_.bytes, 1);
  return *this;
}

Cost CostSum::mean() const {
  return {mean_amount(total_.flops, calls_), mean_amount(total_.bytes, calls_)};
}

void LedgerSum::add(const LineKey& key, const Line& line, Int128 time_factor, double call_factor) {
  const auto widen = [&](const Tally& tally) {
    return Tally128{time_factor * tally.time.count(), time_factor * tally.busy.count(),
                    call_factor * tally.calls};
  };
  Account& account = accounts_[key];
  account.total += widen(line);
  account.cost.add(line.cost, call_factor * line.calls);
  account.blocks += call_factor * line.blocks;
  for_each_part_list([&](auto list, const char* name) {
    for (const Part& part : line.*list) account.parts[name][part.name] += widen(part);
  });
}

void LedgerSum::add(const ModuleTime& module, Int128 time_factor, double call_factor) {
  ModuleAccount& account = modules_[module];
  account.calls += call_factor * module.calls;
  account.forward += time_factor * module.forward.count();
  account.backward += time_factor * module.backward.count();
}

void LedgerSum::add(const Ledger& ledger) {
  for (const Line& line : ledger.lines) add(line.key, line);
  for (const ModuleTime& module : ledger.modules) add(module);
}

Ledger LedgerSum::divided_by(std::size_t count, Nanos step, Int128 scale) const {
  CHECK(count > 0 && scale > 0);
  // Tiers are rounded first, so that no nanosecond strays from compute to idle time; and then
  // operations, since one that is spread over very many scopes may have under a nanosecond in each.
  std::vector<Tally128> tier_sums(kTierCount);
  std::array<std::vector<Tally128>, kTierCount> operation_sums;
  std::vector<std::vector<Tally128>> line_sums;  // by operation
  const Signature* last = nullptr;
  for (const auto& [key, account] : accounts_) {
    const std::size_t tier = index_of(tier_of(key.category));
    if (last == nullptr || *last != static_cast<const Signature&>(key)) {
      operation_sums.at(tier).emplace_back();
      line_sums.emplace_back();
    }
    last = &key;
    tier_sums[tier] += account.total;
    operation_sums.at(tier).back() += account.total;
    line_sums.back().push_back(account.total);
  }
  const std::vector<Tally> tiers = divide(tier_sums, count, scale, step);
  std::vector<Tally> tallies;  // categories, and so accounts, are in the order of their tiers
  auto lines = line_sums.begin();
  for (std::size_t tier = 0; tier < kTierCount; ++tier) {
    for (const Tally& operation : divide(operation_sums.at(tier), count, scale, tiers[tier].time)) {
      std::ranges::copy(divide(*lines++, count, scale, operation.time),
                        std::back_inserter(tallies));
    }
  }
  CHECK(tallies.size() == accounts_.size());
  Ledger ledger{step};
  for (const auto& entry : accounts_) {
    const auto& parts = entry.second.parts;
    Line line{tallies[ledger.lines.size()], entry.first};
    for_each_part_list([&](auto list, const char* name) {
      if (const auto found = parts.find(name); found != parts.end()) {
        line.*list = divide_parts(found->second, count, scale, line.time);
      }
    });
    line.cost = entry.second.cost.mean();
    line.blocks = std::round(entry.second.blocks / static_cast<double>(count));
    ledger.lines.push_back(std::move(line));
  }
  order_by_time(ledger.lines);
  const Int128 divisor = scale * static_cast<Int128>(count);
  for (const auto& [key, module] : modules_) {
    ledger.modules.push_back({key, module.calls / static_cast<double>(count),
                              rounded_mean(module.forward, divisor),
                              rounded_mean(module.backward, divisor)});
  }
  return ledger;
}

double Stretch::of(Category category) const {
  if (category == Category::kIdle) return idle;
  if (category == Category::kAttention) return attention;
  return other_work;
}

void LedgerMix::add(const Ledger& ledger, double weight, const Stretch& stretch) {
  for (Line line : ledger.lines) {
    const double factor = stretch.of(line.key.category);
    if (factor == 0) continue;
    if (line.cost.flops) *line.cost.flops *= factor;
    if (line.cost.bytes) *line.cost.bytes *= factor;
    line.blocks *= factor;
    sum_.add(line.key, line, mix_factor(weight * factor), weight);
    step_ += mix_factor(weight * factor) * line.time.count();
  }
  if (stretch.other_work == 0) return;
  for (const ModuleTime& module : ledger.modules) {
    sum_.add(module, mix_factor(weight * stretch.other_work), weight);
  }
}

Ledger LedgerMix::sum() const {
  return sum_.divided_by(1, rounded_mean(step_, mix_factor(1)), mix_factor(1));
}

}  // namespace laptime
