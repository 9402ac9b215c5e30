#include "laptime/readers/common/recording.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/names.h"

namespace laptime {
namespace {

Correlation as_correlation(std::optional<std::int64_t> number) {
  // Profilers write 0 where there is none.
  return number > 0 ? static_cast<Correlation>(*number) : Correlation::kNone;
}

/// The profiler does not say which framework ran, but the names of its kernels do.
std::string framework_of(const Trace& trace) {
  std::vector<bool> seen(trace.symbols->strings.size());
  for (const Work& work : trace.work) {
    if (seen[index_of(work.name)]) continue;
    seen[index_of(work.name)] = true;
    const std::string_view name = trace.text(work.name);
    if (contains_any(name, {"at::native", "_ZN2at6native", "triton_poi_"})) return kPyTorch;
    if (name.starts_with("gemm_fusion_dot") ||
        ((name.starts_with("loop_") || name.starts_with("input_")) && contains(name, "_fusion"))) {
      return kXlaOnGpu;
    }
  }
  return trace.operators.empty() ? kUnknownFramework : kPyTorch;
}

}  // namespace

const Recording::Place& Recording::place(const PlaceKey& key) {
  if (last_place_ != nullptr && last_place_->first == key) return last_place_->second;
  const auto [found, is_new] = places_.try_emplace(key);
  last_place_ = &*found;
  if (!is_new) return found->second;
  const auto& [process, device, lane] = key;
  Trace& trace = processes_[process];
  trace.symbols = symbols_;
  found->second = {&trace, static_cast<LaneId>(symbols_->lanes.size())};
  symbols_->lanes.push_back({std::to_string(process), std::to_string(lane)});
  if (device == kHost) return found->second;
  symbols_->lanes.back().process += "/" + std::to_string(device);
  std::vector<std::int64_t>& devices = devices_[process];
  found->second.device =
      static_cast<DeviceId>(std::ranges::find(devices, device) - devices.begin());
  if (index_of(found->second.device) == devices.size()) devices.push_back(device);
  return found->second;
}

void Recording::add_call(ThreadId thread, Times times, StringId name,
                         std::optional<std::int64_t> correlation) {
  if (!times) {
    ++timeless_;
    return;
  }
  if (index_of(name) >= call_kinds_.size()) call_kinds_.resize(symbols_->strings.size());
  std::optional<CallKind>& kind = call_kinds_[index_of(name)];
  const std::string_view text = symbols_->strings[name];
  if (!kind) kind = is_compilation(text) ? CallKind::kCompile : call_kind(text);
  const Place& at = place({thread.process, kHost, thread.thread});
  at.trace->calls.push_back({{*times, name, at.lane}, as_correlation(correlation), *kind});
}

void Recording::add_range(ThreadId thread, Times times, std::string_view text) {
  if (!times) ++timeless_;
  if (!times || times->empty()) return;
  const RangeMeaning meaning = ranges_.read(text);
  if (meaning.kind == RangeKind::kNothing) return;
  const Place& at = place({thread.process, kHost, thread.thread});
  const Span span{*times, meaning.name, at.lane};
  if (meaning.kind == RangeKind::kOperator) {
    at.trace->operators.push_back(
        {span, meaning.arguments, {}, meaning.order, meaning.sequence, meaning.role});
  } else {
    at.trace->annotations.push_back({span, meaning.arguments, meaning.order, meaning.annotation});
  }
}

void Recording::add_work(StreamId stream, Times times, Work work,
                         std::optional<std::int64_t> correlation) {
  if (!times || stream.device == kHost) {
    ++timeless_;
    return;
  }
  const Place& at = place({stream.process, stream.device, stream.stream});
  static_cast<Span&>(work) = {*times, work.name, at.lane};
  work.device = at.device;
  work.correlation = as_correlation(correlation);
  at.trace->work.push_back(work);
}

void Recording::add_kernel(StreamId stream, Times times, StringId name,
                           std::optional<std::int64_t> correlation) {
  add_work(stream, times, {{{}, name == StringId{} ? intern("unnamed kernel") : name}},
           correlation);
}

void Recording::add_transfer(StreamId stream, Times times, Work work,
                             std::optional<std::int64_t> correlation) {
  work.name =
      intern(work.kind == WorkKind::kMemset ? "Memset" : copy_name(work.direction, work.pageable));
  add_work(stream, times, work, correlation);
}

void Recording::forget(Interval times) {
  const auto inside = [&](const Span& s) { return s.start >= times.start && s.start <= times.end; };
  for (auto& process : processes_) {
    for_each_table([&](auto table) { std::erase_if(process.second.*table, inside); });
  }
}

/// Launchers, servers and data loaders are traced too, and some touch a device once.
void Recording::drop_helpers() {
  constexpr double kLeastShare = 0.01;
  std::map<std::int64_t, double> busy;
  double most = 0;
  for (const auto& [process, trace] : processes_) {
    for (const Work& work : trace.work) busy[process] += to_double(work.length());
    most = std::max(most, busy[process]);
  }
  std::size_t dropped = 0;
  std::erase_if(processes_, [&](const auto& entry) {
    const bool helps = busy[entry.first] < kLeastShare * most;
    if (helps && !entry.second.work.empty()) ++dropped;
    return helps;
  });
  if (dropped == 0) return;
  warnings.push_back({"helper-process",
                      fmt::format("left out {} {} with under 1% of the busiest one's device work",
                                  dropped, dropped == 1 ? "process" : "processes")});
}

std::vector<Trace> Recording::finish(const DeviceFinder& find_device) && {
  note_timeless(timeless_, warnings);
  drop_helpers();
  std::vector<Trace> traces;
  for (auto& [process, trace] : processes_) {
    for (const auto device : devices_[process]) {
      trace.devices.push_back(find_device(process, device));
    }
    name_grouped_calls(trace);
    trace.properties = properties;
    trace.properties[kProfilerProperty] = profiler_;
    trace.properties[kFrameworkProperty] = framework_of(trace);
    trace.clock_base = clock_base;
    trace.cut_short = cut_short;
    traces.push_back(std::move(trace));
  }
  // A rank may also touch device 0, but it does most of its work on its own.
  std::ranges::stable_sort(traces, {}, [](const Trace& trace) {
    if (trace.work.empty()) return std::optional<int>();
    return trace.devices[index_of(trace.work[trace.work.size() / 2].device)].index;
  });
  return finish_traces(std::move(traces), std::move(warnings), profiler_);
}

}  // namespace laptime
