#include "laptime/measure/load/metrics_watcher.h"

#include "laptime/measure/load/queries.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// A short round needs readings close together. But each costs the server some milliseconds, so they
// grow rarer with the round's age.
constexpr Nanos kMinReadingInterval = 100ms;
constexpr Nanos kMaxReadingInterval = 1s;
constexpr int kAgePerReadingInterval = 20;

}  // namespace

MetricsWatcher::MetricsWatcher(const MetricsSource& source)
    : path_(source.path), loop_(source.server) {
  if (is_interrupted() || !add_sample(ask_server(loop_, request(), kProbeTimeout))) {
    if (!source.is_required || is_interrupted()) return;
    throw Error("--metrics-url gives no metrics of vLLM, SGLang or llama.cpp");
  }
  schedule_reading();
  thread_ = loop_.run_on_thread([](const std::exception_ptr&) {});  // The readings then end early.
}

bool MetricsWatcher::add_sample(const HttpReply& reply) {
  if (!reply.is_success() || reply.end != HttpEnd::kWhole) return false;
  MetricValues values = parse_server_metrics(reply.body);
  if (values.empty()) return false;
  samples_.push_back({reply.ended, std::move(values)});
  return true;
}

void MetricsWatcher::schedule_reading() {
  const Nanos now = HttpLoop::now();
  const Nanos interval = std::clamp((now - samples_.front().time) / kAgePerReadingInterval,
                                    kMinReadingInterval, kMaxReadingInterval);
  loop_.at(now + interval, [this] {
    HttpRequest reading = request();
    reading.deadline = HttpLoop::now() + kProbeTimeout;
    loop_.send(std::move(reading), [this](const HttpReply& reply) {
      add_sample(reply);
      schedule_reading();
    });
  });
}

MetricSeries MetricsWatcher::finish() && {
  if (!thread_.joinable()) return {};
  thread_ = {};
  loop_.clear();
  if (is_interrupted() || !add_sample(ask_server(loop_, request(), kProbeTimeout))) return {};
  return MetricSeries(std::move(samples_));
}

}  // namespace laptime
