#include "laptime/views/explanations.h"

#include "laptime/base/text.h"

namespace laptime {

Value where_data(const Where& where) {
  return Object{{"place", or_null(where.place)}, {"source", or_null(where.source)}};
}

Object explanation_data(const Explanation& explanation) {
  return {{"summary", explanation.summary},
          {"advice", explanation.advice},
          {"where", where_data(explanation.where)},
          {"evidence", explanation.evidence}};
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
  for (std::size_t i = 0; i < std::min(most_evidence, explanation.evidence.size()); ++i)
    add_text(explanation.evidence[i]);
  std::vector<std::string> where;
  if (!contains(explanation.summary, explanation.where.place))
    where.push_back("in " + explanation.where.place);
  if (!explanation.where.source.empty()) where.push_back("at " + explanation.where.source);
  if (!where.empty()) add_text(join(where, ", "));
  if (!explanation.advice.empty()) add_text(explanation.advice);
}

}  // namespace laptime
