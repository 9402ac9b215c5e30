#include "laptime/explain/features/diff_features.h"

#include <set>

#include "laptime/base/statistics.h"
#include "laptime/explain/features/grouping.h"
#include "laptime/explain/features/lines.h"

namespace laptime {
namespace {

Nanos time_with_sign(const DiffSide& side, Sign sign) {
  Nanos time{};
  for (const Line* line : side.lines) time += with_sign(*line, sign).time;
  return time;
}

double share_not_preempted(const Line& line) {
  const Nanos lost = std::min(with_sign(line, Sign::kPreempted).time, line.busy);
  return (to_double(line.busy - lost) + 1) / (to_double(line.busy) + 1);
}

/// `host_factor` is how many times as long B's host takes as A's for any work.
bool have_stalls_changed(const DiffLine& stalls, double host_factor, const Thresholds& thresholds) {
  const DiffSide& slower = stalls.delta() > 0ns ? stalls.b : stalls.a;
  // A ledger of the host does not count its stalls, and nothing hides them.
  if (slower.calls == 0) return true;
  const bool is_other_host = factor_between(host_factor, 1) >= thresholds.min_host_factor;
  if (is_other_host && is_near(host_factor * to_double(stalls.a.busy), to_double(stalls.b.busy),
                               thresholds.same_stalls_tolerance)) {
    return false;
  }
  const Nanos more_busy = stalls.b.busy - stalls.a.busy;
  const double more_calls = std::max(std::abs(stalls.b.calls - stalls.a.calls), 1.0);
  const bool are_long = to_double(slower.busy) >= thresholds.min_long_stall_ns * slower.calls ||
                        to_double(abs(more_busy)) >= thresholds.min_long_stall_ns * more_calls;
  const bool is_own_change =
      same_sign(more_busy, stalls.delta()) &&
      (is_most_of(more_busy, stalls.delta()) ||
       !is_near(stalls.a.busy, stalls.b.busy, thresholds.same_stalls_tolerance));
  // A stall or two in a step are no ordinary gaps, however short, and nor are those with a sign.
  const bool has_signs =
      std::ranges::any_of(slower.lines, [](const Line* line) { return !line->signs.empty(); });
  return is_own_change && (are_long || has_signs || slower.calls <= thresholds.max_lone_stalls);
}

/// Returns the lines of `all` that are not in `some`.
std::vector<std::size_t> without(std::vector<std::size_t> all, const LineGroup& some) {
  std::erase_if(all,
                [&](std::size_t line) { return std::ranges::binary_search(some.members, line); });
  return all;
}

}  // namespace

DiffFeatures::DiffFeatures(const DiffInput& input)
    : DiffInput(input),
      groups(group_compute(lines, thresholds)),
      collectives(select(is_comm_line)),
      launches{launches_per_step(a), launches_per_step(b)},
      graph_launches{graph_launches_per_step(a), graph_launches_per_step(b)},
      host_factor(laptime::host_factor(a, b)),
      same_devices(device_names(a) == device_names(b)),
      both_have_signs(a.profile.ranks.front().has_signs && b.profile.ranks.front().has_signs),
      both_see_host(has_host_calls(a) && has_host_calls(b)) {
  const auto group_of = [&](std::vector<std::size_t> members) {
    return make_line_group(lines, std::move(members), thresholds);
  };
  const auto is_on_device = [](const Line& line) {
    return is_copy_line(line) && !is_host_transfer(line.key.operation);
  };
  minor_copies = select(is_on_device);
  if (is_significant(minor_copies.delta(), thresholds.min_cause_share)) minor_copies = {};
  small_copies = select([&](const Line& line) {
    return is_copy_line(line) && !is_on_device(line) && !is_bulk_copy(line, thresholds);
  });
  bulk_copies =
      group_of(without(without(select(is_copy_line).members, minor_copies), small_copies));

  const auto idle = [&](const std::vector<IdleReason>& reasons) {
    return select([&](const Line& line) {
      return std::ranges::any_of(reasons, [&](auto reason) { return is_idle(line.key, reason); });
    });
  };
  compiling = idle({IdleReason::kCompile});
  allocating = idle({IdleReason::kAllocator});
  syncs = idle({IdleReason::kHostSync});
  stalls = idle({IdleReason::kHostStall, IdleReason::kOutsideOperators});
  queue = idle({IdleReason::kQueue});
  std::vector<std::size_t> changed = stalls.members;
  std::erase_if(changed, [&](auto line) {
    return !have_stalls_changed(lines[line], host_factor.value_or(1), thresholds);
  });
  changed_stalls = group_of(std::move(changed));
  gaps = group_of(without(idle({IdleReason::kLaunchBound, IdleReason::kHostSync, IdleReason::kQueue,
                                IdleReason::kHostStall})
                              .members,
                          changed_stalls));
  for (const Group& group : groups) compute = {compute.a + group.a.time, compute.b + group.b.time};
}

Groups DiffFeatures::where(const std::function<bool(const Group&)>& wanted) const {
  Groups found;
  for (const Group& group : groups) {
    if (wanted(group)) found.push_back(&group);
  }
  return found;
}

LineGroup DiffFeatures::select(const std::function<bool(const Line&)>& wanted) const {
  const auto is_wanted = [&](const Line* line) { return wanted(*line); };
  std::vector<std::size_t> members;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (std::ranges::all_of(lines[i].a.lines, is_wanted) &&
        std::ranges::all_of(lines[i].b.lines, is_wanted)) {
      members.push_back(i);
    }
  }
  return make_line_group(lines, std::move(members), thresholds);
}

