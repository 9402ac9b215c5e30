#include "laptime/measure/load/figures.h"

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

using Requests = std::deque<Measurement>;

// A server is falling behind if the wait for a reply grows by more than this share of the time that
// passes, which means that requests arrive about that much faster than they are served...
constexpr double kMinWaitGrowthRate = 0.1;
// ...and also by more than this share of the first waits, which the scatter of long waits would
// not.
constexpr double kMinWaitGrowthShare = 0.5;
// With fewer requests in a quarter of the round, one slow request would decide.
constexpr std::ptrdiff_t kMinRequestsInQuarter = 2;

OrderedSamples times_of(const auto& requests, auto&& time_of) {
  std::vector<double> values;
  for (const Measurement& request : requests) {
    if (const std::optional<Nanos> time = std::invoke(time_of, request)) {
      values.push_back(to_double(*time));
    }
  }
  return OrderedSamples(std::move(values));
}

/// Returns nothing unless every request that succeeded has the count.
std::optional<double> total_of(const auto& requests, std::optional<double> Measurement::*count) {
  double total = 0;
  for (const Measurement& request : requests) {
    if (!request.succeeded()) continue;
    const std::optional<double> own = request.*count;
    if (!own) return std::nullopt;
    total += *own;
  }
  return total;
}

/// Servers leave the count out when it is 0, so the total is known if any request has one.
std::optional<double> cached_total(const auto& requests) {
  std::optional<double> total;
  for (const Measurement& request : requests) {
    if (request.succeeded() && request.cached_tokens) {
      total = total.value_or(0) + *request.cached_tokens;
    }
  }
  return total;
}

RequestFigures request_figures(const auto& requests) {
  const auto completed = std::ranges::count_if(requests, &Measurement::succeeded);
  return {.completed = static_cast<std::size_t>(completed),
          .input_tokens = total_of(requests, &Measurement::input_tokens),
          .output_tokens = total_of(requests, &Measurement::output_tokens),
          .cached_tokens = cached_total(requests),
          .reusable_tokens = total_of(requests, &Measurement::reusable_tokens),
          .latency = times_of(requests, &Measurement::latency),
          .ttft = times_of(requests, &Measurement::ttft),
          .tpot = times_of(requests, &Measurement::tpot)};
}

std::vector<RequestFigures> figures_by_turn(const Requests& requests, bool counts_hits) {
  std::vector<std::vector<std::reference_wrapper<const Measurement>>> by_turn;
  for (const Measurement& request : requests) {
    if (request.turn == by_turn.size()) by_turn.emplace_back();
    by_turn.at(request.turn).emplace_back(request);
  }
  if (by_turn.size() < 2) return {};
  std::vector<RequestFigures> turns;
  for (const auto& of_turn : by_turn) {
    RequestFigures& turn = turns.emplace_back(request_figures(of_turn));
    if (counts_hits) turn.cached_tokens = turn.cached_tokens.value_or(0);
  }
  return turns;
}

std::optional<double> share_of_input(std::optional<double> tokens, std::optional<double> input) {
  if (!tokens || !input || *input <= 0) return std::nullopt;
  return *tokens / *input;
}

bool request_meets_slo(const Measurement& request, const LoadPlan& plan,
                       std::optional<double> time_per_work) {
  const LatencyLimits& limits = plan.limits;
  if (!request.succeeded() || (limits.tpot && !request.output_tokens)) return false;
  if (plan.media.slo_scale) {
    const double limit = time_per_work.value_or(0) * request.work * *plan.media.slo_scale;
    if (!(to_double(request.latency().value()) <= limit)) return false;
  }
  const auto within = [](std::optional<Nanos> time, std::optional<Nanos> limit) {
    return !limit || time <= limit;
  };
  return within(request.ttft(), limits.ttft) && within(request.tpot(), limits.tpot) &&
         within(request.latency(), limits.e2el);
}

/// Compares the median wait for the beginning of a reply in the first and in the last quarter of
/// the requests.
bool falls_behind(const Requests& requests) {
  std::vector<double> dues;
  std::vector<double> waits;  // for a unit of work
  double work = 0;
  for (const Measurement& request : requests) {
    // Later turns have longer prompts, and so wait longer in any case.
    if (!request.succeeded() || request.turn > 0) continue;
    dues.push_back(to_double(request.due));
    waits.push_back(to_double(request.ttft().value_or(request.latency().value())) / request.work);
    work += request.work;
  }
  const auto quarter = std::ssize(waits) / 4;
  if (quarter < kMinRequestsInQuarter) return false;
  const auto early = [&](const std::vector<double>& all) {
    return median({all.begin(), all.begin() + quarter}).value();
  };
  const auto growth = [&](const std::vector<double>& all) {
    return median({all.end() - quarter, all.end()}).value() - early(all);
  };
  const double mean_work = work / static_cast<double>(waits.size());
  return growth(waits) * mean_work > kMinWaitGrowthRate * growth(dues) &&
         growth(waits) > kMinWaitGrowthShare * early(waits);
}

