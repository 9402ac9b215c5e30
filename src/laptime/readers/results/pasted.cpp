#include "laptime/readers/results/pasted.h"

#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/logs/line.h"
#include "laptime/readers/logs/prefixes.h"

namespace laptime {
namespace {

/// Removes a shell's prompt, or the ">" of a quotation, from the front of `text`.
bool consume_prompt(std::string_view& text) {
  static const RE2 prompt(R"(\s*(?:(?:\([\w.-]+\) )?\S+@\S+[$#]|PS [^>]*>|\$|>+)(?: +|$))",
                          RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  if (!RE2::Consume(&rest, prompt)) return false;
  text = {rest.data(), rest.size()};
  return true;
}

/// A spreadsheet saves a pasted line as one cell, perhaps with empty ones after it.
std::string without_cell_marks(std::string_view text) {
  static const RE2 one_cell(R"re((?:"([^"]*)"|(\|.*\|))[,;\t]*)re", RE2::Latin1);
  std::string quoted;
  std::string markdown_row;
  if (!RE2::FullMatch(text, one_cell, &quoted, &markdown_row)) return std::string(text);
  return std::string(trim(quoted + markdown_row));
}

PastedLine clean_line(const logs::LogLine& line) {
  PastedLine pasted{.number = line.number, .unterminated = line.unterminated};
  std::string_view rest = line.text;
  while (!rest.empty()) {
    const bool is_quoted = trim_front(rest).starts_with('>');
    if (logs::consume_prefix(rest)) {
      pasted.had_prefix = true;
    } else if (consume_prompt(rest)) {
      pasted.had_prompt = !is_quoted;
    } else {
      break;
    }
  }
  pasted.text = without_cell_marks(trim(rest));
  return pasted;
}

}  // namespace

PastedText::PastedText(std::string_view text, const TableOptions& options)
    : decimal_mark(options.decimal_mark) {
  logs::for_each_line(*open_memory(text), [&](const logs::LogLine& line) {
    PastedLine pasted = clean_line(line);
    if (!pasted.text.empty()) lines.push_back(std::move(pasted));
  });
}

char diff_sign(const PastedLine& line) {
  static const RE2 changed("^[-+][A-Za-z|]", RE2::Latin1);
  return RE2::PartialMatch(line.text, changed) ? line.text[0] : '\0';
}

}  // namespace laptime
