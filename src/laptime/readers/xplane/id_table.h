// A plane's metadata by id. Each event has a dozen ids to look up, and nearly all of them are
// small.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace laptime::xplane {

template <typename Value>
class IdTable {
 public:
  IdTable() = default;
  IdTable(const IdTable&) = delete;  // it points into its own storage
  IdTable& operator=(const IdTable&) = delete;
  ~IdTable() = default;

  /// Adds an empty value if the id is new.
  Value& operator[](std::int64_t id) {
    Value& value = all_[id];
    if (const auto index = static_cast<std::uint64_t>(id); index < kLowIds) {
      if (index >= low_.size()) low_.resize(index + 1);
      low_[index] = &value;
    }
    return value;
  }

  /// Returns null if the id is unknown.
  [[nodiscard]] const Value* find(std::int64_t id) const {
    if (const auto index = static_cast<std::uint64_t>(id); index < low_.size()) return low_[index];
    return find_high(id);
  }

 private:
  // Writers count ids from 1, except those of programs and scopes. The limit bounds what one
  // damaged id can cost.
  static constexpr std::uint64_t kLowIds = 1 << 18;

  [[nodiscard, gnu::noinline]] const Value* find_high(std::int64_t id) const {
    const auto found = all_.find(id);
    return found == all_.end() ? nullptr : &found->second;
  }

  std::unordered_map<std::int64_t, Value> all_;
  std::vector<const Value*> low_;  // by id
};

}  // namespace laptime::xplane
