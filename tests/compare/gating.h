// A fixture for tests that run `laptime diff` as a gate.
#pragma once

#include "support/checks.h"
#include "support/commands.h"

namespace laptime::test {

class GateTest : public CommandTest {
 protected:
  /// What a gate of 5% says on standard error, which must be a failure.
  [[nodiscard]] std::string failure(const std::string& sides = "a b") const {
    const Outcome outcome = run("laptime diff " + sides + " --fail-above 5%");
    EXPECT_EQ(outcome.status, 1) << outcome.out << outcome.err;
    return outcome.err;
  }
};

}  // namespace laptime::test
