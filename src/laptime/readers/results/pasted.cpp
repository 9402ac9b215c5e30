#include "laptime/readers/results/pasted.h"

#include <re2/re2.h>

#include "laptime/base/io/csv.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/line.h"

namespace laptime {
namespace {

PastedLine pasted_line(const logs::LogLine& line) {
  static const RE2 stamp(
      R"(\s*(?:\[[^\]"{]{1,80}\]:?(?:<std\w+>:)?|\([^)]*pid=\d+[^)]*\)|)"
      R"((?:\d{4}[-/])?(?:\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?:?|)"
      R"((?:INFO|DEBUG|WARNING):?|\d+:|std(?:out|err) F|[\w.]+[-_]\d+ +\|)(?:[ \t]+-)?(?:[ \t]+|$))",
      RE2::Latin1);
  static const RE2 prompt(R"(\s*(?:(?:\([\w.-]+\) )?\S+@\S+[$#]|PS [^>]*>|\$|>+)(?: +|$))",
                          RE2::Latin1);
  PastedLine pasted{.number = line.number, .unterminated = line.unterminated};
  re2::StringPiece rest(line.text.data(), line.text.size());
  while (!rest.empty()) {
    if (RE2::Consume(&rest, stamp)) {
      pasted.is_stamped = true;
    } else if (const bool is_quoted = trim({rest.data(), rest.size()}).starts_with('>');
               RE2::Consume(&rest, prompt)) {
      pasted.is_typed = !is_quoted;
    } else {
      break;
    }
  }
  pasted.text = trim({rest.data(), rest.size()});
  // A spreadsheet saves a pasted line as one cell, perhaps with empty ones after it.
  static const RE2 one_cell(R"re((?:"([^"]*)"|(\|.*\|))[,;\t]*)re", RE2::Latin1);
  if (std::string quoted, row; RE2::FullMatch(pasted.text, one_cell, &quoted, &row)) {
    pasted.text = trim(quoted + row);
  }
  return pasted;
}

}  // namespace

Pasted::Pasted(std::string_view text, const TableOptions& options)
    : decimal_mark(options.decimal_mark) {
  logs::for_each_line(*open_memory(text), [&](const logs::LogLine& line) {
    PastedLine pasted = pasted_line(line);
    if (!pasted.text.empty()) lines.push_back(std::move(pasted));
  });
}

std::vector<std::string> cells_of(std::string_view line, char delimiter) {
  const std::unique_ptr<Source> source = open_memory(line);
  CsvReader reader(*source, delimiter);
  std::vector<std::string> cells;
  for (std::string_view cell : reader.next()) {
    if (cell.size() > 4 && cell.starts_with("**") && cell.ends_with("**")) {
      cell = cell.substr(2, cell.size() - 4);
    }
    cells.emplace_back(trim(cell));
  }
  return cells;
}

}  // namespace laptime
