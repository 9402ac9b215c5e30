#include "laptime/model/steps/kinds.h"

#include <bit>
#include <cmath>
#include <map>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/breakdown.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {

double StepKinds::steps() const {
  double all = 0;
  for (const GroupTimes& group : groups) all += group.steps;
  return all;
}

std::vector<GroupTimes> StepKinds::by_kind() const {
  std::vector<GroupTimes> kinds;
  for (auto group = groups.begin(); group != groups.end();) {
    std::vector<const GroupTimes*> members;
    for (const std::string& name = group->kind.name;
         group != groups.end() && group->kind.name == name; ++group) {
      members.push_back(&*group);
    }
    kinds.push_back(pooled(members));
  }
  return kinds;
}

std::vector<const GroupTimes*> StepKinds::named(std::string_view name) const {
  std::vector<const GroupTimes*> found;
  for (const GroupTimes& group : groups) {
    if (group.kind.name == name || group.kind.family == name) found.push_back(&group);
  }
  return found;
}

std::optional<GroupTimes> StepKinds::plain() const {
  const std::vector<const GroupTimes*> members = named(kPlainStep);
  if (members.empty()) return std::nullopt;
  return pooled(members);
}

int size_class(double size) {
  constexpr double kClassesPerDoubling = 4;
  if (size < 1) return -1;
  return static_cast<int>(std::lround(kClassesPerDoubling * std::log2(size)));
}

std::int64_t captured_size(std::int64_t tokens) {
  // vLLM and SGLang capture powers of two up to this, and then its multiples.
  constexpr std::int64_t kStride = 8;
  // Beyond 256, where their strides grow, there are this many sizes for each doubling.
  constexpr std::int64_t kSizesPerDoubling = 16;
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(tokens)));
  if (tokens <= kStride) return power;
  const std::int64_t stride = std::max(kStride, power / 2 / kSizesPerDoubling);
  return (tokens + stride - 1) / stride * stride;
}

double StepKinds::mean_step() const {
  double total = 0;
  for (const GroupTimes& group : groups) total += group.steps * group.time;
  return total / steps();
}

bool StepKinds::has_prompts() const {
  return std::ranges::any_of(groups, &StepKind::has_prompt, &GroupTimes::kind);
}

double GroupTimes::idle() const {
  return to_double(breakdown(ledger).idle);
}

GroupTimes pooled(std::span<const GroupTimes* const> groups) {
  CHECK(!groups.empty());
  if (groups.size() == 1) return *groups[0];
  GroupTimes all{groups[0]->kind};
  for (const GroupTimes* group : groups) all.steps += group->steps;
  LedgerMix mix;
  for (const GroupTimes* group : groups) {
    const double weight = group->steps / all.steps;
    all.time += weight * group->time;
    all.size += weight * group->size;
    all.attention += weight * group->attention;
    all.idle_deviation += weight * group->idle_deviation;
    all.idle_variation += weight * group->idle_variation;
    all.busy_deviation += weight * group->busy_deviation;
    all.launches += weight * group->launches;
    all.graph_launches += weight * group->graph_launches;
    all.times.insert(all.times.end(), group->times.begin(), group->times.end());
    all.sizes.insert(all.sizes.end(), group->sizes.begin(), group->sizes.end());
    mix.add(group->ledger, weight);
  }
  all.is_cold = std::ranges::all_of(groups, &GroupTimes::is_cold);
  all.ledger = mix.sum();
  return all;
}

StepKinds mean_kinds(std::span<const StepKinds* const> repeats) {
  StepKinds mean{.serves = true, .of_repeats = true};
  std::map<std::pair<std::string, int>, std::vector<const GroupTimes*>> alike;
  for (const StepKinds* repeat : repeats) {
    mean.serves = mean.serves && repeat->serves;
    mean.is_known = mean.is_known && repeat->is_known;
    mean.without_requests += repeat->without_requests / static_cast<double>(repeats.size());
    for (const auto& [name, steps] : repeat->warmup) {
      mean.warmup[name] += steps / static_cast<double>(repeats.size());
    }
    for (const GroupTimes& group : repeat->groups) {
      alike[{group.kind.name, size_class(group.size)}].push_back(&group);
    }
  }
  for (const auto& [key, members] : alike) {
    GroupTimes& group = mean.groups.emplace_back(pooled(members));
    group.steps /= static_cast<double>(repeats.size());
    group.times.clear();
    group.sizes.clear();
    for (const GroupTimes* member : members) {
      group.times.push_back(member->time);
      group.sizes.push_back(member->size);
    }
  }
  sort_groups(mean.groups);
  return mean;
}

void sort_groups(std::vector<GroupTimes>& groups) {
  std::ranges::stable_sort(groups, [](const GroupTimes& a, const GroupTimes& b) {
    if (a.kind.name == b.kind.name) return a.size < b.size;
    for (const char* first : {kPlainStep, kPrefill, kMixed}) {
      if (a.kind.name == first || b.kind.name == first) return a.kind.name == first;
    }
    return natural_less(a.kind.name, b.kind.name);
  });
}

}  // namespace laptime
