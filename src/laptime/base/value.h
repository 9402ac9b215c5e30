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

/// Conversions are implicit, so that a report reads like the JSON that it becomes.
class Value {
 public:
  Value();  ///< Null: unknown.
  Value(bool value);
  Value(std::int64_t value);
  Value(double value);
  Value(Nanos value);
  Value(const char* value);
  Value(std::string_view value);
  Value(std::string value);
  Value(List value);
  Value(Object value);
  Value(std::integral auto value) : Value(static_cast<std::int64_t>(value)) {}
  template <typename T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}
  template <typename T>
  Value(const std::vector<T>& values) : Value(List(values.begin(), values.end())) {}

  // Member is not complete yet, so these cannot be defined here.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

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
