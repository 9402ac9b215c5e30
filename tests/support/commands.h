// A scratch folder in which a test runs laptime, and reads its JSON.
#pragma once

#include <gtest/gtest.h>

#include "laptime/base/json.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {

class CommandTest : public ::testing::Test, public Scratch {
 protected:
  /// The JSON that a command prints; its own `--format json` is in it. Throws with its errors if
  /// none.
  [[nodiscard]] Value printed(const std::string& command) const;
  [[nodiscard]] Value stored(const std::string& name) const;
  void write_program(const std::string& name, const std::string& script) const;
  /// The message of a command that must exit with 2.
  [[nodiscard]] std::string refusal(const std::string& command) const;
};

/// One member of each row, as text.
Strings column(const Value& rows, const std::string& key);
/// NaN if it is no number.
double number_at(const Value& object, const std::string& key);
const Value& row_at(const Value& report, std::size_t index);
/// The messages of `comparability` for a field, each after its severity.
std::string notes_on(const Value& report, const std::string& field);
/// With each run of white space as one space, so that wrapping does not matter.
std::string unwrapped(const std::string& text);

/// Shell that waits until `condition` holds, for at most a minute.
std::string awaiting(const std::string& condition);

}  // namespace laptime::test
