#include "laptime/analysis/serving/server_markers.h"

#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A sampler launches far more often than this, so a call after so long a pause is none of its own.
constexpr Nanos kMaxSamplerPause = 5ms;
// A pause that may be a wait for a request is at least this long, and this many usual pauses.
constexpr Nanos kMinRequestWait = 2ms;
constexpr int kMinUsualPauses = 10;
// No scheduler needs this long, and this many steps, to admit a request.
constexpr Nanos kMinLongWait = 50ms;
constexpr int kMinStepsInLongWait = 10;
// An unmarked step that has this many times the usual work takes in a prompt.
constexpr double kMinPromptWork = 2;

/// A call that gives the device work, or waits for it.
struct HostCall : Interval {
  bool blocks = false;
};

std::vector<HostCall> host_calls(const Trace& trace, const Links& links, LaneId lane) {
  std::vector<HostCall> calls;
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

ServerGap measure_gap(const std::vector<HostCall>& calls, Interval between) {
  between.start = std::min(between.start, between.end);
  ServerGap gap{between.start, {between.start, between.start}};
  Nanos since = between.start;
  bool is_sampling = true;
  const auto note_silence = [&](Nanos until) {
    if (until - since > gap.silence.length()) gap.silence = {since, until};
  };
  for (auto call = std::ranges::lower_bound(calls, between.start, {}, &HostCall::start);
       call != calls.end() && call->start < between.end; ++call) {
    note_silence(call->start);
    if (call->start - since > kMaxSamplerPause) is_sampling = false;
    since = std::clamp(call->end, since, between.end);
    if (is_sampling) gap.sampled = since;
    if (call->blocks) is_sampling = false;
  }
  note_silence(between.end);
  return gap;
}

/// Tells a wait for a request from a stall. A stall holds up requests, and a wait does not.
class WaitFinder {
 public:
  WaitFinder(const Trace& trace, const Links& links, const Markers& markers,
             const std::vector<ServerGap>& gaps)
      : trace_(trace), markers_(markers), gaps_(gaps), work_(gaps.size() + 1) {
    const std::vector<Nanos>& times = markers.times;
    for (std::size_t row = 0, next = 0; row < trace.work.size(); ++row) {
      next = upper_bound_near(times, next, links.launched[row]);
      if (next > 0 && next < times.size()) work_[next - 1] += to_double(trace.work[row].length());
    }
  }

  [[nodiscard]] std::vector<bool> find() const {
    std::vector<Nanos> lengths;
    for (std::size_t step = 0; step < gaps_.size(); ++step) {
      lengths.push_back(gaps_[step].silence.start - markers_.times[step]);
    }
    const Nanos usual_step = spread(lengths).value_or(Spread{}).middle;
    const Nanos long_wait = std::max(kMinLongWait, fraction_of(usual_step, kMinStepsInLongWait));
    std::vector<bool> is_wait =
        markers_.stated.empty() ? by_work(long_wait) : by_batches(long_wait);
    for (std::size_t step = 0; step < gaps_.size(); ++step) {
      const Interval silence = gaps_[step].silence;
      if (!is_wait[step] && silence.length() >= long_wait) is_wait[step] = reads_queue(silence);
    }
    return is_wait;
  }

 private:
  [[nodiscard]] std::vector<bool> by_work(Nanos long_wait) const {
    const double usual_work = median(work_).value();
    std::vector<bool> is_wait;
    for (std::size_t step = 0; step < gaps_.size(); ++step) {
      is_wait.push_back(gaps_[step].silence.length() >= long_wait &&
                        work_[step + 1] >= kMinPromptWork * usual_work);
    }
    return is_wait;
  }

  [[nodiscard]] std::vector<bool> by_batches(Nanos long_wait) const {
    std::vector<ServedBatch> batches;
    for (const ServerStep& step : markers_.stated) batches.push_back(step.batch);
    const std::vector<std::int64_t> decoding = decoding_requests(batches);
    std::vector<Nanos> pauses;
    for (std::size_t step = 0; step < gaps_.size(); ++step) {
      if (batches[step + 1].decode.count > 0) pauses.push_back(gaps_[step].silence.length());
    }
    const Nanos usual_pause = spread(pauses).value_or(Spread{}).middle;
    const Nanos short_wait = std::max(kMinRequestWait, fraction_of(usual_pause, kMinUsualPauses));
    // A server that leaves prompts to another admits its requests straight into decode.
    const bool never_prefills = std::ranges::all_of(
        batches, [](const ServedBatch& batch) { return batch.prefill.count == 0; });
    std::vector<bool> is_wait;
    for (std::size_t step = 0; step < gaps_.size(); ++step) {
      const Nanos length = gaps_[step].silence.length();
      const std::int64_t before = batches[step].decode.count;
      const std::int64_t after = batches[step + 1].decode.count;
      if (after == 0 && markers_.stated[step + 1].family != kMixed) {
        is_wait.push_back(length >= (decoding[step + 1] == 0 ? short_wait : long_wait));
      } else {
        is_wait.push_back(never_prefills && length >= long_wait &&
                          (before <= 1 || before != after));
      }
    }
    return is_wait;
  }

  /// Returns whether the loop's thread spent most of `time` waiting on a queue.
  [[nodiscard]] bool reads_queue(Interval time) const {
    const LaneId lane = markers_.lane.value();
    const auto place = [](const Span& frame) { return std::pair(frame.lane, frame.start); };
    for (auto frame =
             std::ranges::lower_bound(trace_.frames, std::pair(lane, time.start), {}, place);
         frame != trace_.frames.end() && place(*frame) < std::pair(lane, time.end); ++frame) {
      const std::string_view name = trace_.text(frame->name);
      if (frame->length() >= time.length() / 2 && contains(name, "queue.py") &&
          name.ends_with(": get")) {
        return true;
      }
    }
    return false;
  }

  const Trace& trace_;
  const Markers& markers_;
  const std::vector<ServerGap>& gaps_;
  std::vector<double> work_;  // the device's, by step
};

}  // namespace

