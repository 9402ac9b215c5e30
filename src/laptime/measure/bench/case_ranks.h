// The ranks that measure one case together, and how they share small values. They must all make the
// same calls.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

class CaseRanks {
 public:
  /// Without a communicator, this process is the only rank.
  explicit CaseRanks(Device& device, std::shared_ptr<Communicator> communicator = nullptr);

  [[nodiscard]] int rank() const { return communicator_ ? communicator_->rank : 0; }
  [[nodiscard]] int size() const { return communicator_ ? communicator_->size : 1; }
  /// Throws Blocked if this is the only rank.
  [[nodiscard]] Communicator& communicator() const;

  /// Waits for all ranks, and returns each one's value in their order.
  template <typename Plain>
  [[nodiscard]] std::vector<Plain> gather(const Plain& own) const {
    static_assert(std::is_trivially_copyable_v<Plain> && sizeof(Plain) <= kMaxBytes);
    std::vector<Plain> all(static_cast<std::size_t>(size()));
    gather_bytes(&own, sizeof own, all.data());
    return all;
  }
  [[nodiscard]] double sum(double own) const;
  /// Returns whether `own` is true on any rank.
  [[nodiscard]] bool any(bool own) const { return sum(own ? 1 : 0) > 0; }
  /// Returns NaN if any rank has NaN.
  [[nodiscard]] double max(double own) const;
  /// Returns the text of the lowest rank that has one, cut to kMaxBytes.
  [[nodiscard]] std::string first_text(const std::string& own) const;
  void wait() const;

 private:
  static constexpr std::int64_t kMaxBytes = 512;

  void gather_bytes(const void* own, std::size_t bytes, void* all) const;

  Device& device_;
  std::shared_ptr<Communicator> communicator_;
  Tensor mailbox_;  // a row to send from, and then one to receive from each rank
};

}  // namespace laptime::bench
