#include "laptime/analysis/rank/ledger_builder.h"

#include <array>
#include <queue>
#include <tuple>
#include <utility>

#include "laptime/analysis/operations/paged_attention.h"
#include "laptime/analysis/rank/ledger_check.h"
#include "laptime/base/hash.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/model/profile/module_path.h"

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

std::uint64_t hash_part_names(const auto& names) {
  std::uint64_t hash = 0;
  for (const auto& [list, name] : names) {
    hash = hash_pair(hash_pair(hash, hash_text(list)), hash_text(name));
  }
  return hash;
}

}  // namespace

LedgerBuilder::PartNames LedgerBuilder::part_names(const Operation& operation,
                                                   const Details& details) const {
  PartNames names;
  const auto add_part = [&](const char* list, std::string_view name) {
    if (!name.empty()) names.emplace_back(list, name);
  };
  add_part("kernels", details.kernel);
  add_part("operators", details.inner_operator);
  add_part("layouts", operation.layout);
  add_part("places", details.place.empty() ? details.origin.place(host_) : details.place);
  if (details.source.empty()) {
    add_part("sources", host_.sites().source_text(details.origin.site.source));
  } else {
    add_part("sources", details.source);
  }
  add_part("forward", trace_.text(details.origin.forward));
  return names;
}

LedgerBuilder::EntryId LedgerBuilder::entry(const Operation& operation, Phase phase, ScopeId scope,
                                            const Details& details) {
  const LineKey own_key{operation, phase, host_.scopes().path(scope)};
  PartNames names = part_names(operation, details);
  const Description description{hash_line(own_key), hash_part_names(names), operation.cost,
                                operation.paged};
  descriptions_.push_back(description);

  const LineKey& key = *lines_.insert(limit_.line_for(own_key, description.line)).first;
  const bool has_own_names = limit_.part_names.admits(description.part_names);
  if (!has_own_names) {
    for (auto& [list, name] : names) name = kOtherParts;
  }
  if (details.sign) names.emplace_back("signs", name_of(*details.sign));

  const std::uint64_t hash =
      hash_pair(hash_pair(hash_line(key), hash_part_names(names)), index_of(scope));
  const auto [found, is_new] = entries_by_hash_.try_emplace(hash, entries_.size());
  if (is_new) {
    entries_.push_back({static_cast<std::uint32_t>(activities_.size()), tier_of(key.category)});
    Activity& activity = activities_.emplace_back(Activity{&key, scope, has_own_names});
    for (const auto& [list, name] : names) activity.parts.emplace_back(list, names_.intern(name));
  }
  return {found->second, static_cast<std::uint32_t>(descriptions_.size() - 1)};
}

std::optional<LineLimit> LedgerBuilder::fairer_limit() const {
  if (!limit_.is_exceeded()) return std::nullopt;
  PagedTable<Quota::Weight> lines(trace_.pager());
  PagedTable<Quota::Weight> names(trace_.pager());
  for (const Slice& slice : slices_) {
    const Description description = descriptions_[slice.entry.description];
    if (may_share_line(signature(slice.entry).category)) {
      lines.push_back({description.line, slice.length()});
    }
    names.push_back({description.part_names, slice.length()});
  }
  LineLimit limit;
  limit.lines.keep_heaviest(std::move(lines));
  limit.part_names.keep_heaviest(std::move(names));
  return limit;
}

LedgerBuilder::EntryId LedgerBuilder::in_module(EntryId entry, std::optional<std::size_t> step,
                                                const Context& context,
                                                const std::optional<Span>& launch,
                                                InstructionId instruction) {
  const auto [path, has_frames] = modules_.of_work(context, launch, instruction);
  const Entry& plain = entries_[entry.number];
  const bool is_forward = context.phase == Phase::kForward || context.phase == Phase::kUnknown;
  if (path == StringId{}) return entry;
  if (step && is_forward && plain.tier == Tier::kCompute) {
    if (has_frames) {
      last_module_ = {*step, path};
    } else {
      count_entered_modules(path, launch, context.scope, *step);
    }
  }
  const auto [found, is_new] = entries_in_modules_.try_emplace(
      index_of(entry.number) << 32U | index_of(path), entries_.size());
  if (is_new) entries_.push_back({plain.activity, plain.tier, path});
  return {found->second, entry.description};
}

