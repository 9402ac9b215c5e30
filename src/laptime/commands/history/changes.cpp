#include "laptime/commands/history/changes.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/views/explanations.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/compare/history/change_pair.h"

namespace laptime {
namespace {

// The change opens to its whole diff, so the list names only its main causes.
constexpr std::size_t kMaxCausesInList = 2;
constexpr double kMinShareOfListedCause = 0.2;
constexpr std::size_t kMaxSetupChangesInList = 4;

std::string run_label(const StoredRun& run) {
  if (run.commit.empty() || contains(run.name, run.commit.substr(0, 7))) return run.name;
  return fmt::format("{} ({})", short_commit(run.commit), run.name);
}

std::string setup_text(const SetupChange& change) {
  const std::string values = change.before + " -> " + change.after;
  if (change.field == "device") return "A new GPU or other device: " + values;
  if (change.kind == SetupKind::kDriver) return "A new driver: " + values;
  if (change.kind == SetupKind::kVersion) {
    return fmt::format("A new version of {}: {}", change.field, values);
  }
  return fmt::format("A change of {}: {}", change.field, values);
}

/// A change of the machine is the reason, and a diff's causes then say where it shows. So it has no
/// time of its own.
Object setup_cause_data(const SetupChange& change) {
  Object row{{"cause", name_of(change.kind)}, {"delta_ns", Value()}};
  append(row, explanation_data({.confidence = Confidence::kMedium, .summary = setup_text(change)}));
  append(row, {{"field", change.field}, {"before", change.before}, {"after", change.after}});
  return row;
}

std::shared_ptr<const Report> diff_of(const HistoryChange& change, const CompareOptions& options,
                                      ViewOptions view, Warnings& warnings) {
  view.with_long_data = false;
  try {
    return std::make_shared<const Report>(diff_report(pair_of(change, options), view));
  } catch (const Error& error) {
    add_new_warnings(warnings,
                     {{"no-cause", std::string("a change has no diff: ") + error.what()}});
    return nullptr;
  }
}

List causes_of_diff(const Report* diff) {
  const Value* causes = diff == nullptr ? nullptr : find(diff->data, "causes");
  if (causes == nullptr) return {};
  List rows;
  for (const Value& cause : items_of(*causes)) {
    Object row = members_of(cause);
    std::erase_if(row, [](const Member& member) { return member.key == "claims"; });
    rows.emplace_back(std::move(row));
  }
  return rows;
}

void add_cause_sentences(const List& causes, std::vector<std::string>& details) {
  double whole = 0;
  for (const Value& cause : causes) whole += at(cause, "delta_ns").number().value_or(0);
  std::size_t listed = 0;
  for (const Value& cause : causes) {
    const double time = at(cause, "delta_ns").number().value_or(0);
    const std::string kind = text_of(at(cause, "cause"));
    if (kind == name_of(CauseKind::kOther) || whole == 0 || time / whole < kMinShareOfListedCause) {
      continue;
    }
    details.push_back(fmt::format("{} {}: {}", format_change(to_nanos(time)), kind,
                                  text_of(at(cause, "summary"))));
    if (++listed == kMaxCausesInList) return;
  }
}

/// The change came after the first of these, and no later than the second.
std::array<const StoredRun*, 2> range_of(const HistoryChange& change, const RunSeries& runs) {
  return {runs[std::max<std::size_t>(change.earliest, 1) - 1], runs[change.latest]};
}

std::optional<std::string> range_sentence(const HistoryChange& change, const RunSeries& runs,
                                          std::optional<std::size_t> commits) {
  const auto [good, bad] = range_of(change, runs);
  if (good->commit.empty() || bad->commit.empty()) {
    if (change.is_drift || change.earliest == change.latest) return std::nullopt;
    return fmt::format("It may be at any run from {} to {}.", runs[change.earliest]->name,
                       bad->name);
  }
  if (good->commit == bad->commit) return "The commit is the same as before.";
  if (commits == 1) return std::nullopt;
  const std::string from = short_commit(good->commit);
  const std::string to = short_commit(bad->commit);
  std::string text = fmt::format("It is in {}..{}", from, to);
  if (commits) text += ", of " + count_of(*commits, "commit");
  if (change.size < 0 || change.is_drift || !change.setup.empty()) return text + ".";
  return fmt::format("{}; `laptime bisect --good {} --bad {}` finds which.", text, from, to);
}

}  // namespace

std::string level_text(const HistorySeries& series, double level) {
  Run run = series.runs.back()->summary;
  run.figures[series.metric] = {figure_of_cost(level, series.metric)};
  return metric_text(run, series.metric);
}

ChangeView view_of_change(const HistoryChange& change, const HistorySeries& series,
                          const CommitGraph& graph, const CompareOptions& options,
                          const ViewOptions& view, Warnings& warnings) {
  const StoredRun& first = *series.runs[change.at];
  const auto [good, bad] = range_of(change, series.runs);
  const std::optional<std::size_t> commits = graph.commits_between(good->commit, bad->commit);
  ChangeView shown{.size = size_of_change(change.ratio()),
                   .place = "at " + run_label(first),
                   .diff = diff_of(change, options, view, warnings)};
  if (change.is_drift) {
    shown.place = fmt::format("in a drift from {} to {}", run_label(first), run_label(*bad));
  }
  if (change.metric != series.metric) {
    shown.place = fmt::format("in {}, {}", metric_column(change.metric).heading, shown.place);
  }

  List causes;
  for (const SetupChange& setup : change.setup) {
    if (causes.size() < kMaxSetupChangesInList) shown.details.push_back(setup_text(setup));
    causes.emplace_back(setup_cause_data(setup));
  }
  const List traced = causes_of_diff(shown.diff.get());
  add_cause_sentences(traced, shown.details);
  causes.insert(causes.end(), traced.begin(), traced.end());
  if (!change.lines.empty()) {
    shown.details.push_back(
        fmt::format("It shows in {}, and is within the noise of the total.",
                    count_of(change.lines.size(), first.is_traced ? "line" : "stage")));
  }
  if (const auto text = range_sentence(change, series.runs, commits)) {
    shown.details.push_back(*text);
  }

  shown.data = {{"run", first.name},
                {"commit", null_if_empty(first.commit)},
                {"ratio", change.ratio()},
                {"kind", change.is_drift ? "drift" : "step"},
                {"series", null_if_empty(series.name)},
                {"metric", name_of(change.metric)},
                {"only_in_lines", !change.lines.empty()},
                {"earliest_run", series.runs[change.earliest]->name},
                {"latest_run", bad->name},
                {"good_commit", null_if_empty(good->commit)},
                {"bad_commit", null_if_empty(bad->commit)},
                {"commits", commits},
                {"causes", std::move(causes)}};
  return shown;
}

}  // namespace laptime
