#include "laptime/readers/results/cells.h"

#include <re2/re2.h>

#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/model/facts.h"

namespace laptime {

std::string plain_cell(std::string_view cell) {
  if (cell.size() > 4 && cell.starts_with("**") && cell.ends_with("**")) {
    cell = cell.substr(2, cell.size() - 4);
  }
  return std::string(trim(cell));
}

std::vector<std::string> cells_of(std::string_view line, char delimiter) {
  const std::unique_ptr<Source> source = open_memory(line);
  CsvReader reader(*source, delimiter);
  std::vector<std::string> cells;
  for (const std::string_view cell : reader.next()) cells.push_back(plain_cell(cell));
  return cells;
}

std::string key_of_heading(const std::string& heading) {
  return snake_case(heading.substr(0, heading.find(" (")));
}

std::string cell_in_message(std::string_view cell) {
  constexpr std::size_t kMaxWidth = 40;  // so that the message fits a terminal's line
  return shorten(printable(cell), kMaxWidth);
}

bool is_blank_cell(std::string_view cell) {
  static const RE2 blank(R"((?i)|-+|–|—|\?|n/?a|#n/a|nan|null|tbd|pending|unknown|-?inf)");
  return RE2::FullMatch(cell, blank);
}

bool is_total_label(std::string_view cell) {
  static const RE2 total(R"((?i)(grand )?totals?:?|sum|average|avg|mean|geomean|overall)");
  return RE2::FullMatch(cell, total);
}

std::optional<RunStatus> status_in(std::string_view cell) {
  static const RE2 oom("(cuda_|hip_|gpu_)?(oom|out_of_memory)(_.*)?");
  static const RE2 timeout("(timeout|timed_out|hang|hangs|hung)(_.*)?");
  static const RE2 blocked("(blocked|unsupported|not_supported|skipped)(_.*)?");
  static const RE2 failed("(fail|fails|failed|error|crash|crashed|dnf|diverged)(_.*)?");
  const std::string words = snake_case(cell);
  if (RE2::FullMatch(words, oom)) return RunStatus::kOom;
  if (RE2::FullMatch(words, timeout)) return RunStatus::kTimeout;
  if (RE2::FullMatch(words, blocked)) return RunStatus::kBlocked;
  if (RE2::FullMatch(words, failed)) return RunStatus::kFail;
  return std::nullopt;
}

}  // namespace laptime
