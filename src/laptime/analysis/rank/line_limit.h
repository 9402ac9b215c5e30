// Bounds the size of a ledger, whatever the variety of its work. No time, call or cost is lost:
// what has no line of its own shares one.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>

#include "laptime/base/paged_table.h"
#include "laptime/base/warning.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

/// The lines that one device's ledger keeps apart. A model with fixed shapes has a few hundred.
constexpr std::size_t kMaxLines = 20'000;
/// Likewise the combinations of a kernel, an operator and a place in the code, which are parts.
constexpr std::size_t kMaxPartNames = 20'000;
/// The name of a part that stands for those beyond the limit.
constexpr const char* kOtherParts = "others";

/// Admits a limited number of distinct things, which it knows by their hashes.
class Quota {
 public:
  struct Weight {
    std::uint64_t hash;
    Nanos time;
  };

  explicit Quota(std::size_t size) : size_(size) {}

  /// Returns whether `hash` has a place. It takes one if any is free.
  bool admits(std::uint64_t hash);
  [[nodiscard]] bool is_exceeded() const { return is_exceeded_; }
  /// Gives all places anew, to those that have the most time in all.
  void keep_heaviest(PagedTable<Weight> weights);

 private:
  std::size_t size_;
  std::unordered_set<std::uint64_t> admitted_;
  bool is_exceeded_ = false;
};

struct LineLimit {
  Quota lines{kMaxLines};
  Quota shared_lines{kMaxLines / 4};
  Quota part_names{kMaxPartNames};

  /// Returns the line on which the work of `key`, which has this `hash`, is booked.
  LineKey line_for(LineKey key, std::uint64_t hash);
  [[nodiscard]] bool is_exceeded() const { return lines.is_exceeded() || part_names.is_exceeded(); }
};

std::uint64_t hash_line(const LineKey& key);

/// Collectives are matched with other ranks' by their lines, and idle time has no shapes.
inline bool may_share_line(Category category) {
  return category != Category::kComm && category != Category::kIdle;
}

void warn_of_shared_lines(std::span<const Ledger> ledgers, Warnings& warnings);

}  // namespace laptime