void mark_passes(const Trace& trace, const Links& links, const std::vector<Span>& passes,
                 Markers& markers) {
  markers.lane = passes[0].lane;
  markers.of_passes = true;
  for (const Span& pass : passes) markers.times.push_back(pass.start);
  const std::vector<HostCall> calls = host_calls(trace, links, passes[0].lane);
  std::vector<ServerGap> gaps;
  for (std::size_t step = 0; step + 1 < passes.size(); ++step) {
    gaps.push_back(measure_gap(calls, {passes[step].end, passes[step + 1].start}));
  }
  const Nanos end = measure_gap(calls, {passes.back().end, kLatestTime}).sampled;
  markers.times.push_back(end);
  const std::vector<bool> is_wait = WaitFinder(trace, links, markers, gaps).find();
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
  const std::vector<Span> passes = outermost_spans(trace.annotations, [&](const Span& span) {
    return parse_server_step(trace.text(span.name)).has_value();
  });
  if (passes.empty()) return std::nullopt;
  Markers markers;
  for (const Span& pass : passes) {
    markers.stated.push_back(parse_server_step(trace.text(pass.name)).value());
  }
  mark_passes(trace, links, passes, markers);
  return markers;
}

void annotate_server_loop(const Markers& markers, Trace& trace) {
  if (!markers.of_passes || markers.source != StepSource::kMarkers) return;
  for (Annotation& span : trace.annotations) {
    if (parse_server_step(trace.text(span.name))) span.role = AnnotationRole::kStep;
  }
  const auto annotate = [&](const std::vector<Interval>& times, const char* name) {
    const StringId id = trace.symbols->strings.intern(name);
    for (const Interval& time : times) {
      if (!time.empty()) trace.annotations.push_back({{time, id, markers.lane.value()}});
    }
  };
  annotate(markers.sampling, kSampler);
  annotate(markers.scheduling, kScheduler);
  std::ranges::stable_sort(trace.annotations, {}, [](const Annotation& span) {
    return std::tuple(span.lane, span.start, -span.end);
  });
}

}  // namespace laptime
