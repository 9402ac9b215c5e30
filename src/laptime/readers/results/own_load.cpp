// What a result of `laptime load` says beyond the keys of the tools that it replaces.
#include "laptime/readers/results/own_load.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// A wait below this share of the first reply's time is within the noise of any latency.
constexpr double kNegligibleWait = 0.001;
constexpr double kUsualAttainment = 0.99;
// Two runs of the same prompts differ by a few points in their hits, with the order of arrivals.
constexpr double kNotablyMoreHits = 0.05;

/// Each request's time, less its wait for a slot. The client's own lag in sending stays in, as it
/// does in other clients' times.
Distribution without_waits(const Value& document, const char* key) {
  const List& times = items_of(at(document, key));
  const List& waits = items_of(at(document, "queue_times"));
  const double lag = at(document, "mean_send_lag_ms").number().value_or(0) / 1e3;
  std::vector<double> values;
  for (std::size_t i = 0; i < std::min(times.size(), waits.size()); ++i) {
    if (times[i].number() && waits[i].number()) {
      values.push_back(*times[i].number() - *waits[i].number() + lag);
    }
  }
  return Distribution(std::move(values));
}

/// A report has no single requests, and so gives only the means.
void add_times_from_sending(const Value& document, Run& result) {
  using enum Metric;
  const double wait = at(document, "mean_client_queue_time_ms").number().value_or(0) / 1e3;
  const double first_reply = result.value(kTtft).value_or(result.value(kTime).value_or(0));
  if (wait <= kNegligibleWait * first_reply) {
    result.from_sending = result.figures;
    return;
  }
  const auto set = [&](Metric metric, std::optional<double> seconds) {
    if (result.value(metric) && seconds > 0) result.from_sending[metric] = {*seconds};
  };
  const Distribution whole = without_waits(document, "latencies");
  const Distribution first = without_waits(document, "ttfts");
  // The stated mean wait is of all requests, and times are of those that succeeded.
  const bool all_succeeded = !(result.failed > 0) && !(at(document, "unfinished").number() > 0);
  for (const auto& [metric, times] : {std::pair(kTime, &whole), {kTtft, &first}}) {
    const bool by_means = all_succeeded || times->empty();
    set(metric, by_means ? result.value(metric).value_or(0) - wait : times->mean());
  }
  set(kMedianTime, whole.percentile(50));
  set(kP95Time, whole.percentile(95));
  set(kP99Time, whole.percentile(99));
  set(kMedianTtft, first.percentile(50));
  set(kP99Ttft, first.percentile(99));
}

/// How it chose to ask, where benchmarks differ: two runs of it that differ so are no repeats.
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

}  // namespace

void add_load_keys(const Value& document, Run& result) {
  if (const auto goodput = at(document, "request_goodput").number(); goodput >= 0) {
    result.figures[Metric::kGoodput] = {*goodput};
  }
  if (const auto met = at(document, "slo_attainment_rate").number();
      met && *met < kUsualAttainment) {
    result.doubts.push_back(
        {"slo", Severity::kWarning,
         "met its SLO in " + format_percent(*met) + " of requests; see --metric goodput"});
  }
  const bool is_salted = text_of(at(document, {"sent", "cache_salted"})) == "true";
  for (const Value& doubt : items_of(at(document, "doubts"))) {
    const std::string code = text_of(at(doubt, "code"));
    if (code == "requests-failed") continue;  // failures are noted for every result
    const bool is_unlikely = is_salted && (code == "cache-unknown" || code == "prompts-repeated");
    result.doubts.push_back({code, is_unlikely ? Severity::kInfo : Severity::kWarning,
                             "warns that " + text_of(at(doubt, "message"))});
  }
  const std::optional<double> cached = at(document, "total_cached_tokens").number();
  const double input = at(document, "total_input_tokens").number().value_or(0);
  if (cached && input > 0) result.cached_share = *cached / input;
  if (at(document, "laptime_load").is_null()) return;
  add_times_from_sending(document, result);
  add_request_settings(at(document, "sent"), result);
}

std::optional<std::string> warmer_cache(const Run& own, const Run& other,
                                        std::string_view other_name) {
  if (!own.cached_share || std::ranges::count(own.doubts, "cache-hits", &Difference::field) == 0 ||
      *own.cached_share <= other.cached_share.value_or(0) + kNotablyMoreHits) {
    return std::nullopt;
  }
  return fmt::format(
      "had {} of its prompts' tokens from the server's cache, where {} {}",
      format_percent(*own.cached_share), other_name,
      other.cached_share ? "had " + format_percent(*other.cached_share) : "does not count them");
}

bool tells_what_was_sent(const Run& result) {
  return std::ranges::any_of(
      result.facts, [](const auto& field) { return field.first.starts_with(kSentPrefix); });
}

void mark_unsent_fields(std::vector<Run>& results) {
  Facts unsent;
  for (const Run& result : results) {
    for (const auto& [name, field] : result.facts) {
      if (name.starts_with(kSentPrefix)) unsent[name] = {field.role, "unset"};
    }
  }
  for (Run& result : results) {
    if (tells_what_was_sent(result)) result.facts.insert(unsent.begin(), unsent.end());
  }
}

}  // namespace laptime
