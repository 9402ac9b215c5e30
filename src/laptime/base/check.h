// Checks of invariants. They are made in every build, since a wrong figure is worse than none.
#pragma once

/// For what must hold unless laptime itself has a bug, such as a ledger's sum. Bad input is an
/// Error, so nothing that a file or a user can bring about may fail a CHECK.
#define CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::laptime::fail_check(#condition, __FILE__, __LINE__))

namespace laptime {

/// Throws std::logic_error. No reader takes that for damage, and what is running is cleaned up.
[[noreturn]] void fail_check(const char* condition, const char* file, int line);

}  // namespace laptime