LineGroup DiffFeatures::combine(const Groups& some) const {
  std::vector<std::size_t> members;
  for (const Group* group : some) std::ranges::copy(group->members, std::back_inserter(members));
  return make_line_group(lines, std::move(members), thresholds);
}

Nanos DiffFeatures::noise() const {
  if (!judgement.interval) return 0ns;
  return judgement.interval->end / 2 - judgement.interval->start / 2;  // the width may overflow
}

bool DiffFeatures::is_significant(Nanos change, double min_share) const {
  const Nanos delta = judgement.delta();
  if (is_change(judgement.verdict) && same_sign(change, delta) &&
      abs(change) >= fraction_of(abs(delta), thresholds.min_share_of_sure_change)) {
    return true;
  }
  const Nanos scale = std::max(std::min(judgement.a, judgement.b), abs(delta));
  return change != 0ns && to_double(abs(change)) >= min_share * to_double(scale);
}

Claims DiffFeatures::claim(const LineGroup& group, double fraction) const {
  Claims claims;
  for (const std::size_t line : group.members) {
    claims.push_back({line, part_of(lines[line].delta(), fraction)});
  }
  return claims;
}

Claims DiffFeatures::claim(const Groups& some) const {
  Claims claims;
  for (const Group* group : some) append(claims, claim(*group));
  return claims;
}

Claims DiffFeatures::claim(const LineGroup& group, Sign sign) const {
  Claims claims;
  for (const std::size_t line : group.members) {
    claims.push_back(
        {line, time_with_sign(lines[line].b, sign) - time_with_sign(lines[line].a, sign)});
  }
  return claims;
}

std::optional<double> common_slowdown(const DiffFeatures& diff) {
  const Thresholds& thresholds = diff.thresholds;
  Groups alike = diff.where([](const Group& group) {
    return group.runs_the_same_kernels() && group.is_long &&
           (group.same_work || group.same_shapes());
  });
  // Logarithms, so that swapping the runs only changes the signs.
  const auto move_of = [](const Group* group) {
    return std::log(group->unit_time_ratio() * share_not_preempted(group->b) /
                    share_not_preempted(group->a));
  };
  std::vector<double> moves;
  std::ranges::transform(alike, std::back_inserter(moves), move_of);
  const double usual = median(moves).value_or(0);
  std::erase_if(alike, [&](const Group* group) {
    return move_of(group) * usual <= 0 || std::abs(move_of(group)) < thresholds.min_common_move;
  });
  std::set<std::string> operations;
  Nanos moved{};
  for (const Group* group : alike) {
    operations.insert(group->a.key.operation);
    moved += usual > 0 ? group->a.time : group->b.time;
  }
  if (static_cast<double>(operations.size()) < thresholds.min_moved_together ||
      moved < fraction_of(diff.compute.of(usual < 0), thresholds.min_share_moved_together)) {
    return std::nullopt;
  }
  // The kernels with most of the time set the size, but cannot be far ahead of the usual one.
  std::ranges::sort(alike, {}, [&](const Group* group) { return std::abs(move_of(group)); });
  Nanos left = moved / 2;
  const auto middle = std::ranges::find_if(alike, [&](const Group* group) {
    return (left -= usual > 0 ? group->a.time : group->b.time) <= 0ns;
  });
  const double size =
      std::min(std::abs(move_of(*middle)), std::abs(usual) / thresholds.min_share_of_slowdown);
  return std::exp(std::copysign(size, usual));
}

Nanos change_of(const Groups& groups) {
  Nanos change{};
  for (const Group* group : groups) change += group->delta();
  return change;
}

Nanos change_of(const Claims& claims) {
  Nanos change{};
  for (const Claim& claim : claims) change += claim.time;
  return change;
}

Sides<double> calls_of(const Groups& groups) {
  Sides<double> calls;
  for (const Group* group : groups) calls = {calls.a + group->a.calls, calls.b + group->b.calls};
  return calls;
}

Sides<Tally> with_sign(const Groups& groups, Sign sign) {
  Sides<Tally> tallies;
  for (const Group* group : groups) {
    tallies.a += with_sign(group->a, sign);
    tallies.b += with_sign(group->b, sign);
  }
  return tallies;
}

void append(Claims& claims, const Claims& more) {
  claims.insert(claims.end(), more.begin(), more.end());
}

std::vector<CallChange> call_changes(const LineGroup& idle, const Thresholds& thresholds) {
  std::map<std::string, Sides<double>> by_name;
  for (const Part& part : idle.a.operators) by_name[part.name].a = part.calls;
  for (const Part& part : idle.b.operators) by_name[part.name].b = part.calls;
  std::vector<CallChange> changes;
  for (const auto& [name, calls] : by_name) {
    if (!is_near(calls.a, calls.b, thresholds.similar_count_tolerance)) {
      changes.push_back({calls, name});
    }
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const CallChange& change) { return std::abs(change.b - change.a); });
  return changes;
}

}  // namespace laptime
