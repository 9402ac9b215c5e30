// What a reader must know before believing a round's figures.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/measure/load/figures.h"
#include "laptime/measure/load/lengths.h"

namespace laptime {
namespace {

constexpr double kBusiestClient = 0.9;
constexpr double kHarmlessLag = 10e6;
// What the server may add to each prompt: a few dozen tokens for a chat template, and else a BOS.
constexpr double kTemplateTokens = 64;
constexpr double kSpecialTokens = 2;
// Prompts that differ may still begin with the same word or two.
constexpr double kChanceHits = 0.05;

double added_tokens(const LoadPlan& plan) {
  const bool is_templated =
      plan.api == Api::kChat || plan.prompts.chat_template != TemplateUse::kNever;
  return is_templated ? kTemplateTokens : kSpecialTokens;
}

void doubt_client(const LoadRound& round, const LoadFigures& figures, Warnings& doubts) {
  const double lag = figures.send_lag.percentile(99).value_or(0);
  const double quickest =
      (figures.ttft.empty() ? figures.latency : figures.ttft).percentile(50).value_or(0);
  std::string sign;
  if (round.busiest > kBusiestClient) {
    sign = "it was busy for " + format_percent(round.busiest) + " of a second";
  }
  if (lag > std::max(kHarmlessLag, quickest / 10)) {
    sign = "P99 of its send lag is " + format_time(to_nanos(lag));
  }
  if (round.out_of_connections) {
    sign =
        fmt::format("it may open only {} connections; raise `ulimit -n`", figures.peak_concurrency);
  }
  if (!sign.empty()) {
    doubts.push_back(
        {"client-limited", "the client was the limit, and not only the server: " + sign});
  }
}

void doubt_tokens(const LoadFigures& figures, const LoadPlan& plan, Warnings& doubts) {
  if (!figures.output_tokens || !figures.input_tokens) {
    doubts.push_back(
        {"no-usage",
         "the server did not count every request's tokens, so totals and token rates are unknown"});
    return;
  }
  const PromptOptions& asked = plan.prompts;
  const auto count = static_cast<double>(figures.completed);
  const double input = *figures.input_tokens / count;
  const double wanted = asked.input_tokens + asked.prefix_tokens;
  const TokenRange range = input_range(asked);
  if (asked.has_random_lengths() && range.low == range.high &&
      std::abs(input - wanted) > 0.1 * wanted + added_tokens(plan)) {
    doubts.push_back(
        {"lengths-differ", fmt::format("prompts had {} tokens, where {} were asked for",
                                       format_number(input), wanted)});
  }
  if (asked.ignore_eos && *figures.output_tokens < 0.9 * figures.asked_tokens) {
    doubts.push_back(
        {"lengths-differ", fmt::format("replies had {} tokens, where {} were asked for",
                                       format_number(*figures.output_tokens / count),
                                       format_number(figures.asked_tokens / count))});
  }
  if (const double each = *figures.output_tokens / static_cast<double>(figures.events);
      each > 1.25) {
    doubts.push_back(
        {"batched-tokens",
         fmt::format("an event holds {} tokens, so ITL is between events; TPOT is for each token",
                     format_number(each))});
  }
}

std::string advice_on_hits(const LoadPlan& plan) {
  if (!plan.cache_salt.empty()) {
    return "the prompts begin alike, or the server ignores cache_salt";
  }
  if (plan.prompts.path.empty() && plan.seed) return "change or leave out --seed, or turn that off";
  return "empty it first, or turn it off";
}

void doubt_cache(const LoadFigures& figures, const LoadPlan& plan, Warnings& doubts) {
  if (!figures.cached_tokens || !figures.input_tokens) {
    if (!plan.repeats_prompts() || plan.flushes_cache) return;
    doubts.push_back(
        {"cache-unknown",
         fmt::format("{} the same prompts each time, and the server did not say how many tokens "
                     "came from its cache; {}",
                     plan.prompts.path.empty() ? "--seed gives" : "a file has",
                     plan.cache_salt.empty() ? "if it has seen them, it looks faster than it is"
                                             : "none did, unless it ignores cache_salt")});
    return;
  }
  const auto count = static_cast<double>(figures.completed);
  const double prefix = plan.prompts.prefix_tokens * count;
  const double rest = std::max(*figures.input_tokens - prefix, 0.0);
  // A template is taken for at most half of a prompt, or short prompts could never be doubted.
  const double added = std::clamp(rest / 2, kSpecialTokens * count, added_tokens(plan) * count);
  if (*figures.cached_tokens <= prefix + added + kChanceHits * rest) return;
  doubts.push_back({"cache-hits", format_percent(*figures.cached_tokens / *figures.input_tokens) +
                                      " of the prompts' tokens came from the server's cache; " +
                                      advice_on_hits(plan)});
}

}  // namespace

Warnings load_doubts(const LoadRound& round, const LoadFigures& figures, const LoadPlan& plan) {
  Warnings doubts;
  if (round.interrupted) {
    doubts.push_back({"interrupted",
                      "it was interrupted with " + count_of(figures.unfinished, "request") +
                          " under way" +
                          (round.unsent == 0 ? "" : fmt::format(" and {} more due", round.unsent)) +
                          ", so the figures favour short ones"});
  }
  if (figures.failed > 0) {
    doubts.push_back(
        {"requests-failed",
         fmt::format("{} of {} failed, and are in no latency; most often: {}", figures.failed,
                     count_of(figures.failed + figures.completed, "request"),
                     figures.faults[0].reason)});
  }
  if (figures.falls_behind) {
    doubts.push_back({"falling-behind",
                      "the server did not keep up with this rate, so its queue would go on "
                      "growing in a longer run"});
  }
  doubt_client(round, figures, doubts);
  if (is_text(plan.api) && figures.completed > 0) {
    doubt_tokens(figures, plan, doubts);
    doubt_cache(figures, plan, doubts);
  }
  const LoadLevel& level = round.level;
  if (level.rate == kNoLimit && !round.interrupted &&
      level.concurrency > std::ssize(round.requests)) {
    doubts.push_back({"too-few-requests", "with only " +
                                              count_of(round.requests.size(), "request") +
                                              ", that concurrency was never reached"});
  }
  return doubts;
}

}  // namespace laptime
