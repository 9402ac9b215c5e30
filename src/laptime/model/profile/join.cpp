#include "laptime/model/profile/join.h"

#include <algorithm>

namespace laptime {
namespace {

std::map<std::string, Stage> joined_stages(const RankProfile& first, const RankProfile& later) {
  const auto steady = static_cast<double>(first.steady_count() + later.steady_count());
  std::map<std::string, Stage> stages;
  for (const RankProfile* rank : {&first, &later}) {
    const double weight = static_cast<double>(rank->steady_count()) / steady;
    const std::size_t first_step = rank == &first ? 0 : first.steps.size();
    for (const auto& [name, own] : rank->stages) {
      Stage& stage = stages[name];
      stage.calls += weight * own.calls;
      stage.host += fraction_of(own.host, weight);
      for (const auto& [step, time] : own.by_step) stage.by_step[first_step + step] = time;
    }
  }
  return stages;
}

void append_collectives(const CollectiveTable& later, std::uint32_t first_step, Nanos shift,
                        CollectiveTable& table) {
  for (CollectiveCall call : later.calls) {
    const auto known = std::ranges::find(table.kinds, later.kind_of(call));
    const auto kind = static_cast<std::uint32_t>(known - table.kinds.begin());
    if (known == table.kinds.end()) table.kinds.push_back(later.kind_of(call));
    call.kind = kind;
    call.start += shift;
    call.end += shift;
    if (call.step) *call.step += first_step;
    table.calls.push_back(call);
  }
  table.exposures.resize(std::max(table.exposures.size(), later.exposures.size()));
  for (std::size_t ledger = 0; ledger < later.exposures.size(); ++ledger) {
    std::vector<Exposure>& curve = table.exposures[ledger];
    const Nanos before = curve.empty() ? 0ns : curve.back().total;
    for (const Exposure& point : later.exposures[ledger]) {
      curve.push_back({point.time + shift, before + point.total});
    }
  }
}

}  // namespace

bool can_follow(const RankProfile& later, const RankProfile& first) {
  return later.capture && first.capture && later.rank == first.rank && later.serves &&
         first.serves && later.devices.size() == first.devices.size() &&
         later.doubtful == first.doubtful &&
         later.capture->start >= first.capture->start + first.capture->length &&
         later.capture->times().end - first.capture->times().start < kMaxCaptureLength;
}

void append_capture(RankProfile later, RankProfile& rank) {
  const auto first_step = static_cast<std::uint32_t>(rank.steps.size());
  const Nanos shift = later.capture.value().start - rank.capture.value().start;
  const std::map<std::string, Stage> stages = joined_stages(rank, later);
  for (RankProfile* one : {&rank, &later}) {
    for (StepGroup& group : one->groups) group.ledgers = one->ledgers_of(group);
  }
  for (Step step : later.steps) {
    const StepKind& kind = later.kinds[step.kind];
    const auto known = std::ranges::find(rank.kinds, kind.name, &StepKind::name);
    step.kind = static_cast<std::uint32_t>(known - rank.kinds.begin());
    if (known == rank.kinds.end()) rank.kinds.push_back(kind);
    rank.steps.push_back(step);
  }
  for (StepGroup& group : later.groups) {
    for (std::uint32_t& step : group.steps) step += first_step;
    rank.groups.push_back(std::move(group));
  }
  for (std::size_t i = 0; i < rank.devices.size(); ++i) {
    for (const auto part : {&Timeline::span, &Timeline::compute, &Timeline::exposed_comm,
                            &Timeline::exposed_copy, &Timeline::idle}) {
      rank.devices[i].timeline.*part += later.devices[i].timeline.*part;
    }
  }
  append_collectives(later.collectives, first_step, shift, rank.collectives);
  rank.capture.value().length = shift + later.capture.value().length;
  rank.without_requests += later.without_requests;
  rank.graphs.replayed += later.graphs.replayed;
  rank.graphs.described += later.graphs.described;
  rebuild_from_groups(rank);
  rank.stages = stages;
}

}  // namespace laptime
