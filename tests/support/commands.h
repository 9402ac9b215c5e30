// A scratch folder in which a test runs laptime, and reads its JSON.
#pragma once

#include <gtest/gtest.h>

#include "laptime/base/json.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {

class CommandTest : public ::testing::Test, public Scratch {
 protected:
  /// Returns the JSON that a command prints; the command must include `--format json`. If it prints
  /// nothing, this throws with its errors.
  [[nodiscard]] Value printed(const std::string& command) const;
  /// Returns the JSON in a file of the scratch folder.
  [[nodiscard]] Value stored(const std::string& name) const;
  /// Writes an executable shell script.
  void write_program(const std::string& name, const std::string& script) const;
  /// Returns the message of a command that must exit with 2.
  [[nodiscard]] std::string refusal(const std::string& command) const;
};

/// Returns one member of each row, as text.
Strings column(const Value& rows, const std::string& key);
/// Returns NaN if the member is no number.
double number_at(const Value& object, const std::string& key);
const Value& row_at(const Value& report, std::size_t index);
/// Returns the messages of `comparability` for a field, each after its severity.
std::string notes_on(const Value& report, const std::string& field);
/// Turns each run of white space into one space, so that wrapping does not matter.
std::string unwrapped(const std::string& text);

/// Returns shell code that waits until `condition` holds, for at most a minute.
std::string awaiting(const std::string& condition);

}  // namespace laptime::test
