#include "laptime/commands/bisect/report.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/bisect/commits.h"
#include "laptime/commands/bisect/traced_causes.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"

namespace laptime {
namespace {

// Culprits that make less than this share of the slowdown leave some of it unexplained, unless the
// rest is within so many times the noise.
constexpr double kNearlyAll = 0.85;
constexpr double kMinDeviationsOfRest = 2;
// A user must undo each culprit, so far more are named than in other lists.
constexpr std::size_t kMaxCulpritsNamed = 12;

const char* timed_item(const Bisection& found) {
  return found.metric == BisectMetric::kStep ? "step" : "run";
}

std::string times_text(const Bisection& found, std::optional<Nanos> from, std::optional<Nanos> to) {
  return fmt::format("{} -> {} per {}", cell_text(from, Unit::kTime), to ? format_time(*to) : "?",
                     timed_item(found));
}

std::string culprits_text(std::vector<std::string> culprits) {
  static const RE2 whole_id(R"((commit [0-9a-f]{10})[0-9a-f]+$)");
  for (std::string& culprit : culprits) RE2::Replace(&culprit, whole_id, R"(\1)");
  for (std::string& culprit : culprits) {
    RE2::Replace(&culprit, "^uncommitted changes to", "the uncommitted code in");
  }
  return list_in_words(std::move(culprits), kMaxCulpritsNamed);
}

std::string bisect_headline(const Bisection& found) {
  const std::string culprits = culprits_text(found.culprits);
  if (found.culprits.size() == 1 && found.commits.size() == 1 && found.commits[0].is_culprit() &&
      found.culprits[0] == found.commits[0].candidates[0].text && found.commits[0].after_level) {
    const CommitFinding& commit = found.commits[0];
    return fmt::format("{} is to blame: {}, {} as long", culprits,
                       times_text(found, commit.before_level, commit.after_level),
                       ratio_text(std::exp(commit.size)));
  }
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
    if (found.tries.empty() && found.is_of_revisions) {
      return "Good and bad do not differ: they are one commit";
    }
    if (found.tries.empty()) return "Good and bad do not differ in any setting";
    return "No value that was tried is faster";
  }
  const std::string times = times_text(found, found.good, found.bad);
  if (found.blames_code) return "Unsure which commit is to blame: " + times;
  switch (*found.contrast) {
    case Verdict::kSame: return "Good and bad do not differ in time: " + times;
    case Verdict::kFaster: return "Bad is faster than good: " + times;
    case Verdict::kUnsure: return "Unsure whether bad is slower than good: " + times;
    default: return "Bad is slower, but no set of settings is so each time: " + times;
  }
}

std::string effort_sentence(const Bisection& found) {
  std::string runs = count_of(found.runs, "run");
  if (found.resumed_runs > 0) runs += fmt::format(", {} of them from before", found.resumed_runs);
  const std::size_t settings = found.suspects.size() - (found.has_revisions ? 1 : 0);
  std::vector<std::string> searched;
  if (found.has_revisions) searched.push_back(found.suspects.back());
  if (settings > 0 || searched.empty()) {
    searched.push_back(count_of(settings, "differing setting"));
  }
  return fmt::format("It took {}, for {}; noise is {} between runs.", runs, join(searched, " and "),
                     cell_text(found.noise, Unit::kPercent));
}

Paragraph bisect_notes(const Bisection& found) {
  Paragraph notes;
  if (found.runs > 0) notes.lines.push_back(effort_sentence(found));
  if (found.with_culprits && found.good && found.bad && found.confirmed) {
    const double part =
        share(*found.with_culprits - *found.good, *found.bad - *found.good).value_or(1);
    const double rest = share(*found.bad, *found.with_culprits).value_or(1) - 1;
    if (part < kNearlyAll && rest > kMinDeviationsOfRest * found.noise.value_or(0)) {
      notes.lines.push_back(fmt::format("That is {} of the slowdown; bad takes {}.",
                                        format_percent(part), format_time(*found.bad)));
    }
  }
  for (const std::vector<std::string>& other : found.others) {
    if (other.empty()) continue;
    notes.lines.push_back(culprits_text(other) + " also makes most of the slowdown, without that.");
  }
  if (!found.fixes.empty()) {
    notes.lines.push_back("Bad is faster with " + list_in_words(found.fixes, kMaxCulpritsNamed) +
                          ".");
  }
  if (found.blames_code && found.commits.empty()) {
    notes.lines.emplace_back(
        "The code is slower, but no commit is by more than the noise. The loss may be spread over "
        "many.");
  }
  if (found.has_revisions && found.contrast == Verdict::kSame) {
    notes.lines.emplace_back(
        "Code is searched only if the command runs it from its directory. What is compiled or "
        "installed needs --build.");
  } else if (found.is_of_revisions) {
    if (found.contrast == Verdict::kFaster) {
      notes.lines.emplace_back("To find the commit that made it faster, swap the two.");
    }
  } else if (found.culprits.empty() && found.tries.empty() && found.contrast != Verdict::kSlower) {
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

Object bisection_data(const Bisection& found) {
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
          {"resumed_runs", found.resumed_runs},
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
          {"trials", std::move(trials)}};
}

}  // namespace

Report bisect_report(const Bisection& found, const Repository* checkout, const SearchLimits& limits,
                     const ViewOptions& options) {
  Report report{bisection_data(found),
                "trials",
                {Paragraph{{bisect_headline(found)}, Tone::kHeadline}},
                found.warnings};
  report.show(bisect_notes(found));
  List commits;
  List causes;  // those of the whole slowdown, or else of its largest commit
  const auto largest = std::ranges::max_element(found.commits, {}, &CommitFinding::size);
  for (const CommitFinding& commit : found.commits) {
    const TracedCauses traced(
        commit.traced, limits.for_parts(),
        {short_commit(commit.before.commit), short_commit(commit.after.commit)}, report.warnings);
    commits.emplace_back(
        show_commit(commit, traced.diff(), *checkout, found.secrets, options, report));
    if (&commit == &*largest && traced.diff() != nullptr) {
      causes = causes_data(*traced.diff(), false);
    }
  }
  report.show(trials_chart(found));
  report.show(trials_table(found));
  const TracedCauses traced(found.traced, limits, {"the fast run", "the slow run"},
                            report.warnings);
  if (const Diff* why = traced.diff()) {
    causes = causes_data(*why, false);
    Table table = causes_table(*why, options.top);
    table.title = verdict_title(why->judgement, why->options);
    report.show(std::move(table));
    report.show(diff_waterfall(*why));
  }
  append(report.data, {{"commits", std::move(commits)}, {"causes", std::move(causes)}});
  return report;
}

}  // namespace laptime
