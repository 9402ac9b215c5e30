// Interning: equal sequences share one small typed id.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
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

class Pager;

/// Numbers byte strings from 1 in order of arrival, and keeps each once. Readers intern several
/// strings for each event, and a trace can have a million, so this is a compact open-addressing
/// hash table over an arena.
class BytePool {
 public:
  /// The pool's memory counts against the limit of `pager`, if there is one.
  BytePool(std::size_t alignment, std::shared_ptr<Pager> pager)
      : alignment_(alignment), pager_(std::move(pager)) {}
  BytePool(BytePool&&) noexcept = default;
  BytePool& operator=(BytePool&&) noexcept = default;
  BytePool(const BytePool&) = delete;  // its views point into its own storage
  BytePool& operator=(const BytePool&) = delete;
  ~BytePool() = default;

  std::uint32_t intern(std::string_view bytes);
  std::string_view operator[](std::size_t number) const {
    if (number == 0) return {};
    Length length = 0;
    std::memcpy(&length, starts_[number] - sizeof length, sizeof length);
    return {starts_[number], length};
  }
  [[nodiscard]] std::size_t size() const { return starts_.size(); }
  void clear();

 private:
  using Length = std::uint32_t;

  const char* store(std::string_view bytes);
  void grow();

  std::size_t alignment_;
  std::shared_ptr<Pager> pager_;
  std::vector<const char*> starts_{nullptr};  // each string follows its length
  /// The low bits of a slot, as many as index the slots, are a string's number. The others are
  /// those of its hash.
  std::vector<std::uint32_t> slots_;
  std::vector<std::vector<char>> chunks_;
};

/// Interns sequences of `Element`. Id 0 is the empty sequence. Ids follow the order of arrival, so
/// no result may depend on their order. Views stay valid until the pool is cleared.
template <typename Id, typename Element, typename View = std::span<const Element>>
class Pool {
  static_assert(std::has_unique_object_representations_v<Element>, "elements compare as bytes");

 public:
  Pool() = default;
  explicit Pool(std::shared_ptr<Pager> pager) : bytes_(alignof(Element), std::move(pager)) {}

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
  BytePool bytes_{alignof(Element), nullptr};
};

enum class StringId : std::uint32_t {};
using StringPool = Pool<StringId, char, std::string_view>;

}  // namespace laptime
