#include "support/commands.h"

#include <cmath>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime::test {

Value CommandTest::printed(const std::string& command) const {
  const Outcome outcome = run(command);
  if (outcome.out.empty()) throw Error(command + " printed nothing: " + outcome.err);
  return parse_json(outcome.out);
}

Value CommandTest::stored(const std::string& name) const {
  return parse_json(read_bytes(path(name)));
}

void CommandTest::write_program(const std::string& name, const std::string& script) const {
  write(name, "#!/bin/sh\n" + script + "\n");
  std::filesystem::permissions(path(name), std::filesystem::perms::owner_all);
}

std::string CommandTest::refusal(const std::string& command) const {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 2) << command << "\n" << outcome.out;
  return outcome.err;
}

Strings column(const Value& rows, const std::string& key) {
  Strings texts;
  for (const Value& row : items_of(rows)) texts.push_back(text_of(at(row, key)));
  return texts;
}

double number_at(const Value& object, const std::string& key) {
  return at(object, key).number().value_or(std::nan(""));
}

const Value& row_at(const Value& report, std::size_t index) {
  return items_of(at(report, "rows")).at(index);
}

std::string notes_on(const Value& report, const std::string& field) {
  Strings notes;
  for (const Value& note : items_of(at(report, "comparability"))) {
    if (text_of(at(note, "field")) == field) {
      notes.push_back(text_of(at(note, "severity")) + ": " + text_of(at(note, "message")));
    }
  }
  return join(notes, "\n");
}

std::string unwrapped(const std::string& text) {
  std::string line;
  for (const char c : text) {
    if (!is_space(c)) {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

std::string awaiting(const std::string& condition) {
  return "tries=0; until " + condition +
         "; do [ $((tries += 1)) -lt 3000 ] || exit 99; sleep 0.02; done\n";
}

}  // namespace laptime::test
