// Interning: equal sequences share one small typed id.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace laptime {

/// The position that a typed id stands for.
template <typename Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

/// Id 0 is the empty sequence. Ids follow the order of arrival, so no result may depend on their
/// order. Views stay valid while the pool lives.
template <typename Id, typename Element, typename View = std::span<const Element>>
class Pool {
  static_assert(std::has_unique_object_representations_v<Element>, "elements compare as bytes");

 public:
  Pool() = default;
  Pool(Pool&&) noexcept = default;
  Pool& operator=(Pool&&) noexcept = default;
  Pool(const Pool&) = delete;  // the index points into this pool's own storage
  Pool& operator=(const Pool&) = delete;
  ~Pool() = default;

  Id intern(View value) {
    if (value.empty()) return Id{};
    if (const auto found = ids_.find(bytes(value)); found != ids_.end()) return found->second;
    values_.emplace_back(value.begin(), value.end());
    const auto id = static_cast<Id>(values_.size());
    ids_.emplace(bytes((*this)[id]), id);
    return id;
  }

  View operator[](Id id) const {
    if (id == Id{}) return {};
    const std::vector<Element>& value = values_[index_of(id) - 1];
    return View(value.data(), value.size());
  }

  /// One more than the highest id.
  [[nodiscard]] std::size_t size() const { return values_.size() + 1; }

  void clear() {
    ids_.clear();
    values_.clear();
  }

 private:
  static std::string_view bytes(View value) {
    return {reinterpret_cast<const char*>(value.data()), value.size() * sizeof(Element)};
  }

  std::vector<std::vector<Element>> values_;
  std::unordered_map<std::string_view, Id> ids_;
};

enum class StringId : std::uint32_t {};
using StringPool = Pool<StringId, char, std::string_view>;

}  // namespace laptime
