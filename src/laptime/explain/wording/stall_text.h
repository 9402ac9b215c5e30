// Says where a host's stalls are, and what to try against them.
#pragma once

#include "laptime/explain/wording/advice.h"

namespace laptime {

struct StallPlace {
  Where where;
  std::string activity;  ///< The operator or Python function that the host is in.

  /// Returns " in load_batch", or nothing if the stalls have no name.
  [[nodiscard]] std::string phrase() const;
  [[nodiscard]] std::vector<Evidence> evidence() const;
};

/// Returns the place of the stalls that `slower` has beyond `faster`.
StallPlace stall_place(const Line& faster, const Line& slower);

/// Returns the tip against stalls that bear no sign.
Tip stall_tip(const StallPlace& place, const Job& job);
/// Returns the tip against a line of stalls, by the sign of most of its time if there is one.
Tip stall_tip(const Line& stalls, const Job& job);

}  // namespace laptime
