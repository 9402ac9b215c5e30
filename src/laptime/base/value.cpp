#include "laptime/base/value.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace laptime {

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(bool value) : data_(value) {}
Value::Value(std::int64_t value) : data_(value) {}
Value::Value(double value) : data_(value) {}
Value::Value(Nanos value) : data_(value.count()) {}
Value::Value(const char* value) : data_(std::string(value)) {}
Value::Value(std::string_view value) : data_(std::string(value)) {}
Value::Value(std::string value) : data_(std::move(value)) {}
Value::Value(List value) : data_(std::move(value)) {}
Value::Value(Object value) : data_(std::move(value)) {
  std::get<Object>(data_).shrink_to_fit();  // a report is mostly rows, built member by member
}

std::optional<double> Value::number() const {
  if (const auto* integer = as<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = as<double>()) return *real;
  return std::nullopt;
}

const Value* find(const Object& object, std::string_view key) {
  const auto found = std::ranges::find(object, key, &Member::key);
  if (found == object.end()) return nullptr;
  return &found->value;
}

Value& put_member(Object& object, std::string key, Value value) {
  const auto found = std::ranges::find(object, key, &Member::key);
  if (found != object.end()) {
    found->value = std::move(value);
    return found->value;
  }
  object.push_back({std::move(key), std::move(value)});
  return object.back().value;
}

void append(Object& object, Object more) {
  std::ranges::move(more, std::back_inserter(object));
}

Value null_if_empty(std::string_view text) {
  if (text.empty()) return {};
  return text;
}

Value integer_if_whole(std::optional<double> number) {
  if (!number || !std::isfinite(*number)) return {};
  const bool fits_integer = std::abs(*number) < 0x1p62;
  if (fits_integer && *number == std::round(*number)) return static_cast<std::int64_t>(*number);
  return *number;
}

}  // namespace laptime
