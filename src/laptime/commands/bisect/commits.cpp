#include "laptime/commands/bisect/commits.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"
#include "laptime/measure/bisect/changed_lines.h"

namespace laptime {
namespace {

constexpr std::size_t kMaxCandidatesListed = 12;

std::string change_label(const CodeChange& change) {
  if (change.commit.empty()) return change.text;
  return short_commit(change.commit) + " " + change.subject;
}

Paragraph commit_paragraph(const CommitFinding& found) {
  std::string effect = "times out";
  if (found.before_level && found.after_level) {
    effect = fmt::format("is {} ({} -> {})", size_of_change(std::exp(found.size)),
                         format_time(*found.before_level), format_time(*found.after_level));
  }
  const CodeChange& last = found.candidates.back();
  if (found.candidates.size() > 1) {
    return {
        {fmt::format("After one of these {} it {}. Runs could not tell which, as where they fail.",
                     count_of(found.candidates.size(), "commit"), effect)}};
  }
  const char* with = last.kind == CodeChangeKind::kMissing ? "Without" : "With";
  Paragraph paragraph{{fmt::format("{} {}, it {}.", with, printable(change_label(last)), effect)}};
  if (last.kind == CodeChangeKind::kMerge && found.size > 0) {
    paragraph.lines.emplace_back(
        "That is a merge, and the commits that it brought in were not found to be so slow on their "
        "own branch.");
  }
  return paragraph;
}

Table candidates_table(const CommitFinding& found) {
  Table table{"", {{"commit"}}};
  if (found.candidates.size() == 1) return table;
  for (const CodeChange& change : found.candidates) table.rows.push_back({change_label(change)});
  keep_top(table, kMaxCandidatesListed, {});
  return table;
}

Table changed_lines_table(const std::vector<ChangedLines>& changes) {
  Table table{"Its changes", {{"at"}, {"line"}}};
  if (!changes.empty() && !changes[0].named.empty()) {
    table.title = "Its changes where the trace points: " + changes[0].named;
  }
  for (const ChangedLines& change : changes) {
    std::string place = fmt::format("{}:{}", change.path, change.line);
    std::size_t indentation = std::string::npos;
    for (const std::string& line : change.lines) {
      if (line != "...") indentation = std::min(indentation, line.find_first_not_of(" \t", 1));
    }
    for (std::string line : change.lines) {
      if (line != "...") line.replace(1, indentation - 1, " ");
      table.rows.push_back({std::exchange(place, ""), line});
    }
  }
  return table;
}

List changed_lines_data(const std::vector<ChangedLines>& changes) {
  List data;
  for (const auto& [path, line, lines, named] : changes) {
    data.emplace_back(Object{
        {"path", path}, {"line", line}, {"text", lines}, {"named_by_trace", null_if_empty(named)}});
  }
  return data;
}

}  // namespace

Object show_commit(const CommitFinding& found, const Diff* why, const Repository& checkout,
                   const Secrets& secrets, const ViewOptions& options, Report& report) {
  report.show(commit_paragraph(found));
  report.show(candidates_table(found));
  List causes;
  if (why != nullptr) {
    causes = causes_data(*why, false);
    report.show(causes_table(*why, options.top));
    report.show(diff_waterfall(*why));
  }
  std::vector<ChangedLines> changes;
  if (found.size > 0) {
    changes = changed_lines(checkout, found.before.commit, found.after.commit, why, secrets);
  }
  report.show(changed_lines_table(changes));

  List candidates;
  for (const CodeChange& change : found.candidates) {
    candidates.push_back(null_if_empty(change.commit));
  }
  const CodeChange& last = found.candidates.back();
  const bool is_one = found.candidates.size() == 1;
  return {{"commit", value_if(is_one, null_if_empty(last.commit))},
          {"subject", value_if(is_one, null_if_empty(last.subject))},
          {"kind", is_one ? name_of(last.kind) : "range"},
          {"before_ns", found.before_level},
          {"after_ns", found.after_level},
          {"ratio", value_if(found.after_level.has_value(), std::exp(found.size))},
          {"candidates", std::move(candidates)},
          {"changed_lines", changed_lines_data(changes)},
          {"causes", std::move(causes)}};
}

}  // namespace laptime
