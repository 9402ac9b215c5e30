#include "support/checks.h"

#include "laptime/base/error.h"

namespace laptime::test {

Strings codes(const Warnings& warnings) {
  Strings all;
  for (const Warning& warning : warnings) all.push_back(warning.code);
  return all;
}

Nanos time_of(const Job& job, const std::string& operation) {
  Nanos total{};
  for (const Line& line : job.ledger.lines) {
    if (line.key.operation == operation) total += line.time;
  }
  return total;
}

Line line_of(const Job& job, const std::string& operation) {
  std::vector<Line> lines = job.ledger.lines;
  std::erase_if(lines, [&](const Line& line) { return line.key.operation != operation; });
  if (lines.size() != 1) {
    throw std::logic_error(std::to_string(lines.size()) + " lines are of " + operation);
  }
  return lines[0];
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

::testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (contains(text, part)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << part << "' is not in:\n" << text;
}

}  // namespace laptime::test
