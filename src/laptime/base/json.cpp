#include "laptime/base/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kDeepestOnOwnLines = 2;
constexpr int kDeepestJson = 256;

/// Only ASCII is written, so that no control character reaches a terminal raw.
void write_scalar(const Json& scalar, std::string& out) {
  out += scalar.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void write(const Value& value, std::size_t depth, std::string& out);

void write_container(const auto& items, const char* brackets, bool own_lines, std::size_t depth,
                     std::string& out) {
  const std::string outer = own_lines ? "\n" + std::string(2 * depth, ' ') : "";
  out += brackets[0];
  for (const auto& item : items) {
    if (&item != items.data()) out += own_lines ? "," : ", ";
    if (own_lines) out.append(outer).append("  ");
    if constexpr (requires { item.key; }) {
      write_scalar(item.key, out);
      out += ": ";
      write(item.value, depth + 1, out);
    } else {
      write(item, depth + 1, out);
    }
  }
  if (!items.empty()) out += outer;
  out += brackets[1];
}

void write(const Value& value, std::size_t depth, std::string& out) {
  if (const auto* object = value.as<Object>()) {
    write_container(*object, "{}", depth < kDeepestOnOwnLines, depth, out);
  } else if (const auto* list = value.as<List>()) {
    write_container(*list, "[]", depth < kDeepestOnOwnLines, depth, out);
  } else if (const auto* text = value.as<std::string>()) {
    write_scalar(*text, out);
  } else if (const auto* integer = value.as<std::int64_t>()) {
    out += std::to_string(*integer);
  } else if (const auto* real = value.as<double>()) {
    write_scalar(*real, out);
  } else if (const auto* flag = value.as<bool>()) {
    out += *flag ? "true" : "false";
  } else {
    out += "null";
  }
}

Value from_json(const Json& json) {
  if (json.is_object()) {
    Object object;
    for (const auto& [key, value] : json.items()) object.push_back({key, from_json(value)});
    return object;
  }
  if (json.is_array()) {
    List list;
    for (const Json& item : json) list.push_back(from_json(item));
    return list;
  }
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer() && std::abs(json.get<double>()) < 0x1p62) {
    return json.get<std::int64_t>();
  }
  return json.is_number() ? Value(json.get<double>()) : Value();
}

std::size_t json_string_size(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
  return std::min(end + 1, text.size());
}

/// Takes the first value off `text`, with nulls in place of Python's numbers.
std::string take_json_value(std::string_view& text) {
  std::string value;
  for (int depth = 0; !text.empty();) {
    if (consume(text, "-Infinity") || consume(text, "Infinity") || consume(text, "NaN")) {
      value += "null";
      continue;
    }
    const char c = text[0];
    const std::size_t size = c == '"' ? json_string_size(text) : 1;
    value += text.substr(0, size);
    text.remove_prefix(size);
    if ((c == '{' || c == '[') && ++depth > kDeepestJson) throw Error("is nested over 256 deep");
    if ((c == '}' || c == ']') && --depth == 0) break;
  }
  return value;
}

}  // namespace

List parse_json_values(std::string_view text) {
  List values;
  for (std::string_view rest = text; !(rest = trim_front(rest)).empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const std::string one = take_json_value(rest);
    try {
      values.push_back(from_json(Json::parse(one)));
    } catch (const Json::parse_error& error) {
      const auto line = 1 + std::ranges::count(before, '\n') +
                        std::ranges::count(one.substr(0, error.byte), '\n');
      throw Error(
          fmt::format("line {}: {}", line,
                      error.byte > one.size() ? "the JSON is cut short" : "is not valid JSON"));
    } catch (const Json::out_of_range&) {
      throw Error("holds a number that is too large");
    }
  }
  return values;
}

Value parse_json(std::string_view text) {
  List values = parse_json_values(text);
  if (values.size() != 1) throw Error(values.empty() ? "is empty" : "holds several JSON values");
  return std::move(values[0]);
}

std::string json_text(const Value& value) {
  std::string out;
  write(value, 0, out);
  return out + "\n";
}

const Value& at(const Value& object, std::string_view key) {
  static const Value null;
  const Value* found = find(members_of(object), key);
  return found == nullptr ? null : *found;
}

const Value& at(const Value& object, std::initializer_list<std::string_view> path) {
  const Value* value = &object;
  for (const std::string_view key : path) value = &at(*value, key);
  return *value;
}

const List& items_of(const Value& list) {
  static const List empty;
  return list.as<List>() == nullptr ? empty : *list.as<List>();
}

const Object& members_of(const Value& object) {
  static const Object empty;
  return object.as<Object>() == nullptr ? empty : *object.as<Object>();
}

std::string text_of(const Value& value) {
  if (const auto* text = value.as<std::string>()) return *text;
  std::string out;
  if (!value.is_null()) {
    write(value.number() ? tidy(value.number()) : value, kDeepestOnOwnLines, out);
  }
  return out;
}

std::vector<std::string> texts_of(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : items_of(list)) texts.push_back(text_of(item));
  return texts;
}

}  // namespace laptime