std::size_t peak_concurrency(const LoadRound& round) {
  std::vector<std::pair<Nanos, int>> changes;
  for (const Measurement& request : round.requests) {
    changes.insert(changes.end(), {{request.sent, 1}, {request.ended.value_or(round.end), -1}});
  }
  std::ranges::sort(changes);
  int in_flight = 0;
  int peak = 0;
  for (const auto& [time, change] : changes) {
    in_flight += change;
    peak = std::max(peak, in_flight);
  }
  return static_cast<std::size_t>(peak);
}

void add_stream_figures(const LoadRound& round, LoadFigures& figures) {
  std::vector<double> gaps;
  std::vector<double> by_second(static_cast<std::size_t>(figures.seconds) + 1);
  for (const Measurement& request : round.requests) {
    if (!request.succeeded()) continue;
    figures.events += request.outputs.size();
    figures.asked_tokens += request.asked_tokens;
    for (std::size_t i = 0; i < request.outputs.size(); ++i) {
      if (i > 0) gaps.push_back(to_double(request.outputs[i] - request.outputs[i - 1]));
      const auto second = static_cast<std::size_t>((request.outputs[i] - round.start) / 1s);
      by_second[std::min(second, by_second.size() - 1)] +=
          request.output_tokens.value_or(0) / static_cast<double>(request.outputs.size());
    }
  }
  figures.itl = OrderedSamples(std::move(gaps));
  figures.turns = figures_by_turn(round.requests, figures.cached_tokens.has_value());
  if (figures.output_tokens) {
    figures.peak_token_rate = std::ranges::max(by_second);
  }
}

void add_media_figures(const Requests& requests, LoadFigures& figures) {
  std::map<std::string, std::vector<double>> stages;
  std::map<std::size_t, std::vector<double>> by_shape;
  std::vector<double> peaks;
  std::vector<double> poll_errors;
  std::vector<double> server_times;
  for (const Measurement& request : requests) {
    if (!request.succeeded()) continue;
    for (const auto& [name, time] : request.stages) stages[name].push_back(to_double(time));
    by_shape[request.shape].push_back(to_double(request.latency().value()));
    ++figures.count_by_shape[request.shape];
    if (const auto peak = request.peak_bytes) peaks.push_back(*peak);
    if (const auto error = request.poll_error) poll_errors.push_back(to_double(*error));
    if (const auto time = request.server_time) server_times.push_back(to_double(*time));
  }
  for (const auto& [name, times] : stages) figures.stages.emplace(name, times);
  for (const auto& [shape, times] : by_shape) figures.latency_by_shape.emplace(shape, times);
  figures.peak_bytes = Distribution(peaks);
  figures.poll_error = Distribution(poll_errors);
  figures.server_time = Distribution(server_times);
}

std::vector<FaultCount> faults_of(const Requests& requests) {
  std::map<std::pair<Fault, std::string>, std::size_t> counts;
  for (const Measurement& request : requests) {
    if (request.ended && !request.succeeded()) ++counts[{request.fault, request.reason}];
  }
  std::vector<FaultCount> faults;
  faults.reserve(counts.size());
  for (const auto& [key, count] : counts) faults.push_back({key.first, key.second, count});
  std::ranges::stable_sort(faults, std::greater(), &FaultCount::count);
  return faults;
}

}  // namespace

std::optional<double> RequestFigures::hit_rate() const {
  return share_of_input(cached_tokens, input_tokens);
}

std::optional<double> RequestFigures::allowed_hit_rate() const {
  return share_of_input(reusable_tokens, input_tokens);
}

std::optional<double> LoadFigures::attainment() const {
  if (!good || completed + failed == 0) return std::nullopt;
  return static_cast<double>(*good) / static_cast<double>(completed + failed);
}

std::optional<double> LoadFigures::interactivity() const {
  const double mean_tpot = tpot.mean().value_or(0);
  if (mean_tpot <= 0) return std::nullopt;
  return 1e9 / mean_tpot;
}

LoadFigures figures_of(const LoadRound& round, const LoadPlan& plan,
                       std::optional<double> time_per_work) {
  const Requests& requests = round.requests;
  const auto count = [&](auto&& holds) {
    return static_cast<std::size_t>(std::ranges::count_if(requests, holds));
  };
  LoadFigures figures{request_figures(requests)};
  figures.unfinished = count([](const Measurement& request) { return !request.ended; });
  figures.seconds = to_double(round.end - round.start) / 1e9;
  figures.peak_concurrency = peak_concurrency(round);
  figures.queue = times_of(requests, [](const Measurement& request) {
    return std::max(request.ready - request.due, 0ns);
  });
  figures.send_lag =
      times_of(requests, [](const Measurement& request) { return request.sent - request.ready; });
  figures.faults = faults_of(requests);
  CHECK(figures.completed + figures.unfinished <= requests.size());
  figures.failed = requests.size() - figures.completed - figures.unfinished;
  figures.falls_behind = round.level.rate != kNoLimit && !plan.ramp && falls_behind(requests);
  if (plan.has_slo()) {
    figures.good = count([&](const Measurement& request) {
      return request_meets_slo(request, plan, time_per_work);
    });
  }
  if (is_text(plan.api)) {
    add_stream_figures(round, figures);
  } else {
    figures.input_tokens = figures.output_tokens = std::nullopt;  // even if no request succeeded
    add_media_figures(requests, figures);
  }
  return figures;
}

}  // namespace laptime
