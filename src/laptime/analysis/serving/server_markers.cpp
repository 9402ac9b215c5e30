#include "laptime/analysis/serving/server_markers.h"

#include "laptime/analysis/serving/waits.h"
#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A sampler launches far more often than this, so a call after so long a pause is none of its own.
constexpr Nanos kMaxSamplerPause = 5ms;

/// A call that gives the device work, or waits for it.
struct HostCall : Interval {
  bool blocks = false;
};

PagedTable<HostCall> host_calls(const Trace& trace, const Links& links, LaneId lane) {
  PagedTable<HostCall> calls(trace.pager());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool blocks =
        call.lane == lane && (call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy);
    if (blocks || links.has_work[row]) calls.push_back({call, blocks});
  }
  stable_sort_by(calls, &HostCall::start);
  return calls;
}

/// The time between two passes.
struct ServerGap {
  Nanos sampled{};   ///< The end of the first wait for the device, or else of the last launch.
  Interval silence;  ///< The longest stretch without a call.
};

/// `next` is a search hint, which this moves past the gap.
ServerGap measure_gap(const PagedTable<HostCall>& calls, Interval between, std::size_t& next) {
  between.start = std::min(between.start, between.end);
  ServerGap gap{between.start, {between.start, between.start}};
  Nanos since = between.start;
  bool is_sampling = true;
  const auto note_silence = [&](Nanos until) {
    if (until - since > gap.silence.length()) gap.silence = {since, until};
  };
  next = lower_bound_near(calls, next, between.start, &HostCall::start);
  for (; next < calls.size() && calls[next].start < between.end; ++next) {
    const HostCall call = calls[next];
    note_silence(call.start);
    if (call.start - since > kMaxSamplerPause) is_sampling = false;
    since = std::clamp(call.end, since, between.end);
    if (is_sampling) gap.sampled = since;
    if (call.blocks) is_sampling = false;
  }
  note_silence(between.end);
  return gap;
}

}  // namespace

bool launches_work(const Trace& trace, const Links& links, const Span& span) {
  const auto place = [](const Span& call) { return std::pair(call.lane, call.start); };
  for (auto call = std::ranges::lower_bound(trace.calls, place(span), {}, place);
       call != trace.calls.end() && place(*call) < std::pair(span.lane, span.end); ++call) {
    if (links.has_work[call.row()]) return true;
  }
  return false;
}

void mark_passes(const Trace& trace, const Links& links, const std::vector<Span>& passes,
                 Markers& markers) {
  markers.lane = passes[0].lane;
  markers.of_passes = true;
  for (const Span& pass : passes) markers.times.push_back(pass.start);
  const PagedTable<HostCall> calls = host_calls(trace, links, passes[0].lane);
  std::size_t next_call = 0;
  std::vector<ServerGap> gaps;
  for (std::size_t step = 0; step + 1 < passes.size(); ++step) {
    gaps.push_back(measure_gap(calls, {passes[step].end, passes[step + 1].start}, next_call));
  }
  const Nanos end = measure_gap(calls, {passes.back().end, kLatestTime}, next_call).sampled;
  markers.times.push_back(end);
  std::vector<Interval> pauses;
  for (const ServerGap& gap : gaps) pauses.push_back(gap.silence);
  const std::vector<bool> is_wait =
      pauses.empty() ? std::vector<bool>() : find_waits(trace, links, markers, pauses);
  for (std::size_t step = 0; step < gaps.size(); ++step) {
    const ServerGap& gap = gaps[step];
    Nanos sampled = gap.sampled;
    Nanos resumed = sampled;
    if (is_wait[step]) {
      markers.waits[step] = gap.silence.start;
      sampled = std::min(sampled, gap.silence.start);
      resumed = gap.silence.end;
    }
    // Where no marker shows that the model begins, the step begins as soon as it can.
    if (is_wait[step] || markers.source == StepSource::kPasses) markers.times[step + 1] = resumed;
    markers.sampling.push_back({passes[step].end, sampled});
    markers.scheduling.push_back({resumed, passes[step + 1].start});
  }
  markers.sampling.push_back({passes.back().end, end});
}

std::optional<Markers> stated_server_markers(const Trace& trace, const Links& links) {
  const std::vector<Span> spans = outermost_spans(trace.annotations, [&](const Span& span) {
    return parse_server_step(trace.text(span.name)).has_value();
  });
  Markers markers;
  std::vector<Span> passes;
  for (const Span& span : spans) {
    ServerStep step = parse_server_step(trace.text(span.name)).value();
    // A server chooses how often it polls and drafts, so those are parts of the steps around them.
    if (step.family == kEmptyStep && !launches_work(trace, links, span)) continue;
    if (!passes.empty() && markers.stated.back().family.starts_with("draft")) {
      step.has_drafts = true;
      passes.back().end = span.end;
      markers.stated.back() = std::move(step);
    } else {
      passes.push_back(span);
      markers.stated.push_back(std::move(step));
    }
  }
  if (passes.empty()) return std::nullopt;
  mark_passes(trace, links, passes, markers);
  return markers;
}

void annotate_server_loop(const Markers& markers, Trace& trace) {
  if (!markers.of_passes || markers.source != StepSource::kMarkers) return;
  trace.annotations.edit_each([&](Annotation& span) {
    if (parse_server_step(trace.text(span.name))) span.role = AnnotationRole::kStep;
  });
  const auto annotate = [&](const std::vector<Interval>& times, const char* name) {
    const StringId id = trace.symbols->strings.intern(name);
    for (const Interval& time : times) {
      if (!time.empty()) trace.annotations.push_back({{time, id, markers.lane.value()}});
    }
  };
  annotate(markers.sampling, kSampler);
  annotate(markers.scheduling, kScheduler);
  stable_sort_by(trace.annotations, [](const Annotation& span) {
    return std::tuple(span.lane, span.start, -span.end);
  });
}

}  // namespace laptime
