#include "laptime/commands/views/explanations.h"

#include "laptime/base/text.h"
#include "laptime/explain/features.h"

namespace laptime {

Value where_data(const Where& where) {
  return Object{{"place", or_null(where.place)}, {"source", or_null(where.source)}};
}

Object explanation_data(const Explanation& explanation) {
  List evidence;
  for (const auto& [subject, figures] : explanation.evidence) {
    evidence.emplace_back(trim(std::string(subject).append("  ").append(figures)));
  }
  return {{"summary", explanation.summary},
          {"advice", explanation.advice},
          {"where", where_data(explanation.where)},
          {"evidence", std::move(evidence)}};
}

Table explanation_table(std::string title, Unit time_unit) {
  return {std::move(title), {{"", time_unit}, {"", Unit::kPercent}, {""}, {"", Unit::kProse}}};
}

void add_explanation(Table& table, const Explanation& explanation, Nanos whole,
                     std::size_t most_evidence) {
  const auto add_text = [&](const std::string& text) { table.rows.push_back({{}, {}, {}, text}); };
  table.rows.push_back({explanation.time, share(explanation.time, whole), name_of(explanation.kind),
                        explanation.summary});
  if (most_evidence == 0) return;
  constexpr std::size_t kWidth = 70;  // about what the other columns leave
  for (const auto& [subject, figures] : explanation.evidence) {
    // The two runs' kernels are indented beneath a line, and are part of it.
    if (!subject.starts_with("  ") && most_evidence-- == 0) break;
    const std::string shown = shorten(printable(subject), kWidth);
    if (figures.empty() || display_width(shown) + display_width(figures) + 2 <= kWidth) {
      add_text(std::string(trim_back(std::string(shown).append("  ").append(figures))));
    } else {
      add_text(shown);
      add_text("  " + figures);
    }
  }
  std::vector<std::string> where;
  for (const auto& [word, path] :
       {std::pair(explanation.where.of_gradients ? "in the gradients of " : "in ",
                  explanation.where.place),
        std::pair<const char*, std::string>("at ", explanation.where.source)}) {
    const std::string brief = brief_location(path);
    if (!contains(explanation.summary, brief)) where.push_back(word + brief);
  }
  if (!where.empty()) add_text(join(where, ", "));
  // What made B faster needs no mending.
  if (explanation.time > 0ns && !explanation.advice.empty()) add_text(explanation.advice);
}

}  // namespace laptime
