// Interning: equal sequences share one small typed id.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace laptime {

/// Returns the position in a table that a typed id stands for.
template <typename Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

/// Numbers byte strings from 1 in order of arrival, and keeps each once, aligned for any integer.
/// Readers intern several strings for each event, so this is an open-addressing hash table over an
/// arena.
class BytePool {
 public:
  BytePool() = default;
  BytePool(BytePool&&) noexcept = default;
  BytePool& operator=(BytePool&&) noexcept = default;
  BytePool(const BytePool&) = delete;  // its views point into its own storage
  BytePool& operator=(const BytePool&) = delete;
  ~BytePool() = default;

  std::uint32_t intern(std::string_view bytes);
  std::string_view operator[](std::size_t number) const { return values_[number]; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  void clear();

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = 0;
  };

  std::string_view store(std::string_view bytes);
  void grow();

  std::vector<std::string_view> values_{std::string_view{}};
  std::vector<Slot> slots_;
  std::vector<std::vector<char>> chunks_;
};

/// Interns sequences of `Element`. Id 0 is the empty sequence. Ids follow the order of arrival, so
/// no result may depend on their order. Views stay valid until the pool is cleared.
template <typename Id, typename Element, typename View = std::span<const Element>>
class Pool {
  static_assert(std::has_unique_object_representations_v<Element>, "elements compare as bytes");

 public:
  Id intern(View value) {
    return static_cast<Id>(bytes_.intern(
        {reinterpret_cast<const char*>(value.data()), value.size() * sizeof(Element)}));
  }

  View operator[](Id id) const {
    const std::string_view bytes = bytes_[index_of(id)];
    return View(reinterpret_cast<const Element*>(bytes.data()), bytes.size() / sizeof(Element));
  }

  /// Returns one more than the highest id.
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  void clear() { bytes_.clear(); }

 private:
  BytePool bytes_;
};

enum class StringId : std::uint32_t {};
using StringPool = Pool<StringId, char, std::string_view>;

}  // namespace laptime
