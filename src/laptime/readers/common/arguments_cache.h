// Operators repeat their inputs, so this lets each distinct text of them be parsed once.
#pragma once

#include <string_view>
#include <vector>

#include "laptime/base/pool.h"
#include "laptime/model/trace/arguments.h"

namespace laptime {

class ArgumentsCache {
 public:
  /// Returns the id in `lists` of what `parse` makes of `text`.
  ArgumentsId intern(std::string_view text, const auto& parse, ArgumentLists& lists) {
    if (bytes_ > kMaxBytes) *this = {};
    const std::size_t id = index_of(texts_.intern(text));
    if (id == ids_.size()) {
      ids_.push_back(lists.intern(parse(text)));
      bytes_ += text.size();
    }
    return ids_[id];
  }

 private:
  // The cache is emptied at this size, so that inputs that never repeat cannot fill memory.
  static constexpr std::size_t kMaxBytes = std::size_t{4} << 20U;

  StringPool texts_;
  std::vector<ArgumentsId> ids_{ArgumentsId{}};  // by the id in texts_
  std::size_t bytes_ = 0;
};

}  // namespace laptime
