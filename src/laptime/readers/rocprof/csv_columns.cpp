#include "laptime/readers/rocprof/csv_columns.h"

#include <algorithm>

#include "laptime/base/io/csv.h"
#include "laptime/base/io/source.h"
#include "laptime/base/text.h"

namespace laptime::rocprof {

Columns::Columns(std::span<const std::string_view> header) {
  positions_.fill(kAbsent);
  for (std::size_t i = 0; i < header.size(); ++i) {
    std::string name = lower_case(header[i]);
    std::ranges::replace(name, ' ', '_');
    if (const auto field = from_name<Field>(name)) positions_.at(index_of(*field)) = i;
    if (!name.empty()) width_ = i + 1;
  }
}

bool Columns::is_known() const {
  const bool lists_events = has(Field::kKernel) || has(Field::kFunction) || has(Field::kDirection);
  return lists_agents() || (lists_events && (has(Field::kStart) || has(Field::kCorrelation)));
}

std::optional<char> find_delimiter(std::string_view head) {
  if (!contains_any(lower_case(head), {"_id", "_timestamp", " id", " timestamp"})) {
    return std::nullopt;
  }
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::unique_ptr<Source> source = open_memory(head);
    CsvReader reader(*source, delimiter);
    for (auto row = reader.next(); !row.empty(); row = reader.next()) {
      if (Columns(row).is_known()) return delimiter;
    }
  }
  return std::nullopt;
}

}  // namespace laptime::rocprof
