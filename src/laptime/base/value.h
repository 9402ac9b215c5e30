// A tree of data, as JSON has it. Reports and stored files are built as Values.
//
// nlohmann::json is not used for this, because of its compile time. With GCC 12 at -O2, a unit with
// one function that reads a list and builds an object takes 1.5 s with this header, and 4.9 s with
// nlohmann::ordered_json. Half of all units include this header. A Value also converts from Nanos
// and std::optional, and keeps members in the order in which they were added.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

class Value;
struct Member;
using List = std::vector<Value>;
using Object = std::vector<Member>;  ///< Members stay in the order in which they were added.

/// Conversions are implicit, so that a report reads like the JSON that it becomes.
class Value {
 public:
  Value();  ///< Null, which stands for an unknown value.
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

  /// Returns the value if it is of type `T`, or else null.
  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data_);
  }
  template <typename T>
  [[nodiscard]] T* as() {
    return std::get_if<T>(&data_);
  }
  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(data_); }
  /// Returns the value if it is an integer or a double.
  [[nodiscard]] std::optional<double> number() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Object> data_;
};

struct Member {
  std::string key;
  Value value;
};

/// Returns the value of the member called `key`, or null if there is none.
const Value* find(const Object& object, std::string_view key);
/// Replaces the member called `key`, or adds one at the end. Returns its value.
Value& put_member(Object& object, std::string key, Value value);
void append(Object& object, Object more);

/// Returns `text`, or null if it is empty.
Value null_if_empty(std::string_view text);
/// Returns a whole number as an integer, so that JSON says 8 and not 8.0. A number that is unknown
/// or not finite becomes null.
Value integer_if_whole(std::optional<double> number);

}  // namespace laptime
