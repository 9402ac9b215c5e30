// Writes Values as JSON. This file lays the text out, and the library spells strings and doubles.
#include <nlohmann/json.hpp>

#include "laptime/base/json.h"

namespace laptime {
namespace {

struct JsonStyle {
  std::size_t expanded_levels = 0;  ///< Down to this depth, each item has a line of its own.
  bool spaces = true;               ///< A space follows each comma and colon.
  bool ascii = true;                ///< Other characters are escaped, so none can steer a terminal.
};

std::string scalar_json(const nlohmann::json& scalar, bool ascii) {
  return scalar.dump(-1, ' ', ascii, nlohmann::json::error_handler_t::replace);
}

class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style) : style_(style) {}

  std::string write(const Value& value) && {
    write_value(value, 0);
    return std::move(text_);
  }

  std::string write_object(const auto& members) && {
    write_container('{', members, '}', 0);
    return std::move(text_);
  }

 private:
  void write_value(const Value& value, std::size_t depth) {
    if (const auto* object = value.as<Object>()) {
      write_container('{', *object, '}', depth);
    } else if (const auto* list = value.as<List>()) {
      write_container('[', *list, ']', depth);
    } else if (const auto* text = value.as<std::string>()) {
      text_ += scalar_json(*text, style_.ascii);
    } else if (const auto* integer = value.as<std::int64_t>()) {
      text_ += std::to_string(*integer);
    } else if (const auto* real = value.as<double>()) {
      text_ += scalar_json(*real, style_.ascii);
    } else if (const auto* flag = value.as<bool>()) {
      text_ += *flag ? "true" : "false";
    } else {
      text_ += "null";
    }
  }

  void write_value(const Member& member, std::size_t depth) {
    text_ += scalar_json(member.key, style_.ascii);
    text_ += style_.spaces ? ": " : ":";
    write_value(member.value, depth);
  }

  void write_container(char opener, const auto& items, char closer, std::size_t depth) {
    const bool expanded = depth < style_.expanded_levels;
    text_ += opener;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) text_ += ',';
      if (expanded) {
        begin_line(depth + 1);
      } else if (i > 0 && style_.spaces) {
        text_ += ' ';
      }
      write_value(items[i], depth + 1);
    }
    if (expanded && !items.empty()) begin_line(depth);
    text_ += closer;
  }

  void begin_line(std::size_t depth) {
    text_ += '\n';
    text_.append(2 * depth, ' ');
  }

  JsonStyle style_;
  std::string text_;
};

}  // namespace

std::string json_text(const Value& value) {
  return JsonWriter({.expanded_levels = 2}).write(value) + "\n";
}

std::string json_text(const Object& head, const Object& rest) {
  std::vector<std::reference_wrapper<const Member>> members(head.begin(), head.end());
  members.insert(members.end(), rest.begin(), rest.end());
  return JsonWriter({.expanded_levels = 2}).write_object(members) + "\n";
}

std::string compact_json_text(const Value& value) {
  return JsonWriter({.spaces = false, .ascii = false}).write(value) + "\n";
}

std::string json_string(std::string_view text) {
  return scalar_json(text, true);
}

std::string text_of(const Value& value) {
  if (value.is_null()) return "";
  if (const auto* text = value.as<std::string>()) return *text;
  if (value.number()) return JsonWriter({}).write(integer_if_whole(value.number()));
  return JsonWriter({}).write(value);
}

}  // namespace laptime
