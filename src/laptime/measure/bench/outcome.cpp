#include "laptime/measure/bench/outcome.h"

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

Times summarise_timing(const Timing& timing, const TimingOptions& options, bool on_cpu) {
  const Distribution cold(timing.cold);
  const char* by_device = timing.held ? "events" : "events+dispatch";
  return {*cold.percentile(50),
          *cold.percentile(0),
          *cold.percentile(100),
          *cold.percentile(95),
          standard_deviation(timing.cold),
          median(timing.hot),
          median(timing.dispatch),
          median(timing.clocks_hz),
          options.warmup,
          static_cast<int>(timing.cold.size()),
          timing.dropped,
          std::string(name_of(timing.stop)),
          timing.by_host || on_cpu ? "host" : by_device,
          timing.cold};
}

}  // namespace laptime::bench
