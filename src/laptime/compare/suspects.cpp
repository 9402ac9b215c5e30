#include "laptime/compare/suspects.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/units.h"
#include "laptime/compare/groups.h"
#include "laptime/readers/results/own_load.h"

namespace laptime {
namespace {

// Servers differ by a tenth or so in how many special tokens, which leave no text, they produce.
constexpr double kMinTextOfOthers = 0.8;

double completed_in_run(const Run& run) {
  return run.completed.value_or(0) / static_cast<double>(run.runs);
}

bool have_same_limits(const Run& a, const Run& b) {
  return std::ranges::all_of(std::array{"concurrency", "request_rate"},
                             [&](const char* name) { return a.number(name) == b.number(name); });
}

/// They are of one file, and neither a fact nor a heading tells their servers apart.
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
bool is_in_sweep_of_counts(const Run& run, const std::vector<Run*>& group) {
  if (run.number("concurrency") || run.number("request_rate")) return false;
  bool is_alone = true;  // the rest of its file is in other groups
  for (const Run* other : group) {
    if (differ_only_in_count(run, *other)) return true;
    if (other != &run && other->source == run.source) is_alone = false;
  }
  const auto count = run.facts.find("num_prompts");
  return is_alone && count != run.facts.end() && count->second.in_name;
}

/// It does not say how many it sent, and another at the same load completed more.
void check_lost_requests(Run& run, const Run& other) {
  if (!run.serves || run.failed || !run.completed || !have_same_limits(run, other)) {
    return;
  }

  const double own = completed_in_run(run);
  if (own >= (1 - kMaxFailedShare) * completed_in_run(other)) return;
  run.suspect = true;
  run.doubts.push_back(
      {"failed_requests", Severity::kBlocking,
       fmt::format("completed {} against the {} of {}, and does not count failures, so it may "
                   "have lost the rest and gets no ratio; if it sent no more, say so with --set "
                   "LABEL.num_prompts={:.0f}",
                   count_of(own, "request"), format_number(completed_in_run(other)), other.name,
                   own)});
}

void check_text(Run& run, const Run& other) {
  const std::optional<double> tokens = run.value(Metric::kTokens);
  if (!run.text_share || !other.text_share || !tokens ||
      *run.text_share >= kMinTextOfOthers * std::min(*other.text_share, 1.0)) {
    return;
  }
  const double by_text = *tokens * *run.text_share;
  run.suspect = true;
  run.doubts.push_back(
      {"tokens", Severity::kBlocking,
       fmt::format("counts {} tokens/s, but by its text has {}, where the text of {} holds {} of "
                   "its count, so it gets no ratio; if the count is right, use --allow "
                   "output_tokens",
                   format_number(*tokens), format_number(by_text), other.name,
                   format_percent(*other.text_share))});
}

void check_cache(Run& run, const Run& other) {
  const std::optional<std::string> hits = warmer_cache(run, other, other.name);
  if (!hits) return;
  run.suspect = true;
  run.doubts.push_back(
      {"cached_tokens", Severity::kBlocking,
       *hits + ", so it gets no ratio; if the cache is the point, use --allow shortcut"});
}

}  // namespace

void find_suspects(const std::vector<Run*>& group, const CompareOptions& options) {
  const bool trusts_counts = options.allows("output_tokens", FactRole::kShape);
  const bool allows_hits = options.allows("cached_tokens", FactRole::kShortcut);
  for (Run* run : group) {
    if (!run->passed() || !run->serves) continue;
    const bool is_swept = is_in_sweep_of_counts(*run, group);
    for (const Run* other : group) {
      if (!other->passed() || !other->serves) continue;
      if (!run->suspect && !is_swept) check_lost_requests(*run, *other);
      if (!run->suspect && !trusts_counts) check_text(*run, *other);
      if (!run->suspect && !allows_hits) check_cache(*run, *other);
    }
  }
}

}  // namespace laptime
