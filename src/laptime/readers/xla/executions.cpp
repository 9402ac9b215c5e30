#include "laptime/readers/xla/executions.h"

#include <set>

#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/readers/xla/nesting.h"

namespace laptime::xla {
namespace {

// The type of the flow from a TPU's launch to its execution, and the type that stands for a run_id.
constexpr std::int64_t kTpuLaunchFlow = 12;
constexpr std::int64_t kRunIdFlow = -1;
// Executions are numbered from here, which is beyond any correlation id of a GPU.
constexpr std::int64_t kFirstExecutionId = 1LL << 48;

std::optional<Flow> flow_of(const Event& event, Stat type, Stat id) {
  const std::optional<std::int64_t> number = event.number(id);
  if (!number) return std::nullopt;
  return Flow{event.number(type).value_or(0), *number};
}

std::optional<Flow> produced_by(const Event& event) {
  return flow_of(event, Stat::kProducerType, Stat::kProducer);
}

std::optional<Flow> consumed_by(const Event& event) {
  return flow_of(event, Stat::kConsumerType, Stat::kConsumer);
}

/// Returns one key for a function's call and for its module: "lambda" for both the "<lambda>)" of
/// "PjitFunction(<lambda>)" and "jit__lambda".
std::string function_key(std::string_view name) {
  std::string letters(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  while (letters.starts_with("jit")) letters.erase(0, 3);
  return letters;
}

}  // namespace

/// Returns the id of an event's execution. Each TPU core counts its run_ids separately, so a
/// launch's flow is more reliable where there is one.
Correlation Executions::correlation_of(const Event& event, std::optional<Flow> flow) {
  if (!flow || flow->type != kTpuLaunchFlow) {
    const std::optional<std::int64_t> run_id = event.number(Stat::kRunId);
    if (!run_id) return Correlation::kNone;
    flow = Flow{kRunIdFlow, *run_id};
  }
  const auto next = static_cast<Correlation>(kFirstExecutionId + std::ssize(correlations_));
  return correlations_.try_emplace(*flow, next).first->second;
}

Work Executions::work_of(DeviceId device, const Event& event, std::string_view name,
                         const OpMeaning& meaning) {
  Work work{{event.times, trace_.symbols->strings.intern(name)}};
  work.end = std::max(work.end, work.start + 1ns);  // some ops take only picoseconds
  work.device = device;
  work.instruction = meaning.instruction;
  work.collective = meaning.collective;
  work.kind = meaning.is_copy ? WorkKind::kCopy : WorkKind::kKernel;
  work.direction = meaning.direction;
  return work;
}

void Executions::add_tpu_execution(DeviceId device, const Event& event) {
  tpu_executions_[device].push_back({event.times, correlation_of(event, consumed_by(event))});
}

void Executions::add_tpu_op(DeviceId device, LaneId lane, const Event& event) {
  on_tpu_ = true;
  std::string_view name = event.short_name;
  if (name.empty()) name = event.name.substr(0, event.name.find(" = "));
  consume(name, "%");
  Work work = work_of(device, event, name, programs_.find(event, name, true));
  work.lane = lane;
  trace_.work.push_back(work);
}

void Executions::add_cpu_op(DeviceId device, const Event& event) {
  on_cpu_ = true;
  const std::string_view name = event.text(Stat::kHloOp);
  const OpMeaning& meaning = programs_.find(event, name, false);
  if (meaning.control_flow) return;  // the ops inside it have their own events, on any thread
  if (const auto flow = produced_by(event)) {
    cpu_starts_.push_back({*flow, static_cast<Row>(trace_.work.size())});
  }
  trace_.work.push_back(work_of(device, event, name, meaning));
  const Correlation execution = correlation_of(event, std::nullopt);
  trace_.work.edit_back().correlation = execution;
  if (!functions_.contains(execution)) {
    functions_[execution] = function_key(event.text(Stat::kHloModule));
  }
}

void Executions::add_host_event(LaneId lane, const Event& event) {
  const std::optional<Flow> produced = produced_by(event);
  const std::optional<Flow> consumed = consumed_by(event);
  if (consumed && event.name.starts_with("end: ")) {
    cpu_ends_.add(*consumed, event.times.start);
    return;
  }
  if (event.times.empty()) return;
  const Span span{event.times, {}, lane};
  if (std::string_view name = event.name; consume(name, "PjitFunction(")) function_ = name;
  if (event.name.ends_with("ExecuteHelperOnSingleDevice")) {
    dispatches_[function_key(function_)].push_back(span);
  }
  if (produced && contains(event.name, "Execute")) producers_.add(*produced, span);
  if (consumed && contains(event.name, "Execute")) consumers_.push_back({span, *consumed});
  if (event.has(Stat::kRunId) && contains_any(event.name, {"Execute", "EnqueueProgram"})) {
    launches_.push_back({span, correlation_of(event, produced), CallKind::kGraphLaunch});
  }
}

/// Follows a launch back to the thread that asked for it. A program is enqueued once its inputs are
/// ready, by whichever thread notices that.
Span Executions::original_launch(Span launch) const {
  // The runtime hands over once or twice. The limit ends a cycle of flows in a damaged file.
  constexpr int kMaxHandovers = 4;
  for (int i = 0; i < kMaxHandovers; ++i) {
    const auto after =
        std::ranges::upper_bound(consumers_, std::pair(launch.lane, launch.start), {},
                                 [](const Span& s) { return std::pair(s.lane, s.start); });
    if (after == consumers_.begin()) break;
    const Handover& enclosing = *std::prev(after);
    if (enclosing.lane != launch.lane || enclosing.end < launch.end) break;
    const std::optional<Span> producer = producers_.find(enclosing.flow);
    if (!producer || producer->lane == launch.lane) break;
    launch = *producer;
  }
  return launch;
}

/// Moves each launch of a CPU program to the call from Python that caused it. An execution's launch
/// is the first event with its id. With one device, that is on a worker thread, long after Python's
/// call, which has no id. But a function's executions begin in the order of its calls.
void Executions::move_to_dispatches() {
  std::ranges::stable_sort(launches_, {},
                           [](const Call& c) { return std::pair(c.correlation, c.start); });
  const auto same_id = [](const Call& a, const Call& b) { return a.correlation == b.correlation; };
  launches_.erase(std::unique(launches_.begin(), launches_.end(), same_id), launches_.end());
  std::ranges::stable_sort(launches_, {}, &Interval::start);
  std::map<std::string, std::vector<Span*>> launches_by_function;
  for (Call& launch : launches_) {
    const auto function = functions_.find(launch.correlation);
    if (function != functions_.end()) launches_by_function[function->second].push_back(&launch);
  }
  for (auto& [function, calls] : dispatches_) {
    std::ranges::stable_sort(calls, {}, &Interval::start);
    const std::vector<Span*>& launches = launches_by_function[function];
    // If there are more launches than calls, the first ones were called before the capture began.
    const std::size_t first = launches.size() - std::min(launches.size(), calls.size());
    auto call = calls.begin();
    for (std::size_t i = first; i < launches.size(); ++i) {
      if (call->start > launches[i]->start) continue;
      *launches[i] = *call;
      ++call;
    }
  }
}

void Executions::add_launches() {
  stable_sort_by(consumers_, [](const Span& s) { return std::pair(s.lane, s.start); });
  // Only launches that led to work are kept. Some programs have no ops, and some devices are not
  // traced.
  std::vector<bool> ran(correlations_.size());
  const auto position = [](Correlation id) {
    return static_cast<std::size_t>(static_cast<std::int64_t>(id) - kFirstExecutionId);
  };
  for (const Work& work : trace_.work) {
    if (position(work.correlation) < ran.size()) ran[position(work.correlation)] = true;
  }
  const StringId name = trace_.symbols->strings.intern("ProgramLaunch");
  for (const Call& launch : launches_) {
    if (position(launch.correlation) >= ran.size() || !ran[position(launch.correlation)]) continue;
    Call call = launch;
    if (on_tpu_) static_cast<Span&>(call) = original_launch(launch);
    call.name = name;
    // A CPU may run the whole program within the call.
    if (on_cpu_) call.end = call.start;
    trace_.calls.push_back(call);
  }
}

void Executions::finish_tpu() {
  PagedTable<Work>& work = trace_.work;
  const auto order = [](const Work& w) { return std::tuple(w.lane, w.start, -w.end); };
  stable_sort_by(work, order);
  cut_out_nested(work);
  for (auto& [device, executions] : tpu_executions_) {
    std::ranges::stable_sort(executions, {}, &Interval::start);
  }
  work.edit_each([&](Work& op) {
    const auto found = tpu_executions_.find(op.device);
    if (found == tpu_executions_.end()) return;
    const std::vector<Execution>& executions = found->second;
    const auto after = std::ranges::upper_bound(executions, op.start, {}, &Interval::start);
    if (after == executions.begin()) return;
    const Execution& execution = *std::prev(after);
    if (op.start <= execution.end) op.correlation = execution.correlation;
  });
}

void Executions::finish_cpu() {
  move_to_dispatches();
  // An op that is spread over a pool of threads ends long after its own event does.
  for (const auto& [flow, row] : cpu_starts_) {
    const std::optional<Nanos> end = cpu_ends_.find(flow);
    if (end && *end > trace_.work[row].end) trace_.work.edit(row).end = *end;
  }
  assign_cpu_lanes();
}

/// Puts ops that overlap on different lanes, since the work on one lane must run in turn. Each op
/// goes to the lane that was free first, or to a new lane if all are busy.
void Executions::assign_cpu_lanes() {
  stable_sort_by(trace_.work, &Interval::start);
  std::vector<Lane>& lanes = trace_.symbols->lanes;
  std::map<DeviceId, std::set<std::pair<Nanos, LaneId>>> free_at;
  trace_.work.edit_each([&](Work& work) {
    auto& own = free_at[work.device];
    if (own.empty() || own.begin()->first > work.start) {
      own.emplace(kEarliestTime, static_cast<LaneId>(lanes.size()));
      lanes.push_back({"CPU/" + std::to_string(index_of(work.device)), std::to_string(own.size())});
    }
    auto first = own.extract(own.begin());
    work.lane = first.value().second;
    first.value().first = work.end;
    own.insert(std::move(first));
  });
}

void Executions::finish(bool has_accelerator) {
  if (on_cpu_ && has_accelerator) {
    // Only the CPU's ops have no lane yet.
    trace_.work.erase_if([](const Work& work) { return work.lane == LaneId{}; });
    on_cpu_ = false;
  }
  if (on_tpu_) finish_tpu();
  if (on_cpu_) finish_cpu();
  if (on_tpu_ || on_cpu_) add_launches();
}

}  // namespace laptime::xla
