// A map that may be larger than memory, for keys that are looked up more or less in order.
#pragma once

#include <optional>
#include <variant>

#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

namespace laptime {

/// The first search sorts it, so all entries should be added before that.
template <typename Key, typename Value = std::monostate>
class TableIndex {
 public:
  explicit TableIndex(std::shared_ptr<Pager> pager) : entries_(std::move(pager)) {}

  void add(Key key, Value value = {}) {
    entries_.push_back({key, value});
    is_sorted_ = false;
  }

  /// Returns the first value that was added for `key`.
  [[nodiscard]] std::optional<Value> find(const Key& key) const {
    if (!is_sorted_) stable_sort_by(entries_, &Entry::key);
    is_sorted_ = true;
    hint_ = lower_bound_near(entries_, hint_, key, &Entry::key);
    if (hint_ == entries_.size() || entries_[hint_].key != key) return std::nullopt;
    return entries_[hint_].value;
  }
  [[nodiscard]] bool contains(const Key& key) const { return find(key).has_value(); }

 private:
  struct Entry {
    Key key;
    Value value;
  };

  mutable PagedTable<Entry> entries_;
  mutable bool is_sorted_ = true;
  mutable std::size_t hint_ = 0;
};

}  // namespace laptime
