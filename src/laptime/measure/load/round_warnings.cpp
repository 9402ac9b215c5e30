// Warnings about one round: what a reader must know before believing its figures.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/measure/load/figures.h"
#include "laptime/measure/load/lengths.h"

namespace laptime {
namespace {

// A client that is at work for more of a second than this has no slack for sending on time.
constexpr double kMaxClientBusyShare = 0.9;
// Requests may be sent late by the larger of these two: a few of the scheduler's time slices, or a
// small share of the median wait for a reply.
constexpr double kMaxSendLagNs = 10e6;
constexpr double kMaxSendLagShare = 0.1;
// The server adds tokens to each prompt: a few dozen for a chat template, and otherwise a BOS.
constexpr double kTemplateTokens = 64;
constexpr double kSpecialTokens = 2;
// A random word is only roughly one token, so lengths may miss their target by this share.
constexpr double kLengthTolerance = 0.1;
// Above this, so many events hold several tokens that ITL is no longer the time between tokens.
constexpr double kMaxTokensPerEvent = 1.25;
// Prompts that differ may still begin with the same word or two, which hit the cache.
constexpr double kAccidentalHitShare = 0.05;

double added_tokens(const LoadPlan& plan) {
  const bool is_templated =
      plan.api == Api::kChat || plan.prompts.chat_template != TemplateUse::kNever;
  return is_templated ? kTemplateTokens : kSpecialTokens;
}

void warn_of_client_limit(const LoadRound& round, const LoadFigures& figures, Warnings& warnings) {
  const double lag = figures.send_lag.percentile(99).value_or(0);
  std::optional<double> median_wait = figures.ttft.percentile(50);
  if (!median_wait) median_wait = figures.latency.percentile(50);
  std::string sign;
  if (round.peak_busy_share > kMaxClientBusyShare) {
    sign = "it was busy for " + format_percent(round.peak_busy_share) + " of a second";
  }
  if (lag > std::max(kMaxSendLagNs, kMaxSendLagShare * median_wait.value_or(0))) {
    sign = "P99 of its send lag is " + format_time(to_nanos(lag));
  }
  if (round.out_of_connections) {
    sign =
        fmt::format("it may open only {} connections; raise `ulimit -n`", figures.peak_concurrency);
  }
  if (!sign.empty()) {
    warnings.push_back(
        {"client-limited", "the client was the limit, and not only the server: " + sign});
  }
}

void warn_of_lengths(const LoadFigures& figures, const LoadPlan& plan, Warnings& warnings) {
  if (!figures.output_tokens || !figures.input_tokens) {
    warnings.push_back(
        {"no-usage",
         "the server did not count every request's tokens, so totals and token rates are unknown"});
    return;
  }
  const PromptOptions& asked = plan.prompts;
  const auto count = static_cast<double>(figures.completed);
  const RequestFigures& first_turns = figures.turns.empty() ? figures : figures.turns[0];
  const double input =
      first_turns.input_tokens.value_or(0) / static_cast<double>(first_turns.completed);
  const double wanted = asked.input_tokens + asked.prefix_tokens;
  const TokenRange range = input_range(asked);
  if (asked.has_random_lengths() && range.low == range.high &&
      std::abs(input - wanted) > kLengthTolerance * wanted + added_tokens(plan)) {
    warnings.push_back(
        {"lengths-differ", fmt::format("prompts had {} tokens, where {} were asked for",
                                       format_number(input), wanted)});
  }
  if (asked.ignore_eos && *figures.output_tokens < (1 - kLengthTolerance) * figures.asked_tokens) {
    warnings.push_back(
        {"lengths-differ", fmt::format("replies had {} tokens, where {} were asked for",
                                       format_number(*figures.output_tokens / count),
                                       format_number(figures.asked_tokens / count))});
  }
  const double per_event = *figures.output_tokens / static_cast<double>(figures.events);
  if (per_event > kMaxTokensPerEvent) {
    warnings.push_back(
        {"batched-tokens",
         fmt::format("an event holds {} tokens, so ITL is between events; TPOT is for each token",
                     format_number(per_event))});
  }
}

std::string advice_on_hits(const LoadPlan& plan) {
  if (!plan.cache_salt.empty()) return "the server seems to ignore cache_salt";
  if (!plan.prompts.reads_prompts() && plan.seed) {
    return "change or leave out --seed, or turn that off";
  }
  return "empty it first, or turn it off";
}

void warn_of_unknown_hits(const LoadPlan& plan, Warnings& warnings) {
  if (!plan.repeats_prompts() || plan.flushes_cache) return;
  const char* source = plan.prompts.reads_prompts() ? "a file has" : "--seed gives";
  const char* consequence = "if it has seen them, it looks faster than it is";
  if (!plan.cache_salt.empty()) consequence = "none did, unless it ignores cache_salt";
  warnings.push_back(
      {"cache-unknown",
       fmt::format("{} the same prompts each time, and the server did not say how many tokens "
                   "came from its cache; {}",
                   source, consequence)});
}

void warn_of_cache_hits(const LoadFigures& figures, const LoadPlan& plan, Warnings& warnings) {
  if (!figures.cached_tokens || !figures.input_tokens) {
    warn_of_unknown_hits(plan, warnings);
    return;
  }
  const auto count = static_cast<double>(figures.completed);
  const double reusable = figures.reusable_tokens.value_or(0);
  const double rest = *figures.input_tokens - reusable;
  // At most half of a prompt is put down to the template, or short prompts could never warn.
  const double added = std::clamp(rest / 2, kSpecialTokens * count, added_tokens(plan) * count);
  if (*figures.cached_tokens <= reusable + added + kAccidentalHitShare * rest) return;
  warnings.push_back({"cache-hits", format_percent(*figures.cached_tokens / *figures.input_tokens) +
                                        " of the prompts' tokens came from the server's cache; " +
                                        advice_on_hits(plan)});
}

}  // namespace

Warnings round_warnings(const LoadRound& round, const LoadFigures& figures, const LoadPlan& plan) {
  Warnings warnings;
  if (round.interrupted) {
    std::string pending = count_of(figures.unfinished, "request") + " under way";
    if (round.unsent > 0) pending += fmt::format(" and {} more due", round.unsent);
    warnings.push_back({"interrupted", "it was interrupted with " + pending +
                                           ", so the figures favour short ones"});
  }
  if (figures.failed > 0) {
    warnings.push_back(
        {"requests-failed",
         fmt::format("{} of {} failed, and are in no latency; most often: {}", figures.failed,
                     count_of(figures.failed + figures.completed, "request"),
                     figures.faults[0].reason)});
  }
  if (figures.falls_behind) {
    warnings.push_back({"falling-behind",
                        "the server did not keep up with this rate, so its queue would go on "
                        "growing in a longer run"});
  }
  warn_of_client_limit(round, figures, warnings);
  if (is_text(plan.api) && figures.completed > 0) {
    warn_of_lengths(figures, plan, warnings);
    warn_of_cache_hits(figures, plan, warnings);
  }
  const LoadLevel& level = round.level;
  if (level.rate == kNoLimit && !round.interrupted &&
      level.concurrency > static_cast<std::int64_t>(round.conversations)) {
    const char* noun = figures.turns.empty() ? "request" : "conversation";
    warnings.push_back({"too-few-requests", "with only " + count_of(round.conversations, noun) +
                                                ", that concurrency was never reached"});
  }
  return warnings;
}

}  // namespace laptime
