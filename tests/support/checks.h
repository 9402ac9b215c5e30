// Questions that many tests ask of a result.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>

#include "laptime/base/text.h"
#include "support/trace_builder.h"

// NOLINTNEXTLINE(bugprone-std-namespace-modification): GoogleTest looks for it there
namespace std::chrono {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name
inline void PrintTo(nanoseconds time, std::ostream* out) {
  *out << time.count() << " ns";
}

}  // namespace std::chrono

namespace laptime::test {

using Strings = std::vector<std::string>;

/// Returns each warning's code.
Strings codes(const Warnings& warnings);

/// Returns the summed time of the lines of this operation, or of idle time with this reason.
Nanos time_of(const Job& job, const std::string& operation);
/// Returns the one line of this operation. Throws unless there is exactly one.
Line line_of(const Job& job, const std::string& operation);

/// Returns the message of the Error that `action` throws. It is empty if there is none.
std::string error_of(const std::function<void()>& action);

/// Succeeds if `text` contains `part`, and otherwise shows both.
::testing::AssertionResult has(const std::string& text, const std::string& part);

}  // namespace laptime::test
