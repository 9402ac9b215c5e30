// The inputs of a trace's operators. Nearly every call may have its own, so they are kept in
// tables.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "laptime/base/paged_table.h"
#include "laptime/base/pool.h"
#include "laptime/model/trace/signature.h"

namespace laptime {

enum class ArgumentsId : std::uint32_t {};  ///< 0 is the empty list.

enum class ArgumentKind : std::uint8_t { kAbsent, kScalar, kTensor, kTensorList };

/// One input of an operator.
struct Argument {
  ArgumentKind kind = ArgumentKind::kAbsent;
  Shape dims;  ///< For a list of tensors: their number, and their elements in all.
  Shape strides;
  std::string dtype;  ///< As in dtype.h.
  std::string value;  ///< A scalar as Python prints it: "True", "0.125", "[1, 1]".

  auto operator<=>(const Argument&) const = default;
};

/// Equal lists share an id until there are too many to remember. So where it matters whether two
/// are equal, compare their hashes.
class ArgumentLists {
 public:
  explicit ArgumentLists(const std::shared_ptr<Pager>& pager) : bytes_(pager), lists_(pager) {}

  ArgumentsId intern(std::span<const Argument> arguments);
  std::vector<Argument> operator[](ArgumentsId id) const;

  [[nodiscard]] std::uint64_t hash(ArgumentsId id) const { return list(id).hash; }
  /// Returns a hash of the sizes alone.
  [[nodiscard]] std::uint64_t hash_of_dims(ArgumentsId id) const { return list(id).hash_of_dims; }

 private:
  struct List {
    std::size_t start = 0;  // in bytes_
    std::size_t size = 0;
    std::uint64_t hash = 0;
    std::uint64_t hash_of_dims = 0;
  };

  [[nodiscard]] List list(ArgumentsId id) const {
    return id == ArgumentsId{} ? List{} : lists_[index_of(id) - 1];
  }

  PagedTable<char> bytes_;
  PagedTable<List> lists_;
  StringPool recent_;  // the lists after the `forgotten_` first ones
  std::size_t recent_bytes_ = 0;
  std::size_t forgotten_ = 0;
};

}  // namespace laptime
