// Parses JSON into Values, and reads them. json_writer.cpp writes them.
#include "laptime/base/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

/// Builds a Value from the parser's events, with no tree of the library's in between.
class ValueBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit ValueBuilder(std::size_t max_depth) : max_depth_(max_depth) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    if (std::in_range<std::int64_t>(value)) return add(value);
    return add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t& /*bytes*/) override { return false; }  // text has none
  bool key(std::string& name) override {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Object{}); }
  bool start_array(std::size_t /*size*/) override { return open(List{}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr int kNumberOverflow = 406;  // the library's documented id
    result_.failure = JsonFailure::kSyntax;
    if (error.id == kNumberOverflow) result_.failure = JsonFailure::kNumberTooLarge;
    result_.byte = byte;
    return false;
  }

  ParsedJson finish() && {
    if (result_.failure != JsonFailure::kNone) result_.value = {};
    return std::move(result_);
  }

 private:
  /// Puts `value` in the innermost open container. Of two members with one key, the last counts.
  Value& insert(Value value) {
    if (open_.empty()) {
      result_.value = std::move(value);
      return result_.value;
    }
    if (List* list = open_.back()->as<List>()) return list->emplace_back(std::move(value));
    return put_member(*open_.back()->as<Object>(), key_, std::move(value));
  }

  bool add(Value value) {
    insert(std::move(value));
    return true;
  }

  bool open(Value container) {
    if (open_.size() == max_depth_) {
      result_.failure = JsonFailure::kTooDeep;
      return false;
    }
    open_.push_back(&insert(std::move(container)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::size_t max_depth_;
  ParsedJson result_;
  std::vector<Value*> open_;  // only the innermost grows, so the pointers stay valid
  std::string key_;
};

/// Returns the size of the string that `text` begins with, its quotes included.
std::size_t json_string_size(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') {
    if (text[end] == '\\') ++end;
    ++end;
  }
  return std::min(end + 1, text.size());
}

/// Takes the first value off `text`, with nulls in place of Python's NaN and Infinity.
std::string take_json_value(std::string_view& text) {
  std::string value;
  std::int64_t depth = 0;
  while (!text.empty()) {
    if (consume(text, "-Infinity") || consume(text, "Infinity") || consume(text, "NaN")) {
      value += "null";
      continue;
    }
    const char c = text[0];
    const std::size_t size = c == '"' ? json_string_size(text) : 1;
    value += text.substr(0, size);
    text.remove_prefix(size);
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') {
      --depth;
      if (depth == 0) break;
    }
  }
  return value;
}

/// Describes the failure to parse `text`, which follows `before` in its file.
std::string describe_json_failure(const ParsedJson& parsed, std::string_view before,
                                  std::string_view text) {
  if (parsed.failure == JsonFailure::kTooDeep) {
    return fmt::format("is nested over {} deep", kMaxJsonDepth);
  }
  if (parsed.failure == JsonFailure::kNumberTooLarge) return "holds a number that is too large";
  const auto line =
      1 + std::ranges::count(before, '\n') + std::ranges::count(text.substr(0, parsed.byte), '\n');
  if (parsed.byte > text.size()) return fmt::format("line {}: the JSON is cut short", line);
  return fmt::format("line {}: is not valid JSON", line);
}

}  // namespace

ParsedJson try_parse_json(std::string_view text, std::size_t max_depth) {
  ValueBuilder builder(max_depth);
  nlohmann::json::sax_parse(text, &builder);
  return std::move(builder).finish();
}

ParsedJsonValues try_parse_json_values(std::string_view text) {
  List values;
  for (std::string_view rest = trim_front(text); !rest.empty(); rest = trim_front(rest)) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const std::string one = take_json_value(rest);
    ParsedJson parsed = try_parse_json(one);
    if (parsed.failure != JsonFailure::kNone) {
      return {.problem = describe_json_failure(parsed, before, one),
              .is_cut_short = parsed.failure == JsonFailure::kSyntax && parsed.byte > one.size()};
    }
    values.push_back(std::move(parsed.value));
  }
  return {.values = std::move(values)};
}

List parse_json_values(std::string_view text) {
  ParsedJsonValues parsed = try_parse_json_values(text);
  if (!parsed.problem.empty()) throw Error(parsed.problem);
  return std::move(parsed.values);
}

Value parse_json(std::string_view text) {
  List values = parse_json_values(text);
  if (values.empty()) throw Error("is empty");
  if (values.size() > 1) throw Error("holds several JSON values");
  return std::move(values[0]);
}

const Value& at(const Value& object, std::string_view key) {
  static const Value null;
  if (const Value* found = find(members_of(object), key)) return *found;
  return null;
}

const Value& at(const Value& object, std::initializer_list<std::string_view> path) {
  const Value* value = &object;
  for (const std::string_view key : path) value = &at(*value, key);
  return *value;
}

const List& items_of(const Value& list) {
  static const List empty;
  if (const auto* items = list.as<List>()) return *items;
  return empty;
}

const Object& members_of(const Value& object) {
  static const Object empty;
  if (const auto* members = object.as<Object>()) return *members;
  return empty;
}

std::vector<std::string> texts_of(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : items_of(list)) texts.push_back(text_of(item));
  return texts;
}

}  // namespace laptime
