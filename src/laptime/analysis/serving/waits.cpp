#include "laptime/analysis/serving/waits.h"

#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// No scheduler needs this long, and this many steps, to admit a request.
constexpr Nanos kMinLongWait = 50ms;
constexpr int kMinStepsInLongWait = 10;
// An unmarked step that has this many times the usual work takes in a prompt.
constexpr double kMinPromptWork = 2;

/// Returns whether the annotations' sums show that `next` goes on with the requests of `last`.
bool continues(const PhaseRequests& last, const PhaseRequests& next) {
  return last.keys > 0 && next.keys - next.tokens == last.keys;
}

/// Returns whether no request of the decode `last` seems to be in `next`. Several requests rarely
/// all end in one step, to be replaced by several more.
bool are_others(const PhaseRequests& last, const PhaseRequests& next) {
  if (last.count == next.count) return last.count == 1 && next.keys > 0 && !continues(last, next);
  return std::min(last.count, next.count) <= 1;
}

class WaitFinder {
 public:
  WaitFinder(const Trace& trace, const Links& links, const Markers& markers,
             std::span<const Interval> pauses)
      : trace_(trace), links_(links), markers_(markers), pauses_(pauses) {}

  [[nodiscard]] std::vector<bool> find() const {
    std::vector<Nanos> lengths;
    for (std::size_t step = 0; step < pauses_.size(); ++step) {
      lengths.push_back(pauses_[step].start - markers_.times[step]);
    }
    const Nanos usual_step = spread(lengths).value_or(Spread{}).middle;
    const Nanos long_wait = std::max(kMinLongWait, fraction_of(usual_step, kMinStepsInLongWait));
    std::vector<bool> is_wait =
        markers_.stated.empty() ? by_work(long_wait) : by_batches(long_wait);
    for (std::size_t step = 0; step < pauses_.size(); ++step) {
      const Interval silence = pauses_[step];
      if (!is_wait[step] && silence.length() >= long_wait) is_wait[step] = reads_queue(silence);
    }
    return is_wait;
  }

 private:
  [[nodiscard]] std::vector<bool> by_work(Nanos long_wait) const {
    const std::vector<Nanos>& times = markers_.times;
    std::vector<double> work(pauses_.size() + 1);  // the device's, by step
    for (std::size_t row = 0, next = 0; row < trace_.work.size(); ++row) {
      next = upper_bound_near(times, next, links_.launched[row]);
      if (next > 0 && next < times.size()) work[next - 1] += to_double(trace_.work[row].length());
    }
    const double usual_work = median(work).value();
    std::vector<bool> is_wait;
    for (std::size_t step = 0; step < pauses_.size(); ++step) {
      is_wait.push_back(pauses_[step].length() >= long_wait &&
                        work[step + 1] >= kMinPromptWork * usual_work);
    }
    return is_wait;
  }

  [[nodiscard]] std::vector<bool> by_batches(Nanos long_wait) const {
    std::vector<ServedBatch> batches;
    for (const ServerStep& step : markers_.stated) batches.push_back(step.batch);
    const std::vector<std::int64_t> decoding = decoding_requests(batches);
    const auto any_has = [&](PhaseRequests ServedBatch::*phase) {
      return std::ranges::any_of(batches, [&](auto& batch) { return (batch.*phase).count > 0; });
    };
    const bool prefills = any_has(&ServedBatch::prefill);
    const bool decodes = any_has(&ServedBatch::decode);
    const Nanos short_wait =
        std::clamp(fraction_of(usual_pause(), kMinUsualPauses), kMinRequestWait, long_wait);
    std::vector<bool> is_wait;
    for (std::size_t step = 0; step < pauses_.size(); ++step) {
      const Nanos length = pauses_[step].length();
      const ServedBatch& last = batches[step];
      const ServedBatch& next = batches[step + 1];
      if (next.decode.count > 0 || markers_.stated[step + 1].family == kMixed) {
        // A server that leaves prompts to another admits its requests straight into decode.
        is_wait.push_back(!prefills && length >= long_wait && are_others(last.decode, next.decode));
      } else {
        // A prompt is followed by its next chunk or by its decodes, unless it wants just one token.
        const bool may_hold_prompt = decodes && last.prefill.count > 0;
        is_wait.push_back(decoding[step + 1] == 0 && !continues(last.prefill, next.prefill) &&
                          length >= (may_hold_prompt ? long_wait : short_wait));
      }
    }
    return is_wait;
  }

  /// Returns the pause before a decode. Without decodes, only the shortest is surely no wait.
  [[nodiscard]] Nanos usual_pause() const {
    std::vector<Nanos> before_decodes;
    Nanos shortest = kLatestTime;
    for (std::size_t step = 0; step < pauses_.size(); ++step) {
      shortest = std::min(shortest, pauses_[step].length());
      if (markers_.stated[step + 1].batch.decode.count > 0) {
        before_decodes.push_back(pauses_[step].length());
      }
    }
    return before_decodes.empty() ? shortest : spread(before_decodes).value().middle;
  }

  /// Returns whether the loop's thread spent most of `time` waiting on a queue.
  [[nodiscard]] bool reads_queue(Interval time) const {
    const LaneId lane = markers_.lane.value();
    const auto place = [](const Span& frame) { return std::pair(frame.lane, frame.start); };
    for (auto frame =
             std::ranges::lower_bound(trace_.frames, std::pair(lane, time.start), {}, place);
         frame != trace_.frames.end() && place(*frame) < std::pair(lane, time.end); ++frame) {
      const std::string_view name = trace_.text((*frame).name);
      if ((*frame).length() >= time.length() / 2 && contains(name, "queue.py") &&
          name.ends_with(": get")) {
        return true;
      }
    }
    return false;
  }

  const Trace& trace_;
  const Links& links_;
  const Markers& markers_;
  std::span<const Interval> pauses_;
};

}  // namespace

std::vector<bool> find_waits(const Trace& trace, const Links& links, const Markers& markers,
                             std::span<const Interval> pauses) {
  return WaitFinder(trace, links, markers, pauses).find();
}

}  // namespace laptime
