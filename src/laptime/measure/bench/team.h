// The ranks that measure one case together. They must all make the same calls.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

class Team {
 public:
  /// Without a group, it is this process alone.
  explicit Team(Device& device, std::shared_ptr<Group> group = nullptr);

  [[nodiscard]] int rank() const { return group_ ? group_->rank : 0; }
  [[nodiscard]] int size() const { return group_ ? group_->size : 1; }
  /// Throws Blocked if it has none.
  [[nodiscard]] Group& group() const;

  /// Each rank's value, in their order. It waits for them all.
  template <typename Plain>
  [[nodiscard]] std::vector<Plain> gather(const Plain& own) const {
    static_assert(std::is_trivially_copyable_v<Plain> && sizeof(Plain) <= kMostBytes);
    std::vector<Plain> all(static_cast<std::size_t>(size()));
    gather_bytes(&own, sizeof own, all.data());
    return all;
  }
  [[nodiscard]] double sum(double own) const;
  /// NaN if any is.
  [[nodiscard]] double greatest(double own) const;
  /// The text of the lowest rank that has one, cut to a line's length.
  [[nodiscard]] std::string first_text(const std::string& own) const;
  void wait() const;

 private:
  static constexpr std::int64_t kMostBytes = 512;

  void gather_bytes(const void* own, std::size_t bytes, void* all) const;

  Device& device_;
  std::shared_ptr<Group> group_;
  Tensor mailbox_;  // this rank's place, and then one for each
};

}  // namespace laptime::bench
