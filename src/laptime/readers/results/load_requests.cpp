// Reads what a result of `laptime load` holds of single requests, and of the server's metrics.
#include <algorithm>
#include <numeric>

#include "laptime/base/json.h"
#include "laptime/base/statistics.h"
#include "laptime/model/served_load.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// A step of decoding grows with the batch, but seldom to this many times the usual one.
constexpr double kMinPauseOverUsualGap = 3;

std::vector<double> numbers_in(const List& values) {
  std::vector<double> numbers;
  for (const Value& value : values) {
    if (const std::optional<double> number = value.number()) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<double> tpots_in(const Value& document) {
  const List& latencies = items_of(at(document, "latencies"));
  const List& ttfts = items_of(at(document, "ttfts"));
  const List& lengths = items_of(at(document, "output_lens"));
  std::vector<double> tpots;
  for (std::size_t i = 0; i < std::min({latencies.size(), ttfts.size(), lengths.size()}); ++i) {
    const std::optional<double> latency = latencies[i].number();
    const std::optional<double> ttft = ttfts[i].number();
    const double later_tokens = lengths[i].number().value_or(0) - 1;
    if (latency && ttft && later_tokens > 0) tpots.push_back((*latency - *ttft) / later_tokens);
  }
  return tpots;
}

/// A request that is preempted sees one long gap, and so does each while another's prompt is read.
void add_stalls(const Value& document, ServedLoad& load) {
  const List& latencies = items_of(at(document, "latencies"));
  const List& by_request = items_of(at(document, "itls"));
  std::vector<double> gaps;
  for (std::size_t i = 0; i < std::min(latencies.size(), by_request.size()); ++i) {
    if (!latencies[i].number()) continue;
    std::ranges::copy(numbers_in(items_of(by_request[i])), std::back_inserter(gaps));
  }
  const std::optional<double> usual = median(gaps);
  if (!usual) return;
  const auto time_beyond_usual = [&] {
    const double sum = std::reduce(gaps.begin(), gaps.end());
    return (sum - static_cast<double>(gaps.size()) * *usual) /
           static_cast<double>(load.latencies.size());
  };
  load.figures[LoadFigure::kStallTime] = time_beyond_usual();
  const std::optional<double> preemptions = load.value(LoadFigure::kPreemptions);
  if (!preemptions) return;
  std::erase_if(gaps, [&](double gap) { return gap <= kMinPauseOverUsualGap * *usual; });
  std::ranges::sort(gaps, std::greater());
  gaps.resize(
      static_cast<std::size_t>(std::clamp(*preemptions, 0.0, static_cast<double>(gaps.size()))));
  load.figures[LoadFigure::kPreemptedTime] = time_beyond_usual();
}

}  // namespace

ServedLoad served_load(const Value& document) {
  ServedLoad load{.latencies = numbers_in(items_of(at(document, "latencies"))),
                  .ttfts = numbers_in(items_of(at(document, "ttfts"))),
                  .tpots = tpots_in(document)};
  const auto add = [&](LoadFigure figure, const Value& value, double scale) {
    if (const std::optional<double> number = value.number()) load.figures[figure] = *number * scale;
  };
  for (const auto& [key, value] : members_of(at(document, "server_metrics"))) {
    if (const std::optional<LoadFigure> figure = from_name<LoadFigure>(key)) add(*figure, value, 1);
  }
  add(LoadFigure::kSlotWait, at(document, "mean_client_queue_time_ms"), 1e-3);
  add(LoadFigure::kReusableShare, at(document, "allowed_cache_hit_rate"), 1);
  add(LoadFigure::kPeakConcurrency, at(document, "max_concurrent_requests"), 1);
  add_stalls(document, load);
  return load;
}

}  // namespace laptime
