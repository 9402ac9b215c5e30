// Where tools count differently, or one result seems to have done less than the others.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/units.h"
#include "laptime/compare/ranking.h"
#include "laptime/readers/results/own_load.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// With a token in each chunk, the mean gap is about the TPOT. This much more shows several.
constexpr double kSeveralTokensInChunk = 1.2;
// Servers differ by a tenth or so in how many special tokens, which leave no text, they produce.
constexpr double kLeastTextOfOthers = 0.8;

/// `laptime load` counts the wait for a slot. No other benchmark does.
void leave_out_wait(Run& result) {
  using enum Metric;
  const std::optional<double> before = result.value(kTime);
  for (const Metric metric :
       {kTime, kMedianTime, kP95Time, kP99Time, kTtft, kMedianTtft, kP99Ttft, kGoodput}) {
    result.figures.erase(metric);
    if (result.from_sending.contains(metric)) {
      result.figures[metric] = result.from_sending.at(metric);
    }
  }
  const double wait = before.value_or(0) - result.value(kTime).value_or(0);
  if (wait <= 0) return;
  result.doubts.push_back(
      {"queue_time", Severity::kInfo,
       fmt::format("has its latencies shown without the wait for a slot, {} on average, since "
                   "other benchmarks leave that out",
                   format_time(to_nanos(wait * 1e9)))});
}

/// SGLang spreads a chunk's gap over its tokens. Other benchmarks give the gap.
void leave_out_chunk_gaps(Run& result) {
  const std::optional<double> tpot = result.value(Metric::kTpot);
  if (!tpot || !(result.value(Metric::kItl) > kSeveralTokensInChunk * *tpot)) return;
  result.figures.erase(Metric::kItl);
  result.doubts.push_back({"itl", Severity::kInfo,
                           "has an ITL between chunks of several tokens, where SGLang's is for "
                           "each token, so it is left out; TPOT is alike in both"});
}

double completed_in_run(const Run& result) {
  return result.completed.value_or(0) / static_cast<double>(result.runs);
}

bool have_same_limits(const Run& a, const Run& b) {
  return std::ranges::all_of(std::array{"concurrency", "request_rate"},
                             [&](const char* name) { return a.number(name) == b.number(name); });
}

/// They are of one file, and neither a field nor a heading tells their servers apart.
bool differ_only_in_count(const Run& a, const Run& b) {
  static const RE2 count_or_place(R"((, )?\b(num_prompts|line|entry) \d+)");
  if (a.source != b.source || !differ_in("num_prompts", a, b)) return false;
  std::array names{a.name, b.name};
  for (std::string& name : names) RE2::GlobalReplace(&name, count_or_place, "");
  return names[0] == names[1] && std::ranges::none_of(a.facts, [&](const auto& entry) {
           return entry.first != "num_prompts" && differ_in(entry.first, a, b);
         });
}

/// With no limit, all prompts are sent at once, so one server at several counts is a sweep of
/// loads.
bool is_in_sweep_of_counts(const Run& result, const std::vector<Run*>& group) {
  if (result.number("concurrency") || result.number("request_rate")) return false;
  bool is_alone = true;  // the rest of its file is in other groups
  for (const Run* other : group) {
    if (differ_only_in_count(result, *other)) return true;
    if (other != &result && other->source == result.source) is_alone = false;
  }
  const auto count = result.facts.find("num_prompts");
  return is_alone && count != result.facts.end() && count->second.in_name;
}

/// It does not say how many it sent, and another at the same load completed more.
void check_lost_requests(Run& result, const Run& other) {
  if (!result.serves || result.failed || !result.completed || !have_same_limits(result, other)) {
    return;
  }

  const double own = completed_in_run(result);
  if (own >= (1 - kMostFailedRequests) * completed_in_run(other)) return;
  result.suspect = true;
  result.doubts.push_back(
      {"failed_requests", Severity::kBlocking,
       fmt::format("completed {} against the {} of {}, and does not count failures, so it may "
                   "have lost the rest and gets no ratio; if it sent no more, say so with --set "
                   "LABEL.num_prompts={:.0f}",
                   count_of(own, "request"), format_number(completed_in_run(other)), other.name,
                   own)});
}

void check_text(Run& result, const Run& other) {
  if (!result.text_share || !other.text_share || !result.value(Metric::kTokens) ||
      *result.text_share >= kLeastTextOfOthers * std::min(*other.text_share, 1.0)) {
    return;
  }
  result.suspect = true;
  result.doubts.push_back(
      {"tokens", Severity::kBlocking,
       fmt::format("counts {} tokens/s, but by its text has {}, where the text of {} holds {} of "
                   "its count, so it gets no ratio; if the count is right, use --allow "
                   "output_tokens",
                   format_number(*result.value(Metric::kTokens)),
                   format_number(*result.value(Metric::kTokens) * *result.text_share), other.name,
                   format_percent(*other.text_share))});
}

void check_cache(Run& result, const Run& other) {
  const std::optional<std::string> hits = warmer_cache(result, other, other.name);
  if (!hits) return;
  result.suspect = true;
  result.doubts.push_back(
      {"cached_tokens", Severity::kBlocking,
       *hits + ", so it gets no ratio; if the cache is the point, use --allow shortcut"});
}

}  // namespace

void put_on_one_footing(std::vector<Run>& results) {
  const bool has_other_tool = std::ranges::any_of(results, [](const Run& result) {
    return result.from_sending.empty() && result.completed != 0 && !result.figures.empty() &&
           (result.serves || result.format == "table");
  });
  const bool has_sglang = std::ranges::count(results, "sglang", &Run::format) > 0;
  const bool has_mix = std::ranges::any_of(
      results, [](const Run& result) { return result.facts.contains("input_per_output"); });
  for (Run& result : results) {
    if (has_mix && result.number("input_tokens") && !result.facts.contains("input_per_output")) {
      set_token_mix(result, result.number("input_tokens"), result.number("output_tokens"));
    }
    if (has_other_tool && !result.from_sending.empty()) leave_out_wait(result);
    if (has_sglang && result.format != "sglang") leave_out_chunk_gaps(result);
  }
}

void find_suspects(const std::vector<Run*>& group, const RankingOptions& options) {
  const bool trusts_counts = options.allows("output_tokens", FactRole::kShape);
  const bool allows_hits = options.allows("cached_tokens", FactRole::kShortcut);
  for (Run* result : group) {
    if (!result->passed() || !result->serves) continue;
    const bool is_swept = is_in_sweep_of_counts(*result, group);
    for (const Run* other : group) {
      if (!other->passed() || !other->serves) continue;
      if (!result->suspect && !is_swept) check_lost_requests(*result, *other);
      if (!result->suspect && !trusts_counts) check_text(*result, *other);
      if (!result->suspect && !allows_hits) check_cache(*result, *other);
    }
  }
}

}  // namespace laptime
