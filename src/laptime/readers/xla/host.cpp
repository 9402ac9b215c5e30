#include "laptime/readers/xla/host.h"

#include "laptime/base/check.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/readers/common/names.h"

namespace laptime::xla {
namespace {

// A shorter upload is all overhead, and moves too little data to count as staging.
constexpr Nanos kMinStagingTime = 500us;
// A shorter gap between a thread's calls is the ordinary work of Python, and not a wait.
constexpr Nanos kMinWaitTime = 200us;
// A blocked thread resumes within this time of the devices' finishing, or after a long wait, within
// one part in kWakeDelayDivisor of that wait.
constexpr Nanos kMaxWakeDelay = 1ms;
constexpr int kWakeDelayDivisor = 100;

/// Returns whether a thread that resumed `delay` after the devices finished was waiting for them.
bool resumed_promptly(Nanos delay, Nanos gap) {
  const bool mostly_waited = delay < gap / 2;
  return mostly_waited && delay < std::max(kMaxWakeDelay, gap / kWakeDelayDivisor);
}

/// Returns 3 for the allocator "GPU_3_bfc", and nothing for the host's allocators.
std::optional<int> device_of_allocation(const Event& event) {
  if (const auto index = event.number(Stat::kIndexOnHost)) {
    if (*index < 0 || *index >= kMaxDevices) return std::nullopt;
    return static_cast<int>(*index);
  }
  std::string_view name = event.text(Stat::kAllocator);
  if (!consume(name, "GPU_") && !consume(name, "gpu_async_")) return std::nullopt;
  return parse_number<std::uint16_t>(name.substr(0, name.find('_')));
}

}  // namespace

const HostEvents::Name& HostEvents::name_of(const Event& event) {
  const std::size_t id = index_of(event.intern_name(seen_, &NameIds::of_host));
  if (id < names_.size()) return names_[id];
  const HostName name = read_host_name(event.name);
  return names_.emplace_back(
      Name{name.kind, trace_.symbols->strings.intern(name.text), call_kind(name.text)});
}

void HostEvents::add_launch(Span span, const Name& name, const Event& event) {
  CallKind kind = name.call;
  // On CUDA, a launch is named after the work that it launches, and not after the runtime's call.
  if (name.kind != HostKind::kRuntime) {
    if (event.is_copy()) {
      kind = CallKind::kCopy;
    } else if (event.is_memset()) {
      kind = CallKind::kOther;
    } else {
      kind = CallKind::kLaunch;
      span.name = launch_name_;
    }
  }
  trace_.calls.push_back({span, event.correlation(), kind});
}

void HostEvents::add_allocation(LaneId thread, const Event& event) {
  constexpr std::int64_t kMaxBytes = 1LL << 56;  // keeps sums of sizes from overflowing
  const auto amount = [&](Stat stat) {
    return std::clamp<std::int64_t>(event.number(stat).value_or(0), 0, kMaxBytes);
  };
  const std::optional<int> device = device_of_allocation(event);
  if (!device || !event.has(Stat::kAllocated)) return;
  // A TPU gives no size when it frees, but the sign is what matters then.
  const std::int64_t size = std::max<std::int64_t>(amount(Stat::kBlock), 1);
  trace_.allocations.push_back(
      {{{event.times.start, event.times.start}, {}, thread},
       event.name == "MemoryAllocation" ? size : -size,
       static_cast<std::uint64_t>(event.number(Stat::kAddress).value_or(0)),
       amount(Stat::kAllocated),
       amount(Stat::kAllocated) + amount(Stat::kAvailable) + amount(Stat::kReserved),
       *device,
       static_cast<std::uint32_t>(trace_.allocations.size())});
}

void HostEvents::add_step(LaneId thread, const Event& event) {
  std::string name(event.name);
  if (const auto step = event.number(Stat::kStep)) name += "#" + std::to_string(*step);
  const Span span{event.times, trace_.symbols->strings.intern(name), thread};
  trace_.annotations.push_back({span, {}, 0, AnnotationRole::kStep});
  python_threads_.insert(thread);
}

void HostEvents::add(LaneId thread, const Event& event) {
  if (event.has(Stat::kAllocated)) {
    add_allocation(thread, event);
    return;
  }
  if (event.has(Stat::kPartitions) || event.has(Stat::kPartition)) rank_.add(event);
  if (event.times.empty() && !event.has(Stat::kCorrelation)) return;
  if (event.has(Stat::kStep) || (event.number(Stat::kRoot) == 1 && !event.has(Stat::kInternal))) {
    add_step(thread, event);
    return;
  }
  const Name& name = name_of(event);
  const Span span{event.times, name.text, thread};
  if (event.has(Stat::kCorrelation) || name.kind == HostKind::kRuntime) {
    if (event.has(Stat::kCorrelation) || name.call != CallKind::kOther) {
      add_launch(span, name, event);
    }
  } else if (name.kind == HostKind::kFrame) {
    trace_.frames.push_back(span);
    python_threads_.insert(thread);
  } else {
    HostKind kind = name.kind;
    if (kind == HostKind::kUser && event.has(Stat::kInternal)) kind = HostKind::kInternal;
    pending_.push_back({span, kind});
    if (name.kind == HostKind::kDispatch) python_threads_.insert(thread);
  }
}

/// Turns one of JAX's or XLA's own events into calls and frames. `first` is that event, and the
/// events inside it follow, up to `end`.
void HostEvents::classify_nest(PagedTable<PendingEvent>::Iterator first,
                               PagedTable<PendingEvent>::Iterator end,
                               std::vector<Interval>& compiling) {
  const PendingEvent outer = *first;
  const bool from_python = python_threads_.contains(outer.lane);
  bool compiles = false;
  Nanos waited_until = kEarliestTime;
  for (; first != end; ++first) {
    const PendingEvent event = *first;
    if (event.kind == HostKind::kTracing || event.kind == HostKind::kCompiling) compiles = true;
    if (event.kind == HostKind::kCompiling) compiling.push_back(event);
    if (event.kind == HostKind::kCapturing) {
      captures_.try_emplace(event.lane, trace_.pager()).first->second.add(event);
    }
    if (event.kind == HostKind::kUploading && event.length() >= kMinStagingTime) {
      trace_.calls.push_back({event, Correlation::kNone, CallKind::kStaging});
    }
    if (event.kind == HostKind::kWaiting && event.start >= waited_until && from_python) {
      trace_.calls.push_back({event, Correlation::kNone, CallKind::kSync});
      waited_until = event.end;
    }
  }
  if (compiles) {
    trace_.calls.push_back({outer, Correlation::kNone, CallKind::kCompile});
  } else if (from_python && outer.kind != HostKind::kWaiting && !trace_.frames.empty()) {
    trace_.frames.push_back(outer);  // so that a stall inside it is reported under its name
  }
}

/// A launch that is recorded into a graph runs nothing, so its kernel must not count as missing.
void HostEvents::unmark_captured_launches() {
  if (captures_.empty()) return;
  for (Row row = 0; row < trace_.calls.size(); ++row) {
    const Call call = trace_.calls[row];
    if (call.kind != CallKind::kLaunch) continue;
    const auto found = captures_.find(call.lane);
    if (found != captures_.end() && found->second.overlap(call) > 0ns) {
      trace_.calls.edit(row).kind = CallKind::kOther;
    }
  }
}

/// Ends the gap before `call`, and begins the one after it. Calls must come by thread, in order of
/// start. The gap after a thread's last call has no end.
void HostEvents::note_gaps(const Span& call) {
  if (!gaps_.empty() && gaps_.back().lane == call.lane) {
    gaps_.edit_back().end = call.start;
    if (gaps_.back().length() < kMinWaitTime) gaps_.pop_back();
  }
  gaps_.push_back({{call.end, kLatestTime}, {}, call.lane});
}

std::vector<Interval> HostEvents::finish() {
  const auto order = [](const Span& span) { return std::tuple(span.lane, span.start, -span.end); };
  stable_sort_by(pending_, order);
  std::vector<Interval> compiling;
  for (auto next = pending_.begin(); next != pending_.end();) {
    const PendingEvent outer = *next;
    if (outer.kind == HostKind::kUser) {
      if (python_threads_.contains(outer.lane)) trace_.annotations.push_back({outer});
      ++next;
      continue;
    }
    const auto end = std::find_if(next + 1, pending_.end(), [&](const Span& span) {
      return span.lane != outer.lane || span.start >= outer.end;
    });
    classify_nest(next, end, compiling);
    if (python_threads_.contains(outer.lane)) note_gaps(outer);
    next = end;
  }
  pending_.clear();
  unmark_captured_launches();
  rank_.finish(trace_);
  std::ranges::sort(compiling, {}, &Interval::start);
  return compiling;
}

void HostEvents::infer_waits() {
  if (!trace_.frames.empty() || gaps_.empty()) return;
  PagedTable<Interval> work(trace_.pager());
  work.append(trace_.work);
  stable_sort_by(work, &Interval::start);
  // Each end becomes the time at which all the work that had begun by then was done.
  Nanos done = kEarliestTime;
  work.edit_each([&](Interval& times) { times.end = done = std::max(done, times.end); });
  const StringId name = trace_.symbols->strings.intern("block_until_ready (inferred)");
  std::size_t later = 0;
  for (const Span& gap : gaps_) {
    later = lower_bound_near(work, later, gap.end, &Interval::start);
    if (later == 0) continue;
    const Nanos drained = work[later - 1].end;
    if (drained <= gap.start || drained >= gap.end) continue;
    Interval wait{gap.start, drained};
    if (gap.end != kLatestTime) {
      if (!resumed_promptly(gap.end - drained, gap.length())) continue;
      wait.end += 1ns;  // the wait returns after the work ends
    }
    trace_.calls.push_back({{wait, name, gap.lane}, Correlation::kNone, CallKind::kSync});
  }
}

}  // namespace laptime::xla
