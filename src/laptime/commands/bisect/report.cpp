#include "laptime/commands/bisect/report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"

namespace laptime {
namespace {

// Culprits that make less than this share of the slowdown leave some of it unexplained.
constexpr double kNearlyAll = 0.85;
// A user must undo each culprit, so far more are named than in other lists.
constexpr std::size_t kMaxCulpritsNamed = 12;

const char* timed_item(const Bisection& found) {
  return found.metric == BisectMetric::kStep ? "step" : "run";
}

std::string times_text(const Bisection& found, std::optional<Nanos> from, std::optional<Nanos> to) {
  return fmt::format("{} -> {} per {}", cell_text(from, Unit::kTime), to ? format_time(*to) : "?",
                     timed_item(found));
}

std::string bisect_headline(const Bisection& found) {
  const std::string culprits = list_in_words(found.culprits, kMaxCulpritsNamed);
  if (found.with_culprits && found.good && found.confirmed) {
    return fmt::format("{} {} to blame: {}, {} as long", culprits,
                       found.culprits.size() > 1 ? "are together" : "is",
                       times_text(found, found.good, found.with_culprits),
                       ratio_text(share(*found.with_culprits, *found.good).value_or(1)));
  }
  if (!found.culprits.empty()) {
    std::string text = culprits + (found.culprits.size() > 1 ? " are to blame" : " is to blame");
    if (found.contrast == Verdict::kSlower && found.confirmed) text += " for the timeout";
    return text;
  }
  if (!found.contrast) {
    if (found.tries.empty()) return "Good and bad do not differ in any setting";
    return "No value that was tried is faster";
  }
  const std::string times = times_text(found, found.good, found.bad);
  switch (*found.contrast) {
    case Verdict::kSame: return "Good and bad do not differ in time: " + times;
    case Verdict::kFaster: return "Bad is faster than good: " + times;
    case Verdict::kUnsure: return "Unsure whether bad is slower than good: " + times;
    default: return "Bad is slower, but no set of settings is so each time: " + times;
  }
}

Paragraph bisect_notes(const Bisection& found) {
  Paragraph notes;
  if (found.runs > 0) {
    notes.lines.push_back(fmt::format("It took {}, for {}; noise is {} between runs.",
                                      count_of(found.runs, "run"),
                                      count_of(found.suspects.size(), "differing setting"),
                                      cell_text(found.noise, Unit::kPercent)));
  }
  if (found.with_culprits && found.good && found.bad && found.confirmed) {
    const double part =
        share(*found.with_culprits - *found.good, *found.bad - *found.good).value_or(1);
    if (part < kNearlyAll) {
      notes.lines.push_back(fmt::format("That is {} of the slowdown; bad takes {}.",
                                        format_percent(part), format_time(*found.bad)));
    }
  }
  for (const std::vector<std::string>& other : found.others) {
    notes.lines.push_back(list_in_words(other, kMaxCulpritsNamed) +
                          " also makes most of the slowdown, without that.");
  }
  if (!found.fixes.empty()) {
    notes.lines.push_back("Bad is faster with " + list_in_words(found.fixes, kMaxCulpritsNamed) +
                          ".");
  }
  if (found.culprits.empty() && found.tries.empty() && found.contrast != Verdict::kSlower) {
    notes.lines.emplace_back(
        "A setting that is on by default is in no diff; --try NAME=a,b flips one.");
  }
  return notes;
}

Table trials_table(const Bisection& found) {
  Table table{"Measured",
              {{found.metric == BisectMetric::kStep ? "step" : "wall", Unit::kTime},
               {"runs", Unit::kNumber},
               {"configuration"},
               {"failure"}}};
  for (const Trial& trial : found.trials) {
    table.rows.push_back({trial.level, trial.times.size(), trial.label, trial.failure});
  }
  drop_empty_columns(table);
  return table;
}

std::optional<Chart> trials_chart(const Bisection& found) {
  Panel panel{"", {std::string("time per ") + timed_item(found), Unit::kTime}};
  for (const Trial& trial : found.trials) {
    panel.bars.push_back({.label = trial.label,
                          .value = to_double(trial.level.value_or(0ns)),
                          .note = trial.level ? format_time(*trial.level) : "failed"});
  }
  if (panel.bars.empty()) return std::nullopt;
  return Chart{"Each configuration", Bars{{}, {std::move(panel)}}};
}

Object bisection_data(const Bisection& found, const Diff* why) {
  List tries;
  for (const auto& [setting, level, contrast] : found.tries) {
    tries.emplace_back(Object{{"setting", setting},
                              {"ns", level},
                              {"verdict", contrast ? Value(name_of(*contrast)) : Value()}});
  }
  List trials;
  for (const Trial& trial : found.trials) {
    trials.emplace_back(Object{{"name", trial.label},
                               {"settings", trial.settings},
                               {"ns", trial.level},
                               {"times_ns", trial.times},
                               {"failure", null_if_empty(trial.failure)}});
  }
  const Verdict without_search = found.fixes.empty() ? Verdict::kSame : Verdict::kSlower;
  return {{"command", "bisect"},
          {"verdict", name_of(found.contrast.value_or(without_search))},
          {"culprits", found.culprits},
          {"runs", found.runs},
          {"confirmed", found.confirmed},
          {"metric", name_of(found.metric)},
          {"good_ns", found.good},
          {"bad_ns", found.bad},
          {"culprits_ns", found.confirmed ? found.with_culprits : std::nullopt},
          {"noise", found.noise},
          {"suspects", found.suspects},
          {"other_culprits", found.others},
          {"fixes", found.fixes},
          {"tries", std::move(tries)},
          {"trials", std::move(trials)},
          {"causes", why == nullptr ? List{} : causes_data(*why, false)}};
}

}  // namespace

Report bisect_report(const Bisection& found, const Diff* why, const ViewOptions& options) {
  Report report{bisection_data(found, why),
                "trials",
                {Paragraph{{bisect_headline(found)}, Tone::kHeadline}},
                found.warnings};
  report.show(bisect_notes(found));
  report.show(trials_chart(found));
  if (!found.trials.empty()) report.show(trials_table(found));
  if (why == nullptr) return report;
  add_new_warnings(report.warnings, why->warnings);
  Table causes = causes_table(*why, options.top);
  causes.title = verdict_title(why->judgement, why->options);
  report.show(std::move(causes));
  report.show(diff_waterfall(*why));
  return report;
}

}  // namespace laptime
