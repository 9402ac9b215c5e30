#include "laptime/readers/common/recording.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/names.h"

namespace laptime {
namespace {

Correlation as_correlation(std::optional<std::int64_t> number) {
  // Profilers write 0 for an event that has no correlation id.
  if (!number || *number <= 0) return Correlation::kNone;
  return static_cast<Correlation>(*number);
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

/// Returns the index of the device on which a process works. A rank may also touch device 0, but it
/// does most of its work on its own device, so the work in the middle of the list is a good guide.
std::optional<int> main_device_index(const Trace& trace) {
  if (trace.work.empty()) return std::nullopt;
  const Work& middle = trace.work[trace.work.size() / 2];
  return trace.devices[index_of(middle.device)].index;
}

}  // namespace

Recording::Track Recording::add_track(const TrackKey& key) {
  const auto& [process, device, lane] = key;
  Trace& trace = processes_.try_emplace(process, Trace{symbols_}).first->second;
  Track track{&trace, static_cast<LaneId>(symbols_->lanes.size())};
  symbols_->lanes.push_back({std::to_string(process), std::to_string(lane)});
  if (device == kHost) return track;
  symbols_->lanes.back().process += "/" + std::to_string(device);
  std::vector<std::int64_t>& devices = devices_[process];
  track.device = static_cast<DeviceId>(std::ranges::find(devices, device) - devices.begin());
  if (index_of(track.device) == devices.size()) devices.push_back(device);
  return track;
}

const Recording::Track& Recording::find_track(const TrackKey& key) {
  if (last_track_ != nullptr && last_track_->first == key) return last_track_->second;
  const auto [found, is_new] = tracks_.try_emplace(key);
  if (is_new) found->second = add_track(key);
  last_track_ = &*found;
  return found->second;
}

void Recording::add_call(ThreadId thread, Times times, StringId name,
                         std::optional<std::int64_t> correlation) {
  if (!times) {
    ++without_times_;
    return;
  }
  if (index_of(name) >= call_kinds_.size()) call_kinds_.resize(symbols_->strings.size());
  std::optional<CallKind>& kind = call_kinds_[index_of(name)];
  if (!kind) {
    const std::string_view text = symbols_->strings[name];
    kind = is_compilation(text) ? CallKind::kCompile : call_kind(text);
  }
  const Track& track = find_track({thread.process, kHost, thread.thread});
  track.trace->calls.push_back({{*times, name, track.lane}, as_correlation(correlation), *kind});
}

void Recording::add_range(ThreadId thread, Times times, std::string_view text) {
  if (!times) {
    ++without_times_;
    return;
  }
  if (times->empty()) return;
  const RangeMeaning meaning = ranges_.read(text);
  if (meaning.kind == RangeKind::kNothing) return;
  const Track& track = find_track({thread.process, kHost, thread.thread});
  const Span span{*times, meaning.name, track.lane};
  if (meaning.kind == RangeKind::kOperator) {
    track.trace->operators.push_back(
        {span, meaning.arguments, {}, meaning.order, meaning.sequence, meaning.role});
  } else {
    track.trace->annotations.push_back(
        {span, meaning.arguments, meaning.order, meaning.annotation});
  }
}

void Recording::add_work(StreamId stream, Times times, Work work,
                         std::optional<std::int64_t> correlation) {
  if (!times || stream.device == kHost) {
    ++without_times_;
    return;
  }
  const Track& track = find_track({stream.process, stream.device, stream.stream});
  static_cast<Span&>(work) = {*times, work.name, track.lane};
  work.device = track.device;
  work.correlation = as_correlation(correlation);
  track.trace->work.push_back(work);
}

void Recording::add_kernel(StreamId stream, Times times, StringId name,
                           std::optional<std::int64_t> correlation, GridSize grid) {
  Work work;
  work.name = name;
  work.grid = grid;
  if (name == StringId{}) work.name = intern("unnamed kernel");
  add_work(stream, times, work, correlation);
}

void Recording::add_transfer(StreamId stream, Times times, Work work,
                             std::optional<std::int64_t> correlation) {
  if (work.kind == WorkKind::kMemset) {
    work.name = intern("Memset");
  } else {
    work.name = intern(copy_name(work.direction, work.pageable));
  }
  add_work(stream, times, work, correlation);
}

void Recording::remove_events(Interval times) {
  const auto inside = [&](const Span& s) { return s.start >= times.start && s.start <= times.end; };
  for (auto& process : processes_) {
    for_each_table([&](auto table) { (process.second.*table).erase_if(inside); });
  }
}

/// Drops the processes that are not ranks. Launchers, servers and data loaders are traced too, and
/// some of them touch a device once.
void Recording::drop_helpers() {
  // Even the idlest stage of a pipeline does far more than this share of the busiest one's work.
  constexpr double kMinWorkShare = 0.01;
  std::map<std::int64_t, double> busy;
  double busiest = 0;
  for (const auto& [process, trace] : processes_) {
    for (const Work& work : trace.work) busy[process] += to_double(work.length());
    busiest = std::max(busiest, busy[process]);
  }
  std::size_t dropped = 0;
  std::erase_if(processes_, [&](const auto& entry) {
    const bool is_helper = busy[entry.first] < kMinWorkShare * busiest;
    if (is_helper && !entry.second.work.empty()) ++dropped;
    return is_helper;
  });
  if (dropped == 0) return;
  warnings.push_back({"helper-process",
                      fmt::format("left out {} {} with under 1% of the busiest one's device work",
                                  dropped, dropped == 1 ? "process" : "processes")});
}

std::vector<Trace> Recording::finish(const DeviceFinder& find_device) && {
  warn_of_missing_times(without_times_, warnings);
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
  std::ranges::stable_sort(traces, {}, main_device_index);
  return finish_traces(std::move(traces), std::move(warnings), profiler_);
}

}  // namespace laptime
