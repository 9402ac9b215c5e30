// Reports as JSON, with each row of a table on a line of its own.
#include <nlohmann/json.hpp>

#include "laptime/base/version.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr int kSchema = 1;
constexpr std::size_t kDeepestOnOwnLines = 2;

/// Only ASCII is written, so that no control character reaches a terminal raw.
void write_scalar(const nlohmann::json& scalar, std::string& out) {
  out += scalar.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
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

}  // namespace

std::string render_json(const Report& report) {
  List warnings;
  for (const Warning& warning : report.warnings) {
    warnings.emplace_back(Object{{"code", warning.code}, {"message", warning.message}});
  }
  Object document{{"schema", kSchema}, {"laptime_version", version()}, {"warnings", warnings}};
  append(document, report.data);
  std::string out;
  write(std::move(document), 0, out);
  return out + "\n";
}

}  // namespace laptime
