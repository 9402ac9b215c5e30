// Reads what a result of `laptime load` states beyond the keys of the tools that it replaces.
#include "laptime/readers/results/own_load.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/json.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/model/served_load.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// A wait below this share of the first reply's time is within the noise of any latency.
constexpr double kMaxNegligibleWait = 0.001;
// An SLO is usually expected to hold for this share of requests.
constexpr double kMinSloAttainment = 0.99;
// Two runs of the same prompts differ by a few points in their hits, with the order of arrivals.
constexpr double kCacheHitTolerance = 0.05;

/// Returns each request's time under `key`, less its wait for a slot. The client's own lag in
/// sending stays in, as it does in other clients' times.
Distribution times_without_waits(const Value& document, const char* key) {
  const List& times = items_of(at(document, key));
  const List& waits = items_of(at(document, "queue_times"));
  const double lag = at(document, "mean_send_lag_ms").number().value_or(0) / 1e3;
  std::vector<double> values;
  for (std::size_t i = 0; i < std::min(times.size(), waits.size()); ++i) {
    const std::optional<double> time = times[i].number();
    const std::optional<double> wait = waits[i].number();
    if (time && wait) values.push_back(*time - *wait + lag);
  }
  return Distribution(std::move(values));
}

void set_from_sending(Run& result, Metric metric, std::optional<double> seconds) {
  if (result.value(metric) && seconds && *seconds > 0) result.from_sending[metric] = {*seconds};
}

/// Adds the latencies as other benchmarks count them. A report has no single requests, and so gives
/// only the means.
void add_times_from_sending(const Value& document, Run& result) {
  using enum Metric;
  const double mean_wait = at(document, "mean_client_queue_time_ms").number().value_or(0) / 1e3;
  const double first_reply = result.value(kTtft).value_or(result.value(kTime).value_or(0));
  if (mean_wait <= kMaxNegligibleWait * first_reply) {
    result.from_sending = result.figures;
    return;
  }
  // The stated mean wait is of all requests, whereas times are of those that succeeded.
  const bool some_lost = result.failed > 0 || at(document, "unfinished").number() > 0;
  const auto mean_of = [&](Metric metric, const Distribution& times) -> std::optional<double> {
    if (some_lost && !times.empty()) return times.mean();
    return result.value(metric).value_or(0) - mean_wait;
  };
  const Distribution latencies = times_without_waits(document, "latencies");
  set_from_sending(result, kTime, mean_of(kTime, latencies));
  set_from_sending(result, kMedianTime, latencies.percentile(50));
  set_from_sending(result, kP95Time, latencies.percentile(95));
  set_from_sending(result, kP99Time, latencies.percentile(99));
  const Distribution ttfts = times_without_waits(document, "ttfts");
  set_from_sending(result, kTtft, mean_of(kTtft, ttfts));
  set_from_sending(result, kMedianTtft, ttfts.percentile(50));
  set_from_sending(result, kP99Ttft, ttfts.percentile(99));
}

/// Adds how the load phrased its requests, where benchmarks differ. Two runs that differ in this
/// are no repeats.
void add_request_settings(const Value& sent, Run& result) {
  const auto add = [&](const std::string& name, const Value& value) {
    if (value.is_null()) return;
    result.facts[std::string(kSentPrefix) + name] = {FactRole::kSetting, text_of(value)};
  };
  for (const char* key : {"input_tokens", "output_tokens", "chat_template"}) {
    add(key, at(sent, key));
  }
  for (const auto& [key, value] : members_of(at(sent, "fields"))) add(key, value);
}

void add_stored_doubts(const Value& document, Run& result) {
  // With a salt of its own, a load is unlikely to have hit what an earlier one left in the cache.
  const bool is_salted = text_of(at(document, {"sent", "cache_salted"})) == "true";
  for (const Value& doubt : items_of(at(document, "doubts"))) {
    const std::string code = text_of(at(doubt, "code"));
    if (code == "requests-failed") continue;  // failures are noted for every result
    const bool is_unlikely = is_salted && (code == "cache-unknown" || code == "prompts-repeated");
    const Severity severity = is_unlikely ? Severity::kInfo : Severity::kWarning;
    result.doubts.push_back({code, severity, "warns that " + text_of(at(doubt, "message"))});
  }
}

}  // namespace

void add_load_keys(const Value& document, Run& result) {
  const std::optional<double> goodput = at(document, "request_goodput").number();
  if (goodput && *goodput >= 0) result.figures[Metric::kGoodput] = {*goodput};  // 0 is a result
  const std::optional<double> attainment = at(document, "slo_attainment_rate").number();
  if (attainment && *attainment < kMinSloAttainment) {
    result.doubts.push_back(
        {"slo", Severity::kWarning,
         "met its SLO in " + format_percent(*attainment) + " of requests; see --metric goodput"});
  }
  add_stored_doubts(document, result);
  const std::optional<double> cached = at(document, "total_cached_tokens").number();
  const double input = at(document, "total_input_tokens").number().value_or(0);
  if (cached && input > 0) result.cached_share = *cached / input;
  if (at(document, "laptime_load").is_null()) return;
  result.load = std::make_shared<const ServedLoad>(served_load(document));
  add_times_from_sending(document, result);
  add_request_settings(at(document, "sent"), result);
}

std::optional<std::string> warmer_cache(const Run& own, const Run& other,
                                        std::string_view other_name) {
  const bool has_unexplained_hits =
      std::ranges::count(own.doubts, "cache-hits", &Difference::field) > 0;
  if (!own.cached_share || !has_unexplained_hits) return std::nullopt;
  const double share = *own.cached_share;
  if (share <= other.cached_share.value_or(0) + kCacheHitTolerance) return std::nullopt;
  std::string others_hits = "does not count them";
  if (other.cached_share) others_hits = "had " + format_percent(*other.cached_share);
  return fmt::format("had {} of its prompts' tokens from the server's cache, where {} {}",
                     format_percent(share), other_name, others_hits);
}

bool tells_what_was_sent(const Run& result) {
  return std::ranges::any_of(result.facts,
                             [](const auto& fact) { return fact.first.starts_with(kSentPrefix); });
}

void mark_unsent_fields(std::vector<Run>& results) {
  Facts unsent;
  for (const Run& result : results) {
    for (const auto& [name, fact] : result.facts) {
      if (name.starts_with(kSentPrefix)) unsent[name] = {fact.role, "unset"};
    }
  }
  for (Run& result : results) {
    if (tells_what_was_sent(result)) result.facts.insert(unsent.begin(), unsent.end());
  }
}

}  // namespace laptime
