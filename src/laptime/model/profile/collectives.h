// A rank's collectives, with all that is needed to match them with other ranks' later.
#pragma once

#include <optional>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// A member that is empty or 0 was not recorded.
struct ProcessGroup {
  std::string name;         ///< The same on all its ranks.
  std::string description;  ///< What the program called it: "ulysses".
  std::vector<int> ranks;   ///< Fewer than `size` where the profiler cut the list.
  int size = 0;

  /// Returns the description, unless it is one that PyTorch gives to any group.
  [[nodiscard]] std::string purpose() const {
    if (description == "default_pg" || description == "undefined") return "";
    return description;
  }
  auto operator<=>(const ProcessGroup&) const = default;
};

/// What calls of a collective have in common.
struct CollectiveKind {
  std::size_t ledger = 0;
  LineKey line;
  ProcessGroup group;
  std::optional<std::int64_t> bytes_in;  ///< For sends and receives, all that was sent.
  std::optional<std::int64_t> bytes_out;
  std::string algorithm;  ///< "ring LL", from the kernel's name.
  std::vector<int> sends_to;
  std::vector<int> receives_from;
  bool feeds_forward = false;  ///< The step's next matrix work is part of the forward pass.

  [[nodiscard]] bool has_peers() const { return !sends_to.empty() || !receives_from.empty(); }
  /// Returns the size that bandwidth is calculated from, as far as one call tells. It is negative
  /// if unknown.
  [[nodiscard]] double nominal_bytes(int group_size) const;
  bool operator==(const CollectiveKind&) const = default;
};

/// One call of a collective. Its times count from the start of the rank's capture.
struct CollectiveCall : Interval {
  std::uint32_t kind = 0;
  std::optional<std::uint32_t> step;      ///< The step that launched the call.
  std::optional<std::uint32_t> sequence;  ///< Its number in its group, the same on all ranks.
  Nanos under_compute{};

  bool operator==(const CollectiveCall&) const = default;
};

/// A point on a cumulative curve: the ledger time that one collective would have had by `time`, had
/// it been running all along. The curve is linear between points, so it tells what any part of a
/// call cost the step.
struct Exposure {
  Nanos time{};
  Nanos total{};

  bool operator==(const Exposure&) const = default;
};

struct CollectiveTable {
  std::vector<CollectiveKind> kinds;
  std::vector<CollectiveCall> calls;             ///< In the order of their launches.
  std::vector<std::vector<Exposure>> exposures;  ///< For each ledger, if there are calls.

  [[nodiscard]] const CollectiveKind& kind_of(const CollectiveCall& call) const {
    return kinds[call.kind];
  }
  /// Returns the time that `part` of `call` has in the ledger, over all steady steps.
  [[nodiscard]] Nanos exposed(const CollectiveCall& call, Interval part) const;

  bool operator==(const CollectiveTable&) const = default;
};

/// Less than this in a call is a loss, a norm or a count, and says nothing of how a job is divided.
constexpr double kMinBulkBytes = 1024;

/// The variants of a collective's line once its calls are matched with other ranks'.
constexpr const char* kTransfer = "transfer";
constexpr const char* kWaiting = "waiting";

inline bool is_waiting(const Signature& key) {
  return key.category == Category::kComm && key.variant == kWaiting;
}

}  // namespace laptime
