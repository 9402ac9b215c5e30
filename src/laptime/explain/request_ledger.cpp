#include "laptime/explain/request_ledger.h"

#include <algorithm>
#include <numeric>

namespace laptime {
namespace {

/// Returns the mean wait in the server, which is within its `time` to the first token.
std::optional<double> queue_time(const Run& run, double time) {
  const ServedLoad& load = *run.load;
  if (const std::optional<double> measured = load.value(LoadFigure::kQueueTime)) return measured;
  if (const std::optional<double> prefill = load.value(LoadFigure::kPrefillTime)) {
    return time - *prefill;
  }
  // By Little's law, the mean length of a queue is its rate times the mean wait.
  const std::optional<double> length = load.value(LoadFigure::kMeanWaiting);
  const std::optional<double> rate = run.value(Metric::kItems);
  if (!length || !rate) return std::nullopt;
  return *length / *rate;
}

}  // namespace

double RequestLines::total() const {
  return std::reduce(begin(), end());
}

double RequestLedger::service() const {
  return lines[RequestLine::kPrefilling] + lines[RequestLine::kDecoding];
}

double RequestLedger::waiting() const {
  return lines[RequestLine::kSlot] + lines[RequestLine::kQueue];
}

std::optional<double> RequestLedger::preemptions_per_request() const {
  const std::optional<double> count = value(LoadFigure::kPreemptions);
  if (!count || !run.completed) return std::nullopt;
  return *count * static_cast<double>(run.runs) / *run.completed;
}

bool has_request_ledger(const Run& run) {
  return run.load && run.completed > 0 && run.value(Metric::kTime) && run.value(Metric::kTtft);
}

bool measures_queue(const Run& run) {
  return queue_time(run, 0).has_value();
}

RequestLedger request_ledger(const Run& run, bool with_queue) {
  using enum RequestLine;
  RequestLedger ledger{.run = run, .knows_queue = with_queue};
  RequestLines& lines = ledger.lines;
  double rest = run.value(Metric::kTtft).value();
  lines[kDecoding] = run.value(Metric::kTime).value() - rest;
  const auto take = [&](RequestLine line, std::optional<double> seconds) {
    lines[line] = std::clamp(seconds.value_or(rest), 0.0, rest);
    rest -= lines[line];
  };
  take(kSlot, ledger.value(LoadFigure::kSlotWait).value_or(0));
  if (with_queue) take(kQueue, queue_time(run, rest));
  take(kPrefilling, with_queue ? ledger.value(LoadFigure::kPrefillTime) : std::nullopt);
  take(kOutside, std::nullopt);
  return ledger;
}

}  // namespace laptime
