#include "laptime/measure/bench/outcome.h"

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime::bench {

Failure attempt(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const Interrupted&) {
    throw;
  } catch (const Blocked& error) {
    return {RunStatus::kBlocked, error.what()};
  } catch (const OutOfMemory& error) {
    return {RunStatus::kOom, error.what()};
  } catch (const Error& error) {
    return {RunStatus::kFail, error.what()};
  } catch (const std::bad_alloc&) {
    return {RunStatus::kOom, "the host has no room for the reference"};
  }
}

RowTimes summarise_timing(const RawTimes& timing, const TimingOptions& options, bool on_cpu) {
  CHECK(!timing.cold.empty());
  const Distribution cold(timing.cold);
  std::string timer = timing.held ? "events" : "events+dispatch";
  if (timing.by_host || on_cpu) timer = "host";
  return {cold.percentile(50).value(),
          cold.percentile(0).value(),
          cold.percentile(100).value(),
          cold.percentile(95).value(),
          standard_deviation(timing.cold),
          median(timing.hot),
          median(timing.dispatch),
          median(timing.clocks_hz),
          options.warmup,
          static_cast<int>(timing.cold.size()),
          timing.dropped,
          std::string(name_of(timing.stop)),
          timer,
          timing.cold};
}

}  // namespace laptime::bench
