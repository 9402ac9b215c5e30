#include "laptime/commands/views/comparability.h"

#include <map>

#include "laptime/base/text.h"

namespace laptime {

const char* severity_word(Severity severity) {
  switch (severity) {
    case Severity::kInfo: return "note";
    case Severity::kWarning: return "caution";
    default: return "withheld";
  }
}

List differences_data(std::span<const RunDifference> notes, bool with_run) {
  List rows;
  for (const RunDifference& note : notes) {
    Object row;
    if (with_run) row.push_back({"run", note.run});
    append(row, {{"field", note.field},
                 {"severity", name_of(note.severity)},
                 {"message", note.with_advice()}});
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Table cautions_table(std::span<const RunDifference> notes) {
  Table table{.columns = {{""}, {"", Unit::kProse}}, .page_only = true};
  for (const RunDifference& note : notes) {
    if (note.severity != Severity::kInfo) {
      table.rows.push_back({"not like for like", note.message + "."});
    }
  }
  return table;
}

std::vector<std::string> comparability_sentences(std::span<const RunDifference> notes,
                                                 const std::string& lead,
                                                 const std::vector<std::string>& shows_elsewhere) {
  std::vector<std::string> sentences;
  std::vector<std::string> lesser;
  for (const RunDifference& note : notes) {
    if (note.severity != Severity::kInfo) {
      sentences.push_back("Not like for like: " + note.message + ".");
    } else if (note.kind != RunDifference::Kind::kUnknown &&
               std::ranges::count(shows_elsewhere, note.field) == 0) {
      lesser.push_back(note.message);
    }
  }
  if (!lesser.empty()) sentences.push_back(lead + join(lesser, "; ") + ".");
  return sentences;
}

std::string unknowns_text(std::span<const RunDifference> notes) {
  constexpr std::size_t kMaxFactsNamed = 10;
  std::map<std::string, std::vector<std::string>> by_runs;
  for (const RunDifference& note : notes) {
    if (note.kind == RunDifference::Kind::kUnknown) by_runs[note.detail].push_back(note.field);
  }
  std::vector<std::string> clauses;
  clauses.reserve(by_runs.size());
  for (const auto& [runs, facts] : by_runs) {
    clauses.push_back(list_in_words(facts, kMaxFactsNamed) + ", for " + runs);
  }
  return join(clauses, "; ");
}

}  // namespace laptime
