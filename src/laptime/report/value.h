// A tree of data, as JSON has it, without a heavy header.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

class Value;
struct Member;
using List = std::vector<Value>;
using Object = std::vector<Member>;  ///< In order.

// NOLINTBEGIN(google-explicit-constructor): a report should read like the JSON that it becomes
class Value {
 public:
  Value() = default;  ///< Null: unknown.
  Value(bool value) : data_(value) {}
  Value(std::integral auto value) : data_(static_cast<std::int64_t>(value)) {}
  Value(double value) : data_(value) {}
  Value(Nanos value) : data_(value.count()) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(std::string_view value) : data_(std::string(value)) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(List value);
  Value(Object value);

  template <typename T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}
  template <typename T>
  Value(const std::vector<T>& values) : Value(List(values.begin(), values.end())) {}

  /// Null if the value is of another type.
  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data_);
  }
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }
  /// An integer or a double.
  [[nodiscard]] std::optional<double> number() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Object> data_;
};
// NOLINTEND(google-explicit-constructor)

struct Member {
  std::string key;
  Value value;
};

/// The member called `key`, or null.
const Value* find(const Object& object, std::string_view key);
void append(Object& object, Object more);

/// Null if it is empty.
Value or_null(std::string_view text);
/// An integer if it is whole, so that JSON says 8 and not 8.0.
Value tidy(std::optional<double> number);

}  // namespace laptime