/// Without frames, a module's call begins where the work before it was outside the module. The
/// modules around a graph's launch do have frames.
void LedgerBuilder::count_entered_modules(StringId path, const std::optional<Span>& launch,
                                          ScopeId scope, std::size_t step) {
  const auto [last_step, last_path] = std::exchange(last_module_, {step, path});
  if (last_step == step && last_path == path) return;
  const std::string before = std::string(last_step == step ? modules_[last_path] : "") + "/";
  std::string framed = "/";
  if (launch) {
    framed.insert(0, modules_[modules_.of_instance(host_.sites().instance_at(*launch))]);
  }
  for (const std::string& around : enclosing_paths(modules_[path])) {
    if (before.starts_with(around + "/") || framed.starts_with(around + "/")) continue;
    ++module_calls_[{steps_.group_of[step], modules_.intern(around), scope}];
  }
}

void LedgerBuilder::count_module_frames() {
  for (const ModuleCall& frame : host_.sites().module_calls()) {
    if (const auto step = steps_.steady_at(frame.start)) {
      ++module_calls_[{steps_.group_of[*step], modules_.of_instance(frame.module),
                       host_.scopes().at(frame.lane, frame.start)}];
    }
  }
}

const LedgerBuilder::Activity& LedgerBuilder::activity_of(EntryId entry) const {
  return activities_[entries_[entry.number].activity];
}

