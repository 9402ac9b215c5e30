// Damage and doubts that do not stop a command, but that its user must hear of.
#pragma once

#include <string>
#include <vector>

namespace laptime {

struct Warning {
  std::string code;  ///< Stable, for programs; listed in docs/traces.md.
  std::string message;

  bool operator==(const Warning&) const = default;
};

using Warnings = std::vector<Warning>;

}  // namespace laptime
