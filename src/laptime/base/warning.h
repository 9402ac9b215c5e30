// Damage and doubts that do not stop a command, but that its user must hear of.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace laptime {

struct Warning {
  std::string code;  ///< Stable, for programs; listed in docs/traces.md.
  std::string message;

  bool operator==(const Warning&) const = default;
};

using Warnings = std::vector<Warning>;

/// Appends each warning of `more` that `warnings` does not hold yet.
inline void add_new_warnings(Warnings& warnings, const Warnings& more) {
  for (const Warning& warning : more) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
}

}  // namespace laptime
