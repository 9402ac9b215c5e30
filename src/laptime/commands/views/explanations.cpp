#include "laptime/commands/views/explanations.h"

#include "laptime/base/text.h"
#include "laptime/explain/wording/phrases.h"

namespace laptime {
namespace {

/// Returns the lines that show the first `max_rows` rows of evidence.
std::vector<std::string> evidence_lines(const std::vector<Evidence>& evidence,
                                        std::size_t max_rows) {
  constexpr std::size_t kWidth = 70;  // about what the table's other columns leave
  const std::string gap = "  ";
  std::vector<std::string> lines;
  std::size_t rows = 0;
  for (const auto& [subject, figures] : evidence) {
    // An indented row, such as a kernel's name, is part of the row above it.
    if (!subject.starts_with("  ")) ++rows;
    if (rows > max_rows) break;
    std::string line = shorten(printable(subject), kWidth);
    if (figures.empty() || display_width(line) + gap.size() + display_width(figures) <= kWidth) {
      line += gap + figures;
      lines.emplace_back(trim_back(line));
    } else {
      lines.push_back(line);
      lines.push_back(gap + figures);
    }
  }
  return lines;
}

/// Returns "in DecoderLayer/MLP, at model.py:41", without what the summary names already.
std::string where_text(const Explanation& explanation) {
  const std::string place = brief_location(explanation.where.place);
  const std::string source = brief_location(explanation.where.source);
  std::vector<std::string> parts;
  if (!place.empty() && !contains(explanation.summary, place)) {
    parts.push_back((explanation.where.of_gradients ? "in the gradients of " : "in ") + place);
  }
  if (!source.empty() && !contains(explanation.summary, source)) parts.push_back("at " + source);
  return join(parts, ", ");
}

}  // namespace

Value where_data(const Where& where) {
  return Object{{"place", null_if_empty(where.place)}, {"source", null_if_empty(where.source)}};
}

Object explanation_data(const Explanation& explanation) {
  List evidence;
  for (const Evidence& row : explanation.evidence) {
    const std::string text = row.subject + "  " + row.figures;
    evidence.emplace_back(trim(text));
  }
  return {{"summary", explanation.summary},
          {"advice", explanation.advice},
          {"where", where_data(explanation.where)},
          {"evidence", std::move(evidence)},
          {"confidence", name_of(explanation.confidence)}};
}

Table explanation_table(std::string title, Unit time_unit) {
  return {std::move(title), {{"", time_unit}, {"", Unit::kPercent}, {""}, {"", Unit::kProse}}};
}

void add_explanation(Table& table, const Explanation& explanation, Nanos whole,
                     std::size_t max_evidence) {
  std::string summary = explanation.summary;
  if (explanation.kind != CauseKind::kOther && explanation.confidence != Confidence::kHigh) {
    summary += " (" + std::string(name_of(explanation.confidence)) + " confidence)";
  }
  table.rows.push_back(
      {explanation.time, share(explanation.time, whole), name_of(explanation.kind), summary});
  if (max_evidence == 0) return;
  std::vector<std::string> details = evidence_lines(explanation.evidence, max_evidence);
  if (const std::string where = where_text(explanation); !where.empty()) details.push_back(where);
  // A cause that made B faster needs no advice.
  if (explanation.time > 0ns && !explanation.advice.empty()) details.push_back(explanation.advice);
  for (const std::string& text : details) table.rows.push_back({{}, {}, {}, text});
}

}  // namespace laptime