LedgerBuilder::Booked& LedgerBuilder::booked(EntryId entry, std::size_t step) {
  std::vector<Booked>& by_group = entries_[entry.number].by_group;
  const std::uint32_t group = steps_.group_of[step];
  const auto found = std::ranges::find(by_group, group, &Booked::group);
  return found == by_group.end() ? by_group.emplace_back(Booked{group}) : *found;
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

void LedgerBuilder::count_part(EntryId entry, std::size_t step, Nanos busy) {
  Tally128& tally = booked(entry, step).tally;
  tally.busy += Int128{busy.count()} * kScale;
  ++tally.calls;
}

void LedgerBuilder::count_grid(EntryId entry, std::size_t step, GridSize grid) {
  booked(entry, step).blocks += blocks_in(grid);
}

void LedgerBuilder::count(EntryId entry, std::size_t step, Nanos busy, Row instance) {
  count_part(entry, step, busy);
  if (instance == kNoRow) {
    count_call(entry, step);
  } else {
    executions_.push_back(
        {descriptions_[entry.description].line, instance, entry, static_cast<std::uint32_t>(step)});
  }
}

void LedgerBuilder::count_call(EntryId entry, std::size_t step) {
  const Description description = descriptions_[entry.description];
  Cost cost = description.cost;
  if (description.paged && !steps_.markers.stated.empty()) {
    cost = paged_attention_cost(*description.paged, signature(entry).dtype,
                                steps_.markers.stated[step].batch);
  }
  Booked& amounts = booked(entry, step);
  ++amounts.calls;
  amounts.cost.add(cost, 1);
}

void LedgerBuilder::count_calls() {
  const auto call_of = [](const KernelExecution& one) { return std::pair(one.instance, one.line); };
  const auto unknown_costs = [&](const KernelExecution& one) {
    const Cost cost = descriptions_[one.entry.description].cost;
    return std::pair(!cost.bytes, !cost.flops);
  };
  stable_sort_by(executions_, call_of);
  for_each_group(executions_, call_of, [&](std::size_t first, std::size_t end) {
    // Among the executions of one operator, one with a known cost gives its cost.
    KernelExecution chosen = executions_[first];
    for (std::size_t i = first + 1; i < end; ++i) {
      if (unknown_costs(executions_[i]) < unknown_costs(chosen)) chosen = executions_[i];
    }
    count_call(chosen.entry, chosen.step);
  });
}

void LedgerBuilder::share_time(ScopeTimes& scope_times) {
  struct Running {
    Slice slice;
    Int128 owed_before;
    bool operator<(const Running& other) const { return slice.end > other.slice.end; }
  };
  stable_sort_by(slices_, &Slice::start);
  std::priority_queue<Running> running;
  ShareClock clock;
  std::uint32_t step = 0;  // no slice crosses a step's end, so the steps come in order
  std::map<ScopeId, Int128> in_step;
  const auto end_step = [&] {
    for (const auto& [scope, time] : in_step) {
      scope_times.push_back({rounded_mean(time, kScale), scope, step});
    }
    in_step.clear();
  };
  const auto stop_until = [&](Nanos time) {
    for (; !running.empty() && running.top().slice.end <= time; running.pop()) {
      const Slice& slice = running.top().slice;
      const Tier tier = entries_[slice.entry.number].tier;
      const Int128 share = clock.stop(tier, slice.end) - running.top().owed_before;
      booked(slice.entry, slice.step).tally.time += share;
      if (slice.step != step) end_step();
      step = slice.step;
      if (const ScopeId scope = activity_of(slice.entry).scope; scope != ScopeId{}) {
        in_step[scope] += share;
      }
    }
  };
  for (const Slice& slice : slices_) {
    stop_until(slice.start);
    running.push({slice, clock.start(entries_[slice.entry.number].tier, slice.start)});
  }
  stop_until(Nanos::max());
  end_step();
}

void LedgerBuilder::add_to(LedgerSum& sum, const Entry& entry, const Booked& amounts) const {
  const Activity& activity = activities_[entry.activity];
  LedgerSum::Account& account = sum[*activity.key];
  account.total += {amounts.tally.time, amounts.tally.busy, amounts.calls};
  account.cost += amounts.cost;
  account.blocks += amounts.blocks;
  for (const auto& [list, name] : activity.parts) {
    account.parts[list][std::string(names_[name])] += amounts.tally;
  }
  if (entry.module == StringId{}) return;
  LedgerSum::ModuleAccount& module =
      sum.module({std::string(modules_[entry.module]), activity.key->scope});
  const Phase phase = activity.key->phase;
  const bool is_backward = phase == Phase::kBackward || phase == Phase::kRecompute;
  (is_backward ? module.backward : module.forward) += amounts.tally.time;
}

BuiltLedgers LedgerBuilder::finish(ScopeTimes& scope_times) && {
  share_time(scope_times);
  count_calls();
  count_module_frames();
  LedgerSum whole;
  std::vector<LedgerSum> by_group(steps_.groups.size() > 1 ? steps_.groups.size() : 0);
  for (const Entry& entry : entries_) {
    for (const Booked& amounts : entry.by_group) {
      add_to(whole, entry, amounts);
      if (!by_group.empty()) add_to(by_group[amounts.group], entry, amounts);
    }
  }
  for (const auto& [place, calls] : module_calls_) {
    const auto& [group, path, scope] = place;
    const ModuleKey key{std::string(modules_[path]), host_.scopes().path(scope)};
    whole.module(key).calls += calls;
    if (!by_group.empty()) by_group[group].module(key).calls += calls;
  }
  const auto divide = [&](const LedgerSum& sum, const auto& steps) {
    Int128 total = 0;
    for (const std::size_t step : steps) total += steps_.window(step).length().count();
    Ledger ledger = sum.divided_by(steps.size(), rounded_mean(total, std::ssize(steps)), kScale);
    check_ledger(ledger);
    return ledger;
  };
  BuiltLedgers ledgers{divide(whole, steps_.steady_positions())};
  ledgers.idle.resize(steps_.size());
  for (const Slice& slice : slices_) {
    if (entries_[slice.entry.number].tier == Tier::kIdle) {
      ledgers.idle[slice.step] += slice.length();
    }
  }
  for (std::size_t group = 0; group < by_group.size(); ++group) {
    ledgers.by_group.push_back(divide(by_group[group], steps_.groups[group]));
  }
  return ledgers;
}

}  // namespace laptime
