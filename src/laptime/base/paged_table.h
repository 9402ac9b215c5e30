// A list of rows that may be larger than memory. Whatever grows with a trace's events is one.
#pragma once

#include <algorithm>
#include <iterator>
#include <new>
#include <type_traits>
#include <utility>

#include "laptime/base/pager.h"

namespace laptime {

/// It is like a vector, but its pages come and go, so reading gives a copy of a row. Rows that are
/// near the ones last used are quick to reach; any other may cost a read of the pager's file.
template <typename T>
class PagedTable {
  static_assert(std::is_trivially_copyable_v<T>, "rows go to the file as bytes");

 public:
  using value_type = T;
  /// A copy is constant, so that an assignment to it does not compile.
  using Copy = std::conditional_t<std::is_class_v<T>, const T, T>;
  class Iterator;

  explicit PagedTable(std::shared_ptr<Pager> pager) : pages_(std::move(pager)) {}
  PagedTable(std::shared_ptr<Pager> pager, std::size_t size, const T& row = T{})
      : pages_(std::move(pager)) {
    resize(size, row);
  }
  PagedTable(const PagedTable& other) : pages_(other.pager()) { append(other); }
  PagedTable& operator=(const PagedTable& other) {
    if (this != &other) *this = PagedTable(other);
    return *this;
  }
  PagedTable(PagedTable&& other) noexcept : pages_(other.pager()) { *this = std::move(other); }
  PagedTable& operator=(PagedTable&& other) noexcept {
    pages_ = std::move(other.pages_);
    size_ = std::exchange(other.size_, 0);
    edited_ = std::exchange(other.edited_, {});
    return *this;
  }
  ~PagedTable() = default;

  [[nodiscard]] const std::shared_ptr<Pager>& pager() const { return pages_.pager(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[gnu::always_inline]] Copy operator[](std::size_t row) const {
    return reinterpret_cast<const T*>(pages_.read(row / kPageRows))[row % kPageRows];
  }
  [[nodiscard]] Copy front() const { return (*this)[0]; }
  [[nodiscard]] Copy back() const { return (*this)[size_ - 1]; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, static_cast<std::ptrdiff_t>(size_)}; }

  /// Returns a row to change. The reference is valid until this table is next changed.
  [[gnu::always_inline]] T& edit(std::size_t row) {
    if (row - edited_.first >= kPageRows) [[unlikely]] {
      edit_page(row / kPageRows);
    }
    return edited_.rows[row - edited_.first];
  }
  T& edit_back() { return edit(size_ - 1); }
  /// Calls `change` with a reference to each row.
  void edit_each(auto&& change) {
    for (std::size_t row = 0; row < size_; ++row) change(edit(row));
  }

  [[gnu::always_inline]] void push_back(T row) {
    new (&edit(size_)) T(row);
    ++size_;
  }
  void append(const auto& rows) {
    for (const T& row : rows) push_back(row);
  }
  void pop_back() { --size_; }
  void clear() { resize(0); }

  void resize(std::size_t size, const T& row = T{}) {
    while (size_ < size) {
      const std::size_t count = std::min(size - size_, kPageRows - size_ % kPageRows);
      std::uninitialized_fill_n(&edit(size_), count, row);
      size_ += count;
    }
    size_ = size;
    edited_ = {};
    pages_.truncate((size + kPageRows - 1) / kPageRows);
  }

  /// Returns how many rows it removed. If there are none, no page is written.
  std::size_t erase_if(auto&& is_unwanted) {
    std::size_t kept = 0;
    for (std::size_t row = 0; row < size_; ++row) {
      const T value = (*this)[row];
      if (is_unwanted(value)) continue;
      if (kept != row) edit(kept) = value;
      ++kept;
    }
    const std::size_t removed = size_ - kept;
    resize(kept);
    return removed;
  }

  /// Says that the rows from `first` to `row` will not be used again, so that a table which is
  /// being consumed in order gives up its pages. It must be called with each `row` in turn.
  void consumed(std::size_t first, std::size_t row) {
    if ((row + 1) % kPageRows != 0 || row + 1 < first + kPageRows) return;
    edited_ = {};
    pages_.discard(row / kPageRows);
  }

 private:
  static constexpr std::size_t kPageRows = Pager::kPageBytes / sizeof(T);

  /// The page that was last written.
  struct EditedPage {
    T* rows = nullptr;
    std::size_t first = SIZE_MAX / 2;  // no row is near this
  };

  [[gnu::noinline]] void edit_page(std::size_t page) {
    edited_ = {};
    edited_ = {reinterpret_cast<T*>(pages_.write(page)), page * kPageRows};
  }

  Pages pages_;
  std::size_t size_ = 0;
  EditedPage edited_;
};

template <typename T>
class PagedTable<T>::Iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = std::ptrdiff_t;
  using reference = Copy;
  using pointer = void;

  Iterator() = default;
  Iterator(const PagedTable* table, difference_type row) : table_(table), row_(row) {}

  /// Returns its position in the table.
  [[nodiscard]] std::size_t row() const { return static_cast<std::size_t>(row_); }

  [[gnu::always_inline]] Copy operator*() const { return (*table_)[row()]; }
  Copy operator[](difference_type offset) const { return *(*this + offset); }

  Iterator& operator+=(difference_type offset) {
    row_ += offset;
    return *this;
  }
  Iterator& operator-=(difference_type offset) { return *this += -offset; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return {table_, row_++}; }
  Iterator operator--(int) { return {table_, row_--}; }
  friend Iterator operator+(Iterator at, difference_type offset) { return at += offset; }
  friend Iterator operator+(difference_type offset, Iterator at) { return at += offset; }
  friend Iterator operator-(Iterator at, difference_type offset) { return at -= offset; }
  friend difference_type operator-(Iterator a, Iterator b) { return a.row_ - b.row_; }
  friend bool operator==(Iterator a, Iterator b) { return a.row_ == b.row_; }
  friend auto operator<=>(Iterator a, Iterator b) { return a.row_ <=> b.row_; }

 private:
  const PagedTable* table_ = nullptr;
  difference_type row_ = 0;
};

}  // namespace laptime
